//! Parses a request's path. Every segment is validated, because the segments are used to build
//! paths that the daemon requests with its own rights.

use std::str::FromStr;

use super::probe;
use crate::api::{DIRECT_VERSION, GROUP, STREAM_GROUP, TagName, names};
use crate::observed::WorkloadKey;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Group {
    Apps,
    Image,
}

impl Group {
    pub const ALL: [Group; 2] = [Group::Apps, Group::Image];

    pub fn name(self) -> &'static str {
        match self {
            Group::Apps => GROUP,
            Group::Image => STREAM_GROUP,
        }
    }

    /// The resource that this group's CRD stores.
    pub fn plural(self) -> &'static str {
        match self {
            Group::Apps => "deploymentconfigs",
            Group::Image => "imagestreams",
        }
    }

    pub fn version(self, version: &str) -> String {
        format!("{}/{version}", self.name())
    }
}

/// A collection, an object or a subresource that a CRD serves.
#[derive(Clone, Debug, PartialEq)]
pub struct ResourcePath {
    pub group: Group,
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub subresource: Option<String>,
    /// Whether the path has the deprecated `/watch/` prefix.
    pub watch: bool,
}

impl ResourcePath {
    pub fn collection(group: Group, namespace: Option<&str>) -> ResourcePath {
        ResourcePath {
            group,
            namespace: namespace.map(str::to_owned),
            name: None,
            subresource: None,
            watch: false,
        }
    }

    pub fn object(group: Group, namespace: &str, name: &str) -> ResourcePath {
        ResourcePath {
            name: Some(name.to_owned()),
            ..ResourcePath::collection(group, Some(namespace))
        }
    }

    /// Its path under `v1direct`.
    pub fn path(&self) -> String {
        let group_version = self.group.version(DIRECT_VERSION);
        let mut segments = vec!["/apis", &group_version];
        if self.watch {
            segments.push("watch");
        }
        if let Some(namespace) = &self.namespace {
            segments.extend(["namespaces", namespace]);
        }
        segments.push(self.group.plural());
        segments.extend(self.name.as_deref());
        segments.extend(self.subresource.as_deref());
        segments.join("/")
    }
}

/// The subresources of a config that a CRD cannot serve.
#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Subresource {
    Instantiate,
    Rollback,
    Log,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum OpenApi {
    V2,
    V3,
}

#[derive(Debug, PartialEq)]
pub enum Route {
    Discovery(Group),
    OpenApi(OpenApi),
    /// The discovery of the [probe](super::probe)'s group.
    Probe,
    /// Something that the CRD serves too.
    Stored(ResourcePath),
    Config(WorkloadKey, Subresource),
    /// The ImageStreamTags of one namespace, or of all.
    Tags(Option<String>),
    Tag(TagName),
    Imports(String),
}

impl Route {
    pub fn namespace(&self) -> Option<&str> {
        match self {
            Route::Discovery(_) | Route::OpenApi(_) | Route::Probe => None,
            Route::Stored(ResourcePath { namespace, .. }) | Route::Tags(namespace) => {
                namespace.as_deref()
            }
            Route::Config(config, _) => Some(&config.namespace),
            Route::Tag(name) => Some(&name.stream.namespace),
            Route::Imports(namespace) => Some(namespace),
        }
    }

    pub fn of(path: &str) -> Option<Route> {
        let segments: Vec<_> = path.trim_matches('/').split('/').collect();
        let (group, rest) = match segments.as_slice() {
            ["openapi", version] => return version.parse().ok().map(Route::OpenApi),
            ["apis", probe::GROUP, "v1"] => return Some(Route::Probe),
            ["apis", name, "v1", rest @ ..] => (
                Group::ALL.into_iter().find(|group| group.name() == *name)?,
                rest,
            ),
            _ => return None,
        };
        let (watch, rest) = match rest {
            ["watch", rest @ ..] => (true, rest),
            _ => (false, rest),
        };
        let (namespace, rest) = match rest {
            [] if !watch => return Some(Route::Discovery(group)),
            ["namespaces", namespace, rest @ ..] => (Some(dns(namespace)?), rest),
            _ => (None, rest),
        };
        let stored = ResourcePath {
            watch,
            ..ResourcePath::collection(group, namespace.as_deref())
        };
        let is_stored = rest.first() == Some(&group.plural());
        Some(match (group, namespace, rest) {
            (_, _, [_]) if is_stored => Route::Stored(stored),
            (_, Some(_), [_, name]) if is_stored => Route::Stored(ResourcePath {
                name: Some(dns(name)?),
                ..stored
            }),
            // The API server has authorized such a path only as a watch, so it may reach nothing
            // else.
            _ if watch => return None,
            (_, Some(_), [_, name, part @ ("status" | "scale")]) if is_stored => {
                Route::Stored(ResourcePath {
                    name: Some(dns(name)?),
                    subresource: Some((*part).to_owned()),
                    ..stored
                })
            }
            (Group::Apps, Some(namespace), [_, name, part]) if is_stored => Route::Config(
                WorkloadKey::config(namespace, dns(name)?),
                Subresource::from_str(part).ok()?,
            ),
            (Group::Image, namespace, ["imagestreamtags"]) => Route::Tags(namespace),
            (Group::Image, Some(namespace), ["imagestreamtags", name]) => {
                Route::Tag(tag(&name.replace("%3A", ":").replace("%3a", ":"), &namespace).ok()?)
            }
            (Group::Image, Some(namespace), ["imagestreamimports"]) => Route::Imports(namespace),
            _ => return None,
        })
    }
}

fn dns(name: &str) -> Option<String> {
    names::is_dns(name).then(|| name.to_owned())
}

/// Parses an ImageStreamTag's name. Unlike a trigger, it may not name another namespace.
pub fn tag(name: &str, namespace: &str) -> Result<TagName, String> {
    if name.contains('/') || !name.contains(':') {
        return Err(format!(
            "{:?} is not of the form STREAM:TAG",
            crate::text::quote(name)
        ));
    }
    TagName::parse(name, namespace)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_crd_serves_is_forwarded_to_the_same_place() {
        for rest in [
            "deploymentconfigs",
            "watch/deploymentconfigs",
            "namespaces/shop/deploymentconfigs",
            "watch/namespaces/shop/deploymentconfigs/web",
            "namespaces/watch/deploymentconfigs/log",
            "namespaces/shop/deploymentconfigs/web.a/scale",
        ] {
            let Some(Route::Stored(target)) = Route::of(&format!("/apis/{GROUP}/v1/{rest}")) else {
                panic!("{rest}")
            };
            assert_eq!(target.path(), format!("/apis/{GROUP}/v1direct/{rest}"));
        }
    }

    #[test]
    fn no_path_leaves_the_object_that_was_authorized() {
        for rest in [
            "namespaces/shop/deploymentconfigs/../log",
            "namespaces/shop/deploymentconfigs/a%2Fb",
            "namespaces/../deploymentconfigs",
            "namespaces//deploymentconfigs",
            "namespaces/shop/secrets",
            "namespaces/shop/deploymentconfigs/web/status/more",
            "watch/namespaces/shop/deploymentconfigs/web/log",
            "deploymentconfigs/web",
        ] {
            assert_eq!(
                Route::of(&format!("/apis/{GROUP}/v1/{rest}")),
                None,
                "{rest}"
            );
        }
        assert!(tag("other/web:latest", "shop").is_err());
    }
}
