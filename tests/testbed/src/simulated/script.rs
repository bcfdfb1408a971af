//! What a container does on the simulated node.
//!
//! | Image tag | Effect |
//! |---|---|
//! | `never-ready`, `exit-CODE`, `oom` | On an application's pod: as it says |
//! | `no-previous-log` | An application crashes, and the kubelet has deleted its previous run |
//! | `instant` | On a deployer's pod: it succeeds without running |
//! | `no-pull`, `no-secret` | The container cannot start |
//!
//! In a pod that is meant to end, the commands are `exit CODE`, `hold`, `forever`, `fail-times N`,
//! `fail-indexes 2,3` and `/usr/bin/rolloutd deploy`. Any other succeeds at once, without being
//! run. The image `localhost/openshift-deployer:1` runs `oc` as OpenShift's deployer.

use k8s_openapi::api::core::v1::{Container, Pod, PodSpec};
use kube::ResourceExt;

pub(super) enum Script {
    Serve,
    NeverReady,
    CannotStart {
        reason: &'static str,
        message: String,
    },
    Exit(i32),
    OutOfMemory,
    Hold,
    Deploy(Deployer),
}

#[derive(Clone, Copy)]
pub(super) enum Deployer {
    Ours,
    OpenShifts,
}

pub(super) fn of(pod: &Pod, container: &Container, restarts: i32) -> Script {
    let image = container.image.as_deref().unwrap_or_default();
    let serves = pod
        .spec
        .as_ref()
        .and_then(|spec| spec.restart_policy.as_deref())
        == Some("Always");
    let is_main = pod
        .spec
        .iter()
        .flat_map(|spec| &spec.containers)
        .any(|main| main.name == container.name);
    let command: Vec<_> = container
        .command
        .iter()
        .flatten()
        .map(String::as_str)
        .collect();
    let number = |text: &str| text.parse().unwrap_or(1);

    match (
        image.rsplit(':').next().unwrap_or_default(),
        command.as_slice(),
    ) {
        ("no-pull", _) => Script::CannotStart {
            reason: "ImagePullBackOff",
            message: format!("Back-off pulling image {image:?}"),
        },
        ("no-secret", _) => Script::CannotStart {
            reason: "CreateContainerConfigError",
            message: r#"secret "database" not found"#.into(),
        },
        _ if container.restart_policy.is_some() => Script::Serve,
        ("never-ready", _) if serves && is_main => Script::NeverReady,
        ("no-previous-log", _) if serves && is_main => Script::Exit(1),
        ("oom", _) if serves && is_main => Script::OutOfMemory,
        (tag, _) if serves && is_main => tag
            .strip_prefix("exit-")
            .map_or(Script::Serve, |code| Script::Exit(number(code))),
        ("instant", _) => Script::Exit(0),
        (_, []) if image == "localhost/openshift-deployer:1" => {
            Script::Deploy(Deployer::OpenShifts)
        }
        (_, ["/usr/bin/rolloutd", "deploy", ..]) => Script::Deploy(Deployer::Ours),
        (_, ["exit", code]) => Script::Exit(number(code)),
        (_, ["hold"]) => Script::Hold,
        (_, ["forever"]) => Script::Serve,
        (_, ["fail-times", times]) => Script::Exit((restarts < number(times)).into()),
        (_, ["fail-indexes", indexes]) => {
            let own = pod
                .annotations()
                .get("batch.kubernetes.io/job-completion-index");
            Script::Exit(
                indexes
                    .split(',')
                    .any(|index| own.is_some_and(|own| own == index))
                    .into(),
            )
        }
        _ => Script::Exit(0),
    }
}

/// The scheduler's message, if the pod fits no node. `simulated/pool: tainted` selects nodes with
/// the taint `dedicated`, and no node is in any other pool.
pub(super) fn why_unschedulable(spec: &PodSpec) -> Option<&'static str> {
    let tolerated = spec
        .tolerations
        .iter()
        .flatten()
        .any(|it| it.key.as_deref() == Some("dedicated"));
    match spec.node_selector.as_ref()?.get("simulated/pool")?.as_str() {
        "tainted" if tolerated => None,
        "tainted" => {
            Some("0/1 nodes are available: 1 node(s) had untolerated taint {dedicated: }.")
        }
        _ => Some("0/1 nodes are available: 1 node(s) didn't match Pod's node affinity/selector."),
    }
}
