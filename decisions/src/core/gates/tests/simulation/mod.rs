//! Runs the production test on simulated traffic. `docs/gates.md` gives the figures that it prints:
//! `cargo test --lib gates::tests::simulation -- --nocapture`.

mod pauses;

use std::ops::Range;

use fastrand::Rng;
use serde_json::json;

use crate::api::{Evidence, GatesRun, PolicySpec, Tally};
use crate::core::gates::{GateVerdict, judge, schedule, sequential};
use crate::observed::{Measured, Reading};
use crate::testing::fixtures::{at, errors_gate};

const INTERVAL: i64 = 20;
const LENGTH: i64 = 30 * 60;
/// That is about as long as the test takes to pass a healthy release at 10 requests a second. A
/// longer watch would only make the fixed threshold look worse.
const FIXED_THRESHOLD_WATCHES: i64 = 10 * 60;
const CANARY_SHARE: f64 = 0.1;
const USUAL_ERRORS: f64 = 0.002;
/// In seconds from the start. Both revisions then fail this share of their requests as well.
const OUTAGE: (Range<i64>, f64) = (120..420, 0.2);

#[derive(Clone, Copy)]
struct Release {
    requests_per_second: f64,
    errors: f64,
    has_outage: bool,
}

/// What became of one release. The times are in seconds.
#[derive(Default)]
struct Fate {
    passed_at: Option<i64>,
    /// The gate watches on after a pass, as it does during later steps.
    failed_at: Option<i64>,
    /// Whether the new revision had less than 99% success in some minute.
    crossed_fixed_threshold: bool,
}

/// The shares are in percent.
#[derive(Debug)]
struct Figures {
    failed_first: f64,
    ever_failed: f64,
    passed: f64,
    undecided: f64,
    median_to_fail: Option<i64>,
    median_to_pass: Option<i64>,
    failed_by_fixed_threshold: f64,
}

/// A Poisson variate. For a large mean, the normal distribution is near enough.
fn arrivals(rng: &mut Rng, mean: f64) -> u64 {
    if mean > 30. {
        let radius = (-2. * (1. - rng.f64()).ln()).sqrt();
        let normal = radius * (std::f64::consts::TAU * rng.f64()).cos();
        return (mean + normal * mean.sqrt()).round() as u64;
    }
    let (mut count, mut chance, mut left) = (0, (-mean).exp(), rng.f64());
    while left > chance && chance > 0. {
        left -= chance;
        count += 1;
        chance *= mean / count as f64;
    }
    count
}

fn requests(rng: &mut Rng, mean: f64, errors: f64) -> Tally {
    let bad = arrivals(rng, mean * errors);
    let total = bad + arrivals(rng, mean * (1. - errors));
    Tally { bad, total }
}

fn default_gates() -> GatesRun {
    let policy: PolicySpec = serde_json::from_value(json!({"gates": [errors_gate()]})).unwrap();
    schedule::begin(&policy, at(0)).unwrap()
}

impl Release {
    fn requests(self, rng: &mut Rng, share: f64, mut errors: f64, second: i64) -> Tally {
        if self.has_outage && OUTAGE.0.contains(&(second - INTERVAL)) {
            errors += OUTAGE.1;
        }
        let mean = self.requests_per_second * share * INTERVAL as f64;
        requests(rng, mean, errors)
    }

    fn run(self, mut gates: GatesRun, rng: &mut Rng) -> Fate {
        let mut fate = Fate::default();
        let (mut new, mut old, mut minute) = <(Tally, Tally, Tally)>::default();
        for second in (INTERVAL..=LENGTH).step_by(INTERVAL as usize) {
            let of_new = self.requests(rng, CANARY_SHARE, self.errors, second);
            minute = minute.plus(of_new);
            if second % 60 == 0 && second <= FIXED_THRESHOLD_WATCHES {
                fate.crossed_fixed_threshold |= minute.bad * 100 > minute.total;
                minute = Tally::default();
            }
            if fate.failed_at.is_some() {
                continue;
            }
            new = new.plus(of_new);
            old = old.plus(self.requests(rng, 1. - CANARY_SHARE, USUAL_ERRORS, second));
            let reading = Reading::new(at(second), Measured::Counts { new, old });
            judge::take_in(&mut gates.gates[0], &reading, at(0));
            if gates.gates[0].counted_until == reading.at {
                (new, old) = Default::default();
            }
            match judge::verdict(&gates, &gates.gates[0]) {
                GateVerdict::Failed => fate.failed_at = Some(second),
                GateVerdict::Passed => fate.passed_at = fate.passed_at.or(Some(second)),
                GateVerdict::NoData | GateVerdict::Undecided => {}
            }
        }
        fate
    }

