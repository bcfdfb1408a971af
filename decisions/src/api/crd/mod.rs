//! Generates the CRD files in `deploy` from the Rust types, and tests that they are up to date.

mod openshift;
mod policies;
mod rules;
mod schema;

use serde_json::Value;

#[test]
fn the_crd_files_match_the_types() {
    for (file, definition) in [
        ("deploy/crd.yaml", openshift::configs()),
        ("deploy/stream-crd.yaml", openshift::streams()),
        ("deploy/policy-crd.yaml", policies::policies()),
        (
            "deploy/cluster-policy-crd.yaml",
            policies::cluster_policies(),
        ),
    ] {
        let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("..")
            .join(file);
        if std::env::var_os("WRITE_CRD").is_some() {
            let yaml = serde_saphyr::to_string(&definition).unwrap();
            std::fs::write(
                &path,
                format!("# Generated from decisions/src/api by `make crd`.\n{yaml}"),
            )
            .unwrap();
        }
        let on_disk: Value =
            serde_saphyr::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
        assert!(
            on_disk == definition,
            "{file} is out of date: run `make crd`"
        );
    }
}
