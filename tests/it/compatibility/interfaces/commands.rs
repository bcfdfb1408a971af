//! Commands, flags, environment variables and the values that they accept.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use regex::Regex;

use super::Lines;
use crate::kit::*;

/// Spellings that help does not list, because a parser decides on them.
const SPELLINGS: &[&str] = &[
    "status web",
    "status dc/web",
    "status deploymentconfig/web",
    "status deploymentconfigs/web",
    "status deploymentconfig.apps.openshift.io/web",
    "status web --revision 0",
    "status web --timeout 0",
    "status web --timeout 90s",
    "status web --timeout 1h30m",
    "--namespace shop status web",
    "logs web -f",
    "undo web --to-revision 0",
    "tag localhost/app:1 shop/app:latest",
    "deploy --deployment web-1 --ticket 0.1",
    "deploy --deployment web-1 --until start",
    "deploy --deployment web-1 --until pre",
    "deploy --deployment web-1 --until mid",
    "deploy --deployment web-1 --until 50%",
    "run --deployer-image app",
    "run --deployer-image app --executor Controller",
    "run --deployer-image app --oc-api",
    "run --deployer-image app --oc-api 127.0.0.1:8443",
    "run --deployer-image app --import-interval 1s",
    "run --deployer-image app --allow-registry *",
    "run --deployer-image app --allow-registry *.example.com",
    "run --deployer-image app --allow-registry a.example.com:5000 --allow-registry b.example.com",
];

pub fn observe(program: &Path) -> Lines {
    let mut lines = Lines::new();
    let help = |words: &[&str]| Command::new(program).args(words).arg("-h").succeeds();
    let completions = Command::new(program)
        .args(["completions", "fish"])
        .succeeds();

    lines.extend(from_help("rolloutd", &help(&[])));
    for command in all(r#"needs_command" -f -a "([\w-]+)""#, &completions) {
        let name = format!("rolloutd {command}");
        if command != "help" {
            lines.extend(from_help(&name, &help(&[command])));
        }
        // Help leaves hidden flags out, and completions do not.
        let prefix = format!(r#"using_subcommand {command}" (?:-s \w )?-l ([\w-]+)"#);
        lines.extend(
            all(&prefix, &completions)
                .iter()
                .map(|flag| format!("{name} --{flag}")),
        );
        lines.insert(name);
    }

    for words in SPELLINGS {
        if offline(program).args(words.split(' ')).outcome().0 == 1 {
            lines.insert(format!("accepts: rolloutd {words}"));
        }
    }
    lines.extend(hidden_variable(program));
    lines.extend(other_names(program));
    lines
}

/// The first group of each match.
fn all<'a>(pattern: &str, text: &'a str) -> Vec<&'a str> {
    let pattern = Regex::new(pattern).unwrap();
    let matches = pattern.captures_iter(text);
    matches
        .map(|found| found.get(1).unwrap().as_str())
        .collect()
}

/// With `-h`, each flag and each argument has one line.
fn from_help(command: &str, help: &str) -> Lines {
    let entry = Regex::new(r"^ +(?:(?<short>-\w), )?(?<name>--[\w-]+|<\S+>)(?<value> \[?<)?");
    let entry = entry.unwrap();
    // A default of several words is a description, which may be reworded.
    let detail = Regex::new(r"\[(default: \S+?|env: \w+)(?:=[^\]]*)?\]").unwrap();
    let choices = Regex::new(r"\[possible values: (.+?)\]").unwrap();

    let mut lines = Lines::new();
    let mut arguments = 0;
    for line in help.lines() {
        let Some(found) = entry.captures(line) else {
            continue;
        };
        let subject = if found["name"].starts_with("--") {
            format!("{command} {}", &found["name"])
        } else {
            arguments += 1;
            format!("{command} argument {arguments}")
        };
        if let Some(short) = found.name("short") {
            lines.insert(format!("{subject} short: {}", short.as_str()));
        }
        if found.name("value").is_some() {
            lines.insert(format!("{subject} takes a value"));
        }
        for found in detail.captures_iter(line) {
            lines.insert(format!("{subject} {}", &found[1]));
        }
        if let Some(found) = choices.captures(line) {
            let values = found[1].split(", ");
            lines.extend(values.map(|value| format!("{subject} value: {value}")));
        }
        lines.insert(subject);
    }
    lines
}

/// It has no cluster to reach, so it exits with 1 if it accepts its arguments, and with 2 if not.
fn offline(program: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().args(["--kubeconfig", "/dev/null/none"]);
    command
}

/// Only the error for a bad value shows that a hidden flag reads a variable.
fn hidden_variable(program: &Path) -> Option<String> {
    let mut deploy = offline(program);
    deploy
        .args(["deploy", "--deployment", "web-1"])
        .env("ROLLOUTD_TICKET", "invalid");
    let (_, _, errors) = deploy.outcome();
    let line = "rolloutd deploy --ticket env: ROLLOUTD_TICKET";
    errors.contains("--ticket").then(|| line.to_owned())
}

/// What the binary does when it is run through a link of another name.
fn other_names(program: &Path) -> Lines {
    let mut lines = Lines::new();
    for name in ["kubectl-dc", "openshift-deploy"] {
        let help = Command::new(program).arg0(name).arg("-h").succeeds();
        let usage = all(r"Usage: ([\w -]+\w)", &help);
        lines.extend(usage.iter().map(|usage| format!("run as {name}: {usage}")));
    }
    lines
}
