//! Translates a reply as it arrives, so that a list or a watch takes the memory of one object.

use super::route::Group;
use super::translate;

#[derive(Clone, Copy)]
pub enum Shape {
    /// One object, or a watch's events.
    Objects,
    /// A list or a table, whose items are inside an array inside an object.
    Collection,
}

pub struct Pieces {
    group: Group,
    /// How many brackets are around each object.
    level: usize,
    depth: usize,
    text: Text,
    held: Vec<u8>,
}

#[derive(Clone, Copy)]
enum Text {
    Outside,
    Inside,
    Escaped,
}

impl Pieces {
    pub fn new(group: Group, shape: Shape) -> Pieces {
        let level = match shape {
            Shape::Objects => 0,
            Shape::Collection => 2,
        };
        Pieces {
            group,
            level,
            depth: 0,
            text: Text::Outside,
            held: vec![],
        }
    }

    /// Takes the next bytes of the reply, and returns as much as can be passed on.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut ready = vec![];
        for &byte in bytes {
            self.held.push(byte);
            match (self.text, byte) {
                (Text::Outside, b'"') | (Text::Escaped, _) => self.text = Text::Inside,
                (Text::Inside, b'"') => self.text = Text::Outside,
                (Text::Inside, b'\\') => self.text = Text::Escaped,
                (Text::Outside, b'{' | b'[') => {
                    if self.depth == self.level {
                        self.held.pop();
                        ready.extend(translate::envelope(
                            self.group,
                            &std::mem::replace(&mut self.held, vec![byte]),
                        ));
                    }
                    self.depth += 1;
                }
                (Text::Outside, b'}' | b']') => {
                    self.depth = self.depth.saturating_sub(1);
                    if self.depth == self.level {
                        ready.extend(translate::piece(
                            self.group,
                            &std::mem::take(&mut self.held),
                        ));
                    } else if self.depth == 0 {
                        ready.extend(translate::envelope(
                            self.group,
                            &std::mem::take(&mut self.held),
                        ));
                    }
                }
                // A client that reads a watch by lines must not wait for the next event to end this one.
                (Text::Outside, _) if self.depth == 0 => ready.append(&mut self.held),
                _ => {}
            }
        }
        ready
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn config(version: &str) -> Value {
        let annotations = json!({"a": "}]\\\"{ é\\", "b": "apps.openshift.io/v1direct"});
        json!({"apiVersion": format!("apps.openshift.io/{version}"), "metadata": {"annotations": annotations}})
    }

    fn through(shape: Shape, reply: &str, chunk: usize) -> String {
        let mut pieces = Pieces::new(Group::Apps, shape);
        String::from_utf8(
            reply
                .as_bytes()
                .chunks(chunk)
                .flat_map(|bytes| pieces.feed(bytes))
                .collect(),
        )
        .unwrap()
    }

    #[test]
    fn a_reply_is_the_same_however_it_is_cut() {
        let list = |version| {
            let items = [config(version), config(version)];
            json!({"apiVersion": format!("apps.openshift.io/{version}"), "items": items, "metadata": {}}).to_string()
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
