//! Finds the objects in each file, and takes each through the checks for its kind.

use serde_json::Value;

use super::conform::conform;
use super::document::{self, Document, Layout, Malformed};
use super::field::{Field, Step};
use super::finding::{Code, Fault, Finding, describe};
use super::kinds::{self, Role};
use super::parameters::Parameters;
use super::shape::Shapes;
use super::source::{Origin, Source};
use super::streams::{self, Stream, Wanted};
use super::{config, exported};

pub struct Inspection {
    shapes: &'static Shapes,
    entries: Vec<Entry>,
    streams: Vec<Stream>,
    objects: usize,
}

struct Entry {
    file: String,
    line: Option<u64>,
    object: Option<String>,
    concern: Concern,
}

enum Concern {
    Fault(Fault),
    /// A fault only if no later file brings the stream either.
    Wanted(Wanted),
}

impl Inspection {
    pub fn new(shapes: &'static Shapes) -> Inspection {
        Inspection {
            shapes,
            entries: vec![],
            streams: vec![],
            objects: 0,
        }
    }

    /// The file's manifests, repaired.
    pub fn source(&mut self, source: &Source) -> Vec<Document> {
        let file = &source.name;
        let read = source.bytes.as_ref().map_err(|error| Malformed {
            line: None,
            why: error.to_string(),
        });
        let mut documents = match read.and_then(|bytes| document::parse(bytes)) {
            Ok(documents) => documents,
            Err(Malformed { line, why }) => {
                self.note(
                    file,
                    line,
                    Fault::error(
                        Code::Unreadable,
                        Field::default(),
                        format!("cannot be read: {why}"),
                    ),
                );
                return vec![];
            }
        };
        documents.retain_mut(|Document { value, layout }| {
            if source.origin == Origin::Found && !looks_like_manifests(value) {
                let fault = Fault::warning(
                    Code::NotAManifest,
                    Field::default(),
                    "is not a manifest, and was skipped",
                );
                self.note(file, Some(layout.line), fault);
                return false;
            }
            self.object(file, value, layout, &Parameters::default());
            true
        });
        documents
    }

    /// The findings in the order of the input, and the number of objects.
    pub fn finish(self) -> (Vec<Finding>, usize) {
        let findings = self.entries.into_iter().filter_map(|entry| {
            let fault = match entry.concern {
                Concern::Fault(fault) => fault,
                Concern::Wanted(wanted) => wanted.lack(&self.streams)?,
            };
            Some(fault.place(&entry.file, entry.line, entry.object.as_deref()))
        });
        (findings.collect(), self.objects)
    }

    fn note(&mut self, file: &str, line: Option<u64>, fault: Fault) {
        self.entries.push(Entry {
            file: file.to_owned(),
            line,
            object: None,
            concern: Concern::Fault(fault),
        });
    }

    fn object(&mut self, file: &str, object: &mut Value, layout: &Layout, parameters: &Parameters) {
        let Some(kind) = object["kind"]
            .as_str()
            .filter(|kind| !kind.is_empty())
            .map(str::to_owned)
        else {
            let what = if object.is_object() {
                "has no kind".to_owned()
            } else {
                format!("is {}", describe(object))
            };
            let fault = Fault::error(
                Code::NotAManifest,
                Field::default(),
                format!("{what}, so it is not a manifest"),
            );
            let advice = "A manifest is a map with an apiVersion and a kind. Put several in a List, or between --- lines.";
            return self.note(file, Some(layout.line), fault.advise(advice));
        };
        let role = kinds::role(object);
        let members = match role {
            Role::List => Some("items"),
            Role::Template => Some("objects"),
            _ => None,
        };
        let mut faults = vec![];
        duplicates(layout, &Field::default(), members, &mut faults);
        let wanted = self.by_role(object, role, &kind, parameters, &mut faults);
        faults.extend(members.and_then(|key| check_members(object, key)));

        let label = object["metadata"]["name"]
            .as_str()
            .map_or(kind.clone(), |name| format!("{kind}/{name}"));
        let faults = faults
            .into_iter()
            .map(|fault| (layout.line_of(&fault.field), Concern::Fault(fault)));
        let mut concerns: Vec<_> = faults
            .chain(
                wanted
                    .into_iter()
                    .map(|it| (layout.line_of(&it.field), Concern::Wanted(it))),
            )
            .collect();
        concerns.sort_by_key(|(line, _)| *line);
        for (line, concern) in concerns {
            self.entries.push(Entry {
                file: file.to_owned(),
                line: Some(line),
                object: Some(label.clone()),
                concern,
            });
        }

        self.objects += usize::from(role != Role::List);
        let Some(key) = members else { return };
        let own = (role == Role::Template).then(|| Parameters::of(object));
        let version = object["apiVersion"].clone();
        let list_layout = layout
            .children
            .get(&Step::Key(key.to_owned()))
            .unwrap_or(layout);
        for (index, member) in object
            .get_mut(key)
            .and_then(Value::as_array_mut)
            .into_iter()
            .flatten()
            .enumerate()
        {
            inherit_kind(member, &kind, &version);
            let layout = list_layout
                .children
                .get(&Step::Index(index))
                .unwrap_or(list_layout);
            self.object(file, member, layout, own.as_ref().unwrap_or(parameters));
        }
    }

