//! Errors, in the form that Kubernetes clients read.

use axum::body::Body;
use http::{HeaderValue, Response, StatusCode, header};
use serde_json::{Value, json};

use crate::cluster;
use crate::plan::request::Rejected;

pub type Answer = Result<Response<Body>, Refusal>;

#[derive(Debug, thiserror::Error)]
#[error("{}", .status["message"].as_str().unwrap_or_default())]
pub struct Refusal {
    pub code: StatusCode,
    status: Value,
}

pub fn reply(code: StatusCode, object: &Value) -> Response<Body> {
    let mut response = Response::new(Body::from(object.to_string()));
    *response.status_mut() = code;
    response.headers_mut().insert(
        header::CONTENT_TYPE,
        HeaderValue::from_static("application/json"),
    );
    response
}

impl Refusal {
    pub fn new(code: StatusCode, reason: &str, message: impl ToString) -> Refusal {
        let status = json!({
            "apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure",
            "code": code.as_u16(), "reason": reason, "message": message.to_string(),
        });
        Refusal { code, status }
    }

    /// The API server's own refusal, to be passed on.
    pub fn relayed(code: StatusCode, body: &[u8]) -> Refusal {
        match serde_json::from_slice::<Value>(body) {
            // It is the daemon's credentials that are at fault, and the caller must not log in again.
            _ if code == StatusCode::UNAUTHORIZED => {
                Refusal::unavailable("the API server does not accept rolloutd")
            }
            Ok(status) if status["kind"] == "Status" => Refusal { code, status },
            _ => Refusal::new(code, "", crate::text::quote(&String::from_utf8_lossy(body))),
        }
    }

    pub fn bad_request(message: impl ToString) -> Refusal {
        Refusal::new(StatusCode::BAD_REQUEST, "BadRequest", message)
    }

    pub fn not_found(message: impl ToString) -> Refusal {
        Refusal::new(StatusCode::NOT_FOUND, "NotFound", message)
    }

    pub fn conflict(name: &str) -> Refusal {
        let message = format!(
            "{name:?} has been modified: apply your changes to the latest version and try again"
        );
        Refusal::new(StatusCode::CONFLICT, "Conflict", message)
    }

    pub fn unsupported(verb: &str) -> Refusal {
        let message = format!("{verb} is not supported on this resource");
        Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "MethodNotAllowed", message)
    }

    pub fn unavailable(message: impl ToString) -> Refusal {
        Refusal::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "ServiceUnavailable",
            message,
        )
    }

    pub fn is_conflict(&self) -> bool {
        self.code == StatusCode::CONFLICT
    }

    pub fn into_response(self) -> Response<Body> {
        reply(self.code, &self.status)
    }
}

impl From<cluster::Error> for Refusal {
    fn from(error: cluster::Error) -> Refusal {
        match error {
            cluster::Error::Refused(status) => {
                let code =
                    StatusCode::from_u16(status.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
                let mut status = json!(status);
                (status["apiVersion"], status["kind"]) = (json!("v1"), json!("Status"));
                Refusal::relayed(code, status.to_string().as_bytes())
            }
            cluster::Error::Invalid(why) => Refusal::bad_request(why),
            other => Refusal::unavailable(other),
        }
    }
}

impl From<kube::Error> for Refusal {
    fn from(error: kube::Error) -> Refusal {
        cluster::Error::from(error).into()
    }
}

/// Never a 404, which `oc` takes for a server that is too old to have the subresource.
impl From<Rejected> for Refusal {
    fn from(rejected: Rejected) -> Refusal {
        Refusal::bad_request(rejected)
    }
}
