use std::process::ExitCode;

use super::values::{dns_name, image_name};
use crate::process::say;

const NAMESPACE: &str = include_str!("../../deploy/namespace.yaml");
const CRD: &str = include_str!("../../deploy/crd.yaml");
const STREAM_CRD: &str = include_str!("../../deploy/stream-crd.yaml");
const ROLES: &str = include_str!("../../deploy/roles.yaml");
const ACCOUNT: &str = include_str!("../../deploy/account.yaml");
const BINDING: &str = include_str!("../../deploy/binding.yaml");
const CONFINED_BINDING: &str = include_str!("../../deploy/confined-binding.yaml");
const OC_API: &str = include_str!("../../deploy/oc-api.yaml");
const DAEMON: &str = include_str!("../../deploy/daemon.yaml");

/// What the files say where the image and the daemon's namespace go.
const PLACEHOLDER_IMAGE: &str = "localhost/rolloutd:dev";
const HOME: &str = "rolloutd-system";
/// Ends each line of the Deployment that only the API for `oc` needs.
const OC_API_MARK: &str = " # --oc-api";

#[derive(clap::Args)]
pub struct Args {
    /// The image of the daemon, and of deployer pods
    #[arg(long, value_parser = image_name)]
    image: String,
    /// Run the daemon in this existing namespace, with rights there and nowhere else
    #[arg(long, short, value_parser = dns_name)]
    namespace: Option<String>,
    /// Leave out the API that most `oc` commands need, as --namespace also does
    #[arg(long)]
    no_oc_api: bool,
}

pub fn run(args: &Args) -> anyhow::Result<ExitCode> {
    // Substituting text keeps the files' comments. The quotes keep a name such as 123 a string.
    let plain: String = DAEMON
        .split_inclusive('\n')
        .filter(|line| !line.contains(OC_API_MARK))
        .collect();
    let (plain, full) = (
        plain.replace("args: [run, --oc-api]", "args: [run]"),
        DAEMON.replace(OC_API_MARK, ""),
    );
    let yaml = match &args.namespace {
        None if args.no_oc_api => {
            [NAMESPACE, CRD, STREAM_CRD, ROLES, ACCOUNT, BINDING, &plain].join("---\n")
        }
        None => [
            NAMESPACE, CRD, STREAM_CRD, ROLES, ACCOUNT, BINDING, OC_API, &full,
        ]
        .join("---\n"),
        Some(namespace) => [CRD, STREAM_CRD, ROLES, ACCOUNT, CONFINED_BINDING, &plain]
            .join("---\n")
            .replace(
                "args: [run]",
                &format!("args: [run, --namespace, {namespace:?}]"),
            )
            .replace(
                &format!("namespace: {HOME}"),
                &format!("namespace: {namespace:?}"),
            )
            .replace(
                &format!("preflight:{HOME}"),
                &format!("preflight:{namespace}"),
            ),
    };
    say(yaml
        .replace(PLACEHOLDER_IMAGE, &format!("{:?}", args.image))
        .trim_end());
    Ok(ExitCode::SUCCESS)
}
