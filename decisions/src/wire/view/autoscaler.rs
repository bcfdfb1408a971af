//! Reads a HorizontalPodAutoscaler, for how far each of its metrics is from its target.

use serde_json::Value;

use crate::api::quantity;
use crate::observed::{Autoscaler, Kind, Usage};
use crate::wire::raw::{Raw, bounded};

const SOURCES: [&str; 5] = [
    "resource",
    "containerResource",
    "pods",
    "object",
    "external",
];
const MEASURES: [&str; 3] = ["averageUtilization", "averageValue", "value"];

pub fn view(raw: &Raw) -> Autoscaler {
    let (spec, status): (Value, Value) = (bounded(&raw.spec), bounded(&raw.status));
    let target = &spec["scaleTargetRef"];
    let wanted = spec["metrics"].as_array().into_iter().flatten();
    // The controller reports the metrics in the order of the spec.
    let measured = status["currentMetrics"].as_array().into_iter().flatten();
    Autoscaler {
        id: raw.metadata.identity(Kind::Autoscaler),
        deployment: target["name"]
            .as_str()
            .filter(|_| target["kind"] == "Deployment")
            .map(str::to_owned),
        min_replicas: spec["minReplicas"]
            .as_u64()
            .and_then(|it| it.try_into().ok())
            .unwrap_or(1),
        desired_replicas: status["desiredReplicas"].as_u64(),
        metrics: wanted.zip(measured).filter_map(usage).collect(),
    }
}

fn usage((wanted, measured): (&Value, &Value)) -> Option<Usage> {
    let source = SOURCES.into_iter().find(|it| wanted[it].is_object())?;
    let (target, current) = (&wanted[source]["target"], &measured[source]["current"]);
    let measure = MEASURES.into_iter().find(|it| !target[it].is_null())?;
    let number = |value: &Value| match value {
        Value::String(text) => quantity::nanos(text).map(|nanos| nanos as f64),
        _ => value.as_f64(),
    };
    Some(Usage {
        is_memory: wanted[source]["name"] == "memory",
        ratio: number(&current[measure])? / number(&target[measure]).filter(|it| *it > 0.)?,
    })
}
