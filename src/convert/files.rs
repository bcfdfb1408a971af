//! Converts every config in the input, and leaves all else as its author wrote it.

use std::collections::{HashMap, HashSet};
use std::fmt;

use anyhow::ensure;
use serde_json::{Value, json};

use super::policy::Policies;
use super::{config, kustomize, neighbours};
use crate::check::documents::{inherit_kind, looks_like_manifests};
use crate::check::finding::{Code, Fault, Finding, Severity};
use crate::check::kinds::{self, Role};
use crate::check::parameters::Parameters;
use crate::check::schema::Schemas;
use crate::check::{Origin, Source, count, entry};
use crate::text;
use crate::yaml::{self, Document, Field, Layout, Malformed, Revised, Step};

const RENDER_FIRST: &str =
    "If it is a template, such as a Helm chart's, render it first, and convert the result.";

#[derive(Default)]
pub struct Outcome {
    pub files: Vec<File>,
    pub findings: Vec<Finding>,
    pub converted: usize,
    pub refused: usize,
}

pub struct File {
    pub name: String,
    /// Its manifests, as part of one stream.
    yaml: String,
    /// What is to replace it, if it had anything to convert. A JSON file stays JSON.
    pub replacement: Option<String>,
}

/// What one object needs to know of the others. An object may refer to one in a later file.
#[derive(Default)]
struct Survey {
    policies: Policies,
    /// By name, the namespaces in which it is a Deployment's. An empty one stands for any.
    deployments: HashMap<String, HashSet<String>>,
}

/// An object that is no List and no Template, and what is around it.
struct Place<'a> {
    layout: &'a Layout,
    parameters: &'a Parameters,
}

pub fn run(sources: impl IntoIterator<Item = Source>) -> anyhow::Result<Outcome> {
    let (sources, schemas) = (Vec::from_iter(sources), Schemas::embedded()?);
    let survey = survey(&sources, schemas);
    let (mut outcome, mut objects) = (Outcome::default(), 0);
    outcome.findings.extend(kustomize::review(&sources)?);
    for source in &sources {
        let (documents, bytes) = match (source.parse(), &source.bytes) {
            (Ok(documents), Ok(bytes)) => (documents, bytes),
            (documents, _) => {
                outcome
                    .findings
                    .extend(documents.err().map(|it| unreadable(source, it)));
                continue;
            }
        };
        let mut revised = vec![];
        for before in documents {
            let after = each_object(&before, |object, place| {
                objects += usize::from(object["kind"].is_string());
                outcome.convert(&source.name, object, place, &survey, schemas)
            });
            revised.push(Revised { before, after });
        }
        match file(source, bytes, revised) {
            Ok(file) => outcome.files.push(file),
            Err(why) => {
                let fault = Fault::error(
                    Code::Unreadable,
                    Field::default(),
                    format!("was left out: {why}"),
                );
                outcome
                    .findings
                    .push(fault.locate(&source.name, None, None));
            }
        }
    }
    // A wrong directory, or a pipe from a command that failed, must not pass for a clean result.
    ensure!(
        objects > 0 || !outcome.passes(),
        "found no manifests in the input"
    );
    Ok(outcome)
}

/// Each file is parsed again for each pass, because parsed files take many times the memory of their text.
fn survey(sources: &[Source], schemas: &Schemas) -> Survey {
    let visit_all = |visit: &mut dyn FnMut(&Value, &Place)| {
        for document in sources.iter().flat_map(Source::parse).flatten() {
            each_object(&document, |object, place| {
                visit(&object, place);
                vec![]
            });
        }
    };
    let mut survey = Survey::default();
    visit_all(&mut |object, _| {
        if kinds::role(object) == Role::Policy && object["kind"] == crate::api::POLICY_KIND {
            survey.policies.add(object);
        }
    });
    visit_all(&mut |object, place| {
        let converts =
            || config::convert(object, schemas, place.parameters, &survey.policies).is_ok();
        if object["kind"] == "Deployment" || (kinds::role(object) == Role::Config && converts()) {
            let text_at = |key| {
                object["metadata"][key]
                    .as_str()
                    .unwrap_or_default()
                    .to_owned()
            };
            survey
                .deployments
                .entry(text_at("name"))
                .or_default()
                .insert(text_at("namespace"));
        }
    });
    survey
}

/// Puts what `replace` returns in the place of each object, also within Lists and Templates.
fn each_object(
    document: &Document,
    mut replace: impl FnMut(Value, &Place) -> Vec<Value>,
) -> Vec<Value> {
    let place = Place {
        layout: &document.layout,
        parameters: &Parameters::default(),
    };
    within(document.value.clone(), &place, &mut replace)
}

fn within(
    mut object: Value,
    place: &Place,
    replace: &mut impl FnMut(Value, &Place) -> Vec<Value>,
) -> Vec<Value> {
    let (key, parameters) = match kinds::role(&object) {
        Role::List => ("items", place.parameters),
        Role::Template => ("objects", &Parameters::of(&object)),
        _ => return replace(object, place),
    };
    let Some(members) = object[key].as_array() else {
        return vec![object];
    };
    let kind = text::quote(object["kind"].as_str().unwrap_or_default());
    let version = object["apiVersion"].as_str().map(text::quote).into();
    let (mut before, mut after) = (vec![], vec![]);
    for (index, mut member) in members.iter().cloned().enumerate() {
        inherit_kind(&mut member, &kind, &version);
        let layout = place
            .layout
            .child_or_self(&Step::key(key))
            .child_or_self(&Step::Index(index));
        before.push(member.clone());
        after.extend(within(member, &Place { layout, parameters }, replace));
    }
    if after != before {
        object[key] = after.into();
        // A DeploymentConfigList can hold nothing else.
        if key == "items" {
            (object["apiVersion"], object["kind"]) = (json!("v1"), json!("List"));
        }
    }
    vec![object]
}

