//! `rolloutd convert`, on files and on a running application.

mod corpus;
mod files;
mod live;
mod same_pods;

use crate::kit::*;

/// The objects that `convert` makes of these.
pub fn converted(objects: &[Value]) -> Vec<Value> {
    let list = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    let printed = rolloutd()
        .args(["convert", "-"])
        .input(&list.to_string())
        .succeeds();
    let list: Value = serde_saphyr::from_str(&printed).unwrap();
    list.list("/items").to_vec()
}
