//! Compiles a regular expression as Prometheus reads it, which is in the syntax of Go.
//!
//! Rust's syntax is nearly the same. The differences are in what stands for itself: in Go,
//! `/users/{id}`, `[[]` and `[\w-.]` are all valid. The result only judges a pattern. Prometheus is
//! always sent the text that the tenant wrote.

use regex::{Regex, RegexBuilder};

use crate::text;

/// `size_limit` is in bytes.
pub(super) fn compile(pattern: &str, size_limit: Option<usize>) -> Result<Regex, String> {
    let invalid = || {
        let pattern = text::quote(pattern);
        format!("{pattern:?} is not a valid regular expression")
    };
    let build = |pattern: &str| {
        let mut builder = RegexBuilder::new(pattern);
        if let Some(limit) = size_limit {
            builder.size_limit(limit);
        }
        builder.build().map_err(|error| match error {
            regex::Error::CompiledTooBig(_) => "its regular expressions are too complex".to_owned(),
            _ => invalid(),
        })
    };
    let translated = Reader(pattern).translate().ok_or_else(invalid)?;
    // Between the anchors, `a)|(b` would be valid.
    build(&translated)?;
    build(&format!("^(?:{translated})$"))
}

/// What is left to read of a pattern. Its methods give Rust's syntax, or `None` for a fault.
struct Reader<'a>(&'a str);

enum Item {
    Character(char),
    /// Several characters or a position, such as `\d` or `\b`.
    Other(String),
}

impl Item {
    fn written(self) -> String {
        match self {
            Item::Character(character) => format!("\\x{{{:x}}}", u32::from(character)),
            Item::Other(written) => written,
        }
    }
}

impl<'a> Reader<'a> {
    fn translate(mut self) -> Option<String> {
        let mut translated = String::new();
        while let Some(character) = self.next() {
            match character {
                '\\' if self.skip("Q") => {
                    let (literal, rest) = self.0.split_once("\\E").unwrap_or((self.0, ""));
                    translated += &regex::escape(literal);
                    self.0 = rest;
                }
                '\\' => translated += &self.escape()?.written(),
                '[' => translated += &self.class()?,
                '{' if !self.is_at_repetition() => translated += "\\{",
                _ => translated.push(character),
            }
        }
        Some(translated)
    }

    /// After `{`: whether `2}`, `2,}` or `2,5}` follows.
    fn is_at_repetition(&self) -> bool {
        let Some((counts, _)) = self.0.split_once('}') else {
            return false;
        };
        let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
        let is_digits = |text: &str| text.chars().all(|it| it.is_ascii_digit());
        !least.is_empty() && is_digits(least) && is_digits(most)
    }

    /// After `[`.
    fn class(&mut self) -> Option<String> {
        let negation = if self.skip("^") { "^" } else { "" };
        let mut items = String::new();
        // As the first item, `]` stands for itself.
        while items.is_empty() || !self.skip("]") {
            let item = self.class_item()?;
            let may_begin_range = matches!(item, Item::Character(_)) && !self.0.starts_with("-]");
            items += &item.written();
            if may_begin_range && self.skip("-") {
                items += &format!("-{}", self.class_item()?.written());
            }
        }
        Some(format!("[{negation}{items}]"))
    }

    fn class_item(&mut self) -> Option<Item> {
        if self.0.starts_with("[:") && self.0[2..].contains(":]") {
            return Some(Item::Other(format!("{}:]", self.until(":]")?)));
        }
        match self.next()? {
            '\\' => self.escape(),
            character => Some(Item::Character(character)),
        }
    }

    /// After `\`.
    fn escape(&mut self) -> Option<Item> {
        let other = |written: &str| Some(Item::Other(written.to_owned()));
        let character = match self.next()? {
            // In Go these take only ASCII, and so compile to far less.
            'd' => return other("[0-9]"),
            'D' => return other("[^0-9]"),
            'w' => return other("[0-9A-Za-z_]"),
            'W' => return other("[^0-9A-Za-z_]"),
            's' => return other(r"[\t\n\f\r ]"),
            'S' => return other(r"[^\t\n\f\r ]"),
            position @ ('A' | 'z' | 'b' | 'B') => return other(&format!("\\{position}")),
            'p' => return self.unicode_class(false),
            'P' => return self.unicode_class(true),
            'x' => self.hexadecimal()?,
            first @ '0'..='7' => self.octal(first)?,
            'a' => '\x07',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0b',
            symbol if symbol.is_ascii() && !symbol.is_ascii_alphanumeric() => symbol,
            _ => return None,
        };
        Some(Item::Character(character))
    }

    fn unicode_class(&mut self, is_negated: bool) -> Option<Item> {
        let name = if self.skip("{") {
            self.until("}")?.to_owned()
        } else {
            self.next()?.to_string()
        };
        let letter = if is_negated == name.starts_with('^') {
            'p'
        } else {
            'P'
        };
        let name = name.trim_start_matches('^');
        Some(Item::Other(format!("\\{letter}{{{name}}}")))
    }

    fn hexadecimal(&mut self) -> Option<char> {
        let digits = if self.skip("{") {
            self.until("}")?.to_owned()
        } else {
            String::from_iter([self.next()?, self.next()?])
        };
        char::from_u32(u32::from_str_radix(&digits, 16).ok()?)
    }

    fn octal(&mut self, first: char) -> Option<char> {
        let mut digits = first.to_string();
        while digits.len() < 3 && self.0.starts_with(|it: char| it.is_digit(8)) {
            digits.extend(self.next());
        }
        // One digit other than 0 would be a reference to a group, which Go does not have.
        if digits.len() == 1 && first != '0' {
            return None;
        }
        char::from_u32(u32::from_str_radix(&digits, 8).ok()?)
    }

    fn next(&mut self) -> Option<char> {
        let character = self.0.chars().next()?;
        self.0 = &self.0[character.len_utf8()..];
        Some(character)
    }

    fn skip(&mut self, prefix: &str) -> bool {
        let rest = self.0.strip_prefix(prefix);
        self.0 = rest.unwrap_or(self.0);
        rest.is_some()
    }

    /// The text before `end`. Both are taken.
    fn until(&mut self, end: &str) -> Option<&'a str> {
        let (before, rest) = self.0.split_once(end)?;
        self.0 = rest;
        Some(before)
    }
}