impl Outcome {
    fn convert(
        &mut self,
        file: &str,
        mut object: Value,
        place: &Place,
        survey: &Survey,
        schemas: &Schemas,
    ) -> Vec<Value> {
        let text_at = |pointer| {
            object
                .pointer(pointer)
                .and_then(Value::as_str)
                .unwrap_or_default()
                .to_owned()
        };
        let label = format!("{}/{}", text_at("/kind"), text_at("/metadata/name"));
        let namespace = text_at("/metadata/namespace");
        let (objects, faults) = if kinds::role(&object) == Role::Config {
            match config::convert(&object, schemas, place.parameters, &survey.policies) {
                Ok(it) => {
                    self.converted += 1;
                    (
                        [it.deployment].into_iter().chain(it.policy).collect(),
                        it.notes,
                    )
                }
                Err(mut faults) => {
                    self.refused += 1;
                    if object.to_string().contains("{{ ") {
                        faults = faults
                            .into_iter()
                            .map(|it| it.advise(RENDER_FIRST))
                            .collect();
                    }
                    (vec![object], faults)
                }
            }
        } else {
            let notes = neighbours::retarget(&mut object, |name| {
                let found = survey.deployments.get(name);
                found.is_some_and(|it| {
                    namespace.is_empty() || it.contains(&namespace) || it.contains("")
                })
            });
            (vec![object], notes)
        };
        let locate = |fault: Fault| {
            let line = place.layout.line_of(&fault.field);
            fault.locate(file, Some(line), Some(&label))
        };
        self.findings.extend(faults.into_iter().map(locate));
        objects
    }

    pub fn as_one_stream(&self) -> String {
        let mut stream = String::new();
        for file in self.files.iter().filter(|it| !it.yaml.is_empty()) {
            if !stream.is_empty() && !file.yaml.starts_with("---\n") {
                stream += "---\n";
            }
            stream += &file.yaml;
        }
        stream
    }

    pub fn passes(&self) -> bool {
        self.findings
            .iter()
            .all(|it| it.severity != Severity::Error)
    }
}

fn unreadable(source: &Source, Malformed { line, why }: Malformed) -> Finding {
    let fault = Fault::error(
        Code::Unreadable,
        Field::default(),
        format!("cannot be read: {why}"),
    );
    let fault = if source.bytes.is_ok() {
        fault.advise(RENDER_FIRST)
    } else {
        fault
    };
    fault.locate(&source.name, line, None)
}

fn file(source: &Source, bytes: &[u8], mut documents: Vec<Revised>) -> anyhow::Result<File> {
    let is_changed = documents
        .iter()
        .any(|it| it.after != std::slice::from_ref(&it.before.value));
    // Other YAML may lie beside the manifests in a folder, and kubectl would stumble over it.
    if source.origin == Origin::Found
        && !documents
            .iter()
            .any(|it| looks_like_manifests(&it.before.value))
    {
        documents.clear();
    }
    let objects = Vec::from_iter(documents.iter().flat_map(|it| it.after.clone()));
    let json = match &documents[..] {
        [only] if is_changed && source.name.to_lowercase().ends_with(".json") => {
            Some(as_json(only)?)
        }
        _ => None,
    };
    let mut stream = yaml::Stream::default();
    if !documents.is_empty() {
        stream.add_file(bytes, documents);
    }
    let yaml = String::from(stream);
    ensure!(reads_as(&yaml, &objects), "the result cannot be read back");
    Ok(File {
        name: source.name.clone(),
        replacement: is_changed.then(|| json.unwrap_or_else(|| yaml.clone())),
        yaml,
    })
}

/// A JSON file holds one value, so a Deployment and its policy become a List.
fn as_json(Revised { before, after }: &Revised) -> anyhow::Result<String> {
    let (text, value) = match &after[..] {
        [only] => (yaml::to_json(only, &before.layout)?, only.clone()),
        several => {
            let item = |it| {
                Ok(yaml::to_json(it, &before.layout)?
                    .trim_end()
                    .replace('\n', "\n    "))
            };
            let items = several
                .iter()
                .map(item)
                .collect::<anyhow::Result<Vec<_>>>()?
                .join(",\n    ");
            let text = format!(
                "{{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"List\",\n  \"items\": [\n    {items}\n  ]\n}}\n"
            );
            (
                text,
                json!({"apiVersion": "v1", "kind": "List", "items": several}),
            )
        }
    };
    ensure!(reads_as(&text, &[value]), "the result cannot be read back");
    Ok(text)
}

fn reads_as(text: &str, objects: &[Value]) -> bool {
    yaml::parse(text.as_bytes()).is_ok_and(|read| read.iter().map(|it| &it.value).eq(objects))
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for finding in &self.findings {
            let label = match finding.severity {
                Severity::Error => "error",
                Severity::Warning => "note",
            };
            entry(f, label, finding)?;
            writeln!(f)?;
        }
        write!(f, "Converted {}", count(self.converted, "config"))?;
        match self.refused {
            0 => write!(f, "."),
            refused => write!(f, ", and left {refused} unchanged."),
        }
    }
}
