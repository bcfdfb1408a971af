//! The queries for one check of one gate. Each check asks three things: whether the metrics and
//! labels exist, how far their samples have arrived, and then what those samples show.

use std::ops::Range;

use chrono::{SubsecRound, TimeDelta, Utc};

use super::Client;
use super::client::{Error, Series};
use crate::api::{Exchange, NoData, Span, Time, after};
use crate::core::gates::{Arrivals, Horizon, SCRAPE_ALLOWANCE};
use crate::observed::{Measured, Period, Probe, Reading, WarmPod};
use crate::promql::survey::{COPIES, NEWEST, SPACING};
use crate::promql::{Confined, Scope, Selector, survey};
use crate::text;

/// How much of a query is kept for `rolloutd gates` to print, in bytes.
const KEPT_OF_QUERY: usize = 4000;
const VALUES_SHOWN: usize = 5;
/// Prometheus has to find a new pod, and then scrapes it within an interval. Until a pod has been
/// warm for this long, it is no fault that it has no series.
const TIME_TO_FIRST_SCRAPE: TimeDelta = TimeDelta::seconds(60);

pub(super) const AWAITS_FIRST_SCRAPES: &str = "Prometheus has yet to scrape the pods twice";
pub(super) const AWAITS_NEXT_SCRAPE: &str = "Prometheus has yet to scrape the pods again";

impl Client {
    pub async fn measure(&self, namespace: &str, probe: &Probe) -> Reading {
        let now = (Utc::now() - SCRAPE_ALLOWANCE).trunc_subsecs(0);
        self.measure_at(namespace, probe, now).await
    }

    pub(super) async fn measure_at(&self, namespace: &str, probe: &Probe, now: Time) -> Reading {
        let (Probe::Compare { period, .. } | Probe::Threshold { period, .. }) = probe;
        let mut session = Session {
            client: self,
            namespace,
            now,
            period: *period,
            fitted: None,
            has_copies: false,
            queries: vec![],
            remarks: vec![],
        };
        let measured = match probe {
            Probe::Compare {
                compare,
                new_pods,
                old_pods,
                ..
            } => session.compare(compare, new_pods, old_pods).await,
            Probe::Threshold {
                query,
                pods,
                last_bad,
                ..
            } => session.threshold(query, pods.as_deref(), *last_bad).await,
        };
        let mut measured = measured.unwrap_or_else(|gap| gap);
        if let Measured::Nothing(no_data) = &mut measured {
            no_data.is_of_period = session.fitted.is_some();
        }
        let length = session.fitted.as_ref().map(|it| it.end - it.start);
        Reading {
            at: session.at(),
            measured,
            queries: session.queries,
            length: length.map(span),
            remarks: session.remarks,
        }
    }
}

/// The error is [`Measured::NotYet`], [`Measured::Nothing`] or [`Measured::Unanswered`].
pub(super) type Outcome<T> = Result<T, Measured>;

pub(super) struct Session<'a> {
    client: &'a Client,
    namespace: &'a str,
    now: Time,
    period: Period,
    /// The times of the period, once the samples have shown them. Queries then ask about its end.
    pub fitted: Option<Range<Time>>,
    has_copies: bool,
    queries: Vec<Exchange>,
    pub remarks: Vec<String>,
}

impl<'a> Session<'a> {
    pub fn is_trial(&self) -> bool {
        matches!(self.period, Period::Last(_))
    }

    fn at(&self) -> Time {
        self.fitted.as_ref().map_or(self.now, |period| period.end)
    }

