//! Which kinds are rolloutd's, which are Kubernetes', and which only OpenShift serves.

use serde_json::{Map, Value};

use super::finding::{Code, Fault};
use crate::api::{
    API_VERSION, CLUSTER_POLICY_KIND, DIRECT_VERSION, FREEZE_KIND, KIND, POLICY_API_VERSION,
    POLICY_KIND, RUN_KIND, STREAM_API_VERSION, STREAM_KIND,
};
use crate::wire::failure_log;
use crate::yaml::Field;

const TEMPLATE_API_VERSION: &str = "template.openshift.io/v1";
/// The kinds that OpenShift 3 served under `apiVersion: v1`, apart from those that have a [`Role`].
const LEGACY: [&str; 21] = [
    "Build",
    "BuildConfig",
    "ClusterNetwork",
    "ClusterResourceQuota",
    "ClusterRole",
    "ClusterRoleBinding",
    "EgressNetworkPolicy",
    "Group",
    "Identity",
    "Image",
    "ImageStreamImport",
    "ImageStreamMapping",
    "ImageStreamTag",
    "OAuthClient",
    "PolicyBinding",
    "Project",
    "ProjectRequest",
    "Role",
    "RoleBinding",
    "SecurityContextConstraints",
    "User",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Config,
    Stream,
    Policy,
    Template,
    List,
    Route,
    Unserved,
    Kubernetes,
    /// Some other operator's.
    Other,
}

pub fn role(object: &Value) -> Role {
    let kind = object["kind"].as_str().unwrap_or_default();
    let version = object["apiVersion"].as_str().unwrap_or_default();
    let group = version.split_once('/').map_or("", |(group, _)| group);
    let is_openshifts = group.ends_with(".openshift.io");
    // Anyone may define a kind named Template, but only in a group with a dot in it.
    let is_foreign = group.contains('.') && !is_openshifts;
    if kind == "List" || (kind.ends_with("List") && object["items"].is_array()) {
        return Role::List;
    }
    if group.ends_with(".k8s.io") {
        return Role::Kubernetes;
    }
    if [POLICY_KIND, CLUSTER_POLICY_KIND].contains(&kind) && (!is_foreign || is_ours(version)) {
        return Role::Policy;
    }
    if is_foreign {
        return Role::Other;
    }
    match kind {
        KIND => Role::Config,
        STREAM_KIND => Role::Stream,
        "Template" => Role::Template,
        "Route" => Role::Route,
        _ if is_openshifts || version == "v1" && LEGACY.contains(&kind) => Role::Unserved,
        _ => Role::Kubernetes,
    }
}

/// Whether the apiVersion is of the group `rolloutd.dev`, or is meant to be.
fn is_ours(version: &str) -> bool {
    version.to_lowercase().contains("rolloutd")
}

/// Reports a kind that is nearly one of ours. It would otherwise pass for another operator's kind,
/// and go unchecked.
pub fn misspelt(kind: &str, version: &str) -> Option<Fault> {
    let letters = kind
        .replace(|c: char| !c.is_ascii_alphanumeric(), "")
        .to_lowercase();
    let is_near = |known: &&str| {
        // One edit turns a short name into another real kind, so those may differ only in case.
        let edits = if known.len() > "Template".len() { 1 } else { 0 };
        strsim::osa_distance(&known.to_lowercase(), &letters) <= edits
    };
    let meant = [
        KIND,
        STREAM_KIND,
        POLICY_KIND,
        CLUSTER_POLICY_KIND,
        "Template",
        "List",
    ]
    .into_iter()
    .find(is_near);
    let is_unserved = is_ours(version)
        && ![failure_log::KIND, FREEZE_KIND, RUN_KIND].contains(&kind)
        && !kind.ends_with("List");
    let meant = meant.or(is_unserved.then_some(POLICY_KIND));
    let is_well_formed = kind.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let advice = match meant {
        Some(meant) if meant != kind => format!("Did you mean {meant}?"),
        None if !is_well_formed => String::new(),
        _ => return None,
    };
    let message = format!("is {kind:?}, which is no kind");
    Some(Fault::error(Code::Invalid, Field::of("kind"), message).advise(advice))
}

