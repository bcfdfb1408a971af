//! Makes sure that the metrics and labels exist which a gate names.
//!
//! A series of errors often appears only with the first error, so a selector that matches nothing
//! has to count as zero. That is safe only if the selector could match.

use std::collections::BTreeSet;

use super::client::Series;
use super::session::{Outcome, Session, nothing, refused};
use crate::observed::Measured;
use crate::promql::survey::{EXAMPLES, Need};
use crate::promql::{Confined, Selector, survey};
use crate::text;

/// A trial asks about the values of this many matchers.
const MAX_CHOICES: usize = 8;
/// Prometheus adds these to most series. They are named last, in case the message is cut short.
const USUAL_LABELS: [&str; 7] = [
    "container",
    "endpoint",
    "instance",
    "job",
    "namespace",
    "pod",
    "service",
];

impl Session<'_> {
    /// `pods` are those of one revision, or `None` for the whole namespace.
    pub(super) async fn require_series(
        &mut self,
        selectors: &[&Selector],
        pods: Option<&[String]>,
    ) -> Outcome<()> {
        let needs: BTreeSet<_> = selectors.iter().flat_map(|it| survey::needs(it)).collect();
        let (unmet, query) = self.unmet(Vec::from_iter(needs), pods).await?;
        // The pods have the metric, so it does not help that other pods have the label: a release
        // may have renamed it, or another application may have a metric of the same name.
        let lacks_metric = |metric: &str| {
            let mut unmet = unmet.iter();
            unmet.any(|it| it.label.is_none() && it.metric == metric)
        };
        let is_fault =
            |it: &&Need| pods.is_none() || !(it.may_be_absent || lacks_metric(&it.metric));
        if let Some(need) = unmet.iter().find(is_fault) {
            return Err(self.complaint(need, pods, &query).await?);
        }
        if !unmet.is_empty() {
            let (unmet, query) = self.unmet(unmet, None).await?;
            if let Some(need) = unmet.first() {
                return Err(self.complaint(need, None, &query).await?);
            }
        }
        if self.is_trial() {
            self.remark_on_values(selectors, pods).await?;
        }
        Ok(())
    }

    async fn unmet(
        &mut self,
        needs: Vec<Need>,
        pods: Option<&[String]>,
    ) -> Outcome<(Vec<Need>, Confined)> {
        let query = survey::inventory(&self.scope(pods), &needs).map_err(refused)?;
        let reply = self.look_up(&query).await?;
        let is_met = |position: usize| Series::tagged(&reply, &position.to_string()).is_some();
        let unmet = needs.into_iter().enumerate();
        let unmet = unmet.filter_map(|(position, need)| (!is_met(position)).then_some(need));
        Ok((unmet.collect(), query))
    }

    async fn complaint(
        &mut self,
        need: &Need,
        pods: Option<&[String]>,
        query: &Confined,
    ) -> Outcome<Measured> {
        let metric = &need.metric;
        let cause = match &need.label {
            Some(label) => {
                let place = pods.map_or("in this namespace", |_| "on these pods");
                let labels = self.labels_of(metric, pods).await?.join(", ");
                format!("no series of {metric} {place} has the label {label}; they have {labels}")
            }
            None => {
                let hint = self.native_form_of(metric).await?.unwrap_or_default();
                format!("the metric {metric} has no series in this namespace{hint}")
            }
        };
        Ok(nothing(&cause, query))
    }

    async fn labels_of(&mut self, metric: &str, pods: Option<&[String]>) -> Outcome<Vec<String>> {
        let query = survey::examples(&self.scope(pods), metric).map_err(refused)?;
        let examples = self.look_up(&query).await?.into_iter();
        let labels: BTreeSet<_> = examples.flat_map(|it| it.labels.into_keys()).collect();
        let mut labels = Vec::from_iter(labels);
        labels.sort_by_key(|label| USUAL_LABELS.contains(&label.as_str()));
        Ok(labels)
    }

    /// A native histogram has no series that end in `_bucket` or `_count`.
    async fn native_form_of(&mut self, metric: &str) -> Outcome<Option<String>> {
        let advice = if let Some(base) = metric.strip_suffix("_bucket") {
            (base, format!("histogram_fraction(0, BOUND, {base})"))
        } else if let Some(base) = metric.strip_suffix("_count") {
            (base, format!("histogram_count({base})"))
        } else {
            return Ok(None);
        };
        let (base, instead) = advice;
        let exists = !self.labels_of(base, None).await?.is_empty();
        Ok(exists.then(|| format!("; if {base} is a native histogram, use {instead}")))
    }

    /// A value that no series has may be misspelt, or may be an error that has not happened.
    async fn remark_on_values(
        &mut self,
        selectors: &[&Selector],
        pods: Option<&[String]>,
    ) -> Outcome<()> {
        let choices = selectors.iter().flat_map(|it| survey::choices(it));
        for choice in choices.take(MAX_CHOICES) {
            let query = survey::values_unless_named(&self.scope(pods), &choice);
            let reply = self.look_up(&query.map_err(refused)?).await?;
            let values = reply.iter().filter_map(|it| it.label(choice.label()));
            let values: BTreeSet<_> = values.map(|value| format!("{value:?}")).collect();
            let are = if reply.len() < EXAMPLES {
                "are"
            } else {
                "include"
            };
            let remark = text::quote(&format!(
                "No series has {}: the values of {} {are} {}",
                choice.named(),
                choice.label(),
                Vec::from_iter(values.iter().cloned()).join(", ")
            ));
            if !values.is_empty() && !self.remarks.contains(&remark) {
                self.remarks.push(remark);
            }
        }
        Ok(())
    }
}
