//! Translates a reply to `v1` as it arrives, so that a list or a watch needs memory for only one
//! object at a time. The end of each object is found by counting brackets.

use std::mem::take;

use super::route::Group;
use super::translate;

#[derive(Clone, Copy)]
pub enum Shape {
    /// One object, or a watch's events.
    Objects,
    /// A list or a table, whose items are inside an array inside an object.
    Collection,
}

pub struct StreamRewriter {
    group: Group,
    /// How many brackets enclose each object.
    object_depth: usize,
    /// How many brackets are open.
    depth: usize,
    position: Position,
    /// The bytes that cannot be translated until more have arrived.
    buffer: Vec<u8>,
}

/// Brackets inside a JSON string do not count.
#[derive(Clone, Copy)]
enum Position {
    OutsideString,
    InString,
    AfterBackslash,
}

impl StreamRewriter {
    pub fn new(group: Group, shape: Shape) -> StreamRewriter {
        let object_depth = match shape {
            Shape::Objects => 0,
            Shape::Collection => 2,
        };
        StreamRewriter {
            group,
            object_depth,
            depth: 0,
            position: Position::OutsideString,
            buffer: vec![],
        }
    }

    /// Takes the next bytes of the reply, and returns as much as can be passed on.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut output = vec![];
        for &byte in bytes {
            match self.position {
                Position::OutsideString => self.feed_outside_string(byte, &mut output),
                Position::InString => {
                    self.buffer.push(byte);
                    match byte {
                        b'"' => self.position = Position::OutsideString,
                        b'\\' => self.position = Position::AfterBackslash,
                        _ => {}
                    }
                }
                Position::AfterBackslash => {
                    self.buffer.push(byte);
                    self.position = Position::InString;
                }
            }
        }
        output
    }

    fn feed_outside_string(&mut self, byte: u8, output: &mut Vec<u8>) {
        if matches!(byte, b'{' | b'[') && self.depth == self.object_depth {
            // An object begins, so what is buffered is the text of the list around it.
            output.extend(translate::fragment(self.group, &take(&mut self.buffer)));
        }
        self.buffer.push(byte);
        match byte {
            b'"' => self.position = Position::InString,
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => {
                self.depth = self.depth.saturating_sub(1);
                if self.depth == self.object_depth {
                    output.extend(translate::item(self.group, &take(&mut self.buffer)));
                } else if self.depth == 0 {
                    output.extend(translate::fragment(self.group, &take(&mut self.buffer)));
                }
            }
            // The newline after a watch event is sent at once, for clients that read by lines.
            _ if self.depth == 0 => output.append(&mut self.buffer),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn config(version: &str) -> Value {
        let annotations = json!({"a": "}]\\\"{ é\\", "b": "apps.openshift.io/v1direct"});
        json!({
            "apiVersion": format!("apps.openshift.io/{version}"),
            "metadata": {"annotations": annotations},
        })
    }

    fn through(shape: Shape, reply: &str, chunk: usize) -> String {
        let mut rewriter = StreamRewriter::new(Group::Apps, shape);
        String::from_utf8(
            reply
                .as_bytes()
                .chunks(chunk)
                .flat_map(|bytes| rewriter.feed(bytes))
                .collect(),
        )
        .unwrap()
    }

    #[test]
    fn a_reply_is_the_same_however_it_is_cut() {
        let list = |version| {
            let items = [config(version), config(version)];
            json!({
                "apiVersion": format!("apps.openshift.io/{version}"),
                "items": items,
                "metadata": {},
            })
            .to_string()
        };
        let watch = |version| {
            format!("{}\n", json!({"type": "ADDED", "object": config(version)})).repeat(2)
        };
        for chunk in [1, 2, 7, 1000] {
            assert_eq!(
                through(Shape::Collection, &list("v1direct"), chunk),
                list("v1")
            );
            assert_eq!(
                through(Shape::Objects, &watch("v1direct"), chunk),
                watch("v1")
            );
        }
    }

    #[test]
    fn an_item_is_passed_on_before_its_list_has_ended() {
        let start = |version| format!(r#"{{"items":[{}"#, config(version));
        assert_eq!(
            through(Shape::Collection, &start("v1direct"), 10),
            start("v1")
        );
    }

    #[test]
    fn an_object_too_deep_to_parse_does_not_fail_its_list() {
        let deep = "[".repeat(500) + &"]".repeat(500);
        let list = |version| {
            format!(r#"{{"items":[{{"apiVersion":"apps.openshift.io/{version}","spec":{deep}}}]}}"#)
        };
        assert_eq!(
            through(Shape::Collection, &list("v1direct"), 64),
            list("v1")
        );
    }
}
