//! Builds the schemas that manifests are checked against.
//!
//! They are the CRDs' own. Where a CRD stores a part of a pod unchecked, Kubernetes' schema for
//! that part is filled in.

use std::sync::LazyLock;

use anyhow::{Context, anyhow};
use k8s_openapi::api::core::v1::{EnvVarSource, PodSpec, PodTemplateSpec, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::built_in::{self, BuiltIn};
use super::hint::FieldIndex;
use super::shape::{Pattern, Shape, Type};

const CONFIG_CRD: &str = include_str!("../../deploy/crd.yaml");
const STREAM_CRD: &str = include_str!("../../deploy/stream-crd.yaml");
const POLICY_CRD: &str = include_str!("../../deploy/policy-crd.yaml");
const CLUSTER_POLICY_CRD: &str = include_str!("../../deploy/cluster-policy-crd.yaml");

/// The API server requires these formats of every object, so they are in no schema.
const OBJECT_NAME: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
const LABEL_VALUE: &str = r"^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$";

pub struct Schemas {
    pub config: Schema,
    pub stream: Schema,
    pub policy: Schema,
    pub cluster_policy: Schema,
    /// For Kubernetes' own workloads.
    pub pod: Schema,
    pub built_in: BuiltIn,
}

pub struct Schema {
    pub shape: Shape,
    pub fields: FieldIndex,
}

impl Schema {
    pub fn of(shape: Shape) -> Schema {
        Schema {
            fields: FieldIndex::of(&shape),
            shape,
        }
    }
}

impl Schemas {
    pub fn embedded() -> anyhow::Result<&'static Schemas> {
        static SCHEMAS: LazyLock<anyhow::Result<Schemas>> = LazyLock::new(|| {
            Ok(Schemas {
                config: of_crd(CONFIG_CRD)?,
                stream: of_crd(STREAM_CRD)?,
                policy: of_crd(POLICY_CRD)?,
                cluster_policy: of_crd(CLUSTER_POLICY_CRD)?,
                pod: Schema::of(of_type::<PodSpec>()?),
                built_in: built_in::schemas()?,
            })
        });
        SCHEMAS
            .as_ref()
            .map_err(|error| anyhow!("cannot read the built-in CRDs: {error:#}"))
    }
}

fn of_crd(yaml: &str) -> anyhow::Result<Schema> {
    let crd: Value = serde_saphyr::from_str(yaml)?;
    let mut shape = Shape::deserialize(&crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"])?;
    fill_gaps(&mut shape)?;

    let mut metadata = of_type::<ObjectMeta>()?;
    metadata.required.push("name".to_owned());
    let name = metadata.properties.entry("name".to_owned()).or_default();
    name.pattern = Some(Pattern(Regex::new(OBJECT_NAME)?));
    name.max_length = Some(253);
    shape.required.push("metadata".to_owned());
    shape.properties.insert("metadata".to_owned(), metadata);
    for key in ["apiVersion", "kind"] {
        shape.properties.insert(
            key.to_owned(),
            Shape {
                kind: Type::String,
                ..Shape::default()
            },
        );
    }
    Ok(Schema::of(shape))
}

/// Gives each part that the CRD leaves unchecked the schema of its Kubernetes type.
fn fill_gaps(shape: &mut Shape) -> anyhow::Result<()> {
    for (name, field) in &mut shape.properties {
        let known = match name.as_str() {
            "template" if field.passed_on => Shape {
                required: vec!["spec".into()],
                ..of_type::<PodTemplateSpec>()?
            },
            "resources" if field.passed_on => of_type::<ResourceRequirements>()?,
            "valueFrom" if field.passed_on => of_type::<EnvVarSource>()?,
            _ => {
                fill_gaps(field)?;
                continue;
            }
        };
        *field = Shape {
            passed_on: true,
            ..known
        };
    }
    if let Some(items) = &mut shape.items {
        fill_gaps(items)?;
    }
    Ok(())
}

pub fn of_type<T: JsonSchema>() -> anyhow::Result<Shape> {
    let mut generator = schemars::SchemaGenerator::default();
    let mut shape = Shape::deserialize(generator.subschema_for::<T>().as_value())?;
    resolve(&mut shape, generator.definitions())?;
    Ok(shape)
}

/// Inlines each `$ref`. The generator could do that, but it would lose the type's name, which is
/// the only way to tell a quantity from a port.
fn resolve(shape: &mut Shape, definitions: &serde_json::Map<String, Value>) -> anyhow::Result<()> {
    if let Some(reference) = shape.reference.take() {
        let name = reference.rsplit('/').next().unwrap_or_default();
        *shape = Shape::deserialize(
            definitions
                .get(name)
                .with_context(|| format!("{name} is not defined"))?,
        )?;
        if name == Quantity::schema_name() {
            shape.kind = Type::Quantity;
        }
        if name == ObjectMeta::schema_name()
            && let Some(label) = shape
                .properties
                .get_mut("labels")
                .and_then(|labels| labels.additional_properties.as_mut())
        {
            label.pattern = Some(Pattern(Regex::new(LABEL_VALUE)?));
            label.max_length = Some(63);
        }
        // Kubernetes marks a header's or a sysctl's value as required, but accepts one without.
        shape.required.retain(|key| key != "value");
    }
    for property in shape.properties.values_mut() {
        resolve(property, definitions)?;
    }
    for inner in [&mut shape.items, &mut shape.additional_properties]
        .into_iter()
        .flatten()
    {
        resolve(inner, definitions)?;
    }
    Ok(())
}
