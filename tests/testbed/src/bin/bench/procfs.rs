//! What the kernel knows of a process.

use std::fs;

use anyhow::{Context, Result};

use crate::figures::Figure;

/// Resident memory now, and at its peak.
pub fn memory(label: &str, pid: u32) -> Result<Vec<Figure>> {
    Ok(vec![
        Figure::mebibytes(format!("{label}: resident"), mebibytes(pid, "VmRSS:")?),
        Figure::mebibytes(format!("{label}: peak"), peak_mebibytes(pid)?),
    ])
}

pub fn peak_mebibytes(pid: u32) -> Result<f64> {
    mebibytes(pid, "VmHWM:")
}

fn mebibytes(pid: u32, field: &str) -> Result<f64> {
    let status = fs::read_to_string(format!("/proc/{pid}/status"))?;
    let line = status.lines().find_map(|line| line.strip_prefix(field));
    let line = line.with_context(|| format!("process {pid} has no {field}"))?;
    Ok(line.trim().trim_end_matches(" kB").parse::<f64>()? / 1024.)
}

/// The processor time of all its threads, from the first field of each one's `schedstat`.
pub fn cpu_seconds(pid: u32) -> Result<f64> {
    let mut nanoseconds = 0.;
    for thread in fs::read_dir(format!("/proc/{pid}/task"))? {
        let schedstat = fs::read_to_string(thread?.path().join("schedstat"))?;
        let on_cpu = schedstat.split(' ').next().context("no schedstat")?;
        nanoseconds += on_cpu.parse::<f64>()?;
    }
    Ok(nanoseconds / 1e9)
}

/// The process whose command line has all of these words.
pub fn process_with(words: &[&str]) -> Option<u32> {
    fs::read_dir("/proc").ok()?.flatten().find_map(|entry| {
        let pid = entry.file_name().to_str()?.parse().ok()?;
        let line = fs::read_to_string(entry.path().join("cmdline")).ok()?;
        words.iter().all(|word| line.contains(word)).then_some(pid)
    })
}
