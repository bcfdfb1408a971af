//! Checks a caller's permissions with SubjectAccessReviews.
//!
//! The API server authorizes only the request's own verb and object. The daemon reads with its own
//! rights, and makes a few writes with them, so it has to check those for the caller.

use std::fmt;

use http::Method;
use serde::Serialize;
use serde_json::json;

use super::call::Call;
use super::format::Format;
use super::response::{Reason, StatusError};
use super::route::ResourcePath;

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

/// The `resourceAttributes` of a SubjectAccessReview.
#[derive(Clone, Copy, Serialize)]
pub struct Permission<'a> {
    pub verb: Verb,
    pub group: &'a str,
    pub resource: &'a str,
    pub subresource: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

impl<'a> Permission<'a> {
    pub fn to(verb: Verb, target: &'a ResourcePath) -> Permission<'a> {
        Permission {
            verb,
            group: target.group.name(),
            resource: target.group.plural(),
            subresource: target.subresource.as_deref().unwrap_or_default(),
            namespace: target.namespace.as_deref().unwrap_or_default(),
            name: target.name.as_deref().unwrap_or_default(),
        }
    }

    /// The permission to get an object of the core group.
    pub fn to_get(resource: &'a str, namespace: &'a str, name: &'a str) -> Permission<'a> {
        Permission {
            verb: Verb::Get,
            group: "",
            resource,
            subresource: "",
            namespace,
            name,
        }
    }
}

impl fmt::Display for Permission<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Permission {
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
    pub async fn is_allowed(&self, permission: Permission<'_>) -> Result<bool, StatusError> {
        let mut spec = json!(self.caller);
        spec["resourceAttributes"] = json!(permission);
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SubjectAccessReview",
            "spec": spec,
        });
        let reviews = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
        let verdict = self
            .upstream
            .write(Method::POST, reviews, Format::Json, &review)
            .await?;
        Ok(verdict["status"]["allowed"] == true)
    }

    pub async fn require(&self, permission: Permission<'_>) -> Result<(), StatusError> {
        if self.is_allowed(permission).await? {
            Ok(())
        } else {
            Err(self.forbidden(permission))
        }
    }

    pub fn forbidden(&self, permission: Permission) -> StatusError {
        StatusError::new(
            Reason::Forbidden,
            format!("User {:?} cannot {permission}", self.caller.user),
        )
    }
}
