//! What a caller may do beyond the request itself.
//!
//! The API server authorizes a request's own verb and object before it passes the request on. The
//! daemon then acts with its own rights, so it asks about anything further.

use std::fmt;

use http::{Method, StatusCode};
use serde::Serialize;
use serde_json::json;

use super::call::{Call, Format};
use super::refusal::Refusal;
use super::route::Place;

#[derive(Clone, Copy, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verb {
    Get,
    List,
    Create,
    Patch,
    Update,
    Delete,
}

#[derive(Clone, Copy, Serialize)]
pub struct Right<'a> {
    pub verb: Verb,
    pub group: &'a str,
    pub resource: &'a str,
    pub subresource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

impl<'a> Right<'a> {
    pub fn to(verb: Verb, place: &'a Place) -> Right<'a> {
        let part = |part: &'a Option<String>| part.as_deref().unwrap_or_default();
        let (namespace, name, subresource) = (
            part(&place.namespace),
            part(&place.name),
            part(&place.subresource),
        );
        Right {
            verb,
            group: place.group.name(),
            resource: place.group.plural(),
            subresource,
            namespace,
            name,
        }
    }

    /// On an object of the core group.
    pub fn to_get(resource: &'a str, namespace: &'a str, name: &'a str) -> Right<'a> {
        Right {
            verb: Verb::Get,
            group: "",
            resource,
            subresource: "",
            namespace,
            name,
        }
    }
}

impl fmt::Display for Right<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Right {
            verb,
            group,
            resource,
            subresource,
            namespace,
            ..
        } = self;
        let resource = format!("{resource}/{subresource}");
        let resource = resource.trim_end_matches('/');
        write!(
            f,
            "{verb} resource {resource:?} in API group {group:?} in the namespace {namespace:?}"
        )
    }
}

impl Call {
    pub async fn may(&self, right: Right<'_>) -> Result<bool, Refusal> {
        let mut spec = json!(self.caller);
        spec["resourceAttributes"] = json!(right);
        let review = json!({"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "spec": spec});
        let reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        Ok(self
            .upstream
            .write(Method::POST, reviews, Format::Json, &review)
            .await?["status"]["allowed"]
            == true)
    }

    pub async fn require(&self, right: Right<'_>) -> Result<(), Refusal> {
        if self.may(right).await? {
            Ok(())
        } else {
            Err(self.forbidden(right))
        }
    }

    pub fn forbidden(&self, right: Right) -> Refusal {
        Refusal::new(
            StatusCode::FORBIDDEN,
            "Forbidden",
            format!("User {:?} cannot {right}", self.caller.user),
        )
    }
}
