//! Serves the discovery and OpenAPI documents.

use axum::body::Body;
use http::{Response, StatusCode};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIResource, APIResourceList};
use serde_json::json;

use super::call::Call;
use super::response::{ApiResult, StatusError, json_response};
use super::route::{Group, OpenApi};
use crate::api::DIRECT_VERSION;

/// The resources that the CRD serves, and those that this API adds.
pub async fn resources(call: &Call, group: Group) -> ApiResult {
    let found = call
        .upstream
        .get(&format!("/apis/{}", group.version(DIRECT_VERSION)))
        .await;
    // A 404 would tell the garbage collector that the kinds are gone.
    let mut list: APIResourceList = found.map_err(StatusError::unavailable)?;
    list.group_version = group.version("v1");
    let resource = |name: &str, kind: &str, verbs: &[&str]| APIResource {
        name: name.to_owned(),
        singular_name: if name.contains('/') {
            String::new()
        } else {
            kind.to_lowercase()
        },
        kind: kind.to_owned(),
        namespaced: true,
        verbs: verbs.iter().map(|verb| (*verb).to_owned()).collect(),
        ..APIResource::default()
    };
    list.resources.extend(match group {
        Group::Apps => vec![
            resource(
                "deploymentconfigs/instantiate",
                "DeploymentRequest",
                &["create"],
            ),
            resource("deploymentconfigs/log", "DeploymentLog", &["get"]),
            resource(
                "deploymentconfigs/rollback",
                "DeploymentConfigRollback",
                &["create"],
            ),
        ],
        Group::Image => vec![
            resource("imagestreamimports", "ImageStreamImport", &["create"]),
            APIResource {
                short_names: Some(vec!["istag".to_owned()]),
                ..resource(
                    "imagestreamtags",
                    "ImageStreamTag",
                    &["create", "delete", "get", "list", "update"],
                )
            },
        ],
    });
    Ok(json_response(StatusCode::OK, &json!(list)))
}

pub fn probe() -> Response<Body> {
    let list = APIResourceList {
        group_version: format!("{}/v1", super::probe::GROUP),
        resources: vec![],
    };
    json_response(StatusCode::OK, &json!(list))
}

/// Empty, because the API server goes on publishing the CRDs' schemas for `v1`.
pub fn open_api(version: OpenApi) -> Response<Body> {
    let document = match version {
        OpenApi::V2 => {
            json!({"swagger": "2.0", "info": {"title": "rolloutd", "version": "v1"}, "paths": {}})
        }
        OpenApi::V3 => json!({"paths": {}}),
    };
    json_response(StatusCode::OK, &document)
}
