//! Sets a tag of an image stream at a user's request.

use super::{Error, Requests};
use crate::api::{TagName, TagSpec};
use crate::plan::Stream;
use crate::wire::render;
use crate::wire::view::Raw;

/// Creates the stream if there is none, and returns it as it is afterwards.
pub async fn set(requests: &Requests, name: &TagName, spec: &TagSpec) -> Result<Stream, Error> {
    let stream: Raw = requests.apply(&render::tag(name, spec)).await?;
    Ok(stream.stream())
}
