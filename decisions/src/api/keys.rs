//! Label and annotation keys. Those under `openshift.io` are shared with `oc` and custom deployers.

// On a config.
/// The uid of the revision that an undo replaces. While that revision is still the latest, a new
/// one is due.
pub const UNDONE: &str = "rolloutd.dev/undone-revision";

/// JSON: what that undo asks for. See [`super::Undo`].
pub const UNDO: &str = "rolloutd.dev/undo";

/// The user's own note on a change, which `history` shows.
pub const CHANGE_CAUSE: &str = "kubernetes.io/change-cause";

/// JSON: for each container whose automatic trigger an undo turned off, its tag's image back then.
pub const UNDONE_IMAGES: &str = "rolloutd.dev/undone-images";

/// The name of a RolloutPolicy in the config's namespace. A revision has it too, if the daemon runs
/// its rollout by that policy. As a label on a namespace, it names a ClusterRolloutPolicy.
pub const POLICY: &str = "rolloutd.dev/policy";

/// The commit that a change comes from, which a pipeline may put on a workload. The second is OCI's.
pub const COMMIT: [&str; 2] = ["rolloutd.dev/commit", "org.opencontainers.image.revision"];
/// The workloads that have to be Healthy before its rollout begins, such as `deployment/api,dc/auth`.
pub const AFTER: &str = "rolloutd.dev/after";

pub const HELM_RELEASE: &str = "meta.helm.sh/release-name";
/// The label that Velero puts on everything that it restores.
pub const RESTORED_BY: &str = "velero.io/restore-name";
pub const EXCLUDE_FROM_BACKUP: &str = "velero.io/exclude-from-backup";

// On a stream.
/// The other namespaces that may read it, separated by commas, or `*`.
pub const READABLE_FROM: &str = "rolloutd.dev/readable-from";
/// JSON: the image of each tag that was resolved once and for all. See [`super::Imports`].
pub const IMPORTED: &str = "rolloutd.dev/imported";

// On a Deployment, a StatefulSet, a DaemonSet or a CronJob.
pub const TRIGGERS: &str = "image.openshift.io/triggers";
/// Why a container does not have its tag's image.
pub const TRIGGER_PROBLEM: &str = "rolloutd.dev/trigger-problem";

// On a guarded Deployment.
/// JSON: see [`super::RolloutRequest`].
pub const REQUEST: &str = "rolloutd.dev/request";
/// While `rolloutd convert --live` moves a config to it: the config's fingerprint. Its first
/// rollout then runs no hooks, since that template has had them. The policy that the command has
/// made has the config's name there.
pub const CONVERTED_FROM: &str = "rolloutd.dev/converted-from";
/// While that command gives up and goes back to the config: the size that the config gets again.
pub const CONVERTED_REPLICAS: &str = "rolloutd.dev/converted-replicas";
/// On a Deployment that its namespace's label does not guard: its own uid. Kubernetes copies this to a
/// new ReplicaSet, which the namespace's fence then lets through.
pub const LEFT_ALONE: &str = "rolloutd.dev/left-alone";
/// In its template. `kubectl rollout restart` sets it.
pub const RESTARTED_AT: &str = "kubectl.kubernetes.io/restartedAt";
/// In its template. rolloutd sets it when a tracked object has changed.
pub const CONTENT_CHANGED_AT: &str = "rolloutd.dev/content-changed-at";

/// A label on whatever rolloutd makes or marks for a Deployment: [`super::names::label`] of its name.
/// A hook's pod also has it as an annotation, with the whole name.
pub const DEPLOYMENT: &str = "rolloutd.dev/deployment";

// On a guarded Deployment's ReplicaSet. rolloutd's marks are labels, because `kubectl rollout undo`
// copies a ReplicaSet's annotations to the Deployment.
/// The only size that the fence lets it have, or `follow` for the Deployment's.
pub const SIZE: &str = "rolloutd.dev/size";
/// See [`super::RunSize::ticket`].
pub const SIZE_TICKET: &str = "rolloutd.dev/size-ticket";
/// The number of the RolloutRun that sizes it.
pub const RUN: &str = "rolloutd.dev/run";
pub const POD_TEMPLATE_HASH: &str = "pod-template-hash";
pub const SET_REVISION: &str = "deployment.kubernetes.io/revision";
/// The Deployment's `replicas` when it was last scaled. A difference makes Kubernetes scale it.
pub const SET_DESIRED_REPLICAS: &str = "deployment.kubernetes.io/desired-replicas";

