//! A report as a live view on a terminal, and as plain lines anywhere else.

use std::collections::HashMap;
use std::io::IsTerminal;

use chrono::Utc;
use console::style;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::api::Phase;
use crate::cli::values::{Output, seconds};
use crate::plan::report::{HookReport, HookState, Pods, Report, Rollout, Standing};
use crate::process::say;
use crate::text;

const BAR_WIDTH: u64 = 20;

pub enum View {
    Live(ProgressBar),
    /// What was last said on each topic, so that only news is printed.
    Lines(HashMap<String, String>),
    Silent,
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
            View::Lines(said) => tell(
                said,
                [("summary".to_owned(), report.message.clone())]
                    .into_iter()
                    .chain(facts(report)),
            ),
            View::Silent => {}
        }
    }

    pub fn finish(self, report: &Report, advice: Option<&str>) {
        match self {
            View::Live(spinner) => {
                spinner.finish_and_clear();
                let mark = match report.standing {
                    Standing::Complete => style("✔").green(),
                    Standing::Failed => style("✘").red(),
                    _ => style("!").yellow(),
                };
                say(format_args!("{mark} {}", frame(report)));
            }
            View::Lines(mut said) => {
                tell(&mut said, facts(report));
                say(&report.message);
            }
            View::Silent => return,
        }
        advice.into_iter().for_each(say);
    }
}

fn tell(said: &mut HashMap<String, String>, facts: impl IntoIterator<Item = (String, String)>) {
    for (topic, line) in facts {
        if said.insert(topic, line.clone()).as_ref() != Some(&line) {
            say(line);
        }
    }
}

/// Each line under its topic.
fn facts(report: &Report) -> Vec<(String, String)> {
    let Some(rollout) = &report.rollout else {
        return vec![];
    };
    let Pods {
        desired,
        new_available,
        old,
        ..
    } = rollout.pods;
    let begun = rollout
        .hooks
        .iter()
        .filter(|hook| hook.state != HookState::Waiting);
    let hooks = begun.map(|hook| {
        (
            hook.stage.to_string(),
            format!("{} hook {}", hook.stage, state_of(hook)),
        )
    });
    let counted = matches!(rollout.phase, Phase::Running | Phase::Complete);
    let pods = counted.then(|| {
        (
            "pods".to_owned(),
            format!("{new_available} of {desired} new pods available, {old} old"),
        )
    });
    let held = rollout.diagnosis.iter().map(|cause| {
        let found = rollout
            .advice
            .iter()
            .fold(cause.clone(), |cause, advice| format!("{cause}; {advice}"));
        (
            "diagnosis".to_owned(),
            format!("held up: {}", clean(&found)),
        )
    });
    let topical = |(topic, line)| (format!("{}/{topic}", rollout.revision), format!("  {line}"));
    hooks.chain(pods).chain(held).map(topical).collect()
}

fn state_of(hook: &HookReport) -> String {
    hook.detail
        .iter()
        .fold(hook.state.to_string(), |state, detail| {
            format!("{state} ({detail})")
        })
}

fn frame(report: &Report) -> String {
    let rows = report
        .rollout
        .iter()
        .flat_map(rows)
        .map(|(label, value)| format!("\n  {} {value}", style(format!("{label:<9}")).dim()));
    format!(
        "{}{}",
        style(&report.message).bold(),
        rows.collect::<String>()
    )
}

fn rows(rollout: &Rollout) -> Vec<(String, String)> {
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
            HookState::Waiting => style(state_of(hook)).dim(),
            HookState::Running => style(state_of(hook)).cyan(),
            HookState::Succeeded => style(state_of(hook)).green(),
            HookState::Failed => style(state_of(hook)).red(),
        };
        rows.push((format!("{} hook", hook.stage), state.to_string()));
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
    let left = rollout
        .times_out_at
        .map(|at| seconds((at - Utc::now()).num_seconds()));
    rows.extend(left.map(|left| ("time left".to_owned(), format!("{left} to get further"))));
    rows.extend(rollout.diagnosis.as_ref().map(|found| {
        (
            "held up".to_owned(),
            style(clean(found)).yellow().to_string(),
        )
    }));
    rows.extend(
        rollout
            .advice
            .as_ref()
            .map(|advice| (String::new(), clean(advice))),
    );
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

// A tenant can write anything into a revision's records.
fn clean(words: &str) -> String {
    text::line(words, text::MESSAGE)
}
