//! A canary with one timed pause, under a Prometheus that scrapes as clusters usually do. Every
//! setting of the policy is at its default, and times are in seconds from the first weight.

use std::ops::Range;

use chrono::TimeDelta;
use fastrand::Rng;

use super::{CANARY_SHARE, INTERVAL, USUAL_ERRORS, default_gates, requests};
use crate::api::{GatesRun, Tally, Time};
use crate::core::gates::{
    Arrivals, GateVerdict, Horizon, SCRAPE_ALLOWANCE, judge, objection, schedule,
};
use crate::core::strategy::MAX_PROLONGATION;
use crate::observed::{Measured, Period, Reading, WarmPod};
use crate::testing::fixtures::at;

const SCRAPES: [i64; 3] = [15, 30, 60];
const RATES: [f64; 3] = [1., 10., 1000.];
const PAUSES: [i64; 3] = [1, 60, 300];

#[derive(Clone, Copy, Debug)]
struct Canary {
    scrape: i64,
    requests_per_second: f64,
    pause: i64,
    errors: f64,
}

#[derive(Clone, Copy, PartialEq)]
enum End {
    Completed,
    RolledBack,
    LeftToAPerson,
}

/// What Prometheus has of one revision: the requests since each scrape's predecessor.
struct Samples {
    scrapes: Vec<(Time, Tally)>,
    spacing: TimeDelta,
    mean: f64,
    errors: f64,
}

impl Samples {
    fn new(canary: Canary, share: f64, errors: f64, rng: &mut Rng) -> Samples {
        Samples {
            scrapes: vec![(at(-rng.i64(0..canary.scrape)), Tally::default())],
            spacing: TimeDelta::seconds(canary.scrape),
            mean: canary.requests_per_second * share * canary.scrape as f64,
            errors,
        }
    }

    fn scrape_until(&mut self, time: Time, rng: &mut Rng) -> Arrivals {
        let mut newest = self.scrapes.last().unwrap().0;
        while newest + self.spacing <= time {
            newest += self.spacing;
            let growth = requests(rng, self.mean, self.errors);
            self.scrapes.push((newest, growth));
        }
        Arrivals {
            newest: vec![newest],
            spacing: Some(self.spacing),
        }
    }

    fn growth(&self, period: &Range<Time>) -> Tally {
        let later = self.scrapes.iter().rev();
        let later = later.take_while(|(time, _)| *time > period.start);
        let within = later.filter(|(time, _)| *time <= period.end);
        within.fold(Tally::default(), |sum, (_, growth)| sum.plus(*growth))
    }
}

impl Canary {
    fn run(self, mut gates: GatesRun, rng: &mut Rng) -> (End, i64) {
        schedule::begin_comparing(&mut gates, at(0));
        let pod = WarmPod {
            name: String::new(),
            warm_at: gates.compared_from.unwrap(),
        };
        let mut new = Samples::new(self, CANARY_SHARE, self.errors, rng);
        let mut old = Samples::new(self, 1. - CANARY_SHARE, USUAL_ERRORS, rng);
        let gives_up_at = self.pause + i64::from(MAX_PROLONGATION.0);
        for second in (rng.i64(1..=INTERVAL)..gives_up_at).step_by(INTERVAL as usize) {
            let seen_until = at(second) - SCRAPE_ALLOWANCE;
            let arrivals = [&mut new, &mut old].map(|it| it.scrape_until(seen_until, rng));
            let horizon = Horizon::of(&arrivals).unwrap();
            let gate = &mut gates.gates[0];
            let wanted = Period::Since(gate.counted_until);
            if let Some(period) = horizon.fit(wanted, horizon.counts_from(&pod)) {
                let (new, old) = (new.growth(&period), old.growth(&period));
                let reading = Reading::new(period.end, Measured::Counts { new, old });
                judge::take_in(gate, &reading, at(0));
            }
            if judge::verdict(&gates, &gates.gates[0]) == GateVerdict::Failed {
                return (End::RolledBack, second);
            }
            let is_over_before_next_check = self.pause < second + INTERVAL;
            if is_over_before_next_check && objection::of_gate(&gates.gates[0]).is_none() {
                return (End::Completed, second.max(self.pause));
            }
        }
        (End::LeftToAPerson, gives_up_at)
    }

    /// The number of runs that came to each end, in the order of [`End`].
    fn simulate(self, runs: usize) -> [usize; 3] {
        let (gates, mut rng) = (default_gates(), Rng::with_seed(7));
        let ends = Vec::from_iter((0..runs).map(|_| self.run(gates.clone(), &mut rng)));
        let mut line = format!("{runs} runs, {self:?}:");
        let named = [
            (End::Completed, "completed"),
            (End::RolledBack, "rolled back"),
            (End::LeftToAPerson, "left to a person"),
        ];
        let counts = named.map(|(end, name)| {
            let mut times = Vec::from_iter(ends.iter().filter(|it| it.0 == end).map(|it| it.1));
            times.sort();
            if !times.is_empty() {
                let [median, slow] = [50, 99].map(|percent| times[times.len() * percent / 100]);
                line += &format!(
                    " {} {name}, half by {median}s, 99% by {slow}s;",
                    times.len()
                );
            }
            times.len()
        });
        println!("{line}");
        counts
    }
}

fn every_canary(errors: f64) -> Vec<Canary> {
    let mut all = vec![];
    for requests_per_second in RATES {
        for scrape in SCRAPES {
            all.extend(PAUSES.map(|pause| Canary {
                scrape,
                requests_per_second,
                pause,
                errors,
            }));
        }
    }
    all
}

#[test]
fn at_most_one_healthy_release_in_a_hundred_fails_and_nearly_all_go_on_by_themselves() {
    for canary in every_canary(USUAL_ERRORS) {
        let [completed, rolled_back, _] = canary.simulate(2000);
        assert!(rolled_back <= 20 && completed >= 1960, "{canary:?}");
    }
}

#[test]
fn at_most_one_release_in_a_thousand_with_a_fifth_of_errors_completes_however_short_the_pause() {
    for canary in every_canary(0.2) {
        let [completed, rolled_back, _] = canary.simulate(4000);
        assert!(completed <= 4 && rolled_back >= 3960, "{canary:?}");
    }
}
