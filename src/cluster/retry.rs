//! Retry delays. This is the only user of the `backoff` crate.

use std::time::Duration;

use backoff::backoff::Backoff;
use backoff::{ExponentialBackoff, ExponentialBackoffBuilder};
use chrono::TimeDelta;

use crate::driver::{self, Setback};

/// A series of delays, each about twice as long as the one before.
pub struct Retry(ExponentialBackoff);

impl Retry {
    /// After a 409. The other writer is usually done already.
    pub fn after_conflicts() -> Retry {
        Retry::between(Duration::from_millis(2), Duration::from_millis(200))
    }

    /// After an error or a refusal. With its jitter, the delay stays under 10 s.
    pub fn after_errors() -> Retry {
        Retry::between(Duration::from_millis(250), Duration::from_secs(8))
    }

    /// After a broken watch. While it is down nothing else can happen, so the delay stays short.
    pub fn after_disconnects() -> Retry {
        Retry::between(Duration::from_millis(100), Duration::from_secs(2))
    }

    /// After a failed query. Registries limit their callers' rates, so the delay grows long.
    pub fn after_queries() -> Retry {
        Retry::between(Duration::from_secs(2), Duration::from_secs(300))
    }

    /// After the API server could not reach the daemon. Each try holds up the deletion of namespaces
    /// for some seconds.
    pub fn after_probes() -> Retry {
        Retry::between(Duration::from_secs(30), Duration::from_secs(300))
    }

    fn between(first: Duration, longest: Duration) -> Retry {
        let mut builder = ExponentialBackoffBuilder::new();
        builder
            .with_initial_interval(first)
            .with_max_interval(longest)
            .with_multiplier(2.0);
        Retry(
            builder
                .with_randomization_factor(0.2)
                .with_max_elapsed_time(None)
                .build(),
        )
    }

    pub fn delay(&mut self) -> Duration {
        self.0.next_backoff().unwrap_or(self.0.max_interval)
    }

    pub fn reset(&mut self) {
        self.0.reset();
    }
}

/// The delays of one driver.
pub struct Delays {
    conflicts: Retry,
    refusals: Retry,
    errors: Retry,
}

impl Default for Delays {
    fn default() -> Delays {
        Delays {
            conflicts: Retry::after_conflicts(),
            refusals: Retry::after_errors(),
            errors: Retry::after_errors(),
        }
    }
}

impl Delays {
    fn after(&mut self, setback: Setback) -> &mut Retry {
        match setback {
            Setback::Conflict => &mut self.conflicts,
            Setback::Refusal => &mut self.refusals,
            Setback::Error => &mut self.errors,
        }
    }
}

impl driver::Backoff for Delays {
    fn delay(&mut self, after: Setback) -> TimeDelta {
        TimeDelta::from_std(self.after(after).delay()).unwrap_or_default()
    }

    fn reset(&mut self, after: Setback) {
        self.after(after).reset();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refused_pod_is_tried_at_least_every_ten_seconds() {
        let mut retry = Retry::after_errors();
        let delays: Vec<_> = (0..200).map(|_| retry.delay()).collect();
        assert!(delays[0] < Duration::from_secs(1));
        assert!(delays[199] > Duration::from_secs(5));
        assert!(delays.iter().all(|delay| *delay < Duration::from_secs(10)));
    }
}
