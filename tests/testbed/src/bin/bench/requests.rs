//! What rollouts ask of the API server, by its audit log.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use testbed::audit::Request;

use crate::figures::Figure;

/// The means over `rollouts`: the totals, and then each combination of verb, resource and status code.
pub fn for_each_rollout(
    prefix: &str,
    requests: &[Request],
    rollouts: usize,
) -> Result<Vec<Figure>> {
    let writes = requests.iter().filter(|it| it.is_write()).count();
    ensure!(writes > 0, "{prefix}the audit log has no write");
    let totals = [
        (format!("{prefix}requests for each rollout"), requests.len()),
        (format!("{prefix}writes for each rollout"), writes),
    ];
    let mut kinds = BTreeMap::<String, usize>::new();
    for request in requests {
        let (verb, resource, code) = (&request.verb, &request.resource, request.code);
        let kind = format!("  {prefix}{verb} {resource} {code}");
        *kinds.entry(kind).or_default() += 1;
    }
    let mean = |(label, count)| Figure::number(label, count as f64 / rollouts as f64);
    Ok(totals.into_iter().chain(kinds).map(mean).collect())
}
