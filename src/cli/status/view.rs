//! A report as a live view on a terminal, and as plain lines anywhere else.

use std::collections::HashMap;
use std::io::IsTerminal;

use chrono::Utc;
use console::style;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use super::{gates, steps};
use crate::api::{HookStage, Phase};
use crate::cli::values::{Output, seconds};
use crate::core::namespace_policy::PolicySource;
use crate::core::report::{HookReport, HookState, Outlook, Pods, Report, RolloutReport};
use crate::process::say;
use crate::text;

const BAR_WIDTH: u64 = 20;

pub enum View {
    Live(ProgressBar),
    /// The last line printed on each topic, so that only changes are printed.
    Lines(HashMap<Topic, String>),
    Silent,
}

/// What a line of plain output is about. The number is a revision's.
#[derive(PartialEq, Eq, Hash)]
pub enum Topic {
    Summary,
    /// The number is the policy's place in the list.
    Policy(usize),
    Hook(u64, HookStage),
    /// The second number is the step's.
    Step(u64, usize),
    /// The second number is the gate's place in the list.
    Gate(u64, usize),
    /// The same, with the cause of its lack of data.
    Query(u64, usize, String),
    Weight(u64),
    Pods(u64),
    Diagnosis(u64),
    /// The second number is the warning's place in the list.
    Warning(u64, usize),
}

impl View {
    pub fn new(output: Output) -> View {
        let screen = ProgressDrawTarget::stdout();
        match output {
            Output::Json => View::Silent,
            Output::Text if std::io::stdout().is_terminal() && !screen.is_hidden() => {
                let style = ProgressStyle::default_spinner().tick_chars("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏ ");
                View::Live(
                    ProgressBar::with_draw_target(None, screen)
                        .with_style(style)
                        .with_finish(ProgressFinish::AndClear),
                )
            }
            Output::Text => View::Lines(HashMap::new()),
        }
    }

    pub fn update(&mut self, report: &Report) {
        match self {
            View::Live(spinner) => {
                spinner.set_message(frame(report));
                spinner.tick();
            }
            View::Lines(printed) => {
                print_changes(printed, vec![(Topic::Summary, report.message.clone())]);
                print_changes(printed, details(report));
            }
            View::Silent => {}
        }
    }

    pub fn finish(self, report: &Report, advice: impl Iterator<Item = String>) {
        match self {
            View::Live(spinner) => {
                spinner.finish_and_clear();
                let mark = match report.standing {
                    Outlook::Complete => style("✔").green(),
                    Outlook::Failed | Outlook::Degraded => style("✘").red(),
                    _ => style("!").yellow(),
                };
                say(format_args!("{mark} {}", frame(report)));
            }
            View::Lines(mut printed) => {
                print_changes(&mut printed, details(report));
                say(&report.message);
            }
            View::Silent => return,
        }
        advice.for_each(say);
    }
}

/// Prints each line that differs from the last one on its topic.
fn print_changes(printed: &mut HashMap<Topic, String>, lines: Vec<(Topic, String)>) {
    for (topic, line) in lines {
        // A query differs at each check, if only in the length of its period.
        let is_told = matches!(topic, Topic::Query(..)) && printed.contains_key(&topic);
        if !is_told && printed.get(&topic) != Some(&line) {
            say(&line);
            printed.insert(topic, line);
        }
    }
}

/// The lines below the summary, in plain output.
fn details(report: &Report) -> Vec<(Topic, String)> {
    let policies = report.policies.iter().enumerate();
    let mut lines = Vec::from_iter(
        policies.map(|(index, it)| (Topic::Policy(index), format!("  {}", in_force(it)))),
    );
    let revision = report.rollout.as_ref().map_or(0, |it| it.revision);
    for (index, warning) in report.warnings.iter().enumerate() {
        lines.push((
            Topic::Warning(revision, index),
            format!("  warning: {warning}"),
        ));
    }
    let Some(rollout) = &report.rollout else {
        return lines;
    };
    for hook in rollout
        .hooks
        .iter()
        .filter(|hook| hook.state != HookState::Waiting)
    {
        let line = format!("  {} hook {}", hook.stage, state_of(hook));
        lines.push((Topic::Hook(revision, hook.stage), line));
    }
    if let Some(policy) = &rollout.policy {
        for (number, line) in steps::lines(policy, report.standing.is_final()) {
            lines.push((Topic::Step(revision, number), line));
        }
        if rollout.phase == Phase::Running {
            let line = format!("  the new pods have weight {}%", policy.weight);
            lines.push((Topic::Weight(revision), line));
        }
        for (index, gate) in policy.gates.iter().enumerate() {
            lines.extend(gates::line(gate, policy).map(|it| (Topic::Gate(revision, index), it)));
            if let Some((query, cause)) = gates::query(gate, policy).zip(gate.why_undecided.clone())
            {
                lines.push((Topic::Query(revision, index, cause), format!("    {query}")));
            }
        }
    }
    if let Phase::Running | Phase::Complete = rollout.phase {
        let Pods {
            desired,
            new_available,
            old,
            ..
        } = rollout.pods;
        let line = format!("  {new_available} of {desired} new pods available, {old} old");
        lines.push((Topic::Pods(revision), line));
    }
    if let Some(cause) = &rollout.diagnosis {
        let diagnosis = match &rollout.advice {
            Some(advice) => format!("{cause}; {advice}"),
            None => cause.clone(),
        };
        lines.push((
            Topic::Diagnosis(revision),
            format!("  held up: {}", clean(&diagnosis)),
        ));
    }
    lines
}

