//! Waiting on a condition.

use std::time::{Duration, Instant};

/// It is generous, because only a failing test waits this long.
const WAIT_TIMEOUT: Duration = Duration::from_secs(90);

/// Returns what `probe` finds, once it finds something.
///
/// # Panics
///
/// If it has found nothing after a minute and a half.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(began.elapsed() < WAIT_TIMEOUT, "gave up waiting for {what}");
        std::thread::sleep(
            (began.elapsed() / 10).clamp(Duration::from_millis(10), Duration::from_millis(200)),
        );
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}
