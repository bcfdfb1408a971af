//! Reads a list in pages, and each page one object at a time.
//!
//! An object may take 1.5 MiB, so even one page could be more than the daemon's memory.

use std::collections::VecDeque;
use std::pin::Pin;

use anyhow::anyhow;
use futures::{AsyncBufRead, AsyncBufReadExt};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use kube::api::ListParams;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::time::timeout;

use super::requests::READ_TIMEOUT;
use super::{Error, Requests, Resource};
use crate::observed::Version;
use crate::wire::split::{Piece, Shape, Splitter};

/// The same as kubectl's.
const PAGE_SIZE: u32 = 500;

pub struct Listing {
    requests: Requests,
    resource: Resource,
    namespace: Option<String>,
    /// They select the current page.
    params: ListParams,
    /// `None` until the current page has been asked for.
    page: Option<Page>,
    /// The version from which to watch, once the last page has been read.
    version: Option<Version>,
}

struct Page {
    body: Pin<Box<dyn AsyncBufRead + Send>>,
    splitter: Splitter,
    objects: VecDeque<Vec<u8>>,
    /// The page so far, with `null` in the place of each object.
    envelope: Vec<u8>,
}

#[derive(Deserialize)]
struct Envelope {
    metadata: ListMeta,
}

impl Requests {
    /// A consistent list. Nothing is sent until its first object is asked for.
    pub fn list(
        &self,
        resource: Resource,
        namespace: Option<&str>,
        mut params: ListParams,
    ) -> Listing {
        params.limit.get_or_insert(PAGE_SIZE);
        Listing {
            requests: self.clone(),
            resource,
            namespace: namespace.map(str::to_owned),
            params,
            page: None,
            version: None,
        }
    }
}

impl Listing {
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<Option<T>, Error> {
        while self.version.is_none() {
            let Some(page) = &mut self.page else {
                let namespace = self.namespace.as_deref();
                let body = self
                    .requests
                    .open_page(self.resource, namespace, &self.params);
                self.page = Some(Page::new(Box::pin(body.await?)));
                continue;
            };
            if let Some(object) = page.next_object().await? {
                return parse(&object).map(Some);
            }
            let Envelope { metadata } = parse(&page.envelope)?;
            self.page = None;
            self.params.continue_token = metadata.continue_.filter(|token| !token.is_empty());
            if self.params.continue_token.is_none() {
                self.version = Some(Version(metadata.resource_version.unwrap_or_default()));
            }
        }
        Ok(None)
    }

    /// The token with which a list would start again at the page that is being read.
    pub fn page_token(&self) -> Option<&str> {
        self.params.continue_token.as_deref()
    }

    /// It is known only once [`Listing::next`] has returned `None`.
    pub fn version(&self) -> Version {
        self.version.clone().unwrap_or_default()
    }
}

impl Page {
    fn new(body: Pin<Box<dyn AsyncBufRead + Send>>) -> Page {
        Page {
            body,
            splitter: Splitter::new(Shape::Collection),
            objects: VecDeque::new(),
            envelope: vec![],
        }
    }

    async fn next_object(&mut self) -> Result<Option<Vec<u8>>, Error> {
        while self.objects.is_empty() {
            let read = timeout(READ_TIMEOUT, self.body.fill_buf()).await;
            let bytes = read
                .map_err(|_| Error::Timeout)?
                .map_err(|error| Error::Transport(error.into()))?;
            if bytes.is_empty() {
                break;
            }
            let (pieces, length) = (self.splitter.feed(bytes), bytes.len());
            self.body.consume_unpin(length);
            for piece in pieces {
                match piece {
                    Piece::Around(text) => self.envelope.extend(text),
                    Piece::Object(object) => {
                        self.envelope.extend(b"null");
                        self.objects.push_back(object);
                    }
                }
            }
        }
        Ok(self.objects.pop_front())
    }
}

/// The parser's message is dropped, because it could quote a Secret.
fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(json)
        .map_err(|_| Error::Transport(anyhow!("a list is cut short, or cannot be read")))
}
