//! Passes a request on to the CRD, and its reply back.

use axum::body::Body;
use futures::TryStreamExt;
use http::{HeaderMap, Method, Request, Response, header, request};
use serde_json::{Value, json};

use super::access::{Right, Verb};
use super::call::{Call, Format};
use super::pieces::{Pieces, Shape};
use super::refusal::{Answer, Refusal};
use super::route::Place;
use super::{translate, update, upstream};

pub type Reply = Response<kube::client::Body>;

pub async fn serve(call: &Call, place: &Place) -> Answer {
    let reply = match (&call.method, &place.name) {
        (&Method::GET, _) => {
            call.upstream
                .send(head(call, Method::GET, place, &call.query), vec![])
                .await?
        }
        (method, _) if place.watch => return Err(Refusal::unsupported(method.as_str())),
        (&Method::DELETE, _) => delete(call, place).await?,
        (&Method::POST, None) => {
            write(call, Method::POST, place, Format::Json, call.object()?).await?
        }
        (&Method::PUT, Some(_)) => return update::put(call, place).await,
        (&Method::PATCH, Some(_)) => match call.format()? {
            Format::StrategicPatch => return update::patch(call, place).await,
            Format::Apply => apply(call, place).await?,
            format => write(call, Method::PATCH, place, format, call.object()?).await?,
        },
        (method, _) => return Err(Refusal::unsupported(method.as_str())),
    };
    let is_collection =
        place.name.is_none() && call.method != Method::POST && !place.watch && !call.flag("watch");
    Ok(relay(
        reply,
        place,
        if is_collection {
            Shape::Collection
        } else {
            Shape::Objects
        },
    ))
}

/// No other header is passed on, so none can ask the API server to act as someone else.
fn head(call: &Call, method: Method, place: &Place, query: &str) -> request::Builder {
    Request::builder()
        .method(method)
        .uri(format!("{}?{query}", place.path()))
        .header(header::ACCEPT, only_json(call.header(header::ACCEPT)))
        // This names the field manager, unless the query does.
        .header(header::USER_AGENT, call.header(header::USER_AGENT))
}

/// Keeps the forms that are asked for, such as a table, in the one encoding that can be translated.
fn only_json(accept: &str) -> String {
    let forms: Vec<_> = accept
        .split(',')
        .map(str::trim)
        .filter(|form| form.starts_with("application/json"))
        .collect();
    if forms.is_empty() {
        "application/json".to_owned()
    } else {
        forms.join(",")
    }
}

async fn delete(call: &Call, place: &Place) -> Result<Reply, Refusal> {
    let head = head(call, Method::DELETE, place, &call.query);
    let head = head.header(header::CONTENT_TYPE, call.header(header::CONTENT_TYPE));
    let options = call.object().map(|mut options| {
        translate::inward(place.group, &mut options);
        options.to_string().into_bytes()
    });
    call.upstream
        .send(head, options.unwrap_or_else(|_| call.body.to_vec()))
        .await
}

/// An apply was authorized as a patch, and creates the object if there is none.
async fn apply(call: &Call, place: &Place) -> Result<Reply, Refusal> {
    let (mut object, create) = (call.object()?, Right::to(Verb::Create, place));
    if place.subresource.is_none() && !call.may(create).await? {
        let stored: Value = call
            .upstream
            .find(&place.path())
            .await?
            .ok_or_else(|| call.forbidden(create))?;
        // With a uid, it is refused if the object has been deleted meanwhile.
        if object["metadata"]["uid"].as_str().is_none_or(str::is_empty) {
            json_patch::merge(
                &mut object,
                &json!({"metadata": {"uid": stored["metadata"]["uid"]}}),
            );
        }
    }
    write(call, Method::PATCH, place, Format::Apply, object).await
}

pub async fn write(
    call: &Call,
    method: Method,
    place: &Place,
    format: Format,
    mut body: Value,
) -> Result<Reply, Refusal> {
    translate::inward(place.group, &mut body);
    let body = body.to_string();
    let head = |query: &str| {
        head(call, method.clone(), place, query).header(header::CONTENT_TYPE, <&str>::from(format))
    };
    // An object goes when its owner does, and some clusters therefore ask for the right to delete it.
    let delete = Right::to(Verb::Delete, place);
    if place.name.is_some()
        && place.subresource.is_none()
        && body.contains("ownerReferences")
        && !call.may(delete).await?
    {
        let mut trial = head(&format!("dryRun=All&{}", call.query));
        trial
            .headers_mut()
            .and_then(|headers| headers.remove(header::ACCEPT));
        let after: Value =
            upstream::read(call.upstream.send(trial, body.clone().into_bytes()).await?).await?;
        let before: Option<Value> = call.upstream.find(&place.path()).await?;
        if before.is_some_and(|it| {
            it["metadata"]["ownerReferences"] != after["metadata"]["ownerReferences"]
        }) {
            return Err(call.forbidden(delete));
        }
    }
    call.upstream
        .send(head(&call.query), body.into_bytes())
        .await
}

pub fn relay(reply: Reply, place: &Place, shape: Shape) -> Response<Body> {
    let is_json = reply
        .headers()
        .get(header::CONTENT_TYPE)
        .is_some_and(|it| it.as_bytes().starts_with(b"application/json"));
    let is_translated = is_json && reply.status().is_success();
    let (response, mut pieces) = (verbatim(reply), Pieces::new(place.group, shape));
    if !is_translated {
        return response;
    }
    response.map(|body| {
        Body::from_stream(
            body.into_data_stream()
                .map_ok(move |bytes| pieces.feed(&bytes)),
        )
    })
}

pub fn verbatim(reply: Reply) -> Response<Body> {
    let (head, body) = reply.into_parts();
    let mut response = Response::new(Body::new(body));
    (*response.status_mut(), *response.headers_mut()) = (head.status, passed_on(&head.headers));
    response
}

pub fn passed_on(headers: &HeaderMap) -> HeaderMap {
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
        let accept = "application/vnd.kubernetes.protobuf;as=Table, application/json;as=Table,application/json";
        assert_eq!(
            only_json(accept),
            "application/json;as=Table,application/json"
        );
        assert_eq!(only_json("*/*"), "application/json");
    }
}