/// Checks the apiVersion, and repairs one that is missing or is OpenShift 3's plain `v1`.
pub fn check_api_version(object: &mut Map<String, Value>, role: Role) -> Option<Fault> {
    let fault = |message: &str| Fault::error(Code::ApiVersion, Field::of("apiVersion"), message);
    let given = object
        .get("apiVersion")
        .filter(|given| !given.is_null() && *given != "");
    let wanted = match role {
        Role::Config => API_VERSION,
        Role::Stream => STREAM_API_VERSION,
        Role::Policy => POLICY_API_VERSION,
        Role::Template => TEMPLATE_API_VERSION,
        Role::List => return None,
        Role::Kubernetes if given.is_some() => return check_removed_version(object),
        Role::Route | Role::Unserved | Role::Other if given.is_some() => return None,
        _ => return Some(fault("is required").advise("Add it.")),
    };
    let advice = format!("Use {wanted}.");
    let message = match given {
        None => "is required",
        Some(given) if given == "v1" && role != Role::Policy => {
            "is v1, under which only OpenShift has served this kind"
        }
        Some(given) if given == wanted => return None,
        Some(given) if role != Role::Policy && *given == wanted.replace("v1", DIRECT_VERSION) => {
            return None;
        }
        // This is not repaired: with apps/v1, the author may have meant a Deployment.
        Some(given) => {
            return Some(fault(&format!("is {given}, which has no such kind")).advise(advice));
        }
    };
    object.insert("apiVersion".to_owned(), wanted.into());
    Some(fault(message).advise(advice).repaired())
}

/// Manifests from OpenShift 3 and early 4 have versions that Kubernetes has since removed.
fn check_removed_version(object: &mut Map<String, Value>) -> Option<Fault> {
    let given = object.get("apiVersion")?.as_str()?;
    let (successor, is_same_format) = match (given, object.get("kind")?.as_str()?) {
        ("batch/v1beta1" | "batch/v2alpha1", _) => ("batch/v1", true),
        ("autoscaling/v2beta2", _) => ("autoscaling/v2", true),
        ("rbac.authorization.k8s.io/v1beta1", _) => ("rbac.authorization.k8s.io/v1", true),
        ("autoscaling/v2beta1", _) => ("autoscaling/v2", false),
        ("policy/v1beta1", "PodDisruptionBudget") => ("policy/v1", false),
        ("extensions/v1beta1" | "networking.k8s.io/v1beta1", "Ingress" | "NetworkPolicy") => {
            ("networking.k8s.io/v1", false)
        }
        ("extensions/v1beta1", "HorizontalPodAutoscaler") => ("autoscaling/v2", false),
        ("extensions/v1beta1" | "apps/v1beta1" | "apps/v1beta2", _) => ("apps/v1", false),
        _ => return None,
    };
    let message = format!("is {given}, which Kubernetes no longer serves");
    let fault = Fault::error(Code::ApiVersion, Field::of("apiVersion"), message);
    if !is_same_format {
        return Some(fault.advise(format!(
            "Rewrite it for {successor}, as the plugin `kubectl convert` does."
        )));
    }
    object.insert("apiVersion".to_owned(), successor.into());
    Some(fault.advise(format!("Use {successor}.")).repaired())
}

pub fn unserved(kind: &str) -> Fault {
    let advice = match kind {
        "BuildConfig" | "Build" => {
            "Remove it. Build and push the image in your CI, or with Shipwright or Tekton, then run `rolloutd tag IMAGE STREAM:TAG`."
        }
        "ImageStreamTag" | "ImageStreamImport" | "ImageStreamMapping" | "Image" => {
            "List the tag in its ImageStream's spec.tags, or run `rolloutd tag IMAGE STREAM:TAG`."
        }
        "Project" | "ProjectRequest" => "Replace it with a Namespace.",
        "Role" | "RoleBinding" | "ClusterRole" | "ClusterRoleBinding" | "PolicyBinding" => {
            "Rewrite it for rbac.authorization.k8s.io/v1."
        }
        "SecurityContextConstraints" => "Label the namespace with a Pod Security level instead.",
        _ => "Remove it, or install something that serves it.",
    };
    Fault::error(
        Code::UnservedKind,
        Field::of("kind"),
        "is served by OpenShift, but not by Kubernetes or rolloutd",
    )
    .advise(advice)
}

pub fn template() -> Fault {
    Fault::warning(
        Code::Template,
        Field::of("kind"),
        "is a Template, which kubectl cannot apply until it is processed",
    )
    .advise(
        "Run `rolloutd check --fix FILE | oc process --local -f -`, and check what that prints.",
    )
}
