//! Cuts a reply into its objects as it arrives, so that a list or a watch needs memory for only one
//! object at a time. The end of each object is found by counting brackets.

use std::mem::take;

use crate::api::Scanner;

#[derive(Clone, Copy)]
pub enum Shape {
    /// One object, or a watch's events.
    Objects,
    /// A list or a table, whose items are inside an array inside an object.
    Collection,
}

pub enum Piece {
    Object(Vec<u8>),
    /// The text before, between or after the objects.
    Around(Vec<u8>),
}

pub struct Splitter {
    /// How many brackets enclose each object.
    object_depth: usize,
    scanner: Scanner,
    /// The start of the piece that has not ended yet.
    buffer: Vec<u8>,
}

impl Splitter {
    pub fn new(shape: Shape) -> Splitter {
        Splitter {
            object_depth: match shape {
                Shape::Objects => 0,
                Shape::Collection => 2,
            },
            scanner: Scanner::default(),
            buffer: vec![],
        }
    }

    pub fn buffered(&self) -> usize {
        self.buffer.len()
    }

    /// Takes the next bytes of the reply, and returns the pieces that end in them.
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Piece> {
        let mut pieces = vec![];
        let mut start = 0;
        for (at, &byte) in bytes.iter().enumerate() {
            let before = self.scanner.depth;
            self.scanner.advance(byte);
            let after = self.scanner.depth;
            if before == self.object_depth && after > before {
                pieces.push(Piece::Around(self.end_piece(&bytes[start..at])));
                start = at;
            } else if after == self.object_depth && after < before {
                pieces.push(Piece::Object(self.end_piece(&bytes[start..=at])));
                start = at + 1;
            }
        }
        self.buffer.extend_from_slice(&bytes[start..]);
        // This ends a list. It also passes on the newline after a watch event at once, for clients
        // that read by lines.
        if self.scanner.depth == 0 {
            pieces.push(Piece::Around(take(&mut self.buffer)));
        }
        pieces
    }

    fn end_piece(&mut self, rest: &[u8]) -> Vec<u8> {
        self.buffer.extend_from_slice(rest);
        take(&mut self.buffer)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::fixtures::{awkward_json, seeded};

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn each_item_comes_whole_and_no_byte_is_lost_however_a_list_is_cut(
            specs in vec(awkward_json(), 0..3),
            chunk in 1..300_usize,
        ) {
            let items: Vec<_> = specs.iter().map(|spec| json!({"spec": spec})).collect();
            let list = json!({"items": items, "metadata": {"continue": "]}"}}).to_string();
            let mut splitter = Splitter::new(Shape::Collection);
            let (mut found, mut all) = (Vec::<Value>::new(), vec![]);
            for piece in list.as_bytes().chunks(chunk).flat_map(|bytes| splitter.feed(bytes)) {
                if let Piece::Object(bytes) = &piece {
                    found.push(serde_json::from_slice(bytes).unwrap());
                }
                let (Piece::Object(bytes) | Piece::Around(bytes)) = piece;
                all.extend(bytes);
            }
            prop_assert_eq!(found, items);
            prop_assert_eq!(all, list.into_bytes());
        }
    }
}
