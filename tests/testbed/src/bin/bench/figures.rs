//! Measured figures, and the table that puts those of two builds side by side.

use anyhow::Result;

/// What was measured of one build, once or several times.
pub struct Figure {
    label: String,
    unit: Unit,
    samples: Vec<f64>,
}

#[derive(Clone, Copy)]
enum Unit {
    Count,
    Number,
    /// A number that is summed up by its mean, where every other is by its median.
    Rate,
    Seconds,
    Mebibytes,
}

impl Figure {
    fn new(label: impl Into<String>, unit: Unit, samples: &[f64]) -> Figure {
        Figure {
            label: label.into(),
            unit,
            samples: samples.to_vec(),
        }
    }

    pub fn count(label: impl Into<String>, count: usize) -> Figure {
        Figure::new(label, Unit::Count, &[count as f64])
    }

    pub fn number(label: impl Into<String>, value: f64) -> Figure {
        Figure::new(label, Unit::Number, &[value])
    }

    pub fn rate(label: impl Into<String>, samples: &[f64]) -> Figure {
        Figure::new(label, Unit::Rate, samples)
    }

    pub fn seconds(label: impl Into<String>, seconds: f64) -> Figure {
        Figure::new(label, Unit::Seconds, &[seconds])
    }

    pub fn mebibytes(label: impl Into<String>, mebibytes: f64) -> Figure {
        Figure::new(label, Unit::Mebibytes, &[mebibytes])
    }

    pub fn median_seconds(label: impl Into<String>, samples: &[f64]) -> Figure {
        Figure::new(label, Unit::Seconds, samples)
    }

    fn usual(&self) -> f64 {
        match self.unit {
            Unit::Rate => mean(&self.samples),
            _ => median(&self.samples),
        }
    }

    /// The usual value, and the range if there is one, such as `0.310 s (0.280 to 0.402, n=15)`.
    fn text(&self) -> String {
        let (digits, unit) = match self.unit {
            Unit::Count => (0, ""),
            Unit::Number | Unit::Rate => (2, ""),
            Unit::Seconds => (3, " s"),
            Unit::Mebibytes => (1, " MiB"),
        };
        let usual = format!("{:.digits$}{unit}", self.usual());
        let count = self.samples.len();
        if count == 1 {
            return usual;
        }
        let samples = self.samples.iter().copied();
        let least = samples.clone().fold(f64::INFINITY, f64::min);
        let most = samples.fold(f64::NEG_INFINITY, f64::max);
        format!("{usual} ({least:.digits$} to {most:.digits$}, n={count})")
    }
}

/// Calls `measure` with the number of each round and the place of each build. Returns a column for each build.
pub fn in_rounds(
    rounds: usize,
    builds: usize,
    mut measure: impl FnMut(usize, usize) -> Result<Vec<Figure>>,
) -> Result<Vec<Vec<Figure>>> {
    let mut columns: Vec<_> = (0..builds).map(|_| vec![]).collect();
    for round in 0..rounds {
        for build in turns(round, builds) {
            add_round(&mut columns[build], measure(round, build)?);
        }
    }
    Ok(columns)
}

/// Adds one round's figures to those of the rounds before it.
pub fn add_round(column: &mut Vec<Figure>, round: Vec<Figure>) {
    for figure in round {
        match column.iter_mut().find(|it| it.label == figure.label) {
            Some(earlier) => earlier.samples.extend(figure.samples),
            None => column.push(figure),
        }
    }
}

/// The builds' places, in the order of one round. The one that goes first changes with each round,
/// so that the order favours neither.
pub fn turns(round: usize, builds: usize) -> impl Iterator<Item = usize> {
    (0..builds).map(move |turn| (round + turn) % builds)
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
            .map(|figure| row(&figure.label, &figure.text(), "", ""))
            .collect(),
        [current, baseline] => comparison(current, baseline),
        _ => unreachable!("a run measures one build or two"),
    }
}

/// A figure that only one build has, such as a kind of write, still gets a row.
fn comparison(current: &[Figure], baseline: &[Figure]) -> Vec<String> {
    let mut lines = vec![row("", "current", "baseline", "ratio  of the means")];
    for new in current {
        let line = match baseline.iter().find(|old| old.label == new.label) {
            Some(old) => row(&new.label, &new.text(), &old.text(), &ratio(new, old)),
            None => row(&new.label, &new.text(), "-", "-"),
        };
        lines.push(line);
    }
    for old in baseline {
        if !current.iter().any(|new| new.label == old.label) {
            lines.push(row(&old.label, "-", &old.text(), "-"));
        }
    }
    lines
}

fn ratio(new: &Figure, old: &Figure) -> String {
    let of_means = mean_ratio(&new.samples, &old.samples).unwrap_or_default();
    let (new, old) = (new.usual(), old.usual());
    if old == 0. {
        return "-".to_owned();
    }
    format!("{:<6.2} {of_means}", new / old)
}

/// The ratio of the means, and twice its standard error. The builds take turns, so each round's two
/// samples share whatever else slowed the machine, and the error comes from their differences.
fn mean_ratio(new: &[f64], old: &[f64]) -> Option<String> {
    if new.len() != old.len() || new.len() < 2 || mean(old) == 0. {
        return None;
    }
    let differences: Vec<_> = new.iter().zip(old).map(|(new, old)| new - old).collect();
    let (usual, rounds) = (mean(&differences), differences.len() as f64);
    let squares: f64 = differences.iter().map(|it| (it - usual).powi(2)).sum();
    let error = (squares / (rounds - 1.) / rounds).sqrt();
    let (ratio, margin) = (mean(new) / mean(old), 2. * error / mean(old));
    Some(format!("{ratio:.2} ± {margin:.2}"))
}

fn mean(samples: &[f64]) -> f64 {
    samples.iter().sum::<f64>() / samples.len() as f64
}

fn row(label: &str, current: &str, baseline: &str, ratio: &str) -> String {
    format!("{label:<48} {current:<36} {baseline:<36} {ratio}")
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
            "current baseline ratio of the means",
            "writes 30 20 1.50",
            "conflicts 2 0 -",
            "patches 1 - -",
            "updates - 4 -",
        ];
        assert_eq!(rows, expected);
    }

    #[test]
    fn what_slows_both_builds_in_a_round_is_not_counted_as_noise() {
        let ratio = |new: &[f64], old: &[f64]| mean_ratio(new, old).unwrap();
        assert_eq!(ratio(&[6., 16.], &[5., 15.]), "1.10 ± 0.00");
        assert_eq!(ratio(&[10., 12.], &[10., 10.]), "1.10 ± 0.20");
        assert_eq!(mean_ratio(&[11.], &[10.]), None);
    }

    #[test]
    fn the_rounds_of_a_figure_are_shown_as_their_median_and_range() {
        let mut column = vec![];
        for writes in [30, 10, 11] {
            add_round(&mut column, vec![Figure::count("writes", writes)]);
        }
        let texts: Vec<_> = column.iter().map(Figure::text).collect();
        assert_eq!(texts, ["11 (10 to 30, n=3)"]);
    }
}
