//! Sets a tag of an image stream at a user's request.

use super::{Error, Requests};
use crate::api::{TagName, TagSpec};
use crate::observed::Stream;
use crate::wire::raw::Raw;
use crate::wire::{render, view};

/// Creates the stream if there is none, and returns it as it is afterwards.
pub async fn set(requests: &Requests, name: &TagName, spec: &TagSpec) -> Result<Stream, Error> {
    let stream: Raw = requests.apply(&render::tag(name, spec)).await?;
    Ok(view::stream(&stream))
}
