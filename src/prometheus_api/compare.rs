//! Counts the requests of both revisions in one period, for a `compare` gate.

use super::client::Series;
use super::session::{AWAITS_FIRST_SCRAPES, Outcome, Session, names, nothing, refused};
use crate::api::{Compare, Part, Side, Tally, Time};
use crate::core::gates::{Arrivals, Horizon};
use crate::observed::{Measured, WarmPod};
use crate::promql;
use crate::promql::{Confined, Counter, Growth, Selector};

/// The fields of a `compare` gate.
struct Counters {
    part: Counter,
    part_is: Part,
    total: Counter,
}

impl Session<'_> {
    pub(super) async fn compare(
        &mut self,
        compare: &Compare,
        new_pods: &[WarmPod],
        old_pods: &[WarmPod],
    ) -> Outcome<Measured> {
        let counters = Counters {
            part: Counter::parse(&compare.part).map_err(refused)?,
            part_is: compare.part_is,
            total: Counter::parse(&compare.total).map_err(refused)?,
        };
        let mut sides = vec![(Side::Old, old_pods)];
        // A trial has only the serving revision.
        if new_pods != old_pods {
            sides.push((Side::New, new_pods));
        }

        let mut arrivals = vec![];
        for &(side, pods) in &sides {
            arrivals.extend(self.survey(&counters, side, pods).await?);
        }
        let horizon = Horizon::of(&arrivals).ok_or(Measured::NotYet(AWAITS_FIRST_SCRAPES))?;
        let first_to_count = |pods: &[WarmPod]| pods.iter().map(|it| horizon.counts_from(it)).min();
        let earliest = first_to_count(new_pods).max(first_to_count(old_pods));
        let period = self.fit(&horizon, earliest.unwrap_or(Time::MAX_UTC))?;
        self.fitted = Some(period.clone());

        let counts = |pod: &&WarmPod| horizon.counts_from(pod) <= period.start;
        let counted =
            |&(side, pods): &(Side, &[WarmPod])| (side, names(pods.iter().filter(counts)));
        let sides: Vec<_> = sides.iter().map(counted).collect();
        let seconds = (period.end - period.start).num_seconds();
        let query = self.growths(&counters, &sides, seconds)?;
        let reply = self.ask("requests", &query).await?;
        let tally =
            |side| tally(&reply, counters.part_is, side).map_err(|why| nothing(&why, &query));
        let old = tally(Side::Old)?;
        let new = if sides.len() > 1 {
            tally(Side::New)?
        } else {
            old
        };
        Ok(Measured::Counts { new, old })
    }

    /// How the samples of one revision's counters arrive.
    async fn survey(
        &mut self,
        Counters { part, total, .. }: &Counters,
        side: Side,
        pods: &[WarmPod],
    ) -> Outcome<Vec<Arrivals>> {
        let (part, total, names) = (&part.selector, &total.selector, names(pods));
        self.require_series(&[part, total], Some(&names)).await?;
        let (of_total, query) = self.arrivals(total, Some(&names)).await?;
        if of_total.newest.is_empty() {
            let complaint = nothing(&unmatched("total", side), &query);
            return Err(self.unless_new(pods, complaint));
        }
        let mut all = vec![of_total];
        if part.metric != total.metric {
            let whole = Selector::whole(&part.metric);
            all.push(self.arrivals(&whole, Some(&names)).await?.0);
        }
        Ok(all)
    }

    fn growths(
        &self,
        counters: &Counters,
        sides: &[(Side, Vec<String>)],
        seconds: i64,
    ) -> Outcome<Confined> {
        let mut growths = vec![];
        for (side, pods) in sides {
            let growth = |field: &str, counter| Growth {
                tag: tag(field, *side),
                scope: self.scope(Some(pods)),
                counter,
                total: &counters.total,
            };
            growths.push(growth(&counters.part_is.to_string(), &counters.part));
            growths.push(growth("total", &counters.total));
        }
        promql::growths(self.scope(None), &growths, seconds).map_err(refused)
    }
}

/// Tells a missing number that means zero from one that does not.
fn tally(reply: &[Series], part_is: Part, side: Side) -> Result<Tally, String> {
    let count = |field: &str| match Series::tagged(reply, &tag(field, side)) {
        None => Ok(None),
        Some(count) if count.is_finite() && count >= 0. => Ok(Some(count.round() as u64)),
        Some(_) => Err(format!("{field} is not a count of requests")),
    };
    let Some(total) = count("total")? else {
        let revision = revision(side);
        return Err(format!(
            "Prometheus has not scraped the {revision} revision's pods at both ends of the period"
        ));
    };
    let counted = match (count(&part_is.to_string())?, part_is, side) {
        (Some(counted), ..) => counted,
        // With a mistyped bucket, the old revision would seem as bad as any new one can be.
        (None, Part::Good, Side::Old) if total > 0 => return Err(unmatched("good", side)),
        // A series of errors often appears only with the first error.
        (None, ..) => 0,
    };
    // A scrape can fall between a request's two counts, so a small excess is usual.
    if counted > total.saturating_add(total / 10).saturating_add(10) {
        return Err(format!(
            "{part_is} counts {counted} requests, and total only {total}"
        ));
    }
    let bad = match part_is {
        Part::Bad => counted.min(total),
        Part::Good => total.saturating_sub(counted),
    };
    Ok(Tally { bad, total })
}

fn tag(field: &str, side: Side) -> String {
    format!("{} {field}", revision(side))
}

fn revision(side: Side) -> &'static str {
    match side {
        Side::New => "new",
        Side::Old => "serving",
    }
}

fn unmatched(field: &str, side: Side) -> String {
    let revision = revision(side);
    format!("{field} matches no series of the {revision} revision's pods")
}
