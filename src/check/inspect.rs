//! Finds the objects in each file, and takes each through the checks for its kind.

use serde_json::Value;

use super::conform::conform;
use super::finding::{Code, Fault, Finding, describe};
use super::kinds::{self, Role};
use super::parameters::Parameters;
use super::schema::Schemas;
use super::source::{Origin, Source};
use super::streams::{self, Streams, Wanted};
use super::{config, exported};
use crate::text;
use crate::yaml::{self, Document, Layout, Malformed};
use crate::yaml::{Field, Step};

pub struct Inspection {
    schemas: &'static Schemas,
    entries: Vec<Entry>,
    streams: Streams,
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
    /// A tag that a trigger follows. It becomes a fault if no file in the input defines it.
    Wanted(Wanted),
}

impl Concern {
    fn field(&self) -> &Field {
        match self {
            Concern::Fault(fault) => &fault.field,
            Concern::Wanted(wanted) => &wanted.field,
        }
    }
}

impl Inspection {
    pub fn new(schemas: &'static Schemas) -> Inspection {
        Inspection {
            schemas,
            entries: vec![],
            streams: Streams::default(),
            objects: 0,
        }
    }

    /// Checks one file, and returns its manifests with the repairs made.
    pub fn source(&mut self, source: &Source) -> Vec<Document> {
        let file = &source.name;
        let read = source.bytes.as_ref().map_err(|error| Malformed {
            line: None,
            why: error.to_string(),
        });
        let mut documents = match read.and_then(|bytes| yaml::parse(bytes)) {
            Ok(documents) => documents,
            Err(Malformed { line, why }) => {
                let message = format!("cannot be read: {why}");
                let fault = Fault::error(Code::Unreadable, Field::default(), message);
                self.add_file_fault(file, line, fault);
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
                self.add_file_fault(file, Some(layout.line), fault);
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
                Concern::Wanted(wanted) => wanted.check_against(&self.streams)?,
            };
            Some(fault.locate(&entry.file, entry.line, entry.object.as_deref()))
        });
        (findings.collect(), self.objects)
    }

    fn add_file_fault(&mut self, file: &str, line: Option<u64>, fault: Fault) {
        self.entries.push(Entry {
            file: file.to_owned(),
            line,
            object: None,
            concern: Concern::Fault(fault),
        });
    }

    /// Checks one object and, if it is a List or a Template, the objects inside it.
    fn object(&mut self, file: &str, object: &mut Value, layout: &Layout, parameters: &Parameters) {
        let kind = object["kind"].as_str().unwrap_or_default().to_owned();
        if kind.is_empty() {
            self.add_file_fault(file, Some(layout.line), not_a_manifest(object));
            return;
        }
        let role = kinds::role(object);
        let members_key = match role {
            Role::List => Some("items"),
            Role::Template => Some("objects"),
            _ => None,
        };
        let mut faults = vec![];
        duplicates(layout, &Field::default(), members_key, &mut faults);
        let wanted = self.check_by_role(object, role, &kind, parameters, &mut faults);
        if let Some(key) = members_key {
            faults.extend(check_members(object, key));
        }

        let label = text::quote(&match object["metadata"]["name"].as_str() {
            Some(name) => format!("{kind}/{name}"),
            None => kind.clone(),
        });
        let mut concerns: Vec<_> = faults.into_iter().map(Concern::Fault).collect();
        concerns.extend(wanted.into_iter().map(Concern::Wanted));
        concerns.sort_by_cached_key(|concern| layout.line_of(concern.field()));
        for concern in concerns {
            self.entries.push(Entry {
                file: file.to_owned(),
                line: Some(layout.line_of(concern.field())),
                object: Some(label.clone()),
                concern,
            });
        }

        if role != Role::List {
            self.objects += 1;
        }
        let Some(key) = members_key else { return };
        let parameters = match role {
            Role::Template => &Parameters::of(object),
            _ => parameters,
        };
        // These are copied into each member, and no real one is as long as a message's quotation.
        let version = object["apiVersion"].as_str().map(text::quote).into();
        let kind = text::quote(&kind);
        let Some(Value::Array(members)) = object.get_mut(key) else {
            return;
        };
        let list_layout = layout.child_or_self(&Step::key(key));
        for (index, member) in members.iter_mut().enumerate() {
            inherit_kind(member, &kind, &version);
            let layout = list_layout.child_or_self(&Step::Index(index));
            self.object(file, member, layout, parameters);
        }
    }

    /// Runs the checks for the object's kind, and returns the tags that its triggers follow.
    fn check_by_role(
        &mut self,
        object: &mut Value,
        role: Role,
        kind: &str,
        parameters: &Parameters,
        faults: &mut Vec<Fault>,
    ) -> Vec<Wanted> {
        let version = object["apiVersion"].as_str().unwrap_or_default();
        if !parameters.occur_in(version)
            && let Some(fields) = object.as_object_mut()
        {
            faults.extend(kinds::check_api_version(fields, role));
        }
        if !parameters.occur_in(kind)
            && let Some(fault) = kinds::misspelt(kind)
        {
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
                return config::check(&stored(object, &self.schemas.config), parameters, faults);
            }
            Role::Stream => {
                streams::check(&stored(object, &self.schemas.stream), faults);
                self.streams.add(object);
            }
            Role::Template => faults.push(kinds::template()),
            Role::Unserved => faults.push(kinds::unserved(kind)),
            Role::Other => exported::strip_metadata(object, faults),
            Role::List => {}
        }
        vec![]
    }
}

fn not_a_manifest(value: &Value) -> Fault {
    let what = if value.is_object() {
        "has no kind".to_owned()
    } else {
        format!("is {}", describe(value))
    };
    let message = format!("{what}, so it is not a manifest");
    Fault::error(Code::NotAManifest, Field::default(), message).advise(
        "A manifest is a map with an apiVersion and a kind. \
         Put several in a List, or between --- lines.",
    )
}

/// A Helm chart's Chart.yaml has an apiVersion, and a kustomization a kind, but neither is applied.
fn looks_like_manifests(document: &Value) -> bool {
    let is_manifest = |value: &Value| match value["kind"].as_str() {
        Some(kind) => kind != "Kustomization",
        None => value.get("apiVersion").is_some() && value.get("metadata").is_some(),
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

/// Reports keys that are given twice. It skips the field `members`, whose items are checked as
/// objects of their own.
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
        if !matches!(step, Step::Key(key) if Some(&**key) == members) {
            duplicates(child, &at, None, faults);
        }
    }
}