    fn by_role(
        &mut self,
        object: &mut Value,
        role: Role,
        kind: &str,
        parameters: &Parameters,
        faults: &mut Vec<Fault>,
    ) -> Vec<Wanted> {
        if !object["apiVersion"]
            .as_str()
            .is_some_and(|version| parameters.occur_in(version))
        {
            faults.extend(
                object
                    .as_object_mut()
                    .and_then(|fields| kinds::regroup(fields, role)),
            );
        }
        if let Some(fault) = kinds::misspelt(kind).filter(|_| !parameters.occur_in(kind)) {
            faults.push(fault);
            return vec![];
        }
        let mut stored = |object: &mut Value, schema| {
            exported::strip_metadata(object, faults);
            exported::strip_status(object, schema, faults);
            conform(object, schema, parameters, faults)
        };
        match role {
            Role::Config => {
                return config::check(&stored(object, &self.shapes.config), parameters, faults);
            }
            Role::Stream => {
                streams::check(&stored(object, &self.shapes.stream), faults);
                self.streams.extend(Stream::of(object));
            }
            Role::Template => faults.push(kinds::template()),
            Role::Unserved => faults.push(kinds::unserved(kind)),
            Role::Other => exported::strip_metadata(object, faults),
            Role::List => {}
        }
        vec![]
    }
}

/// A Helm chart's Chart.yaml has an apiVersion, and a kustomization a kind, but neither is applied.
fn looks_like_manifests(document: &Value) -> bool {
    let is_manifest = |it: &Value| match it["kind"].as_str() {
        Some(kind) => kind != "Kustomization",
        None => it.get("apiVersion").is_some() && it.get("metadata").is_some(),
    };
    is_manifest(document)
        || document
            .as_array()
            .is_some_and(|items| items.iter().any(is_manifest))
}

fn check_members(holder: &Value, key: &str) -> Option<Fault> {
    match holder.get(key) {
        Some(Value::Array(_) | Value::Null) => None,
        Some(other) => Some(Fault::error(
            Code::WrongType,
            Field::of(key),
            format!("must be a list, but is {}", describe(other)),
        )),
        None => Some(
            Fault::error(Code::MissingField, Field::of(key), "is required")
                .advise("List the objects in it."),
        ),
    }
}

/// The API leaves the kind off the items of a DeploymentConfigList, and kubectl puts it back.
fn inherit_kind(member: &mut Value, list: &str, version: &Value) {
    if let Some(kind) = list.strip_suffix("List").filter(|kind| !kind.is_empty())
        && let Some(fields) = member.as_object_mut()
        && !fields.contains_key("kind")
    {
        fields.insert("kind".to_owned(), kind.into());
        fields
            .entry("apiVersion")
            .or_insert_with(|| version.clone());
    }
}

/// `members` is the field whose items are objects of their own, and are reported under their own names.
fn duplicates(layout: &Layout, at: &Field, members: Option<&str>, faults: &mut Vec<Fault>) {
    for (step, child) in &layout.children {
        let at = at.step(step.clone());
        if let Some(line) = child.replaced {
            let message = format!("is given twice, and kubectl ignores the one on line {line}");
            faults.push(
                Fault::warning(Code::DuplicateKey, at.clone(), message)
                    .advise("Keep one.")
                    .repaired(),
            );
        }
        if !matches!(step, Step::Key(key) if Some(key.as_str()) == members) {
            duplicates(child, &at, None, faults);
        }
    }
}
