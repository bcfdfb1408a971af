//! Gives each namespace's large writes at most half of one of the API server's processors.
//!
//! Validating a stream of 1,000 tags takes the API server about a second of one processor. It sees
//! the daemon as the sender of them all, so its own fair queuing cannot tell tenants apart.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

use super::FairShare;

const LARGE: usize = 64 * 1024;
const MAX_IN_ALL: usize = 4;
/// A write that takes longer is waiting for something, such as a webhook.
const MAX_REST: Duration = Duration::from_secs(1);

pub struct LargeWrites {
    turns: FairShare,
    /// After each write, its namespace rests for as long as the write took.
    resting_until: Mutex<HashMap<String, Instant>>,
}

impl Default for LargeWrites {
    fn default() -> LargeWrites {
        LargeWrites {
            turns: FairShare::new(1, MAX_IN_ALL),
            resting_until: Mutex::default(),
        }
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
        let path = request.uri().path();
        let mut segments = path.split('/').skip_while(|it| *it != "namespaces");
        let namespace = segments.nth(1).unwrap_or_default().to_owned();
        let rest_and_send = async {
            let resting_until = self.resting_until.lock().remove(&namespace);
            if let Some(until) = resting_until {
                sleep_until(until).await;
            }
            let began = Instant::now();
            let reply = send(request).await;
            self.rest(&namespace, began.elapsed().min(MAX_REST));
            reply
        };
        Box::pin(self.turns.run(&namespace, rest_and_send)).await
    }

    fn rest(&self, namespace: &str, length: Duration) {
        let now = Instant::now();
        let mut resting = self.resting_until.lock();
        resting.retain(|_, until| *until > now);
        resting.insert(namespace.to_owned(), now + length);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_a_large_write_waits_and_only_for_those_of_its_own_namespace() {
        let (writes, began) = (LargeWrites::default(), Instant::now());
        let second_when_sent = |namespace, bytes| {
            let path = format!("/apis/a/v1/namespaces/{namespace}/imagestreams/b");
            let request = http::Request::patch(path).body(vec![0; bytes]).unwrap();
            writes.in_turn(request, |_| async {
                let second = began.elapsed().as_secs();
                tokio::time::sleep(Duration::from_secs(1)).await;
                second
            })
        };
        let requests = [
            ("busy", LARGE),
            ("busy", LARGE),
            ("busy", LARGE),
            ("busy", LARGE - 1),
            ("quiet", LARGE),
        ];
        let sent = requests.map(|(namespace, bytes)| second_when_sent(namespace, bytes));
        assert_eq!(futures::future::join_all(sent).await, [0, 2, 4, 0, 0]);
    }
}
