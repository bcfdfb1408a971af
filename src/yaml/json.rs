//! Writes a value as JSON, in the order of the document that it came from.

use serde::{Serialize, Serializer};
use serde_json::Value;

use super::document::Layout;
use super::field::Step;

pub fn to_json(value: &Value, layout: &Layout) -> serde_json::Result<String> {
    Ok(serde_json::to_string_pretty(&Ordered(value, Some(layout)))? + "\n")
}

struct Ordered<'a>(&'a Value, Option<&'a Layout>);

impl Serialize for Ordered<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let child = |step| self.1.and_then(|layout| layout.children.get(&step));
        match self.0 {
            Value::Object(fields) => {
                let entries = fields
                    .iter()
                    .map(|(key, it)| (key, Ordered(it, child(Step::key(key)))));
                let mut entries = Vec::from_iter(entries);
                entries.sort_by_key(|(_, it)| it.1.map_or(usize::MAX, |layout| layout.rank));
                serializer.collect_map(entries)
            }
            Value::Array(items) => {
                let items = items.iter().enumerate();
                serializer
                    .collect_seq(items.map(|(index, it)| Ordered(it, child(Step::Index(index)))))
            }
            scalar => scalar.serialize(serializer),
        }
    }
}
