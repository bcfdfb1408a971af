//! Reads a reply together with its `Warning` headers, which kube's own methods drop.

use http::{HeaderValue, header};
use kube::core::Status;
use serde::de::DeserializeOwned;

pub async fn request<T: DeserializeOwned>(
    client: &kube::Client,
    request: http::Request<Vec<u8>>,
) -> kube::Result<(T, Vec<String>)> {
    let (head, body) = client.send(request.map(Into::into)).await?.into_parts();
    let body = body.collect_bytes().await?;
    if !head.status.is_success() {
        // A proxy in front of the API server answers with plain text.
        let status = serde_json::from_slice(&body).unwrap_or_else(|_| {
            Status::failure(&String::from_utf8_lossy(&body), "").with_code(head.status.as_u16())
        });
        return Err(kube::Error::Api(Box::new(status)));
    }
    let object = serde_json::from_slice(&body).map_err(kube::Error::SerdeError)?;
    let headers = head.headers.get_all(header::WARNING);
    Ok((object, headers.iter().filter_map(text_of).collect()))
}

/// The API server writes `299 - "TEXT"`. It escapes quotes and backslashes as JSON does, and allows
/// no control characters.
fn text_of(header: &HeaderValue) -> Option<String> {
    serde_json::from_slice(header.as_bytes().strip_prefix(b"299 - ")?).ok()
}