// On a revision.
pub const CONFIG_NAME: &str = "openshift.io/deployment-config.name";
pub const LATEST_VERSION: &str = "openshift.io/deployment-config.latest-version";
pub const PHASE: &str = "openshift.io/deployment.phase";
pub const STATUS_REASON: &str = "openshift.io/deployment.status-reason";
pub const CANCELLED: &str = "openshift.io/deployment.cancelled";
pub const FROZEN_CONFIG: &str = "openshift.io/encoded-deployment-config";
pub const DESIRED_REPLICAS: &str = "kubectl.kubernetes.io/desired-replicas";
pub const DEPLOYER_NAME: &str = "openshift.io/deployer-pod.name";
pub const DEPLOYER_CREATED: &str = "openshift.io/deployer-pod.created-at";
pub const DEPLOYER_STARTED: &str = "openshift.io/deployer-pod.started-at";
pub const DEPLOYER_COMPLETED: &str = "openshift.io/deployer-pod.completed-at";
/// Copied from the config. If it is present, something else provides the deployer pod.
pub const NO_DEPLOYER: &str = "deploy.openshift.io/deployer-pod.ignore";
/// JSON: the attempt, with its times, its replacement deployers, its diagnosis and its outcome.
pub const ATTEMPT: &str = "rolloutd.dev/attempt";
/// JSON: the progress clock, each hook's start and outcome, the current stage, and the steps.
pub const PROGRESS: &str = "rolloutd.dev/progress";
/// JSON: by container, the image in the spec that a trigger's image has replaced.
pub const REPLACED_IMAGES: &str = "rolloutd.dev/replaced-images";
/// `true` while the config is paused.
pub const PAUSED: &str = "rolloutd.dev/paused";
/// JSON: the latest retry of a newer revision. Writing it makes a late rollback a conflict.
pub const FENCE: &str = "rolloutd.dev/fence";
/// `true` if the attempt runs no hooks. The frozen config still has them.
pub const SKIP_HOOKS: &str = "rolloutd.dev/skip-hooks";
/// The number of the revision whose template an undo has brought back in this one.
pub const UNDO_TO: &str = "rolloutd.dev/undo-to";
/// JSON: the refused releases that it runs in place of. See [`super::HeldBack`].
pub const HELD_BACK: &str = "rolloutd.dev/held-back";
/// JSON: a user's approval. See [`super::Promotion`].
pub const PROMOTE: &str = "rolloutd.dev/promote";
/// A user's request to try the config's gates on this revision. The answer replaces it.
pub const TRY_GATES: &str = "rolloutd.dev/try-gates";
/// JSON: that answer. See [`super::Trial`].
pub const GATE_TRIAL: &str = "rolloutd.dev/gate-trial";
/// JSON: the hooks that its policy had when it was made.
pub const POLICY_HOOKS: &str = "rolloutd.dev/policy-hooks";
/// JSON: its copies of ConfigMaps, and its hashes of Secrets. See [`super::Tracked`].
pub const TRACKED: &str = "rolloutd.dev/tracked";

/// A label on the RolloutRun that accompanies a revision: the name of the config.
pub const RECORD_OF: &str = "rolloutd.dev/record-of";

// On the copy of a tracked ConfigMap.
/// A label: the name of the config whose revisions use it.
pub const COPY_FOR: &str = "rolloutd.dev/copy-for";
/// The name of the user's ConfigMap.
pub const COPY_OF: &str = "rolloutd.dev/copy-of";

// On the Services and the route of a policy's `traffic`.
/// A label: the name of the config whose traffic it carries.
pub const TRAFFIC_OF: &str = "rolloutd.dev/traffic-of";
/// A label on a Service: `live`, `preview`, or `own` for a user's own live Service.
pub const SERVICE_ROLE: &str = "rolloutd.dev/service";
/// JSON: see [`super::RoutingRecord`].
pub const ROUTING: &str = "rolloutd.dev/routing";
/// JSON: see [`super::EarlierPorts`].
pub const EARLIER_PORTS: &str = "rolloutd.dev/earlier-ports";
/// Kubernetes' label on an EndpointSlice.
pub const SERVICE_NAME: &str = "kubernetes.io/service-name";

// On an application's pods.
pub const CONFIG_LABEL: &str = "deploymentconfig";
pub const REVISION_LABEL: &str = "deployment";
pub const REVISION_NAME: &str = "openshift.io/deployment.name";

// On deployer pods, hook pods and hook Jobs.
pub const DEPLOYER_FOR: &str = "openshift.io/deployer-pod-for.name";
pub const HOOK_TYPE: &str = "openshift.io/deployer-pod.type";
pub const ATTEMPT_ID: &str = "rolloutd.dev/ticket";
/// A Job's pods are owned by the Job, so they name their revision here.
pub const REVISION_UID: &str = "rolloutd.dev/revision-uid";
pub const JOB_INDEX: &str = "batch.kubernetes.io/job-completion-index";

/// On an event: its exact time. An event's own timestamps are whole seconds, which cannot order the
/// events of one rollout.
pub const OCCURRED_AT: &str = "rolloutd.dev/occurred-at";

pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

// In the environment of deployers and hooks.
pub const ENV_REVISION: &str = "OPENSHIFT_DEPLOYMENT_NAME";
pub const ENV_NAMESPACE: &str = "OPENSHIFT_DEPLOYMENT_NAMESPACE";
pub const ENV_ATTEMPT_ID: &str = "ROLLOUTD_TICKET";
