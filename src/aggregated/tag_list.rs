//! Lists ImageStreamTags. The response is sent as it is made, with one stream in memory at a time.

use axum::body::Body;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use futures::{StreamExt, stream};
use http::StatusCode;
use kube::api::ListParams;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::call::Call;
use super::memory::{Memory, ONE_OBJECT};
use super::response::{ApiResult, StatusError, response_with_json};
use super::{tag_view, tags};
use crate::api::{Labels, STREAM_API_VERSION};
use crate::cluster::{Listing, Resource};
use crate::observed::Stream;
use crate::wire::raw::Raw;
use crate::wire::view;

/// It is small, because a caller who continues has the page with its last tag read again.
const STREAMS_IN_A_PAGE: u32 = 20;
/// About how many times the length of its JSON a parsed stream takes.
const VIEW_COST: usize = 3;

/// The place of one tag in the list. A `continue` token holds that of the next tag to send.
#[derive(Default, Serialize, Deserialize)]
struct Position {
    /// The API server's token for the page that has the stream.
    page: Option<String>,
    /// `NAMESPACE/NAME`, which is the order in which the API server lists.
    stream: String,
    tag: String,
}

impl Position {
    fn encode(&self) -> String {
        URL_SAFE_NO_PAD.encode(json!(self).to_string())
    }

    fn decode(token: &str) -> Option<Position> {
        serde_json::from_slice(&URL_SAFE_NO_PAD.decode(token).ok()?).ok()
    }
}

pub async fn serve(call: &Call, namespace: Option<&str>) -> ApiResult {
    if call.flag("watch") {
        return Err(StatusError::unsupported("watch"));
    }
    let mut tags = Tags::of(call, namespace)?;
    let page = Page {
        // An error that comes before the first tag can still be told by the status code.
        next: tags.next().await?,
        tags,
        left: limit(call)?,
        is_table: tags::wants_table(call),
        separator: "",
    };
    let opening = page.opening();
    let rest = stream::try_unfold(Some(page), async |page| match page {
        Some(page) => page.next_chunk().await.map(Some),
        None => Ok(None),
    });
    let chunks = stream::iter([Ok(opening)]).chain(rest);
    Ok(response_with_json(
        StatusCode::OK,
        Body::from_stream(chunks),
    ))
}

fn limit(call: &Call) -> Result<u64, StatusError> {
    match call.parameter("limit").map(|text| text.parse()) {
        None | Some(Ok(0)) => Ok(u64::MAX),
        Some(Ok(limit)) => Ok(limit),
        Some(Err(_)) => Err(StatusError::bad_request("the limit has to be a number")),
    }
}

/// The selector has to be honoured, because RBAC may have allowed the list for this name only.
fn selected_name(call: &Call) -> Result<Option<String>, StatusError> {
    let selector = call.parameter("fieldSelector").unwrap_or_default();
    match selector.strip_prefix("metadata.name=") {
        Some(name) if !name.contains(',') => Ok(Some(name.trim_start_matches('=').to_owned())),
        None if selector.is_empty() => Ok(None),
        _ => Err(StatusError::bad_request(
            "the only field selector for tags is metadata.name=STREAM:TAG",
        )),
    }
}

/// The response, which is written in pieces. Its metadata comes last, when it is known.
struct Page {
    tags: Tags,
    next: Option<(Position, Value)>,
    left: u64,
    is_table: bool,
    separator: &'static str,
}

