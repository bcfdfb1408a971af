//! Shows how two objects differ, for `history` and `undo --dry-run`.

use std::time::{Duration, Instant};

use serde_json::Value;
use similar::algorithms::{Capture, Compact, Replace, myers};
use similar::udiff::UnifiedHunkHeader;
use similar::{DiffOp, DiffableStr};

use crate::text;

/// After this long, the diff is still right, but may not be the shortest.
const TIME_TO_SEARCH: Duration = Duration::from_secs(1);
const CONTEXT_LINES: usize = 3;

/// A unified diff of the two objects as YAML, which is safe to print on a terminal.
pub fn difference(old: &Value, new: &Value) -> anyhow::Result<String> {
    let old = serde_saphyr::to_string(old)?;
    let new = serde_saphyr::to_string(new)?;
    Ok(text_difference(&old, &new))
}

/// The same for two texts.
pub fn text_difference(old: &str, new: &str) -> String {
    let (old, new) = (old.tokenize_lines(), new.tokenize_lines());
    let mut diff = String::new();
    for hunk in similar::group_diff_ops(edits(&old, &new), CONTEXT_LINES) {
        diff += &format!("{}\n", UnifiedHunkHeader::new(&hunk));
        for change in hunk.iter().flat_map(|edit| edit.iter_changes(&old, &new)) {
            let line = change.value();
            let line = line.strip_suffix('\n').unwrap_or(line);
            diff += &format!("{}{line}\n", change.tag());
        }
    }
    // Otherwise a change of line ends would look like none.
    diff.replace('\r', "^M")
        .replace(|c| text::is_unprintable(c) && c != '\n', " ")
}

/// `similar::TextDiff` would put each of its algorithms into the program, which is 0.3 MB more.
fn edits(old: &[&str], new: &[&str]) -> Vec<DiffOp> {
    let mut edits = Compact::new(Replace::new(Capture::new()), old, new);
    let deadline = Some(Instant::now() + TIME_TO_SEARCH);
    let Ok(()) = myers::diff_deadline(&mut edits, old, 0..old.len(), new, 0..new.len(), deadline);
    edits.into_inner().into_inner().into_ops()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_that_lie_far_apart_get_a_hunk_each() {
        let old: String = (1..=12).map(|line| format!("{line}\n")).collect();
        let new = old.replacen("1\n", "one\n", 1).replace("12\n", "");
        let expected =
            "@@ -1,4 +1,4 @@\n-1\n+one\n 2\n 3\n 4\n@@ -9,4 +9,3 @@\n 9\n 10\n 11\n-12\n";
        assert_eq!(text_difference(&old, &new), expected);
    }

    #[test]
    fn equal_texts_have_no_difference() {
        assert_eq!(text_difference("", ""), "");
        assert_eq!(text_difference("a\nb", "a\nb"), "");
    }

    #[test]
    fn each_line_is_printed_as_one_however_it_ends() {
        assert_eq!(text_difference("", "a"), "@@ -0,0 +1 @@\n+a\n");
        assert_eq!(text_difference("a\n", "a\r\n"), "@@ -1 +1 @@\n-a\n+a^M\n");
        assert_eq!(text_difference("a\n", "a\r"), "@@ -1 +1 @@\n-a\n+a^M\n");
    }
}
