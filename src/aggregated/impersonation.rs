//! Makes writes in the caller's name, so that admission policies and the audit log see who wrote.

use http::{Method, Request, header, request};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::access::{Permission, Verb};
use super::call::Call;
use super::format::Format;
use super::front_proxy::Caller;
use super::response::StatusError;
use super::route::ResourcePath;

impl Caller {
    /// Adds the headers with which the API server treats a request as this caller's own.
    pub fn impersonate(&self, mut head: request::Builder) -> request::Builder {
        // The values are given as bytes, because a name need not be ASCII.
        head = head.header("Impersonate-User", self.user.as_bytes());
        if let Some(uid) = &self.uid {
            head = head.header("Impersonate-Uid", uid.as_bytes());
        }
        for group in &self.groups {
            head = head.header("Impersonate-Group", group.as_bytes());
        }
        for (key, values) in &self.extra {
            let key = utf8_percent_encode(key, NON_ALPHANUMERIC);
            for value in values {
                head = head.header(format!("Impersonate-Extra-{key}"), value.as_bytes());
            }
        }
        head
    }
}

impl Call {
    /// Sends the patch that a request such as `instantiate` comes down to. The right to make such a
    /// request does not include the right to patch what is behind it. So the patch is in the
    /// caller's name if they have that right too, and otherwise in the daemon's.
    pub async fn patch_on_behalf(
        &self,
        target: &ResourcePath,
        query: &str,
        format: Format,
        patch: &Value,
    ) -> Result<Value, StatusError> {
        let mut head = Request::builder()
            .method(Method::PATCH)
            .uri(format!("{}?{query}", target.path()))
            .header(header::USER_AGENT, "rolloutd")
            .header(header::CONTENT_TYPE, <&str>::from(format));
        if self.is_allowed(Permission::to(Verb::Patch, target)).await? {
            head = self.caller.impersonate(head);
        }
        let reply = self.upstream.send(head, patch.to_string().into_bytes());
        self.upstream.read_written(reply.await?).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_part_of_the_callers_identity_is_passed_on() {
        let caller = Caller {
            user: "zoë".to_owned(),
            uid: Some("7".to_owned()),
            groups: vec!["a".to_owned(), "b".to_owned()],
            extra: [("x.io/team".to_owned(), vec!["c".to_owned()])].into(),
        };
        let request = caller.impersonate(Request::builder()).body(()).unwrap();
        let headers = request.headers().iter();
        let headers: Vec<_> = headers
            .map(|(name, value)| format!("{name}: {}", String::from_utf8_lossy(value.as_bytes())))
            .collect();
        assert_eq!(
            headers,
            [
                "impersonate-user: zoë",
                "impersonate-uid: 7",
                "impersonate-group: a",
                "impersonate-group: b",
                "impersonate-extra-x%2eio%2fteam: c",
            ]
        );
    }
}
