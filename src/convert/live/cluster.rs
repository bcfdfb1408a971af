//! The requests of a live conversion. For the config it makes only those that OpenShift serves too.

use anyhow::Result;
use kube::api::{
    Api, ApiResource, DeleteParams, DynamicObject, ListParams, Patch, PatchParams, PostParams,
};
use serde_json::{Value, json};

use crate::api::{API_VERSION, KIND, POLICY_API_VERSION, POLICY_KIND};

#[derive(Clone, Copy)]
pub struct Kind {
    pub api_version: &'static str,
    pub kind: &'static str,
    pub plural: &'static str,
}

const fn kind(api_version: &'static str, kind: &'static str, plural: &'static str) -> Kind {
    Kind {
        api_version,
        kind,
        plural,
    }
}

pub const CONFIGS: Kind = kind(API_VERSION, KIND, "deploymentconfigs");
pub const DEPLOYMENTS: Kind = kind("apps/v1", "Deployment", "deployments");
pub const PODS: Kind = kind("v1", "Pod", "pods");
pub const POLICIES: Kind = kind(POLICY_API_VERSION, POLICY_KIND, "rolloutpolicies");
pub const REVISIONS: Kind = kind("v1", "ReplicationController", "replicationcontrollers");
pub const SERVICES: Kind = kind("v1", "Service", "services");
/// KEDA's goes first, because it keeps a HorizontalPodAutoscaler of its own in step with it.
pub const AUTOSCALERS: [Kind; 3] = [
    kind("keda.sh/v1alpha1", "ScaledObject", "scaledobjects"),
    kind(
        "autoscaling/v2",
        "HorizontalPodAutoscaler",
        "horizontalpodautoscalers",
    ),
    kind(
        "autoscaling.k8s.io/v1",
        "VerticalPodAutoscaler",
        "verticalpodautoscalers",
    ),
];

pub fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

pub fn has_code(error: &kube::Error, code: u16) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == code)
}

pub struct Namespace {
    pub client: kube::Client,
    pub name: String,
}

impl Namespace {
    fn api(&self, kind: Kind) -> Api<DynamicObject> {
        let (group, version) = kind
            .api_version
            .split_once('/')
            .unwrap_or(("", kind.api_version));
        let resource = ApiResource {
            group: group.to_owned(),
            version: version.to_owned(),
            api_version: kind.api_version.to_owned(),
            kind: kind.kind.to_owned(),
            plural: kind.plural.to_owned(),
        };
        Api::namespaced_with(self.client.clone(), &self.name, &resource)
    }

    pub async fn get(&self, kind: Kind, name: &str) -> Result<Option<Value>> {
        match self.api(kind).get(name).await {
            Err(error) if has_code(&error, 404) => Ok(None),
            found => Ok(Some(json!(found?))),
        }
    }

    /// A cluster that does not serve the kind has none.
    pub async fn list(&self, kind: Kind, labels: &str) -> Result<Vec<Value>> {
        match self
            .api(kind)
            .list(&ListParams::default().labels(labels))
            .await
        {
            Err(error) if has_code(&error, 404) => Ok(vec![]),
            list => Ok(list?.iter().map(|it| json!(it)).collect()),
        }
    }

    /// With a field manager, it is as if that had applied the object on the server.
    pub async fn create(&self, kind: Kind, object: &Value, manager: Option<&str>) -> Result<()> {
        let Some(manager) = manager else {
            return self.post(kind, object, false).await;
        };
        let (params, patch) = (PatchParams::apply(manager), Patch::Apply(object));
        self.api(kind)
            .patch(name_of(object), &params, &patch)
            .await?;
        Ok(())
    }

    /// Has the API server say whether it would take the object.
    pub async fn try_out(&self, kind: Kind, object: &Value) -> Result<()> {
        self.post(kind, object, true).await
    }

    async fn post(&self, kind: Kind, object: &Value, dry_run: bool) -> Result<()> {
        let params = PostParams {
            dry_run,
            ..PostParams::default()
        };
        match self
            .api(kind)
            .create(&params, &serde_json::from_value(object.clone())?)
            .await
        {
            Err(error) if has_code(&error, 409) && dry_run => Ok(()),
            Err(error) if has_code(&error, 404) => {
                anyhow::bail!(
                    "this cluster has no {}: install rolloutd first",
                    kind.plural
                )
            }
            created => Ok(created.map(drop)?),
        }
    }

    pub async fn patch(&self, kind: Kind, name: &str, patch: &Value) -> Result<()> {
        self.api(kind)
            .patch(name, &PatchParams::default(), &Patch::Merge(patch))
            .await?;
        Ok(())
    }

    /// For a patch that names a resourceVersion. Returns whether the object still had it.
    pub async fn patch_unless_changed(
        &self,
        kind: Kind,
        name: &str,
        patch: &Value,
    ) -> Result<bool> {
        match self
            .api(kind)
            .patch(name, &PatchParams::default(), &Patch::Merge(patch))
            .await
        {
            Err(error) if has_code(&error, 409) => Ok(false),
            patched => Ok(patched.map(|_| true)?),
        }
    }

    /// Deletes the object, and what it owns.
    pub async fn delete(&self, kind: Kind, name: &str) -> Result<()> {
        self.remove(kind, name, &DeleteParams::background()).await
    }

    pub async fn delete_alone(&self, kind: Kind, name: &str) -> Result<()> {
        self.remove(kind, name, &DeleteParams::orphan()).await
    }

    async fn remove(&self, kind: Kind, name: &str, params: &DeleteParams) -> Result<()> {
        match self.api(kind).delete(name, params).await {
            Err(error) if !has_code(&error, 404) => Err(error.into()),
            _ => Ok(()),
        }
    }
}
