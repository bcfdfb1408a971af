//! Finds the objects in each file, and takes each through the checks for its kind.

use std::collections::BTreeSet;

use serde_json::Value;

use super::conform::{Reader, conform};
use super::documents::{
    check_members, duplicates, inherit_kind, looks_like_manifests, not_a_manifest,
};
use super::finding::{Code, Fault, Finding};
use super::inventory::Inventory;
use super::kinds::{self, Role};
use super::parameters::Parameters;
use super::policy::{Named, Policies};
use super::route::{self, Gateway};
use super::schema::Schemas;
use super::source::Origin;
use super::streams::{self, Streams, Wanted};
use super::{assigned, config, exported, generated, order, reliance, workload};
use crate::observed::WorkloadKind;
use crate::text;
use crate::yaml::{Document, Field, Layout, Malformed, Step};

pub struct Inspection<'a> {
    schemas: &'static Schemas,
    inventory: &'a Inventory,
    gateway: Option<&'a Gateway>,
    entries: Vec<Entry>,
    streams: Streams,
    policies: Policies,
    tally: Tally,
}

#[derive(Default)]
pub struct Tally {
    pub objects: usize,
    /// The kinds that were met and that are held to no schema.
    pub without_schema: BTreeSet<String>,
    /// Those of which only the fields and their types are checked.
    pub only_typed: BTreeSet<String>,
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
    /// The same for the policy that a config names.
    Policy(Named),
}

impl Concern {
    fn field(&self) -> &Field {
        match self {
            Concern::Fault(fault) => &fault.field,
            Concern::Wanted(wanted) => &wanted.field,
            Concern::Policy(named) => &named.field,
        }
    }
}

/// What the checks make of one object.
#[derive(Default)]
struct Remarks {
    faults: Vec<Fault>,
    wanted: Vec<Wanted>,
    policy: Option<Named>,
    /// The objects that take its place. There may be none.
    replacement: Option<Vec<Value>>,
}

