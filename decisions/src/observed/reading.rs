//! What a check of gates asks Prometheus, and what comes back.

use crate::api::{Compare, Exchange, NoData, Span, Tally, Time};

/// What to measure for one gate. Its PromQL is still the tenant's text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Probe {
    Compare {
        compare: Compare,
        period: Period,
        new_pods: Vec<WarmPod>,
        old_pods: Vec<WarmPod>,
    },
    Threshold {
        query: String,
        period: Period,
        /// `None` stands for the whole namespace.
        pods: Option<Vec<WarmPod>>,
        /// While the gate is out of bounds: the time of the last check that counted as bad.
        last_bad: Option<Time>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WarmPod {
    pub name: String,
    /// The end of its warm-up, which is a whole second. No earlier sample of it is judged.
    pub warm_at: Time,
}

/// It ends at [`Reading::at`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Period {
    Since(Time),
    /// For a trial: the latest samples, over at least this long.
    Last(Span),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// The instant that Prometheus was asked about. It is a whole second.
    pub at: Time,
    pub measured: Measured,
    pub queries: Vec<Exchange>,
    /// For a trial: how long the period was, if there was one.
    pub length: Option<Span>,
    /// For a trial: a sentence about each value of a label that the gate names and no series has.
    pub remarks: Vec<String>,
}

impl Reading {
    pub fn new(at: Time, measured: Measured) -> Reading {
        Reading {
            at,
            measured,
            queries: vec![],
            length: None,
            remarks: vec![],
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Measured {
    Counts {
        new: Tally,
        old: Tally,
    },
    /// One for each series. There is at least one, and any of them can be NaN.
    Values(Vec<f64>),
    /// The values of a query whose range still holds samples that an earlier check has found bad.
    Overlapping {
        values: Vec<f64>,
        /// What the query gives on the later samples alone. It can be empty.
        since_last_bad: Vec<f64>,
    },
    /// Nothing is wrong, but the samples for the next period have yet to come. It says which.
    NotYet(&'static str),
    /// Prometheus has nothing usable for that time, and asking again would not help.
    Nothing(NoData),
    /// Prometheus did not answer in full. It may still have the data when it does.
    Unanswered(NoData),
}
