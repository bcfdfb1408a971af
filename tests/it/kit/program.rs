//! Running programs to their end.

use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

pub const ROLLOUTD: &str = env!("CARGO_BIN_EXE_rolloutd");

pub fn rolloutd() -> Command {
    Command::new(ROLLOUTD)
}

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub trait Run {
    fn input(&mut self, text: &str) -> &mut Self;
    /// The exit code, the standard output and the standard error.
    fn outcome(&mut self) -> (i32, String, String);

    /// The standard output.
    #[track_caller]
    fn succeeds(&mut self) -> String {
        let (code, output, errors) = self.outcome();
        assert_eq!(code, 0, "{output}{errors}");
        output
    }

    /// All that it printed.
    #[track_caller]
    fn exits(&mut self, expected: i32) -> String {
        let (code, output, errors) = self.outcome();
        assert_eq!(code, expected, "{output}{errors}");
        output + &errors
    }
}

impl Run for Command {
    fn input(&mut self, text: &str) -> &mut Self {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(text.as_bytes()).unwrap();
        file.rewind().unwrap();
        self.stdin(file)
    }

    #[track_caller]
    fn outcome(&mut self) -> (i32, String, String) {
        let output = self
            .output()
            .unwrap_or_else(|error| panic!("cannot run {}: {error}", self.get_program().display()));
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (
            output.status.code().unwrap_or(-1),
            text(output.stdout),
            text(output.stderr),
        )
    }
}
