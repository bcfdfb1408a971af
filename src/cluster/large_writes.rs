//! Lets each namespace have only one large write at the API server at a time.
//!
//! Validating a stream of 1,000 tags takes the API server about a second of one processor. It sees
//! the daemon as the sender of them all, so its own fair queuing cannot tell tenants apart.

use super::FairShare;

const LARGE: usize = 64 * 1024;
const MAX_IN_ALL: usize = 4;

pub struct LargeWrites(FairShare);

impl Default for LargeWrites {
    fn default() -> LargeWrites {
        LargeWrites(FairShare::new(1, MAX_IN_ALL))
    }
}

impl LargeWrites {
    /// Calls `send` at once for a small request, and otherwise when it is its turn.
    pub async fn in_turn<F: Future>(
        &self,
        request: http::Request<Vec<u8>>,
        send: impl FnOnce(http::Request<Vec<u8>>) -> F,
    ) -> F::Output {
        if request.body().len() < LARGE {
            return send(request).await;
        }
        let mut segments = request
            .uri()
            .path()
            .split('/')
            .skip_while(|it| *it != "namespaces");
        let namespace = segments.nth(1).unwrap_or_default().to_owned();
        Box::pin(self.0.run(&namespace, async { send(request).await })).await
    }
}

#[cfg(test)]
mod tests {
    use std::future::{pending, ready};

    use futures::FutureExt;

    use super::*;

    #[test]
    fn only_a_large_write_waits_and_only_for_one_of_its_own_namespace() {
        let writes = LargeWrites::default();
        let request = |namespace, bytes| {
            let path = format!("/apis/a/v1/namespaces/{namespace}/imagestreams/b");
            http::Request::patch(path).body(vec![0; bytes]).unwrap()
        };
        let mut slow = Box::pin(writes.in_turn(request("busy", LARGE), |_| pending::<()>()));
        assert_eq!(slow.as_mut().now_or_never(), None);
        let is_sent = |namespace, bytes| {
            writes
                .in_turn(request(namespace, bytes), |_| ready(()))
                .now_or_never()
                .is_some()
        };
        assert!(!is_sent("busy", LARGE));
        assert!(is_sent("busy", LARGE - 1) && is_sent("quiet", LARGE));
        drop(slow);
        assert!(is_sent("busy", LARGE));
    }
}
