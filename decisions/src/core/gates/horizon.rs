//! Fits a gate's periods to the samples that Prometheus has.
//!
//! A period lasts a whole number of scrape intervals, so it holds the same number of samples of
//! every pod, and no sample is in two periods. It ends where the samples of every pod have arrived,
//! so one that comes late, as through remote write, is still counted in its own period.

use std::ops::Range;

use chrono::TimeDelta;

use crate::api::{SECOND, Time, after};
use crate::observed::{Period, WarmPod};

/// A series that is further behind the others than this and two scrapes has ended. Prometheus goes
/// on showing such a series for five minutes, unless it was told of the end.
const MAX_LAG: TimeDelta = TimeDelta::seconds(60);
/// If no period can end and the newest sample is older than this and two scrapes, samples have
/// stopped coming.
const MAX_SILENCE: TimeDelta = TimeDelta::seconds(30);

/// What Prometheus has of one metric, for one revision.
#[derive(Clone, Debug, Default)]
pub struct Arrivals {
    /// The time of each series' newest sample, rounded up to a whole second.
    pub newest: Vec<Time>,
    /// The scrape interval. `None` while no series has two samples.
    pub spacing: Option<TimeDelta>,
}

/// How far the samples reach that a gate reads.
#[derive(Clone, Copy, Debug)]
pub struct Horizon {
    pub spacing: TimeDelta,
    /// Every sample up to this time has arrived.
    complete_until: Time,
    /// The newest sample of the metric and revision that is furthest behind.
    newest: Time,
}

impl Horizon {
    /// `None` until some series has two samples.
    pub fn of(all: &[Arrivals]) -> Option<Horizon> {
        let spacing = all.iter().filter_map(|it| it.spacing).max()?.max(SECOND);
        let newest_of = |arrivals: &Arrivals| arrivals.newest.iter().copied().max();
        let complete_until = |arrivals: &Arrivals| {
            let newest = newest_of(arrivals)?;
            let goes_on = |time: &Time| newest - *time <= spacing * 2 + MAX_LAG;
            arrivals.newest.iter().copied().filter(goes_on).min()
        };
        Some(Horizon {
            spacing,
            complete_until: all.iter().filter_map(complete_until).min()?,
            newest: all.iter().filter_map(newest_of).min()?,
        })
    }

    /// The times of `period`, which begins no earlier than `earliest`. `None` until it is complete
    /// for one scrape interval.
    pub fn fit(&self, period: Period, earliest: Time) -> Option<Range<Time>> {
        let spacing = self.spacing.num_seconds();
        let (start, scrapes) = match period {
            Period::Since(start) => {
                let start = start.max(earliest);
                (start, (self.complete_until - start).num_seconds() / spacing)
            }
            Period::Last(span) => {
                let scrapes = (i64::from(span.0) + spacing - 1) / spacing;
                let length = TimeDelta::seconds(scrapes * spacing);
                (self.complete_until.checked_sub_signed(length)?, scrapes)
            }
        };
        (scrapes > 0).then(|| start..after(start, TimeDelta::seconds(scrapes * spacing)))
    }

    /// A period's counts start from the last sample before it. From this time on, that sample is
    /// from after the pod's warm-up.
    pub fn counts_from(&self, pod: &WarmPod) -> Time {
        after(pod.warm_at, self.spacing)
    }

    /// The age of the newest sample, if the next one is long overdue.
    pub fn silence(&self, now: Time) -> Option<TimeDelta> {
        Some(now - self.newest).filter(|age| *age > self.spacing * 2 + MAX_SILENCE)
    }
}
