//! Serves the requests that a CRD also serves, by forwarding them to `v1direct`.

use http::{Method, StatusCode, header};
use serde_json::json;

use super::access::{Permission, Verb};
use super::call::Call;
use super::format::Format;
use super::proxy::{Reply, relay, request_head, write};
use super::response::{ApiResult, StatusError, json_response};
use super::route::ResourcePath;
use super::stored_stream::StoredStream;
use super::stream_rewrite::Shape;
use super::{pushed_tags, translate, update};

pub async fn serve(call: &Call, target: &ResourcePath) -> ApiResult {
    if target.watch && call.method != Method::GET {
        return Err(StatusError::unsupported(call.method.as_str()));
    }
    let reply = match (&call.method, &target.name) {
        (&Method::GET, _) if pushed_tags::is_read_by_oc(call, target) => {
            match get_with_pushes(call, target).await {
                // A stream that is too large to parse can still be read, and so be mended.
                Err(error) if error.is_too_large() => get(call, target).await?,
                answer => return answer,
            }
        }
        (&Method::GET, _) => get(call, target).await?,
        (&Method::DELETE, _) => delete(call, target).await?,
        (&Method::POST, None) => {
            write(call, Method::POST, target, Format::Json, call.object()?).await?
        }
        (&Method::PUT, Some(_)) => return update::put(call, target).await,
        (&Method::PATCH, Some(_)) => match call.format()? {
            format if update::is_patched_here(call, target, format)? => {
                return update::patch(call, target).await;
            }
            Format::Apply => apply(call, target).await?,
            format => write(call, Method::PATCH, target, format, call.object()?).await?,
        },
        (method, _) => return Err(StatusError::unsupported(method.as_str())),
    };
    let is_watch = target.watch || call.flag("watch");
    let is_list = target.name.is_none() && call.method != Method::POST && !is_watch;
    let shape = if is_list {
        Shape::Collection
    } else {
        Shape::Objects
    };
    Ok(relay(call, reply, target, shape))
}

async fn get(call: &Call, target: &ResourcePath) -> Result<Reply, StatusError> {
    let head = request_head(call, Method::GET, target, &call.query);
    call.upstream.send(head, vec![]).await
}

async fn get_with_pushes(call: &Call, target: &ResourcePath) -> ApiResult {
    let stored = StoredStream::of(call.upstream.read(get(call, target).await?).await?)?;
    let mut stream = pushed_tags::refreshed(call, stored, |_| true).await?.object;
    translate::to_v1(target.group, &mut stream);
    Ok(json_response(StatusCode::OK, &stream))
}

async fn delete(call: &Call, target: &ResourcePath) -> Result<Reply, StatusError> {
    let head = request_head(call, Method::DELETE, target, &call.query);
    let head = head.header(header::CONTENT_TYPE, call.header(header::CONTENT_TYPE));
    let body = match call.object() {
        Ok(mut options) => {
            translate::to_direct(target.group, &mut options);
            options.to_string().into_bytes()
        }
        // The body is optional, and the API server reports one that is malformed.
        Err(_) => call.body.to_vec(),
    };
    call.upstream.send(head, body).await
}

/// A server-side apply is authorized as a patch, but creates the object if there is none. So a
/// caller who may not create it may apply only to one that exists.
async fn apply(call: &Call, target: &ResourcePath) -> Result<Reply, StatusError> {
    let mut object = call.object()?;
    let create = Permission::to(Verb::Create, target);
    if target.subresource.is_none() && !call.is_allowed(create).await? {
        let stored = call.upstream.find_raw(&target.path()).await?;
        let stored = stored.ok_or_else(|| call.forbidden(create))?;
        // The uid makes the API server refuse the apply if the object has been deleted meanwhile.
        if object["metadata"]["uid"].as_str().is_none_or(str::is_empty) {
            json_patch::merge(
                &mut object,
                &json!({"metadata": {"uid": stored.metadata.uid}}),
            );
        }
    }
    write(call, Method::PATCH, target, Format::Apply, object).await
}
