//! The sequential test behind a `compare` gate. `docs/gates.md` gives its formulas and its limits.
//!
//! A fixed threshold that is checked again and again is bound to be crossed by chance. This test
//! instead multiplies up evidence whose expected value cannot grow while the claim that it tests
//! is false. By Ville's inequality, such evidence reaches 100 with a chance of at most 1 in 100,
//! however often it is looked at.

use crate::api::{Evidence, Real, Safety, Tally};

/// The new revision may have this many times the old one's share of bad requests.
const TOLERATED_RATIO: f64 = 1.5;
/// The evidence of harm is the mean over these guesses at the true ratio.
const HARMFUL_RATIOS: [f64; 5] = [3., 6., 15., 50., 200.];
/// The most that one period can add to the logarithm of that evidence. Pods are scraped at
/// different moments, so an outage of both revisions can show in one of them first.
const MAX_LOG_GAIN: f64 = 2.;
/// One in this many healthy releases may be failed.
const FALSE_ALARM_ODDS: f64 = 100.;

const STAKES: [f64; 4] = [0.1, 0.3, 0.6, 0.9];
/// One in this many releases that are worse by the margin may pass.
const FALSE_PASS_ODDS: f64 = 20.;
/// With [`MAX_LOG_GAIN`], this gives a bad release the time to fail before it can pass.
const MIN_PERIODS: u32 = 6;

impl Evidence {
    /// Takes in a period in which both revisions had requests. `margin` is in percentage points.
    pub fn add(&mut self, new: Tally, old: Tally, margin: f64) {
        self.periods = self.periods.saturating_add(1);
        self.new = self.new.plus(new);
        self.old = self.old.plus(old);
        self.add_harm(new, old);
        self.safety.add(new, old, margin);
    }

    fn add_harm(&mut self, new: Tally, old: Tally) {
        // Each period starts a little evidence of its own, so that a healthy start cannot hide a
        // later fault. Over all periods these shares add up to 1.
        let period = f64::from(self.periods);
        let fresh_start = 1. / (period * (period + 1.));
        let weighted = |ratio: f64| old.total as f64 + ratio * new.total as f64;
        for (harm, ratio) in self.harm.iter_mut().zip(HARMFUL_RATIOS) {
            let all_bad = new.bad as f64 + old.bad as f64;
            let log_gain = new.bad as f64 * (ratio / TOLERATED_RATIO).ln()
                - all_bad * (weighted(ratio) / weighted(TOLERATED_RATIO)).ln();
            *harm = storable((harm.0 + fresh_start) * log_gain.min(MAX_LOG_GAIN).exp());
        }
    }

    pub fn mean_harm(&self) -> f64 {
        mean(self.harm.map(|harm| harm.0))
    }

    /// The chance of a false alarm is shared among the rollout's `comparisons`.
    pub fn shows_harm(&self, comparisons: usize) -> bool {
        self.mean_harm() >= FALSE_ALARM_ODDS * comparisons as f64
    }

    /// How near it is to failing the rollout, from 0 to 1.
    pub fn nearness_to_failing(&self, comparisons: usize) -> f64 {
        nearness(self.mean_harm(), FALSE_ALARM_ODDS * comparisons as f64)
    }

    /// About how many more requests the new revision needs to pass, if both revisions go on as
    /// they have. `None` if it would never pass like that, or nothing has been counted yet.
    pub fn requests_needed(&self, margin: f64) -> Option<u64> {
        if self.periods == 0 {
            return None;
        }
        // One stake soon outweighs the others, and then has to make up the whole mean.
        let goal = (FALSE_PASS_ODDS * STAKES.len() as f64).ln();
        let needs = self
            .safety
            .logs
            .iter()
            .zip(STAKES)
            .filter_map(|(log, stake)| {
                let gain = safety_gain(self.new, self.old, stake, margin) / self.new.total as f64;
                (gain > 0.).then(|| ((goal - log.0) / gain).ceil() as u64)
            });
        needs.min()
    }
}

impl Safety {
    fn add(&mut self, new: Tally, old: Tally, margin: f64) {
        self.periods = self.periods.saturating_add(1);
        self.new = self.new.plus(new);
        self.old = self.old.plus(old);
        for (log, stake) in self.logs.iter_mut().zip(STAKES) {
            *log = storable(log.0 + safety_gain(new, old, stake, margin));
        }
        self.is_shown |= self.has_enough_requests() && self.periods_needed() == 0;
    }

    fn mean(&self) -> f64 {
        mean(self.logs.map(|log| log.exp()))
    }

    pub fn has_enough_requests(&self) -> bool {
        self.mean() >= FALSE_PASS_ODDS
    }

    pub fn periods_needed(&self) -> u32 {
        MIN_PERIODS.saturating_sub(self.periods)
    }

    /// How near it is to passing an analysis, from 0 to 1.
    pub fn nearness_to_passing(&self) -> f64 {
        if self.is_shown {
            return 1.;
        }
        let periods = f64::from(self.periods) / f64::from(MIN_PERIODS);
        nearness(self.mean(), FALSE_PASS_ODDS).min(periods)
    }
}

fn safety_gain(new: Tally, old: Tally, stake: f64, margin: f64) -> f64 {
    let traffic_ratio = new.total as f64 / old.total as f64;
    new.bad as f64 * (1. - stake).ln()
        + old.bad as f64 * (stake * traffic_ratio).ln_1p()
        + margin / 100. * stake * new.total as f64
}

impl Tally {
    pub fn percent_bad(self) -> f64 {
        100. * self.bad as f64 / self.total.max(1) as f64
    }

    pub fn plus(self, other: Tally) -> Tally {
        Tally {
            bad: self.bad.saturating_add(other.bad),
            total: self.total.saturating_add(other.total),
        }
    }
}

fn mean<const N: usize>(values: [f64; N]) -> f64 {
    values.iter().sum::<f64>() / N as f64
}

/// Evidence grows by multiplication, so its progress is measured in logarithms.
fn nearness(evidence: f64, goal: f64) -> f64 {
    (evidence.max(1.).ln() / goal.ln()).min(1.)
}

/// JSON has no infinity.
fn storable(number: f64) -> Real {
    number.clamp(f64::MIN, f64::MAX).into()
}
