//! Many clusters never get Gateway API. So if it is missing when the daemon starts, the daemon does
//! not look for it again until a workload has a use for it.

use tokio::sync::watch::{Receiver, Sender};
use tokio::time::timeout;

use super::watch::RETRY_UNAVAILABLE;

#[derive(Default)]
pub(super) struct GatewayApi {
    /// Each watch that has to look again holds a receiver.
    is_needed: Sender<bool>,
}

/// [`GatewayApi::need`] waits until this is dropped.
pub(super) struct Lookup {
    _receiver: Receiver<bool>,
}

impl GatewayApi {
    pub fn is_needed(&self) -> bool {
        *self.is_needed.borrow()
    }

    /// Whether some watch has yet to look again, so that the cache may be out of date.
    pub fn has_waiting_watch(&self) -> bool {
        !self.is_needed.is_closed()
    }

    /// For a watch on routes. It calls `is_alive` now and then, so that the wait does not pass for
    /// a stall. The watch keeps the result until it has tried to list the routes again.
    pub async fn until_needed(&self, is_alive: impl Fn()) -> Lookup {
        let mut receiver = self.is_needed.subscribe();
        while timeout(RETRY_UNAVAILABLE, receiver.wait_for(|needed| *needed))
            .await
            .is_err()
        {
            is_alive();
        }
        Lookup {
            _receiver: receiver,
        }
    }

    /// Returns once every waiting watch has looked again. A decision that was made sooner would
    /// report Gateway API as missing, although it may have been installed long ago.
    pub async fn need(&self) {
        self.is_needed.send_replace(true);
        self.is_needed.closed().await;
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;
    use std::pin::pin;

    use futures::FutureExt;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_watch_shows_signs_of_life_until_it_is_needed_and_is_then_waited_for() {
        let (gateway_api, signs) = (GatewayApi::default(), Cell::new(0));
        let mut watch = pin!(gateway_api.until_needed(|| signs.set(signs.get() + 1)));
        let a_while = RETRY_UNAVAILABLE * 21 / 2;
        assert!(timeout(a_while, &mut watch).await.is_err());
        assert_eq!(signs.get(), 10);

        let mut pass = pin!(gateway_api.need());
        assert!((&mut pass).now_or_never().is_none());
        let lookup = watch.now_or_never().expect("the watch goes on at once");
        assert!((&mut pass).now_or_never().is_none());
        assert!(gateway_api.has_waiting_watch());
        drop(lookup);
        assert!(!gateway_api.has_waiting_watch());
        assert!(pass.now_or_never().is_some());
    }

    #[test]
    fn nothing_is_waited_for_if_no_watch_has_found_it_missing() {
        assert!(GatewayApi::default().need().now_or_never().is_some());
    }
}