impl Page {
    fn opening(&self) -> String {
        let (head, list) = if self.is_table {
            (tag_view::table_head(), "rows")
        } else {
            let head = json!({"apiVersion": STREAM_API_VERSION, "kind": "ImageStreamTagList"});
            (head, "items")
        };
        let mut text = head.to_string();
        text.pop();
        format!(r#"{text},"{list}":["#)
    }

    /// The page is returned too, unless that was its last chunk.
    async fn next_chunk(mut self) -> Result<(String, Option<Page>), StatusError> {
        let mut item = match self.next.take() {
            Some((_, item)) if self.left > 0 => item,
            Some((position, _)) => {
                return Ok((closing(&json!({"continue": position.encode()})), None));
            }
            None => {
                let version = self.tags.streams.version();
                return Ok((closing(&json!({"resourceVersion": version})), None));
            }
        };
        if self.is_table {
            item = tag_view::row(&item);
        }
        let chunk = format!("{}{item}", self.separator);
        self.separator = ",";
        self.left -= 1;
        self.next = self.tags.next().await?;
        Ok((chunk, Some(self)))
    }
}

fn closing(metadata: &Value) -> String {
    format!(r#"],"metadata":{metadata}}}"#)
}

/// The tags that have an image, by stream and then by name.
struct Tags {
    streams: Listing,
    memory: Memory,
    from: Position,
    only: Option<String>,
    current: Option<Current>,
}

struct Current {
    stream: Stream,
    labels: Labels,
    bytes: usize,
    /// The names of the tags that are still to come, with the next one last.
    names: Vec<String>,
}

impl Tags {
    fn of(call: &Call, namespace: Option<&str>) -> Result<Tags, StatusError> {
        let from = match call.parameter("continue").filter(|token| !token.is_empty()) {
            Some(token) => Position::decode(&token)
                .ok_or_else(|| StatusError::bad_request("the continue token is not valid"))?,
            None => Position::default(),
        };
        let params = ListParams {
            label_selector: call.parameter("labelSelector"),
            continue_token: from.page.clone(),
            ..ListParams::default().limit(STREAMS_IN_A_PAGE)
        };
        Ok(Tags {
            only: selected_name(call)?,
            streams: call
                .upstream
                .list(Resource::ImageStreams, namespace, params)?,
            memory: call.upstream.memory.clone(),
            from,
            current: None,
        })
    }

    /// Sets memory aside for the current stream, and for reading the next.
    fn reserve(&self) -> Result<(), StatusError> {
        let bytes = self.current.as_ref().map_or(0, |current| current.bytes);
        self.memory.reserve(ONE_OBJECT + VIEW_COST * bytes)
    }

    async fn next(&mut self) -> Result<Option<(Position, Value)>, StatusError> {
        loop {
            self.reserve()?;
            if let Some(found) = self.next_of_current() {
                return Ok(Some(found));
            }
            self.current = None;
            let Some(json) = self.streams.next::<Box<RawValue>>().await? else {
                return Ok(None);
            };
            self.current = self.open(json.get());
        }
    }

    fn next_of_current(&mut self) -> Option<(Position, Value)> {
        let current = self.current.as_mut()?;
        loop {
            let tag = current.names.pop()?;
            if let Some(view) = tag_view::resolved(&current.stream, &current.labels, &tag)
                && self
                    .only
                    .as_ref()
                    .is_none_or(|name| view["metadata"]["name"] == **name)
            {
                let id = &current.stream.id;
                let position = Position {
                    page: self.streams.page_token().map(str::to_owned),
                    stream: format!("{}/{}", id.namespace, id.name),
                    tag,
                };
                return Some((position, view));
            }
        }
    }

    /// `None` for a stream that has been sent already. One that cannot be read does not fail the
    /// list either.
    fn open(&self, json: &str) -> Option<Current> {
        let raw: Raw = serde_json::from_str(json).ok()?;
        let key = format!("{}/{}", raw.metadata.namespace, raw.metadata.name);
        if key < self.from.stream {
            return None;
        }
        let stream = view::stream(&raw);
        let mut names = Vec::from_iter(stream.status.tags.iter().map(|it| it.tag.clone()));
        names.retain(|name| key > self.from.stream || *name >= self.from.tag);
        names.sort_by(|a, b| b.cmp(a));
        Some(Current {
            stream,
            labels: raw.metadata.labels,
            bytes: json.len(),
            names,
        })
    }
}
