//! Policies for a namespace, approvers, the timeline, ordered freezes and notifications.

mod enforcement;
mod notifications;
mod timeline;

use crate::kit::*;

fn production() -> Value {
    let approvers = json!({"groups": ["release-managers"]});
    json!({"enforce": true, "steps": [{"setWeight": 50}, {"pause": {"approvers": approvers}}]})
}

fn web() -> Config {
    config("web").replicas(2)
}
