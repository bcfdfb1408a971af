//! Makes text from outside safe to show in events, conditions and terminals.

/// The most that is quoted from a container or the API server, in bytes.
pub const QUOTE: usize = 300;
/// The most that a whole message may take. The API server refuses event notes over 1,024 bytes.
pub const MESSAGE: usize = 1000;

/// `text` on one line, without control characters, in at most `limit` bytes.
pub fn line(text: &str, limit: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || is_unprintable(c));
    let mut line = words
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ");
    if line.len() > limit {
        line.truncate(line.floor_char_boundary(limit.saturating_sub('…'.len_utf8())));
        line.push('…');
    }
    line
}

/// Text from outside, shortened for use inside one of our messages.
pub fn quote(text: &str) -> String {
    line(text, QUOTE)
}

/// One line of a container's log, with its spacing kept.
pub fn log_line(line: &str) -> String {
    line.replace(|c| is_unprintable(c) && c != '\t', "")
}

/// Control characters, and Unicode's direction overrides, which can reorder a line in a terminal.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Such as `10,870`.
pub fn with_commas(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", with_commas(number / 1000), number % 1000),
    }
}

/// A value with at most six significant digits.
pub fn significant(value: f64) -> String {
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    format!("{rounded:?}").trim_end_matches(".0").to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_and_line_breaks_become_single_spaces() {
        assert_eq!(quote("\u{1b}[31mred\r\n\tnext\u{202e}\0"), "[31mred next");
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(line("ééééé", 8), "éé…");
        assert_eq!(line("ééééé", 10), "ééééé");
    }
}
