//! Counts a pod once although it is scraped twice: by two jobs, through two Services, or by two
//! replicas of Prometheus whose series a third server holds side by side.

use promql_parser::parser::{Expr, VectorSelector};

use super::parse::parse;
use super::tree::{bare, children};

/// Series of one address that differ in one of these labels are copies of each other.
const SCRAPER_LABELS: &str = "job, prometheus, prometheus_replica";
/// These can mark a copy as well, but an application may also have such a label of its own. All
/// series of one scrape have the same timestamp, which tells the two cases apart.
const AMBIGUOUS_LABELS: &str = "service, kubernetes_name, replica";

/// What Prometheus calls the labels that say where a series comes from.
#[derive(Clone, Debug)]
pub struct LabelNames {
    pub namespace: String,
    pub pod: String,
}

impl LabelNames {
    /// Two ports of a pod are two addresses, which count different things.
    fn labels_of_an_address(&self) -> String {
        format!("{}, instance", self.pod)
    }

    pub(super) fn labels_of_a_scrape(&self) -> String {
        format!("{}, {SCRAPER_LABELS}, {AMBIGUOUS_LABELS}", self.pod)
    }

    /// Gives more than 1 if `series` may hold copies.
    pub(super) fn most_copies(&self, series: &VectorSelector) -> String {
        let (address, scrape) = (self.labels_of_an_address(), self.labels_of_a_scrape());
        format!("max(count by ({address}) (count by ({scrape}, instance) ({series})))")
    }

    /// Of `result`, which is worked out from `series`, what comes from each address's latest scrape.
    /// Periods last whole scrape intervals, so that is the same copy in each of them.
    pub(super) fn without_copies(&self, result: String, series: &VectorSelector) -> String {
        let address = self.labels_of_an_address();
        let scraper = format!("{address}, {SCRAPER_LABELS}");
        let scrape = format!("{scraper}, {AMBIGUOUS_LABELS}");
        let latest_by = |labels: &str| format!("max by ({labels}) (timestamp({series}))");
        format!(
            "(({result}) and on ({scrape}) ({} == on ({scraper}) group_left () \
             topk by ({address}) (1, {})))",
            latest_by(&scrape),
            latest_by(&scraper),
        )
    }

    /// Leaves the copies out wherever `tree` reads series.
    pub(super) fn leave_out_copies(&self, tree: &mut Expr) -> Result<(), String> {
        let mut unvisited = vec![tree];
        while let Some(node) = unvisited.pop() {
            // Copies do not change what is absent.
            if matches!(node, Expr::Call(call) if call.func.name.starts_with("absent")) {
                continue;
            }
            match series_read_by(node) {
                Some(series) => *node = parse(&self.without_copies(node.to_string(), &series))?,
                None => unvisited.extend(children(node)),
            }
        }
        Ok(())
    }
}

/// The selector, if `node` is one, or is a function that has to be given it directly.
fn series_read_by(node: &Expr) -> Option<VectorSelector> {
    match node {
        Expr::VectorSelector(selector) => Some(selector.clone()),
        Expr::Call(call) => call.args.args.iter().find_map(|it| match bare(it) {
            Expr::MatrixSelector(range) => Some(range.vs.clone()),
            Expr::VectorSelector(it) if call.func.name == "timestamp" => Some(it.clone()),
            _ => None,
        }),
        _ => None,
    }
}
