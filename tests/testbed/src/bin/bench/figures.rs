//! Measured figures, and the table that puts those of two builds side by side.

/// One measurement of one build.
pub struct Figure {
    label: String,
    value: f64,
    /// The value as it is printed, with its unit.
    text: String,
}

impl Figure {
    fn new(label: impl Into<String>, value: f64, text: String) -> Figure {
        Figure {
            label: label.into(),
            value,
            text,
        }
    }

    pub fn count(label: impl Into<String>, count: usize) -> Figure {
        Figure::new(label, count as f64, count.to_string())
    }

    pub fn number(label: impl Into<String>, value: f64) -> Figure {
        Figure::new(label, value, format!("{value:.2}"))
    }

    pub fn seconds(label: impl Into<String>, seconds: f64) -> Figure {
        Figure::new(label, seconds, format!("{seconds:.3} s"))
    }

    pub fn mebibytes(label: impl Into<String>, mebibytes: f64) -> Figure {
        Figure::new(label, mebibytes, format!("{mebibytes:.1} MiB"))
    }

    /// The median and the range, such as `0.310 s (0.280 to 0.402, n=15)`.
    pub fn median_seconds(label: impl Into<String>, samples: &[f64]) -> Figure {
        let median = median(samples);
        let least = samples.iter().copied().fold(f64::INFINITY, f64::min);
        let most = samples.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let text = format!(
            "{median:.3} s ({least:.3} to {most:.3}, n={})",
            samples.len()
        );
        Figure::new(label, median, text)
    }
}

pub fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.
}

/// Prints a column for each build: the current one, and the baseline if there is one.
pub fn print(heading: &str, columns: &[Vec<Figure>]) {
    println!("\n{heading}");
    for line in table(columns) {
        println!("  {}", line.trim_end());
    }
}

fn table(columns: &[Vec<Figure>]) -> Vec<String> {
    match columns {
        [only] => only
            .iter()
            .map(|figure| row(&figure.label, &figure.text, "", ""))
            .collect(),
        [current, baseline] => comparison(current, baseline),
        _ => unreachable!("a run measures one build or two"),
    }
}

/// A figure that only one build has, such as a kind of write, still gets a row.
fn comparison(current: &[Figure], baseline: &[Figure]) -> Vec<String> {
    let mut lines = vec![row("", "current", "baseline", "ratio")];
    for new in current {
        let line = match baseline.iter().find(|old| old.label == new.label) {
            Some(old) => row(&new.label, &new.text, &old.text, &ratio(new, old)),
            None => row(&new.label, &new.text, "-", "-"),
        };
        lines.push(line);
    }
    for old in baseline {
        if !current.iter().any(|new| new.label == old.label) {
            lines.push(row(&old.label, "-", &old.text, "-"));
        }
    }
    lines
}

fn ratio(new: &Figure, old: &Figure) -> String {
    if old.value == 0. {
        return "-".to_owned();
    }
    format!("{:.2}", new.value / old.value)
}

fn row(label: &str, current: &str, baseline: &str, ratio: &str) -> String {
    format!("{label:<48} {current:<32} {baseline:<32} {ratio}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_are_paired_by_label_and_divided_by_the_baselines() {
        let current = [("writes", 30), ("conflicts", 2), ("patches", 1)];
        let baseline = [("conflicts", 0), ("updates", 4), ("writes", 20)];
        let columns = [current, baseline].map(|counts| {
            counts
                .map(|(label, count)| Figure::count(label, count))
                .into()
        });
        let rows: Vec<_> = table(&columns)
            .iter()
            .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
            .collect();
        let expected = [
            "current baseline ratio",
            "writes 30 20 1.50",
            "conflicts 2 0 -",
            "patches 1 - -",
            "updates - 4 -",
        ];
        assert_eq!(rows, expected);
    }
}
