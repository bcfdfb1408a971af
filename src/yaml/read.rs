//! Parses YAML and JSON into the same values that kubectl gets from them.

use std::collections::BTreeSet;
use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess};
use serde_json::{Map, Value};
use serde_saphyr::{
    DuplicateKeyPolicy, Error, MergeKeyPolicy, NonFiniteFloatPolicy, Spanned, UserMessageFormatter,
};

use super::document::{Document, Layout};
use super::field::Step;

#[derive(Debug)]
pub struct Malformed {
    pub line: Option<u64>,
    pub why: String,
}

/// Parses every document that is not empty. One malformed document fails the whole input, so that
/// half a file is never taken for all of it.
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
    let mut documents = Vec::new();
    for read in serde_saphyr::read_with_options(&mut bytes, options) {
        let document = located(read.map_err(|error| Malformed {
            line: error.location().map(|location| location.line()),
            why: explain(&error),
        })?);
        if !document.value.is_null() {
            documents.push(document);
        }
    }
    Ok(documents)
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

    /// kubectl sends `2.0` as `2`, so a whole number is valid in an integer field.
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
        let mut items = vec![];
        let mut layout = Layout::default();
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
            // A quoted "<<" is an ordinary key. Only its length in the source tells the two apart.
            if name == "<<" && key.defined.span().len() == 2 {
                entries.merge(entry).map_err(de::Error::custom)?;
            } else {
                entry.layout.line = key.defined.line();
                entries.insert(name.clone(), entry);
                entries.explicit_keys.insert(name);
            }
        }
        Ok(Document {
            value: entries.fields.into(),
            layout: entries.layout,
        })
    }
}

/// A map that is being read. For kubectl the later entry always wins, even one that comes from a
/// merge key. The library gives merged entries the lowest precedence, so merging is done here.
#[derive(Default)]
struct Entries {
    fields: Map<String, Value>,
    layout: Layout,
    /// The keys that are written in this map itself. Overriding one of these is a duplicate,
    /// whereas overriding a merged key is the purpose of a merge.
    explicit_keys: BTreeSet<String>,
}

impl Entries {
    fn insert(&mut self, name: String, Document { value, mut layout }: Document) {
        let step = Step::key(&name);
        let was_explicit = self.explicit_keys.remove(&name);
        match self.layout.children.get(&step) {
            Some(earlier) => {
                layout.rank = earlier.rank;
                layout.replaced = was_explicit.then_some(earlier.line);
            }
            None => {
                layout.rank = self.fields.len();
                layout.replaced = None;
            }
        }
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
                    .map(|(name, value)| (name.clone(), part(Step::key(&name), value)))
                    .collect();
                parts.sort_by_key(|(_, part)| part.layout.rank);
                for (name, part) in parts {
                    self.insert(name, part);
                }
                Ok(())
            }
            // In a list of maps the first one wins, so it is merged last.
            Value::Array(maps) if maps.iter().all(Value::is_object) => {
                for (index, map) in maps.into_iter().enumerate().rev() {
                    self.merge(part(Step::Index(index), map))?;
                }
                Ok(())
            }
            _ => Err("<< takes a map or a list of maps"),
        }
    }
}
