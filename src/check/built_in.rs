//! The fields and types of the kinds of Kubernetes that an application's manifests usually have.

use std::collections::HashMap;

use k8s_openapi::Resource;
use k8s_openapi::api::{apps, autoscaling, batch, core, networking, policy, rbac};
use schemars::JsonSchema;

use super::schema::{Schema, of_type};
use super::shape::{Shape, Type};

/// By apiVersion and kind.
pub type BuiltIn = HashMap<(String, String), Schema>;

pub fn schemas() -> anyhow::Result<BuiltIn> {
    Ok(HashMap::from([
        of::<apps::v1::DaemonSet>()?,
        of::<apps::v1::Deployment>()?,
        of::<apps::v1::ReplicaSet>()?,
        of::<apps::v1::StatefulSet>()?,
        of::<autoscaling::v1::HorizontalPodAutoscaler>()?,
        of::<autoscaling::v2::HorizontalPodAutoscaler>()?,
        of::<batch::v1::CronJob>()?,
        of::<batch::v1::Job>()?,
        of::<core::v1::ConfigMap>()?,
        of::<core::v1::LimitRange>()?,
        of::<core::v1::PersistentVolumeClaim>()?,
        of::<core::v1::Pod>()?,
        of::<core::v1::ReplicationController>()?,
        of::<core::v1::ResourceQuota>()?,
        of::<core::v1::Secret>()?,
        of::<core::v1::Service>()?,
        of::<core::v1::ServiceAccount>()?,
        of::<networking::v1::Ingress>()?,
        of::<networking::v1::NetworkPolicy>()?,
        of::<policy::v1::PodDisruptionBudget>()?,
        of::<rbac::v1::Role>()?,
        of::<rbac::v1::RoleBinding>()?,
    ]))
}

fn of<T: Resource + JsonSchema>() -> anyhow::Result<((String, String), Schema)> {
    let mut shape = of_type::<T>()?;
    loosen(&mut shape);
    // A finding quotes the value that it is about, so a Secret's content is not looked at.
    let unchecked: &[_] = match T::KIND {
        "Secret" => &["data", "stringData", "status"],
        _ => &["status"],
    };
    for key in unchecked {
        shape
            .properties
            .insert((*key).to_owned(), unchecked_shape());
    }
    let key = (T::API_VERSION.to_owned(), T::KIND.to_owned());
    Ok((key, Schema::of(shape)))
}

/// The API server fills in many of the fields that its schemas call required, and a kustomize patch
/// leaves out any. A pod's spec has a check of its own.
fn loosen(shape: &mut Shape) {
    if shape.properties.contains_key("containers") {
        *shape = unchecked_shape();
    }
    shape.required.clear();
    let inner = [&mut shape.items, &mut shape.additional_properties];
    let inner = inner.into_iter().flatten().map(Box::as_mut);
    shape.properties.values_mut().chain(inner).for_each(loosen);
}

fn unchecked_shape() -> Shape {
    Shape {
        kind: Type::Any,
        ..Shape::default()
    }
}
