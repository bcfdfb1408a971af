//! The README's picture: what a terminal shows after a bad release.

use std::fs;

use anyhow::{Result, ensure};

use crate::shell::{FAILED, Shell};

const ROWS: u16 = 50;
const COLUMNS: u16 = 128;

pub fn draw(shell: &Shell, file: &str) -> Result<()> {
    // The picture begins with an ordinary Deployment, which has a short deadline.
    let edits = [
        "/annotations:/d; /rolloutd.dev.policy/d",
        "s/blog/web/; s/safe/careful/",
        r"/replicas:/a\  progressDeadlineSeconds: 30",
    ];
    let edits = edits.map(|it| format!("-e '{it}'")).join(" ");
    shell.run(&format!(
        "sed {edits} examples/deployment.yaml | kubectl apply -f -"
    ))?;
    shell.run("kubectl rollout status deployment/web")?;

    let mut terminal = vt100::Parser::new(ROWS.try_into()?, COLUMNS.try_into()?, 0);
    let mut type_in = |line: &str, code| -> Result<()> {
        // `script` gives the command a terminal, so that it prints what a person would see.
        let sized = format!("stty rows {ROWS} columns {COLUMNS}; {line}");
        let mut script = shell.command("script")?;
        script.env("TERM", "xterm-256color").env_remove("NO_COLOR");
        let output = script
            .args(["--quiet", "--return", "--command", &sized, "/dev/null"])
            .output()?;
        ensure!(
            output.status.code() == Some(code),
            "`{line}` should exit {code}: {output:?}"
        );
        terminal.process(format!("\x1b[1m$ {line}\x1b[0m\r\n").as_bytes());
        terminal.process(&output.stdout);
        terminal.process(b"\r\n");
        Ok(())
    };
    type_in(
        "kubectl annotate deployment web rolloutd.dev/policy=careful",
        0,
    )?;
    shell.run("rolloutd status deploy/web")?;
    type_in("kubectl set image deployment/web main=shop:exit-42", 0)?;
    type_in("rolloutd status deploy/web", FAILED)?;
    shell.run("kubectl wait deployment/web --for jsonpath={.status.availableReplicas}=4")?;
    type_in("kubectl get replicasets", 0)?;

    let rows =
        (0..terminal.screen().cursor_position().0 - 1).map(|row| styled(terminal.screen(), row));
    let svg = anstyle_svg::Term::new()
        .palette(anstyle_svg::WIN10_CONSOLE)
        .render_svg(&Vec::from_iter(rows).join("\n"));
    Ok(fs::write(file, svg)?)
}

/// A row with its colours, and without the movements of the cursor that drew it.
fn styled(screen: &vt100::Screen, row: u16) -> String {
    let cells = (0..COLUMNS).filter_map(|column| screen.cell(row, column));
    let mut text = String::new();
    let mut current = "\x1b[0m".to_owned();
    for cell in cells {
        let bold = if cell.bold() { ";1" } else { "" };
        let style = match cell.fgcolor() {
            vt100::Color::Idx(colour) => format!("\x1b[0{bold};38;5;{colour}m"),
            _ => format!("\x1b[0{bold}m"),
        };
        if style != current {
            text += &style;
            current = style;
        }
        text += if cell.has_contents() {
            cell.contents()
        } else {
            " "
        };
    }
    text.trim_end().to_owned() + "\x1b[0m"
}
