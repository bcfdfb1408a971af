//! Medians, and what the kernel knows of a process.

use std::fs;

use anyhow::{Context, Result};

pub fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.
}

/// Such as `0.310 s (0.280 to 0.402, n=15)`.
pub fn spread(seconds: &[f64]) -> String {
    let extreme =
        |pick: fn(f64, f64) -> f64| seconds.iter().copied().reduce(pick).unwrap_or_default();
    format!(
        "{:.3} s ({:.3} to {:.3}, n={})",
        median(seconds),
        extreme(f64::min),
        extreme(f64::max),
        seconds.len()
    )
}

/// Resident memory now, and at its peak.
pub fn memory(pid: u32) -> Result<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let mebibytes = |field| -> Option<f64> {
        let line = status.lines().find_map(|line| line.strip_prefix(field))?;
        Some(line.trim().trim_end_matches(" kB").parse::<f64>().ok()? / 1024.)
    };
    let [now, peak] = ["VmRSS:", "VmHWM:"].map(mebibytes);
    Ok(format!(
        "{:.1} MiB resident, {:.1} MiB at its peak",
        now.context("no VmRSS")?,
        peak.context("no VmHWM")?
    ))
}

pub fn cpu_seconds(pid: u32) -> Result<f64> {
    let threads = fs::read_dir(format!("/proc/{pid}/task"))?;
    let nanoseconds = threads.map(|thread| -> Result<f64> {
        Ok(fs::read_to_string(thread?.path().join("schedstat"))?
            .split(' ')
            .next()
            .context("no schedstat")?
            .parse()?)
    });
    Ok(nanoseconds.sum::<Result<f64>>()? / 1e9)
}

/// The process whose command line has all of these words.
pub fn process_with(words: &[&str]) -> Option<u32> {
    fs::read_dir("/proc").ok()?.flatten().find_map(|entry| {
        let line = fs::read_to_string(entry.path().join("cmdline")).ok()?;
        words
            .iter()
            .all(|word| line.contains(word))
            .then(|| entry.file_name().to_str()?.parse().ok())?
    })
}
