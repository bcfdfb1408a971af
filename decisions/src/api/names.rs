//! Object names. They are deterministic, so the API server refuses a second copy of anything.

use super::HookStage;

/// The name under which the API server records the fields that rolloutd writes.
pub const FIELD_MANAGER: &str = "rolloutd";
pub const DEPLOYER_ACCOUNT: &str = "deployer";
/// Both the ClusterRole and each namespace's binding to it.
pub const DEPLOYER_ROLE: &str = "rolloutd-deployer";
pub const DEPLOYER_CONTAINER: &str = "deployment";
pub const HOOK_CONTAINER: &str = "lifecycle";
pub const STEP_PREFIX: &str = "step-";
/// The admission policy that keeps Kubernetes from rolling a guarded Deployment out.
pub const FENCES: &str = "rolloutd-fences";

/// The same for every Deployment in a namespace that names a ClusterRolloutPolicy.
pub const NAMESPACE_FENCE: &str = "rolloutd-namespace-fence";
/// A Deployment's RolloutRuns end in a number, so none has such a name.
const COMPANION_SUFFIX: &str = ".dc";

/// The RolloutRun that accompanies a config's revision.
pub fn companion(revision: &str) -> String {
    format!("{revision}{COMPANION_SUFFIX}")
}

pub fn revision_of_companion(name: &str) -> Option<&str> {
    name.strip_suffix(COMPANION_SUFFIX)
}

pub fn is_dns(text: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    text.len() <= 253
        && text.starts_with(is_edge)
        && text.ends_with(is_edge)
        && text.chars().all(|c| is_edge(c) || c == '-' || c == '.')
}

pub fn revision(config: &str, number: u64) -> String {
    format!("{config}-{number}")
}

/// The inverse of [`revision`]. The number has to fit in `status.latestVersion`, which is an int64.
pub fn split_revision(name: &str) -> Option<(&str, u64)> {
    let (config, number) = name.rsplit_once('-')?;
    let number = number.parse::<i64>().ok()?.try_into().ok()?;
    (revision(config, number) == name).then_some((config, number))
}

/// The name as the value of a label. One that is too long for that gets a hash, to stay unique.
pub fn label(name: &str) -> String {
    const ROOM: usize = 63;
    if name.len() <= ROOM {
        return name.to_owned();
    }
    let suffix = format!("-{:08x}", hash(name));
    shortened(name, ROOM - suffix.len()) + &suffix
}

/// As Kubernetes names it.
pub fn replica_set(deployment: &str, pod_template_hash: &str) -> String {
    format!("{deployment}-{pod_template_hash}")
}

pub fn deployer(revision: &str) -> String {
    format!("{revision}-deploy")
}

/// The FailureLog that keeps the last lines of a log, from the attempt after `retries` retries.
pub fn failure_log(revision: &str, retries: u32) -> String {
    match retries {
        0 => format!("{revision}-failure-log"),
        _ => format!("{revision}-failure-log-{retries}"),
    }
}

/// The copy of a tracked ConfigMap. The digest covers the source's whole name.
pub fn copy(config: &str, source: &str, digest: &str) -> String {
    let source = source
        .get(..170)
        .unwrap_or(source)
        .trim_end_matches(['.', '-']);
    format!("{config}-{source}-{}", digest.get(..10).unwrap_or("absent"))
}

pub fn hook_pod(revision: &str, stage: HookStage) -> String {
    format!("{revision}-hook-{stage}")
}

/// The name of an indexed hook's Job. `<job>-<index>` becomes a host name, so it may have no dots
/// and has to fit in 63 characters. A name that must be altered for that gets a hash, to stay
/// unique.
pub fn hook_job(revision: &str, stage: HookStage) -> String {
    const ROOM: usize = 63 - "-99999".len();
    let name = hook_pod(revision, stage).replace('.', "-");
    if name.len() <= ROOM && !revision.contains('.') {
        return name;
    }
    let suffix = format!("-{:08x}-hook-{stage}", hash(revision));
    shortened(revision, ROOM - suffix.len()) + &suffix
}

/// `CONFIG-SUFFIX`. A Service's name starts with a letter, has no dots and fits in 63 characters. A
/// name that must be altered for that gets a hash, to stay unique.
pub fn service(config: &str, suffix: &str) -> String {
    const ROOM: usize = 63;
    let name = format!("{config}-{suffix}");
    let starts_with_letter = config.starts_with(|c: char| c.is_ascii_lowercase());
    if name.len() <= ROOM && starts_with_letter && !config.contains('.') {
        return name;
    }
    let prefix = if starts_with_letter { "" } else { "dc-" };
    let suffix = format!("-{:08x}-{suffix}", hash(config));
    shortened(&format!("{prefix}{config}"), ROOM - suffix.len()) + &suffix
}

fn shortened(name: &str, room: usize) -> String {
    name.replace('.', "-").chars().take(room).collect()
}

/// FNV-1a, spelled out because this hash is stored and must never change.
pub(super) fn hash(name: &str) -> u32 {
    let mut hash = 0x811c_9dc5_u32;
    for byte in name.bytes() {
        hash = (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
    }
    hash
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_names_that_we_would_print_are_revisions() {
        assert_eq!(split_revision("my-app-12"), Some(("my-app", 12)));
        for name in [
            "app",
            "app-",
            "app-01",
            "app-+1",
            "app-x",
            "app-9223372036854775808",
        ] {
            assert_eq!(split_revision(name), None, "{name}");
        }
    }

    #[test]
    fn job_names_leave_room_for_the_index_and_stay_distinct() {
        assert_eq!(hook_job("web-3", HookStage::Pre), "web-3-hook-pre");
        let long = |number| hook_job(&revision(&"a".repeat(58), number), HookStage::Post);
        assert_eq!(format!("{}-99999", long(1)).len(), 63);
        assert_ne!(long(1), long(2));
        assert_ne!(
            hook_job("a.b-1", HookStage::Pre),
            hook_job("a-b-1", HookStage::Pre)
        );
        assert!(!hook_job("a.b-1", HookStage::Pre).contains('.'));
    }

    #[test]
    fn a_name_that_no_service_may_have_is_altered_and_stays_distinct() {
        assert_eq!(service("web", "live"), "web-live");
        let long = |last: &str| service(&("a".repeat(57) + last), "preview");
        assert_eq!(long("a").len(), 63);
        assert_ne!(long("a"), long("b"));
        assert_eq!(
            service("3scale", "2"),
            format!("dc-3scale-{:08x}-2", hash("3scale"))
        );
        assert_eq!(
            service("a.b", "live"),
            format!("a-b-{:08x}-live", hash("a.b"))
        );
    }

    proptest! {
        #![proptest_config(crate::testing::fixtures::seeded())]

        #[test]
        fn what_is_printed_parses_back(
            config in "[a1.é-]{0,8}",
            number in 0..=i64::MAX.unsigned_abs(),
        ) {
            let name = revision(&config, number);
            prop_assert_eq!(split_revision(&name), Some((config.as_str(), number)));
        }
    }
}
