//! What rollouts ask of the API server, by its audit log.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use testbed::audit::Request;

use crate::figures::Figure;

/// The means for one rollout: the totals, and then each combination of verb, resource and status
/// code. Each of `samples` has the requests of `rollouts` rollouts.
pub fn for_each_rollout(
    prefix: &str,
    samples: &[Vec<Request>],
    rollouts: usize,
) -> Result<Vec<Figure>> {
    let (mut all, mut writes) = (vec![], vec![]);
    let mut kinds = BTreeMap::<String, usize>::new();
    for requests in samples {
        let written = requests.iter().filter(|it| it.is_write()).count();
        ensure!(written > 0, "{prefix}the audit log has no write");
        all.push(requests.len() as f64 / rollouts as f64);
        writes.push(written as f64 / rollouts as f64);
        for request in requests {
            let (verb, resource, code) = (&request.verb, &request.resource, request.code);
            let kind = format!("  {prefix}{verb} {resource} {code}");
            *kinds.entry(kind).or_default() += 1;
        }
    }
    let totals = [
        Figure::rate(format!("{prefix}requests for each rollout"), &all),
        Figure::rate(format!("{prefix}writes for each rollout"), &writes),
    ];
    let in_all = (samples.len() * rollouts) as f64;
    let mean = |(label, count)| Figure::rate(label, &[count as f64 / in_all]);
    Ok(totals
        .into_iter()
        .chain(kinds.into_iter().map(mean))
        .collect())
}
