//! The names, types and labels in a scrape of `/metrics`.

use regex::Regex;

use super::Lines;

/// The labels whose values are a closed set, which alerts and dashboards select on.
const CLOSED_LABELS: [&str; 9] = [
    "controller",
    "feed",
    "kind",
    "phase",
    "reason",
    "result",
    "stage",
    "strategy",
    "type",
];

pub fn names_and_labels(scrape: &str) -> Lines {
    let types = scrape.lines().filter_map(|it| it.strip_prefix("# TYPE "));
    let mut lines: Lines = types.map(str::to_owned).collect();
    for (metric, label, _) in labels(scrape) {
        lines.insert(format!("{metric} label: {label}"));
    }
    lines
}

/// Only the scrape of a daemon that has had nothing to do has the same series every time.
pub fn label_values(scrape: &str) -> Lines {
    let mut lines = Lines::new();
    for (metric, label, value) in labels(scrape) {
        if CLOSED_LABELS.contains(&label) {
            lines.insert(format!("{metric} label: {label}={value}"));
        }
    }
    lines
}

/// The metric, the name and the value of each label. A histogram is seen through its `_count`.
fn labels(scrape: &str) -> Vec<(&str, &str, &str)> {
    let pair = Regex::new(r#"(\w+)="([^"]*)""#).unwrap();
    let mut labels = vec![];
    for line in scrape.lines().filter(|line| !line.starts_with('#')) {
        let Some((metric, rest)) = line.split_once('{') else {
            continue;
        };
        if metric.ends_with("_bucket") || metric.ends_with("_sum") {
            continue;
        }
        for found in pair.captures_iter(rest) {
            let (_, [name, value]) = found.extract();
            labels.push((metric.trim_end_matches("_count"), name, value));
        }
    }
    labels
}
