//! The sequential test behind a `compare` gate. `docs/gates.md` gives its limits.
//!
//! A fixed threshold that is checked again and again is bound to be crossed by chance. This test
//! instead multiplies up evidence whose expected value cannot grow while the claim that it tests
//! is false. By Ville's inequality, such evidence reaches 100 with a chance of at most 1 in 100,
//! however often it is looked at.
//!
//! In period t = 1, 2, …, the new revision has had e1 bad requests of n1, and the old one e0 of n0.
//! Every W and M starts at 0, and M and its count of periods start again at each analysis.
//!
//! ```text
//! for r in 3, 6, 15, 50, 200:
//!     x    = e1 ln(r / 1.5) - (e0 + e1) ln((n0 + r n1) / (n0 + 1.5 n1))
//!     W[r] = (W[r] + 1 / (t (t + 1))) exp(min(x, 2))
//! for l in 0.1, 0.3, 0.6, 0.9:
//!     M[l] += e1 ln(1 - l) + e0 ln(1 + l n1 / n0) + (margin / 100) l n1
//! ```
//!
//! The gate fails once the mean of W reaches 100 times the number of comparisons. It passes once
//! the mean of exp(M) has reached 20 after at least six periods.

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

/// Takes in a period in which both revisions had requests. `margin` is in percentage points.
pub fn add_period(evidence: &mut Evidence, new: Tally, old: Tally, margin: f64) {
    evidence.periods = evidence.periods.saturating_add(1);
    evidence.new = evidence.new.plus(new);
    evidence.old = evidence.old.plus(old);
    add_harm(evidence, new, old);
    add_safety(&mut evidence.safety, new, old, margin);
}

fn add_harm(evidence: &mut Evidence, new: Tally, old: Tally) {
    // Each period starts a little evidence of its own, so that a healthy start cannot hide a
    // later fault. Over all periods these shares add up to 1.
    let period = f64::from(evidence.periods);
    let fresh_start = 1. / (period * (period + 1.));
    let weighted = |ratio: f64| old.total as f64 + ratio * new.total as f64;
    for (harm, ratio) in evidence.harm.iter_mut().zip(HARMFUL_RATIOS) {
        let all_bad = new.bad as f64 + old.bad as f64;
        let log_gain = new.bad as f64 * (ratio / TOLERATED_RATIO).ln()
            - all_bad * (weighted(ratio) / weighted(TOLERATED_RATIO)).ln();
        *harm = storable((harm.0 + fresh_start) * log_gain.min(MAX_LOG_GAIN).exp());
    }
}

pub fn mean_harm(evidence: &Evidence) -> f64 {
    mean(evidence.harm.map(|harm| harm.0))
}

/// The chance of a false alarm is shared among the rollout's `comparisons`.
pub fn shows_harm(evidence: &Evidence, comparisons: usize) -> bool {
    mean_harm(evidence) >= FALSE_ALARM_ODDS * comparisons as f64
}

/// How near it is to failing the rollout, from 0 to 1.
pub fn nearness_to_failing(evidence: &Evidence, comparisons: usize) -> f64 {
    nearness(mean_harm(evidence), FALSE_ALARM_ODDS * comparisons as f64)
}

/// About how many more requests the new revision needs to pass, if both revisions go on as
/// they have. `None` if it would never pass like that, or nothing has been counted yet.
pub fn requests_needed(evidence: &Evidence, margin: f64) -> Option<u64> {
    if evidence.periods == 0 {
        return None;
    }
    // One stake soon outweighs the others, and then has to make up the whole mean.
    let goal = (FALSE_PASS_ODDS * STAKES.len() as f64).ln();
    let (new, old, logs) = (evidence.new, evidence.old, &evidence.safety.logs);
    let needs = logs.iter().zip(STAKES).filter_map(|(log, stake)| {
        let gain = safety_gain(new, old, stake, margin) / new.total as f64;
        (gain > 0.).then(|| ((goal - log.0) / gain).ceil() as u64)
    });
    needs.min()
}

fn add_safety(safety: &mut Safety, new: Tally, old: Tally, margin: f64) {
    safety.periods = safety.periods.saturating_add(1);
    safety.new = safety.new.plus(new);
    safety.old = safety.old.plus(old);
    for (log, stake) in safety.logs.iter_mut().zip(STAKES) {
        *log = storable(log.0 + safety_gain(new, old, stake, margin));
    }
    safety.is_shown |= has_enough_requests(safety) && periods_needed(safety) == 0;
}

fn mean_safety(safety: &Safety) -> f64 {
    mean(safety.logs.map(|log| log.exp()))
}

pub fn has_enough_requests(safety: &Safety) -> bool {
    mean_safety(safety) >= FALSE_PASS_ODDS
}

pub fn periods_needed(safety: &Safety) -> u32 {
    MIN_PERIODS.saturating_sub(safety.periods)
}

/// How near it is to passing an analysis, from 0 to 1.
pub fn nearness_to_passing(safety: &Safety) -> f64 {
    if safety.is_shown {
        return 1.;
    }
    let periods = f64::from(safety.periods) / f64::from(MIN_PERIODS);
    nearness(mean_safety(safety), FALSE_PASS_ODDS).min(periods)
}

fn safety_gain(new: Tally, old: Tally, stake: f64, margin: f64) -> f64 {
    let traffic_ratio = new.total as f64 / old.total as f64;
    new.bad as f64 * (1. - stake).ln()
        + old.bad as f64 * (stake * traffic_ratio).ln_1p()
        + margin / 100. * stake * new.total as f64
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
