//! Shows how two objects differ, for `history` and `undo --dry-run`.

use serde_json::Value;

use crate::text;

/// A unified diff of the two objects as YAML, which is safe to print on a terminal.
pub fn difference(old: &Value, new: &Value) -> anyhow::Result<String> {
    let old = serde_saphyr::to_string(old)?;
    let new = serde_saphyr::to_string(new)?;
    let diff = similar::TextDiff::from_lines(&old, &new)
        .unified_diff()
        .to_string();
    Ok(diff.replace(|c| text::is_unprintable(c) && c != '\n', " "))
}
