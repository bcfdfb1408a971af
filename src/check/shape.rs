//! What an object may hold: the CRDs' schemas, with Kubernetes' own where they leave a gap.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Context, anyhow};
use k8s_openapi::api::core::v1::{EnvVarSource, PodTemplateSpec, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::hint::Homes;
use super::rules::Rule;

const CONFIG_CRD: &str = include_str!("../../deploy/crd.yaml");
const STREAM_CRD: &str = include_str!("../../deploy/stream-crd.yaml");
/// The API server asks these of every custom object, so no schema says them.
const OBJECT_NAME: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
const LABEL_VALUE: &str = r"^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$";

pub struct Shapes {
    pub config: Schema,
    pub stream: Schema,
}

pub struct Schema {
    pub shape: Shape,
    pub homes: Homes,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    Object,
    Array,
    String,
    Integer,
    Boolean,
    /// The one kind of schema that may name no type.
    #[default]
    IntOrString,
    Quantity,
}

/// The keywords that the schemas use. Any other fails every test, rather than going unchecked.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Shape {
    #[serde(rename = "type")]
    pub kind: Type,
    pub format: String,
    pub properties: BTreeMap<String, Shape>,
    pub additional_properties: Option<Box<Shape>>,
    pub items: Option<Box<Shape>>,
    pub required: Vec<String>,
    pub default: Option<Value>,
    #[serde(rename = "enum")]
    pub choices: Vec<String>,
    pub minimum: Option<i64>,
    pub maximum: Option<i64>,
    pub min_length: Option<usize>,
    pub max_length: Option<usize>,
    pub min_items: Option<usize>,
    pub max_items: Option<usize>,
    pub pattern: Option<Pattern>,
    #[serde(rename = "x-kubernetes-list-map-keys")]
    pub unique_by: Vec<String>,
    #[serde(rename = "x-kubernetes-validations")]
    pub rules: Vec<Rule>,
    /// The CRD stores this part unchecked, and it is first read when a pod is made from it.
    #[serde(rename = "x-kubernetes-preserve-unknown-fields")]
    pub passed_on: bool,
    #[serde(rename = "$ref")]
    reference: Option<String>,
    #[serde(rename = "description")]
    _description: Ignored,
    #[serde(rename = "x-kubernetes-int-or-string")]
    _int_or_string: Ignored,
    #[serde(rename = "x-kubernetes-list-type")]
    _list_type: Ignored,
    #[serde(rename = "x-kubernetes-map-type")]
    _map_type: Ignored,
}

type Ignored = serde::de::IgnoredAny;

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(pub Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        Regex::new(&pattern).map(Pattern)
    }
}

impl Shapes {
    pub fn embedded() -> anyhow::Result<&'static Shapes> {
        static SHAPES: LazyLock<anyhow::Result<Shapes>> = LazyLock::new(|| {
            Ok(Shapes {
                config: of_crd(CONFIG_CRD)?,
                stream: of_crd(STREAM_CRD)?,
            })
        });
        SHAPES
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
    (name.pattern, name.max_length) = (Some(Pattern(Regex::new(OBJECT_NAME)?)), Some(253));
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
    Ok(Schema {
        homes: Homes::of(&shape),
        shape,
    })
}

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
    shape.items.as_deref_mut().map_or(Ok(()), fill_gaps)
}

fn of_type<T: JsonSchema>() -> anyhow::Result<Shape> {
    let mut generator = schemars::SchemaGenerator::default();
    let mut shape = Shape::deserialize(generator.subschema_for::<T>().as_value())?;
    resolve(&mut shape, generator.definitions())?;
    Ok(shape)
}

/// Inlines references here, and not in the generator, because only its name tells a quantity from a port.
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
                .and_then(|it| it.additional_properties.as_mut())
        {
            (label.pattern, label.max_length) = (Some(Pattern(Regex::new(LABEL_VALUE)?)), Some(63));
        }
        // Kubernetes marks a header's or a sysctl's value as required, but accepts one without.
        shape.required.retain(|key| key != "value");
    }
    let mut inner = (shape.properties.values_mut())
        .chain(shape.items.as_deref_mut())
        .chain(shape.additional_properties.as_deref_mut());
    inner.try_for_each(|inner| resolve(inner, definitions))
}