    fn simulate(self, runs: usize) -> Figures {
        let gates = default_gates();
        let mut rng = Rng::with_seed(7);
        let fates: Vec<_> = (0..runs)
            .map(|_| self.run(gates.clone(), &mut rng))
            .collect();
        let percent = |holds: fn(&Fate) -> bool| {
            100. * fates.iter().filter(|fate| holds(fate)).count() as f64 / runs as f64
        };
        let median = |time: fn(&Fate) -> Option<i64>| {
            let mut times: Vec<_> = fates.iter().filter_map(time).collect();
            times.sort();
            times.get(times.len() / 2).copied()
        };
        let figures = Figures {
            failed_first: percent(|it| it.failed_at.is_some() && it.passed_at.is_none()),
            ever_failed: percent(|it| it.failed_at.is_some()),
            passed: percent(|it| it.passed_at.is_some()),
            undecided: percent(|it| it.failed_at.is_none() && it.passed_at.is_none()),
            median_to_fail: median(|it| it.failed_at),
            median_to_pass: median(|it| it.passed_at),
            failed_by_fixed_threshold: percent(|it| it.crossed_fixed_threshold),
        };
        let Release {
            requests_per_second: rate,
            errors,
            has_outage,
        } = self;
        println!("{runs} runs, {rate}/s, errors {errors}, outage {has_outage}: {figures:?}");
        figures
    }
}

fn release(requests_per_second: f64, errors: f64) -> Release {
    Release {
        requests_per_second,
        errors,
        has_outage: false,
    }
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!(
        (found - expected).abs() <= tolerance,
        "{found} is not near {expected}"
    );
}

#[test]
fn the_worked_example_gives_its_three_means() {
    let mut evidence = Evidence::default();
    for ((e1, n1, e0, n0), mean) in [
        ((3, 60, 1, 540), 3.425),
        ((2, 55, 0, 530), 24.385),
        ((4, 62, 2, 551), 165.435),
    ] {
        sequential::add_period(
            &mut evidence,
            Tally { bad: e1, total: n1 },
            Tally { bad: e0, total: n0 },
            1.,
        );
        assert_near(sequential::mean_harm(&evidence), mean, 0.0005);
        assert_eq!(sequential::shows_harm(&evidence, 1), mean > 100.);
    }
    assert!(
        !sequential::shows_harm(&evidence, 2),
        "two gates share the chance of a false alarm"
    );
}

#[test]
fn at_most_one_healthy_release_in_a_hundred_ever_fails() {
    let [slow, usual, busy] =
        [1., 10., 1000.].map(|rate| release(rate, USUAL_ERRORS).simulate(10_000));
    for figures in [&slow, &usual, &busy] {
        assert!(figures.ever_failed <= 1.);
    }
    assert!(slow.undecided > 99.);
    assert_near(usual.passed, 99.7, 0.4);
    assert_near(usual.median_to_pass.unwrap() as f64, 560., 20.);
    assert_near(usual.failed_by_fixed_threshold, 69., 5.);
    assert_eq!((busy.passed, busy.median_to_pass), (100., Some(120)));
}

#[test]
fn an_outage_of_both_revisions_fails_no_release() {
    let [usual, busy] = [10., 1000.].map(|rate| {
        let release = Release {
            has_outage: true,
            ..release(rate, USUAL_ERRORS)
        };
        release.simulate(1000)
    });
    for figures in [&usual, &busy] {
        assert!(figures.ever_failed <= 0.2);
        assert_eq!(figures.failed_by_fixed_threshold, 100.);
    }
    assert_near(usual.undecided, 87., 5.);
    assert_eq!(busy.passed, 100.);
}

#[test]
fn a_release_that_is_worse_by_the_margin_seldom_passes() {
    let [usual, busy] = [10., 1000.].map(|rate| release(rate, 0.012).simulate(1000));
    assert_near(usual.failed_first, 86., 3.5);
    assert_near(usual.passed, 2.2, 1.5);
    assert_eq!((busy.failed_first, busy.median_to_fail), (100., Some(80)));
}

#[test]
fn a_clearly_bad_release_fails_within_minutes() {
    let [usual, busy] = [10., 1000.].map(|rate| release(rate, 0.05).simulate(1000));
    assert_eq!(
        (usual.failed_first, usual.median_to_fail),
        (100., Some(140))
    );
    assert_eq!((busy.failed_first, busy.median_to_fail), (100., Some(60)));
}

#[test]
fn the_estimate_of_the_requests_needed_comes_true_and_falls_with_a_wider_margin() {
    let (new, old) = (Tally { bad: 0, total: 2 }, Tally { bad: 0, total: 18 });
    let [narrow, wide] = [1., 5.].map(|margin| {
        let mut evidence = Evidence::default();
        sequential::add_period(&mut evidence, new, old, margin);
        let estimate = sequential::requests_needed(&evidence, margin).unwrap() as f64;
        while !evidence.safety.is_shown {
            sequential::add_period(&mut evidence, new, old, margin);
        }
        assert_near(evidence.new.total as f64, estimate, estimate / 10.);
        estimate
    });
    assert_near(narrow / wide, 5., 0.2);
}