    /// `None` stands for the whole namespace.
    pub fn scope<'b>(&self, pods: Option<&'b [String]>) -> Scope<'b>
    where
        'a: 'b,
    {
        Scope {
            labels: &self.client.labels,
            namespace: self.namespace,
            pods,
            has_copies: self.has_copies,
        }
    }

    /// Also returns the query, to go with a complaint that it found no series.
    pub async fn arrivals(
        &mut self,
        selector: &Selector,
        pods: Option<&[String]>,
    ) -> Outcome<(Arrivals, Confined)> {
        let query = survey::arrivals(&self.scope(pods), selector).map_err(refused)?;
        let reply = self.look_up(&query).await?;
        let second = |series: &Series| Time::from_timestamp(series.label(NEWEST)?.parse().ok()?, 0);
        let spacing = Series::tagged(&reply, SPACING).filter(|it| (0.0..=3600.).contains(it));
        let arrivals = Arrivals {
            newest: reply.iter().filter_map(second).collect(),
            spacing: spacing.map(|seconds| TimeDelta::seconds(seconds.round() as i64)),
        };
        self.has_copies |= Series::tagged(&reply, COPIES).is_some_and(|copies| copies > 1.);
        Ok((arrivals, query))
    }

    /// For pods that have no series: `complaint`, unless it is too early for that.
    pub fn unless_new(&self, pods: &[WarmPod], complaint: Measured) -> Measured {
        let is_new = |pod: &WarmPod| self.now < after(pod.warm_at, TIME_TO_FIRST_SCRAPE);
        if pods.iter().all(is_new) {
            return Measured::NotYet(AWAITS_FIRST_SCRAPES);
        }
        complaint
    }

    /// The times of the period, or else why it cannot end yet.
    pub fn fit(&self, horizon: &Horizon, earliest: Time) -> Outcome<Range<Time>> {
        let period = horizon.fit(self.period, earliest);
        if let Some(age) = horizon.silence(self.now)
            && period.is_none()
        {
            let cause = format!(
                "Prometheus has had no new sample for {}, and they used to come every {}",
                span(age),
                span(horizon.spacing)
            );
            return Err(Measured::Unanswered(NoData::new(&cause, None)));
        }
        period.ok_or(Measured::NotYet(AWAITS_NEXT_SCRAPE))
    }

    /// Asks a query that only prepares the gate's own. `rolloutd gates` shows it only if it fails.
    pub async fn look_up(&mut self, query: &Confined) -> Outcome<Vec<Series>> {
        let reply = self.ask("series", query).await?;
        self.queries.pop();
        Ok(reply)
    }

    pub async fn ask(&mut self, purpose: &str, query: &Confined) -> Outcome<Vec<Series>> {
        let result = self.client.query(query, self.at()).await;
        let query = query.to_string();
        self.queries.push(Exchange {
            purpose: purpose.to_owned(),
            query: text::line(&query, KEPT_OF_QUERY),
            reply: result.as_deref().map_or_else(ToString::to_string, summary),
        });
        result.map_err(|error| {
            let no_data = NoData::new(&error.to_string(), Some(&query));
            match error {
                Error::Query(_) | Error::Histogram => Measured::Nothing(no_data),
                Error::Egress(_) | Error::Partial | Error::Denied | Error::File(_) => {
                    Measured::Unanswered(no_data)
                }
            }
        })
    }
}

pub(super) fn names<'a>(pods: impl IntoIterator<Item = &'a WarmPod>) -> Vec<String> {
    pods.into_iter().map(|pod| pod.name.clone()).collect()
}

pub(super) fn span(time: TimeDelta) -> Span {
    Span(time.num_seconds().try_into().unwrap_or(u32::MAX))
}

pub(super) fn nothing(cause: &str, query: &Confined) -> Measured {
    Measured::Nothing(NoData::new(cause, Some(&query.to_string())))
}

pub(super) fn refused(why: String) -> Measured {
    Measured::Nothing(NoData::new(&format!("the query is refused: {why}"), None))
}

fn summary(reply: &[Series]) -> String {
    let in_words = |series: &Series| match series.tag() {
        Some(tag) => format!("{tag} {}", series.value),
        None => series.value.to_string(),
    };
    let shown: Vec<_> = reply.iter().take(VALUES_SHOWN).map(in_words).collect();
    text::quote(&match reply.len() {
        0 => "no series".to_owned(),
        1..=VALUES_SHOWN => shown.join(", "),
        all => format!("{}, and {} more", shown.join(", "), all - VALUES_SHOWN),
    })
}
