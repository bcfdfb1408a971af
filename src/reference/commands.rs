//! Every command and flag, from what `--help` prints.

use std::collections::HashSet;

use clap::{Arg, CommandFactory};

use super::{cell, table};
use crate::cli::Cli;

pub fn generate() -> String {
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    // Many commands share a flag, which is described where it first appears.
    let mut described = HashSet::new();
    let mut page = String::new();
    for command in program.get_subcommands() {
        let arguments: Vec<_> = command
            .get_arguments()
            .filter(|it| !it.is_global_set() && !it.is_hide_set() && it.get_id() != "help")
            .collect();
        let name = command.get_name();
        page += &format!("\n## {name}\n\n{}.", command.get_about().unwrap());
        let (mut rows, mut shared) = (vec![], vec![]);
        for argument in arguments {
            let row = [format!("`{}`", cell_of_code(argument)), meaning(argument)];
            if described.insert(row.clone()) {
                rows.push(row);
            } else {
                shared.push(row[0].clone());
            }
        }
        if !shared.is_empty() {
            page += &format!(" It takes {}, as above.", shared.join(", "));
        }
        page += "\n";
        if !rows.is_empty() {
            page += &format!("\n{}", table(["Argument", "Meaning"], rows));
        }
        if let Some(remark) = command.get_after_help() {
            page += &format!("\n{}.\n", remark.to_string().trim_end_matches('.'));
        }
    }
    page
}

fn cell_of_code(argument: &Arg) -> String {
    let short = argument.get_short().map(|it| format!("-{it}, "));
    let written = argument.to_string().replace(['<', '>'], "");
    short.unwrap_or_default() + &written.replace('|', "\\|")
}

fn meaning(argument: &Arg) -> String {
    let mut sentences = Vec::from_iter(argument.get_help().map(ToString::to_string));
    if argument.is_required_set() && !argument.is_positional() {
        sentences.push("Required".to_owned());
    }
    if argument.get_action().takes_values() {
        let possible = argument.get_possible_values();
        let possible = Vec::from_iter(possible.iter().map(|it| format!("`{}`", it.get_name())));
        if !possible.is_empty() {
            sentences.push(format!("Values: {}", possible.join(", ")));
        }
        if let [default] = argument.get_default_values() {
            sentences.push(format!("Default: `{}`", default.display()));
        }
    }
    if let Some(variable) = argument.get_env() {
        sentences.push(format!("Variable: `{}`", variable.display()));
    }
    cell(&sentences.join(". "))
}
