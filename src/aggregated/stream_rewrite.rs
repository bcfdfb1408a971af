//! Translates a reply to `v1` as it arrives.

use super::route::Group;
use super::translate;
pub use crate::wire::split::Shape;
use crate::wire::split::{Piece, Splitter};

pub struct StreamRewriter {
    group: Group,
    splitter: Splitter,
}

impl StreamRewriter {
    pub fn new(group: Group, shape: Shape) -> StreamRewriter {
        StreamRewriter {
            group,
            splitter: Splitter::new(shape),
        }
    }

    /// How many bytes cannot be translated until more have arrived.
    pub fn buffered(&self) -> usize {
        self.splitter.buffered()
    }

    /// Takes the next bytes of the reply, and returns as much as can be passed on.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut output = vec![];
        for piece in self.splitter.feed(bytes) {
            output.append(&mut match piece {
                Piece::Object(bytes) => translate::item(self.group, &bytes),
                Piece::Around(bytes) => translate::fragment(self.group, &bytes),
            });
        }
        output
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
