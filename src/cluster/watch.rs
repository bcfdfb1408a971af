//! The sets of objects that are watched.

use kube::api::ListParams;

use super::{Error, Requests};
use crate::api::{keys, names};
use crate::plan::{Kind, Role, Version};
use crate::wire::view::{Object, Page};

/// Bounds the memory that a list takes, as each page is reduced to views before the next is read.
const PAGE_SIZE: u32 = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::IntoStaticStr, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Watch {
    Configs,
    Revisions,
    AppPods,
    /// Deployer and hook pods.
    RolloutPods,
    Jobs,
    Streams,
}

/// How much of a watch is wanted.
#[derive(Clone, Debug)]
pub enum Scope {
    Cluster,
    Namespace(String),
    Config {
        namespace: String,
        name: String,
    },
    /// As its config, but with no other revision's hooks.
    Revision {
        namespace: String,
        name: String,
    },
}

impl Scope {
    pub fn namespace(&self) -> Option<&str> {
        match self {
            Scope::Cluster => None,
            Scope::Namespace(namespace)
            | Scope::Config { namespace, .. }
            | Scope::Revision { namespace, .. } => Some(namespace),
        }
    }

    fn config(&self) -> Option<&str> {
        match self {
            Scope::Cluster | Scope::Namespace(_) => None,
            Scope::Config { name, .. } => Some(name),
            Scope::Revision { name, .. } => names::split_revision(name).map(|(config, _)| config),
        }
    }
}

impl Watch {
    pub const ALL: [Watch; 6] = [
        Watch::Configs,
        Watch::Revisions,
        Watch::AppPods,
        Watch::RolloutPods,
        Watch::Jobs,
        Watch::Streams,
    ];

    pub fn of(object: &Object) -> Watch {
        match object {
            Object::Config(_) => Watch::Configs,
            Object::Revision(_) => Watch::Revisions,
            Object::Pod(pod) if pod.role == Role::App => Watch::AppPods,
            Object::Pod(_) => Watch::RolloutPods,
            Object::Job(_) => Watch::Jobs,
            Object::Stream(_) => Watch::Streams,
        }
    }

    pub fn kind(self) -> Kind {
        match self {
            Watch::Configs => Kind::Config,
            Watch::Revisions => Kind::Revision,
            Watch::AppPods | Watch::RolloutPods => Kind::Pod,
            Watch::Jobs => Kind::Job,
            Watch::Streams => Kind::Stream,
        }
    }

    /// Selects by label, so that pods which have nothing to do with a config cost nothing.
    pub fn selection(self, scope: &Scope) -> ListParams {
        let label = |key: &str, value: Option<&str>| {
            ListParams::default()
                .labels(&value.map_or(key.to_owned(), |value| format!("{key}={value}")))
        };
        match (self, scope) {
            (Watch::Configs, _) => ListParams {
                field_selector: scope.config().map(|name| format!("metadata.name={name}")),
                ..ListParams::default()
            },
            (Watch::Streams, _) => ListParams::default(),
            (Watch::Revisions, _) => label(keys::CONFIG_NAME, scope.config()),
            (Watch::AppPods, _) => label(keys::CONFIG_LABEL, scope.config()),
            (Watch::RolloutPods | Watch::Jobs, Scope::Revision { name, .. }) => {
                label(keys::DEPLOYER_FOR, Some(name))
            }
            (Watch::RolloutPods | Watch::Jobs, _) => label(keys::DEPLOYER_FOR, None),
        }
    }

    /// A consistent list, and the version to watch from.
    pub(super) async fn list(
        self,
        requests: &Requests,
        scope: &Scope,
    ) -> Result<(Vec<crate::wire::view::Entry>, Version), Error> {
        let mut params = self.selection(scope).limit(PAGE_SIZE);
        let mut entries = vec![];
        loop {
            let page: Page = requests
                .list(self.kind().into(), scope.namespace(), &params)
                .await?;
            let views = page.items.iter().filter_map(|raw| raw.view(self.kind()));
            entries.extend(views.filter(|entry| Watch::of(&entry.object) == self));
            params.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
            if params.continue_token.is_none() {
                return Ok((
                    entries,
                    Version(page.metadata.resource_version.unwrap_or_default()),
                ));
            }
        }
    }
}
