//! Name resolution that withholds the addresses the policy refuses.
//!
//! The HTTP client connects to exactly what this returns, so a name cannot pass the check with one
//! address and then be reached at another.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use futures::future::BoxFuture;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};

use super::policy::Policy;

pub type Lookup = fn(String) -> BoxFuture<'static, io::Result<Vec<SocketAddr>>>;

pub fn system_lookup(name: String) -> BoxFuture<'static, io::Result<Vec<SocketAddr>>> {
    Box::pin(async move { Ok(tokio::net::lookup_host((name, 0)).await?.collect()) })
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    #[error("the name has no address")]
    Unknown,
    #[error("the name has only link-local addresses")]
    LinkLocal,
}

pub struct Resolver {
    pub policy: Arc<Policy>,
    pub lookup: Lookup,
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let policy = self.policy.clone();
        let lookup = (self.lookup)(name.as_str().to_owned());
        Box::pin(async move {
            let mut addresses = lookup.await.unwrap_or_default();
            if addresses.is_empty() {
                return Err(Failure::Unknown.into());
            }
            addresses.retain(|address| policy.may_connect(address.ip()));
            if addresses.is_empty() {
                return Err(Failure::LinkLocal.into());
            }
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Only the resolver runs: there is no HTTP client that could connect to its answer.
    async fn resolve(name: &str) -> Result<Vec<String>, Failure> {
        let lookup: Lookup = |name| {
            let found: &[&str] = match name.as_str() {
                "metadata.test" => &["169.254.169.254:0", "[fe80::1]:0"],
                "mixed.test" => &["169.254.169.254:0", "192.0.2.1:0"],
                _ => &[],
            };
            Box::pin(async {
                Ok(found
                    .iter()
                    .map(|address| address.parse().unwrap())
                    .collect())
            })
        };
        let resolver = Resolver {
            policy: Arc::default(),
            lookup,
        };
        match resolver.resolve(name.parse().unwrap()).await {
            Ok(addresses) => Ok(addresses.map(|address| address.ip().to_string()).collect()),
            Err(error) => Err(*error.downcast().unwrap()),
        }
    }

    #[tokio::test]
    async fn link_local_addresses_are_withheld() {
        assert_eq!(resolve("metadata.test").await, Err(Failure::LinkLocal));
        assert_eq!(
            resolve("mixed.test").await,
            Ok(vec!["192.0.2.1".to_owned()])
        );
        assert_eq!(resolve("nowhere.test").await, Err(Failure::Unknown));
    }
}
