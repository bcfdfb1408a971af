//! Every metric, from what the daemon registers.

use prometheus::core::Collector;

use super::{cell, table};
use crate::daemon;

pub fn generate() -> String {
    let [counts, watches, workloads] = daemon::catalogs().unwrap().map(|it| it.metrics);
    let of_daemon = counts.into_iter().chain(watches).collect();
    let (own, openshift) = workloads
        .into_iter()
        .partition(|it| it.desc()[0].fq_name.starts_with("rolloutd_"));
    let sections: [(_, Vec<_>); 3] = [
        ("Workloads now", own),
        ("Rollouts over time, and the daemon", of_daemon),
        ("OpenShift's metrics", openshift),
    ];
    let section = |(heading, metrics): (&str, Vec<Box<dyn Collector>>)| {
        let rows = metrics.iter().map(|it| row(it.as_ref()));
        format!(
            "\n## {heading}\n\n{}",
            table(["Name", "Type", "Labels", "Value"], rows)
        )
    };
    sections.map(section).concat()
}

fn row(metric: &dyn Collector) -> [String; 4] {
    let description = metric.desc()[0];
    let constant = description.const_label_pairs.iter().map(|it| it.name());
    let labels = constant.chain(description.variable_labels.iter().map(String::as_str));
    [
        format!("`{}`", description.fq_name),
        format!("{:?}", metric.collect()[0].get_field_type()).to_lowercase(),
        Vec::from_iter(labels.map(|it| format!("`{it}`"))).join(", "),
        cell(&description.help),
    ]
}
