//! Reads YAML and JSON to the values that kubectl reads them to.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess};
use serde_json::{Map, Value};
use serde_saphyr::{
    DuplicateKeyPolicy, Error, MergeKeyPolicy, NonFiniteFloatPolicy, Spanned, UserMessageFormatter,
};

use super::field::{Field, Step};

pub struct Document {
    pub value: Value,
    pub layout: Layout,
}

/// How a value was written, which `Value` forgets: its maps are sorted, and must stay so for fingerprints.
#[derive(Default)]
pub struct Layout {
    pub line: u64,
    /// Its place among its siblings.
    pub rank: usize,
    /// The line of an earlier entry with the same key, which this one replaced.
    pub replaced: Option<u64>,
    pub children: BTreeMap<Step, Layout>,
}

impl Layout {
    /// The line of `field` or, if it is absent, of the nearest field around it.
    pub fn line_of(&self, field: &Field) -> u64 {
        let mut layout = self;
        for step in &field.0 {
            let Some(child) = layout.children.get(step) else {
                break;
            };
            layout = child;
        }
        layout.line
    }
}

#[derive(Debug)]
pub struct Malformed {
    pub line: Option<u64>,
    pub why: String,
}

/// Every document that is not empty, or none: half a file must not be taken for the whole.
pub fn parse(mut bytes: &[u8]) -> Result<Vec<Document>, Malformed> {
    let options = serde_saphyr::options! {
        legacy_octal_numbers: true,
        duplicate_keys: DuplicateKeyPolicy::PassThrough,
        merge_keys: MergeKeyPolicy::AsOrdinary,
        // The alternative would turn a bare commit hash such as 1234e567 into ".inf".
        non_finite_float_policy: NonFiniteFloatPolicy::Reject,
        emit_comments: false,
        with_snippet: false,
        // Room for any real file under the size limit. The bounds on depth and on aliases stay.
        budget: serde_saphyr::budget! {
            max_documents: 100_000,
            max_nodes: 1_500_000,
            max_events: 3_000_000,
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::read_with_options(&mut bytes, options)
        .map(|read| {
            read.map(located).map_err(|error| Malformed {
                line: error.location().map(|location| location.line()),
                why: explain(&error),
            })
        })
        .filter(|read| !read.as_ref().is_ok_and(|document| document.value.is_null()))
        .collect()
}

fn explain(error: &Error) -> String {
    match error {
        // The bytes are in memory, so only decoding them can have failed.
        Error::IOError { .. } => "it is not UTF-8 text; save it as UTF-8".to_owned(),
        Error::NonFiniteFloat { .. } => {
            "a value reads as a number that JSON cannot hold; put it in quotes".to_owned()
        }
        _ => error.render_with_formatter(&UserMessageFormatter),
    }
}

fn located(read: Spanned<Document>) -> Document {
    let mut document = read.value;
    document.layout.line = read.referenced.line();
    document
}

impl<'de> Deserialize<'de> for Document {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Visitor)
    }
}

struct Visitor;

fn scalar<E>(value: impl Into<Value>) -> Result<Document, E> {
    Ok(Document {
        value: value.into(),
        layout: Layout::default(),
    })
}

impl<'de> de::Visitor<'de> for Visitor {
    type Value = Document;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Document, E> {
        scalar(())
    }

    fn visit_bool<E>(self, value: bool) -> Result<Document, E> {
        scalar(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<Document, E> {
        scalar(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<Document, E> {
        scalar(value)
    }

    /// kubectl sends `2.0` as `2`, so it serves where an integer is due.
    fn visit_f64<E>(self, value: f64) -> Result<Document, E> {
        const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
        if value.fract() == 0.0 && value.abs() < EXACT {
            scalar(value as i64)
        } else {
            scalar(value)
        }
    }

    fn visit_str<E>(self, value: &str) -> Result<Document, E> {
        scalar(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Document, A::Error> {
        let (mut items, mut layout) = (vec![], Layout::default());
        while let Some(item) = access.next_element()?.map(located) {
            layout
                .children
                .insert(Step::Index(items.len()), item.layout);
            items.push(item.value);
        }
        Ok(Document {
            value: items.into(),
            layout,
        })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Document, A::Error> {
        let mut entries = Entries::default();
        while let Some((key, mut entry)) = access.next_entry::<Spanned<Document>, Document>()? {
            let name = match key.value.value {
                Value::String(name) => name,
                key @ (Value::Bool(_) | Value::Number(_)) => key.to_string(),
                _ => {
                    return Err(de::Error::custom(
                        "a key must be text (render any {{ placeholders }} first)",
                    ));
                }
            };
            // In quotes it is an ordinary key, and takes more room.
            if name == "<<" && key.defined.span().len() == 2 {
                entries.merge(entry).map_err(de::Error::custom)?;
            } else {
                entry.layout.line = key.defined.line();
                entries.insert(name.clone(), entry);
                entries.spelled_out.insert(name);
            }
        }
        Ok(Document {
            value: entries.fields.into(),
            layout: entries.layout,
        })
    }
}

/// A map that is being read. For kubectl the later entry always wins, even one that a merge key
/// brings, which is why merging is not left to the library.
#[derive(Default)]
struct Entries {
    fields: Map<String, Value>,
    layout: Layout,
    /// The keys whose values are not from a merge, and so are not there to be overridden.
    spelled_out: BTreeSet<String>,
}

impl Entries {
    fn insert(&mut self, name: String, Document { value, mut layout }: Document) {
        let step = Step::Key(name.clone());
        let earlier = self.layout.children.get(&step);
        layout.rank = earlier.map_or(self.fields.len(), |earlier| earlier.rank);
        layout.replaced = earlier
            .filter(|_| self.spelled_out.remove(&name))
            .map(|earlier| earlier.line);
        self.layout.children.insert(step, layout);
        self.fields.insert(name, value);
    }

    fn merge(&mut self, Document { value, mut layout }: Document) -> Result<(), &'static str> {
        let mut part = |step, value| Document {
            value,
            layout: layout.children.remove(&step).unwrap_or_default(),
        };
        match value {
            Value::Object(fields) => {
                let mut parts: Vec<_> = fields
                    .into_iter()
                    .map(|(name, value)| (name.clone(), part(Step::Key(name), value)))
                    .collect();
                parts.sort_by_key(|(_, part)| part.layout.rank);
                parts
                    .into_iter()
                    .for_each(|(name, part)| self.insert(name, part));
                Ok(())
            }
            // Among several, the first wins.
            Value::Array(maps) if maps.iter().all(Value::is_object) => maps
                .into_iter()
                .enumerate()
                .rev()
                .try_for_each(|(index, map)| self.merge(part(Step::Index(index), map))),
            _ => Err("<< takes a map or a list of maps"),
        }
    }
}
