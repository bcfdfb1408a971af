//! Runs the query of a `threshold` gate, on samples that are new and are from after the warm-up.

use super::session::{
    AWAITS_FIRST_SCRAPES, AWAITS_NEXT_SCRAPE, Outcome, Session, names, nothing, refused, span,
};
use crate::api::{Time, after};
use crate::core::gates::Horizon;
use crate::observed::{Measured, WarmPod};
use crate::promql::{Confined, Expression, Selector, ranges};

const NOT_OF_THESE_PODS: &str =
    "the result is empty for these pods; series from elsewhere need scope: Namespace";

impl Session<'_> {
    pub(super) async fn threshold(
        &mut self,
        query: &str,
        pods: Option<&[WarmPod]>,
        last_bad: Option<Time>,
    ) -> Outcome<Measured> {
        let mut expression = Expression::parse(query).map_err(refused)?;
        let horizon = self.horizon_of(&expression, pods).await?;
        let period = self.fit(&horizon, Time::MIN_UTC)?;
        let (end, spacing) = (period.end, horizon.spacing);

        let least_reach = ranges::least_reach(&expression, spacing);
        let is_settled = |pod: &&WarmPod| after(pod.warm_at, least_reach) <= end;
        let pods: Option<Vec<_>> = pods.map(|pods| pods.iter().filter(is_settled).collect());
        if let Some(pods) = &pods {
            let last_to_warm = pods.iter().map(|pod| pod.warm_at).max();
            let last_to_warm = last_to_warm.ok_or(Measured::NotYet(AWAITS_NEXT_SCRAPE))?;
            expression = ranges::within(&expression, end - last_to_warm, spacing);
        }
        self.fitted = Some(period);

        let pods = pods.map(names);
        let (values, query) = self.values(&expression, pods.as_deref()).await?;
        if values.is_empty() {
            let cause = match ranges::shortest_range(&expression) {
                Some(range) if range < spacing * 2 => &format!(
                    "the result is empty; samples come every {}, so a range of {} may hold too few",
                    span(spacing),
                    span(range)
                ),
                _ if pods.is_some() => NOT_OF_THESE_PODS,
                _ => "the result is empty",
            };
            return Err(nothing(cause, &query));
        }
        let later =
            last_bad.map(|last_bad| ranges::within(&expression, end - last_bad + spacing, spacing));
        match later.filter(|later| *later != expression) {
            None => Ok(Measured::Values(values)),
            Some(later) => Ok(Measured::Overlapping {
                values,
                since_last_bad: self.values(&later, pods.as_deref()).await?.0,
            }),
        }
    }

    async fn horizon_of(
        &mut self,
        expression: &Expression,
        pods: Option<&[WarmPod]>,
    ) -> Outcome<Horizon> {
        let names = pods.map(names);
        let names = names.as_deref();
        // With `or`, `unless` or `absent`, a misspelt metric or label still gives a result.
        let selectors = Vec::from_iter(&expression.selectors);
        self.require_series(&selectors, names).await?;
        let mut all = vec![];
        for metric in expression.metrics() {
            all.push(self.arrivals(&Selector::whole(metric), names).await?.0);
        }
        // A counter of errors may be absent from pods that have had none. That is a result only if
        // they are being scraped, and `up` then shows how often.
        if let Some(pods) = pods
            && all.iter().all(|arrivals| arrivals.newest.is_empty())
        {
            let is_scraped = Expression::parse("min(up) == 1").map_err(refused)?;
            let is_scraped = self.scope(names).confine(&is_scraped).map_err(refused)?;
            if self.look_up(&is_scraped).await?.is_empty() {
                let query = self.scope(names).confine(expression).map_err(refused)?;
                let cause = "Prometheus has no series of these pods; have it scrape them, or \
                             give scope: Namespace for series from elsewhere";
                return Err(self.unless_new(pods, nothing(cause, &query)));
            }
            all.push(self.arrivals(&Selector::whole("up"), names).await?.0);
        }
        Horizon::of(&all).ok_or(Measured::NotYet(AWAITS_FIRST_SCRAPES))
    }

    async fn values(
        &mut self,
        expression: &Expression,
        pods: Option<&[String]>,
    ) -> Outcome<(Vec<f64>, Confined)> {
        let query = self.scope(pods).confine(expression).map_err(refused)?;
        let reply = self.ask("query", &query).await?;
        Ok((reply.iter().map(|series| series.value).collect(), query))
    }
}
