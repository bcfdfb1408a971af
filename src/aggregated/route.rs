//! What a path names. Each part is held to its rules, because the parts are put into other paths.

use std::str::FromStr;

use crate::api::{DIRECT_VERSION, GROUP, STREAM_GROUP, TagName, names};
use crate::plan::WorkloadKey;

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

    /// Of the kind that its CRD stores.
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
pub struct Place {
    pub group: Group,
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub subresource: Option<String>,
    /// The old way of asking for a watch, with a prefix to the path.
    pub watch: bool,
}

impl Place {
    pub fn collection(group: Group, namespace: Option<&str>) -> Place {
        Place {
            group,
            namespace: namespace.map(str::to_owned),
            name: None,
            subresource: None,
            watch: false,
        }
    }

    pub fn object(group: Group, namespace: &str, name: &str) -> Place {
        Place {
            name: Some(name.to_owned()),
            ..Place::collection(group, Some(namespace))
        }
    }

    /// Its path under `v1direct`.
    pub fn path(&self) -> String {
        let root = format!("/apis/{}", self.group.version(DIRECT_VERSION));
        let scope = self
            .namespace
            .as_ref()
            .map(|namespace| format!("namespaces/{namespace}"));
        let (name, subresource) = (self.name.as_deref(), self.subresource.as_deref());
        let watch = self.watch.then_some("watch");
        let parts = [
            Some(root.as_str()),
            watch,
            scope.as_deref(),
            Some(self.group.plural()),
            name,
            subresource,
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join("/")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Part {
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
    Stored(Place),
    Config(WorkloadKey, Part),
    /// In one namespace, or in all.
    Tags(Option<String>),
    Tag(TagName),
    Imports(String),
}

impl Route {
    pub fn of(path: &str) -> Option<Route> {
        let segments: Vec<_> = path.trim_matches('/').split('/').collect();
        let (group, rest) = match segments.as_slice() {
            ["openapi", version] => return version.parse().ok().map(Route::OpenApi),
            ["apis", name, "v1", rest @ ..] => {
                (Group::ALL.into_iter().find(|it| it.name() == *name)?, rest)
            }
            _ => return None,
        };
        let (watch, rest) = rest
            .strip_prefix(&["watch"])
            .map_or((false, rest), |rest| (true, rest));
        let (namespace, rest) = match rest {
            [] if !watch => return Some(Route::Discovery(group)),
            ["namespaces", namespace, rest @ ..] => (Some(dns(namespace)?), rest),
            _ => (None, rest),
        };
        let stored = Place {
            watch,
            ..Place::collection(group, namespace.as_deref())
        };
        let is_stored = rest.first() == Some(&group.plural());
        Some(match (group, namespace, rest) {
            (_, _, [_]) if is_stored => Route::Stored(stored),
            (_, Some(_), [_, name]) if is_stored => Route::Stored(Place {
                name: Some(dns(name)?),
                ..stored
            }),
            // The API server has authorized these as watches, and as nothing else.
            _ if watch => return None,
            (_, Some(_), [_, name, part @ ("status" | "scale")]) if is_stored => {
                Route::Stored(Place {
                    name: Some(dns(name)?),
                    subresource: Some((*part).to_owned()),
                    ..stored
                })
            }
            (Group::Apps, Some(namespace), [_, name, part]) if is_stored => Route::Config(
                WorkloadKey {
                    namespace,
                    name: dns(name)?,
                },
                Part::from_str(part).ok()?,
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

/// The name of an ImageStreamTag, which cannot reach into another namespace as a trigger's can.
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
            let Some(Route::Stored(place)) = Route::of(&format!("/apis/{GROUP}/v1/{rest}")) else {
                panic!("{rest}")
            };
            assert_eq!(place.path(), format!("/apis/{GROUP}/v1direct/{rest}"));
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
