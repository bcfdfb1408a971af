//! Sends a caller's request on to `v1direct`, and turns the reply into our response.

use axum::body::{Body, Bytes};
use futures::StreamExt;
use http::{HeaderMap, Method, Request, Response, StatusCode, header, request};
use serde_json::{Value, json};

use super::access::{Permission, Verb};
use super::call::Call;
use super::format::Format;
use super::response::StatusError;
use super::route::ResourcePath;
use super::stream_rewrite::{Shape, StreamRewriter};
use super::{review, translate};

pub type Reply = Response<kube::client::Body>;

/// Only two of the caller's headers are passed on. Another, such as Impersonate-User, could make
/// the API server act as someone else. A write is made in the caller's name.
pub fn request_head(
    call: &Call,
    method: Method,
    target: &ResourcePath,
    query: &str,
) -> request::Builder {
    let mut head = Request::builder();
    if method != Method::GET {
        head = call.caller.impersonate(head);
    }
    head.method(method)
        .uri(format!("{}?{query}", target.path()))
        .header(header::ACCEPT, only_json(call.header(header::ACCEPT)))
        // The API server takes the field manager's name from this, unless the query gives one.
        .header(header::USER_AGENT, call.header(header::USER_AGENT))
}

/// Keeps the JSON media types, with parameters such as `as=Table`. Only JSON can be translated.
fn only_json(accept: &str) -> String {
    let mut media_types = Vec::from_iter(accept.split(',').map(str::trim));
    media_types.retain(|media_type| media_type.starts_with("application/json"));
    if media_types.is_empty() {
        "application/json".to_owned()
    } else {
        media_types.join(",")
    }
}

pub async fn write(
    call: &Call,
    mut method: Method,
    target: &ResourcePath,
    mut format: Format,
    mut body: Value,
) -> Result<Reply, StatusError> {
    translate::to_direct(target.group, &mut body);
    let needs_review = review::is_needed(target, format, &body);
    // A caller who may patch need not have the right to update, so the verb has to stay theirs.
    if method == Method::PUT && call.method == Method::PATCH {
        (method, format) = (Method::PATCH, Format::JsonPatch);
        body = as_json_patch(body);
    }
    let body = std::mem::take(&mut body).to_string();
    let head = |query: &str| {
        request_head(call, method.clone(), target, query)
            .header(header::CONTENT_TYPE, <&str>::from(format))
    };
    // It shows the object as this write would leave it.
    let dry_run = || {
        let mut head = head(&format!("dryRun=All&{}", call.query));
        // The caller may have asked for a table, but this needs the object itself.
        if let Some(headers) = head.headers_mut() {
            headers.remove(header::ACCEPT);
        }
        call.upstream.send(head, body.clone().into_bytes())
    };

    // An object is deleted along with its owner. So, as on clusters that enforce it, changing the
    // owners takes the permission to delete.
    let delete = Permission::to(Verb::Delete, target);
    let may_change_owners =
        target.name.is_some() && target.subresource.is_none() && body.contains("ownerReferences");
    if may_change_owners && !call.is_allowed(delete).await? {
        let after = call.upstream.read_raw(dry_run().await?).await?;
        if let Some(before) = call.upstream.find_raw(&target.path()).await?
            && before.metadata.owner_references != after.metadata.owner_references
        {
            return Err(call.forbidden(delete));
        }
    }

    let mut warnings = vec![];
    if needs_review {
        let reply = dry_run().await?;
        if !reply.status().is_success() {
            return Ok(reply);
        }
        let written = call.upstream.read_raw(reply).await?;
        warnings = review::of_write(call, target, &written).await?;
    }
    let mut reply = call
        .upstream
        .send(head(&call.query), body.into_bytes())
        .await?;
    for warning in warnings {
        reply.headers_mut().append(header::WARNING, warning);
    }
    Ok(reply)
}

/// A JSON patch with the effect of a PUT. The object's `resourceVersion` guards it, as in a PUT.
fn as_json_patch(object: Value) -> Value {
    let mut operation = json!({"op": "replace", "path": ""});
    operation["value"] = object;
    Value::Array(vec![operation])
}

/// Streams the reply to the caller, translated to `v1` if it is a success or a conflict.
pub fn relay(call: &Call, reply: Reply, target: &ResourcePath, shape: Shape) -> Response<Body> {
    let content_type = reply.headers().get(header::CONTENT_TYPE);
    let is_json =
        content_type.is_some_and(|value| value.as_bytes().starts_with(b"application/json"));
    let names_version = reply.status().is_success() || reply.status() == StatusCode::CONFLICT;
    if !is_json || !names_version {
        return verbatim(reply);
    }
    let mut rewriter = StreamRewriter::new(target.group, shape);
    let (memory, is_read) = (call.upstream.memory.clone(), call.method == Method::GET);
    let translate = move |chunk: Result<Bytes, axum::Error>| {
        let output = rewriter.feed(&chunk.map_err(StatusError::unavailable)?);
        let held = rewriter.buffered() + output.len();
        memory.keep(held);
        // The response has begun, so all that can be done is to cut it. That is not done to the
        // news that a write has been made.
        match memory.reserve(held) {
            Err(exhausted) if is_read => Err(exhausted),
            _ => Ok(output),
        }
    };
    verbatim(reply).map(|body| Body::from_stream(body.into_data_stream().map(translate)))
}

pub fn verbatim(reply: Reply) -> Response<Body> {
    let (head, body) = reply.into_parts();
    let mut response = Response::new(Body::new(body));
    *response.status_mut() = head.status;
    *response.headers_mut() = relayed_headers(&head.headers);
    response
}

pub fn relayed_headers(headers: &HeaderMap) -> HeaderMap {
    let kept = [header::CONTENT_TYPE, header::WARNING, header::RETRY_AFTER];
    headers
        .iter()
        .filter(|(name, _)| kept.contains(name))
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_client_that_prefers_protobuf_gets_the_same_form_as_json() {
        let accept = "application/vnd.kubernetes.protobuf;as=Table, \
                      application/json;as=Table,application/json";
        assert_eq!(
            only_json(accept),
            "application/json;as=Table,application/json"
        );
        assert_eq!(only_json("*/*"), "application/json");
    }
}
