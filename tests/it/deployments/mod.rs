//! Guarded Deployments, beside Kubernetes' real Deployment controller.

mod commands;
mod fences;
mod neighbours;
mod removal;
mod tools;
mod tracking;
mod versions;

use crate::kit::*;

/// Four replicas, with these further fields.
fn web(fields: Value) -> Value {
    config("web").replicas(4).as_deployment(fields)
}

fn canary() -> Value {
    json!({"steps": [{"setWeight": 25}, {"pause": {}}]})
}

/// `web-2` waits for approval with one pod of four.
fn begin_canary(project: &Project) {
    project.guard(&web(json!({})), canary());
    project.set_tag("2");
    project.await_guarded("Paused");
    project.await_tags("1=3 2=1");
}

/// `web-2` has been cancelled, and the spec still has its template.
fn refuse_release(project: &Project) {
    begin_canary(project);
    project.rolloutd("cancel deploy/web").succeeds();
    project.await_guarded("Cancelled");
    project.await_tags("1=4");
    project.await_follows();
}
