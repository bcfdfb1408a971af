//! Responses, and errors in the form of the `Status` object that Kubernetes clients read.

use axum::body::Body;
use http::{HeaderValue, Response, StatusCode, header};
use serde_json::{Value, json};

use crate::cluster;
use crate::config::request::Rejected;

pub type ApiResult = Result<Response<Body>, StatusError>;

#[derive(Debug, thiserror::Error)]
#[error("{}", .status["message"].as_str().unwrap_or_default())]
pub struct StatusError {
    pub code: StatusCode,
    status: Value,
}

/// The `reason` of a `Status`.
#[derive(Clone, Copy, strum::IntoStaticStr)]
pub enum Reason {
    AlreadyExists,
    BadRequest,
    Conflict,
    Forbidden,
    Invalid,
    MethodNotAllowed,
    NotFound,
    RequestEntityTooLarge,
    ServiceUnavailable,
    Timeout,
    TooManyRequests,
    Unauthorized,
    UnsupportedMediaType,
}

impl Reason {
    fn code(self) -> StatusCode {
        match self {
            Reason::AlreadyExists | Reason::Conflict => StatusCode::CONFLICT,
            Reason::BadRequest => StatusCode::BAD_REQUEST,
            Reason::Forbidden => StatusCode::FORBIDDEN,
            Reason::Invalid => StatusCode::UNPROCESSABLE_ENTITY,
            Reason::MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            Reason::NotFound => StatusCode::NOT_FOUND,
            Reason::RequestEntityTooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Reason::ServiceUnavailable => StatusCode::SERVICE_UNAVAILABLE,
            Reason::Timeout => StatusCode::REQUEST_TIMEOUT,
            Reason::TooManyRequests => StatusCode::TOO_MANY_REQUESTS,
            Reason::Unauthorized => StatusCode::UNAUTHORIZED,
            Reason::UnsupportedMediaType => StatusCode::UNSUPPORTED_MEDIA_TYPE,
        }
    }
}

pub fn json_response(code: StatusCode, object: &Value) -> Response<Body> {
    response_with_json(code, Body::from(object.to_string()))
}

pub fn response_with_json(code: StatusCode, body: Body) -> Response<Body> {
    let mut response = Response::new(body);
    *response.status_mut() = code;
    response.headers_mut().insert(
        header::CONTENT_TYPE,
        HeaderValue::from_static("application/json"),
    );
    response
}

impl StatusError {
    pub fn new(reason: Reason, message: impl ToString) -> StatusError {
        StatusError::with_code(reason.code(), reason.into(), message)
    }

    fn with_code(code: StatusCode, reason: &str, message: impl ToString) -> StatusError {
        let status = json!({
            "apiVersion": "v1", "kind": "Status", "metadata": {}, "status": "Failure",
            "code": code.as_u16(), "reason": reason, "message": message.to_string(),
        });
        StatusError { code, status }
    }

    /// Passes on an error from the API server.
    pub fn relayed(code: StatusCode, body: &[u8]) -> StatusError {
        // The daemon's credentials are at fault, and a 401 would tell the caller to log in again.
        if code == StatusCode::UNAUTHORIZED {
            return StatusError::unavailable("the API server does not accept rolloutd");
        }
        match serde_json::from_slice::<Value>(body) {
            Ok(status) if status["kind"] == "Status" => StatusError { code, status },
            _ => {
                StatusError::with_code(code, "", crate::text::quote(&String::from_utf8_lossy(body)))
            }
        }
    }

    /// kubectl prints the `details` of an Invalid error in place of its message.
    pub fn with_details(mut self, details: Value) -> StatusError {
        self.status["details"] = details;
        self
    }

    pub fn bad_request(message: impl ToString) -> StatusError {
        StatusError::new(Reason::BadRequest, message)
    }

    pub fn not_found(message: impl ToString) -> StatusError {
        StatusError::new(Reason::NotFound, message)
    }

    pub fn conflict(name: &str) -> StatusError {
        let message = format!(
            "{name:?} has been modified: apply your changes to the latest version and try again"
        );
        StatusError::new(Reason::Conflict, message)
    }

    pub fn unsupported(verb: &str) -> StatusError {
        let message = format!("{verb} is not supported on this resource");
        StatusError::new(Reason::MethodNotAllowed, message)
    }

    pub fn unavailable(message: impl ToString) -> StatusError {
        StatusError::new(Reason::ServiceUnavailable, message)
    }

    pub fn is_conflict(&self) -> bool {
        self.code == StatusCode::CONFLICT
    }

    pub fn is_too_large(&self) -> bool {
        self.code == StatusCode::PAYLOAD_TOO_LARGE
    }

    pub fn into_response(self) -> Response<Body> {
        let mut response = json_response(self.code, &self.status);
        // Kubernetes' clients repeat a request by themselves if it is refused with this header.
        if self.code == StatusCode::TOO_MANY_REQUESTS {
            let one_second = HeaderValue::from_static("1");
            response
                .headers_mut()
                .insert(header::RETRY_AFTER, one_second);
        }
        response
    }
}

impl From<cluster::Error> for StatusError {
    fn from(error: cluster::Error) -> StatusError {
        match error {
            cluster::Error::Refused(status) => {
                let code =
                    StatusCode::from_u16(status.code).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
                let mut status = json!(status);
                status["apiVersion"] = json!("v1");
                status["kind"] = json!("Status");
                StatusError::relayed(code, status.to_string().as_bytes())
            }
            cluster::Error::Invalid(why) => StatusError::bad_request(why),
            other => StatusError::unavailable(other),
        }
    }
}

impl From<kube::Error> for StatusError {
    fn from(error: kube::Error) -> StatusError {
        cluster::Error::from(error).into()
    }
}

/// This is never a 404, which `oc` would take for a server that lacks the subresource.
impl From<Rejected> for StatusError {
    fn from(rejected: Rejected) -> StatusError {
        StatusError::bad_request(rejected)
    }
}