/// Such as `the enforced ClusterRolloutPolicy production gives steps, freeze`.
fn in_force(policy: &PolicySource) -> String {
    let enforced = if policy.enforced { "enforced " } else { "" };
    let gives = if policy.gives.is_empty() {
        "automatic rollback".to_owned()
    } else {
        policy.gives.join(", ")
    };
    format!(
        "the {enforced}{} {} gives {gives}",
        policy.kind, policy.name
    )
}

fn state_of(hook: &HookReport) -> String {
    match &hook.detail {
        Some(detail) => format!("{} ({detail})", hook.state),
        None => hook.state.to_string(),
    }
}

/// The whole live view.
fn frame(report: &Report) -> String {
    let mut frame = style(&report.message).bold().to_string();
    let warnings = report.warnings.iter();
    let warnings =
        warnings.map(|warning| ("warning".to_owned(), style(warning).yellow().to_string()));
    let policies = report
        .policies
        .iter()
        .map(|it| ("in force".to_owned(), in_force(it)));
    for (label, value) in policies
        .chain(report.rollout.iter().flat_map(rows))
        .chain(warnings)
    {
        frame += &format!("\n  {} {value}", style(format!("{label:<11}")).dim());
    }
    frame
}

/// The labels and values below the summary, in the live view.
fn rows(rollout: &RolloutReport) -> Vec<(String, String)> {
    let Pods {
        desired,
        new,
        new_available,
        old,
    } = rollout.pods;
    let took = rollout
        .seconds
        .map(|took| format!(", {}", seconds(took)))
        .unwrap_or_default();
    let mut rows = vec![(
        "phase".to_owned(),
        format!("{} ({}{took})", rollout.phase, clean(&rollout.cause)),
    )];
    for hook in &rollout.hooks {
        let state = match hook.state {
            HookState::Waiting | HookState::Skipped => style(state_of(hook)).dim(),
            HookState::Running => style(state_of(hook)).cyan(),
            HookState::Succeeded => style(state_of(hook)).green(),
            HookState::Failed => style(state_of(hook)).red(),
        };
        rows.push((format!("{} hook", hook.stage), state.to_string()));
    }
    if let Some(policy) = &rollout.policy {
        rows.extend(steps::rows(policy));
        rows.extend(gates::rows(policy));
        if rollout.phase == Phase::Running {
            let weight = u32::from(policy.weight);
            rows.push((
                "weight".to_owned(),
                format!("{} {weight}%", bar(weight, weight, 100)),
            ));
        }
    }
    rows.push((
        "new pods".to_owned(),
        format!(
            "{} {new_available} of {desired} available",
            bar(new_available, new, desired)
        ),
    ));
    rows.push((
        "old pods".to_owned(),
        format!("{} {old}", bar(old, old, desired)),
    ));
    if let Some(at) = rollout.times_out_at {
        let left = seconds((at - Utc::now()).num_seconds());
        rows.push(("time left".to_owned(), format!("{left} to get further")));
    }
    if let Some(diagnosis) = &rollout.diagnosis {
        rows.push((
            "held up".to_owned(),
            style(clean(diagnosis)).yellow().to_string(),
        ));
    }
    if let Some(advice) = &rollout.advice {
        rows.push((String::new(), clean(advice)));
    }
    rows
}

/// Solid for pods that serve, and shaded for those that do not yet.
fn bar(serving: u32, existing: u32, desired: u32) -> String {
    let cells = |pods: u32| {
        (u64::from(pods) * BAR_WIDTH)
            .div_ceil(desired.max(1).into())
            .min(BAR_WIDTH) as usize
    };
    let (solid, filled) = (cells(serving), cells(existing.max(serving)));
    let rest = "·".repeat(BAR_WIDTH as usize - filled);
    format!(
        "{}{}{}",
        style("█".repeat(solid)).green(),
        style("▒".repeat(filled - solid)).yellow(),
        style(rest).dim()
    )
}

/// Makes text safe for a terminal. A tenant can write anything into a revision's records.
fn clean(words: &str) -> String {
    text::line(words, text::MESSAGE)
}