impl<'a> Inspection<'a> {
    pub fn new(
        schemas: &'static Schemas,
        inventory: &'a Inventory,
        gateway: Option<&'a Gateway>,
    ) -> Inspection<'a> {
        Inspection {
            schemas,
            inventory,
            gateway,
            entries: vec![],
            streams: Streams::default(),
            policies: Policies::default(),
            tally: Tally::default(),
        }
    }

    pub fn unreadable(&mut self, file: &str, Malformed { line, why }: Malformed) {
        let message = format!("cannot be read: {why}");
        let fault = Fault::error(Code::Unreadable, Field::default(), message);
        self.add_file_fault(file, line, fault);
    }

    /// Checks one document, and returns the objects that it comes to once it is repaired.
    pub fn document(&mut self, file: &str, origin: Origin, document: &Document) -> Vec<Value> {
        let Document { value, layout } = document;
        if origin == Origin::Found && !looks_like_manifests(value) {
            let message = "is not a manifest, and was skipped";
            let fault = Fault::warning(Code::NotAManifest, Field::default(), message);
            self.add_file_fault(file, Some(layout.line), fault);
            return vec![];
        }
        self.object(file, value.clone(), layout, &Parameters::default())
    }

    /// The findings are in the order of the input.
    pub fn finish(self) -> (Vec<Finding>, Tally) {
        let findings = self.entries.into_iter().filter_map(|entry| {
            let fault = match entry.concern {
                Concern::Fault(fault) => fault,
                Concern::Wanted(wanted) => wanted.check_against(&self.streams)?,
                Concern::Policy(named) => named.check_against(&self.policies)?,
            };
            Some(fault.locate(&entry.file, entry.line, entry.object.as_deref()))
        });
        (findings.collect(), self.tally)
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
    fn object(
        &mut self,
        file: &str,
        mut object: Value,
        layout: &Layout,
        parameters: &Parameters,
    ) -> Vec<Value> {
        let kind = object["kind"].as_str().unwrap_or_default().to_owned();
        if kind.is_empty() {
            self.add_file_fault(file, Some(layout.line), not_a_manifest(&object));
            return vec![object];
        }
        let role = kinds::role(&object);
        let members_key = match role {
            Role::List => Some("items"),
            Role::Template => Some("objects"),
            _ => None,
        };
        let mut remarks = Remarks::default();
        duplicates(layout, &Field::default(), members_key, &mut remarks.faults);
        self.check_by_role(&mut object, role, &kind, parameters, &mut remarks);
        remarks
            .faults
            .extend(members_key.and_then(|key| check_members(&object, key)));

        let label = text::quote(&match object["metadata"]["name"].as_str() {
            Some(name) => format!("{kind}/{name}"),
            None => kind.clone(),
        });
        let mut concerns: Vec<_> = remarks.faults.into_iter().map(Concern::Fault).collect();
        concerns.extend(remarks.wanted.into_iter().map(Concern::Wanted));
        concerns.extend(remarks.policy.map(Concern::Policy));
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
            self.tally.objects += 1;
        }
        if let Some(key) = members_key {
            let parameters = match role {
                Role::Template => &Parameters::of(&object),
                _ => parameters,
            };
            self.members(file, &mut object, key, layout, parameters);
        }
        remarks.replacement.unwrap_or_else(|| vec![object])
    }

    fn members(
        &mut self,
        file: &str,
        holder: &mut Value,
        key: &str,
        layout: &Layout,
        parameters: &Parameters,
    ) {
        // These are copied into each member, and no real one is as long as a message's quotation.
        let version = holder["apiVersion"].as_str().map(text::quote).into();
        let kind = text::quote(holder["kind"].as_str().unwrap_or_default());
        let Some(Value::Array(members)) = holder.get_mut(key) else {
            return;
        };
        let list_layout = layout.child_or_self(&Step::key(key));
        for (index, mut member) in std::mem::take(members).into_iter().enumerate() {
            inherit_kind(&mut member, &kind, &version);
            let layout = list_layout.child_or_self(&Step::Index(index));
            members.extend(self.object(file, member, layout, parameters));
        }
    }

    fn check_by_role(
        &mut self,
        object: &mut Value,
        role: Role,
        kind: &str,
        parameters: &Parameters,
        remarks: &mut Remarks,
    ) {
        let faults = &mut remarks.faults;
        if let (Role::Kubernetes | Role::Route, Some(maker)) = (role, generated::maker(object)) {
            faults.push(generated::fault(maker));
            remarks.replacement = Some(vec![]);
            return;
        }
        let version = object["apiVersion"].as_str().unwrap_or_default();
        if !parameters.occur_in(version)
            && let Some(fields) = object.as_object_mut()
        {
            faults.extend(kinds::check_api_version(fields, role));
        }
        let version = object["apiVersion"].as_str().unwrap_or_default().to_owned();
        if !parameters.occur_in(kind)
            && let Some(fault) = kinds::misspelt(kind, &version)
        {
            return faults.push(fault);
        }
        reliance::requests(object, faults);
        let built_in = self.schemas.built_in.get(&(version, kind.to_owned()));
        let stored = |object: &mut Value, schema, reader, faults: &mut Vec<Fault>| {
            exported::strip_metadata(object, faults);
            exported::strip_status(object, schema, faults);
            conform(object, schema, parameters, reader, faults)
        };
        match role {
            Role::Config => {
                config::repair(object, faults);
                let stored = stored(object, &self.schemas.config, Reader::Crd, faults);
                remarks.wanted = config::check(&stored, parameters, self.inventory, faults);
                remarks.policy = Named::of(WorkloadKind::Config, &stored, parameters, faults);
            }
            Role::Policy => {
                let schema = if kind == crate::api::CLUSTER_POLICY_KIND {
                    &self.schemas.cluster_policy
                } else {
                    &self.schemas.policy
                };
                let stored = stored(object, schema, Reader::Policy, faults);
                self.policies
                    .add(object, &stored, parameters, self.inventory, faults);
            }
            Role::Stream => {
                streams::check(
                    &stored(object, &self.schemas.stream, Reader::Crd, faults),
                    faults,
                );
                self.streams.add(object);
            }
            Role::Route => {
                faults.extend(exported::drop_status(object));
                exported::strip_metadata(object, faults);
                remarks.replacement =
                    route::convert(object, self.gateway, parameters, self.inventory, faults);
            }
            Role::Kubernetes => {
                assigned::strip(object, kind, faults);
                if exported::is_export(object) {
                    faults.extend(exported::drop_status(object));
                }
                exported::strip_metadata(object, faults);
                if let Some(schema) = built_in {
                    conform(object, schema, parameters, Reader::BuiltIn, faults);
                }
                reliance::check(object, kind, faults);
                let pod = &self.schemas.pod;
                remarks.wanted =
                    workload::check(object, kind, pod, parameters, self.inventory, faults);
                if kind == "Deployment" {
                    remarks.policy =
                        Named::of(WorkloadKind::Deployment, object, parameters, faults);
                }
            }
            Role::Template => {
                faults.push(kinds::template());
                faults.extend(Parameters::misread_names(object));
            }
            Role::Unserved => faults.push(kinds::unserved(kind)),
            Role::Other => exported::strip_metadata(object, faults),
            Role::List => {}
        }
        faults.extend(order::check(object, kind, parameters, self.inventory));
        if built_in.is_some() {
            self.tally.only_typed.insert(kind.to_owned());
        } else if matches!(role, Role::Kubernetes | Role::Other) {
            self.tally.without_schema.insert(text::line(kind, 63));
        }
    }
}
