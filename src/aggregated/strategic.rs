//! Applies strategic merge patches, which `oc` sends and a CRD does not accept.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value};

const PATCH: &str = "$patch";
const RETAIN: &str = "$retainKeys";
const ORDER: &str = "$setElementOrder/";
const REMOVE: &str = "$deleteFromPrimitiveList/";
/// The API server puts the same limit on a JSON patch.
const MAX_ITEMS: usize = 10_000;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Malformed {
    #[error("an item of {0:?} in the patch lacks its merge key {1:?}")]
    NoKey(String, &'static str),
    #[error("the patch changes the lists of one item of {0:?} twice")]
    Repeated(String),
    #[error("the patch has a directive {0} that is unknown or of the wrong type")]
    Directive(String),
    #[error("the lists in the patch have more than {MAX_ITEMS} items")]
    TooLong,
}

/// A list's merge key, which identifies its items.
#[derive(Clone, Copy)]
pub enum Key {
    Field(&'static str),
    Itself,
}

impl Key {
    /// The merge key of the list `name` inside `parent`. A list that has none is replaced as a
    /// whole.
    pub fn of_list(parent: &str, name: &str) -> Option<Key> {
        let in_container = matches!(
            parent,
            "containers" | "initContainers" | "ephemeralContainers"
        );
        Some(Key::Field(match (parent, name) {
            ("metadata", "finalizers") => return Some(Key::Itself),
            ("metadata", "ownerReferences") => "uid",
            (
                "spec",
                "containers" | "initContainers" | "ephemeralContainers" | "volumes" | "tags",
            ) => "name",
            ("spec", "imagePullSecrets" | "schedulingGates" | "resourceClaims") => "name",
            ("spec", "hostAliases") => "ip",
            ("spec", "topologySpreadConstraints") => "topologyKey",
            ("status", "conditions") => "type",
            ("status", "tags") => "tag",
            (_, "env") if in_container => "name",
            (_, "ports") if in_container => "containerPort",
            (_, "volumeMounts") if in_container => "mountPath",
            (_, "volumeDevices") if in_container => "devicePath",
            _ => return None,
        }))
    }

    pub fn of(self, item: &Value) -> &Value {
        match self {
            Key::Field(field) => &item[field],
            Key::Itself => item,
        }
    }

    /// Where each key first occurs in `list`.
    pub fn positions(self, list: &[Value]) -> Positions {
        let mut positions = HashMap::new();
        for (position, item) in list.iter().enumerate() {
            positions.entry(self.of(item).clone()).or_insert(position);
        }
        positions
    }
}

type Positions = HashMap<Value, usize>;

pub fn apply(object: &mut Value, patch: &Value) -> Result<(), Malformed> {
    if count_items(patch) > MAX_ITEMS {
        return Err(Malformed::TooLong);
    }
    merge("", object, patch)
}

fn count_items(value: &Value) -> usize {
    match value {
        Value::Array(items) => items.len() + items.iter().map(count_items).sum::<usize>(),
        Value::Object(fields) => fields.values().map(count_items).sum(),
        _ => 0,
    }
}

/// `target` is the field `name`, or an item of the list `name`.
fn merge(name: &str, target: &mut Value, patch: &Value) -> Result<(), Malformed> {
    let Some(patch) = patch.as_object() else {
        *target = patch.clone();
        return Ok(());
    };
    let mode = patch.get(PATCH).map_or(Some("merge"), Value::as_str);
    let mut fields = match (mode, target.take()) {
        (Some("merge"), Value::Object(fields)) => fields,
        (Some("merge" | "replace"), _) => Map::new(),
        (Some("delete"), _) => {
            *target = Map::new().into();
            return Ok(());
        }
        _ => return Err(Malformed::Directive(PATCH.to_owned())),
    };
    if let Some(kept) = list_directive(patch, RETAIN)? {
        let kept: HashSet<_> = kept.iter().filter_map(Value::as_str).collect();
        fields.retain(|field, _| kept.contains(field.as_str()));
    }
    for (field, change) in patch {
        if field == PATCH || field == RETAIN {
            continue;
        }
        if let Some(list) = field.strip_prefix(REMOVE) {
            if let Some(unwanted) = list_directive(patch, field)?
                && let Some(Value::Array(items)) = fields.get_mut(list)
            {
                let unwanted: HashSet<_> = unwanted.iter().collect();
                items.retain(|item| !unwanted.contains(item));
            }
        } else if let Some(list) = field.strip_prefix(ORDER) {
            // If the patch also changes the list, it is ordered when those changes are merged.
            if let Some(order) = list_directive(patch, field)?
                && !patch.contains_key(list)
                && let Some(key) = Key::of_list(name, list)
                && let Some(Value::Array(items)) = fields.get_mut(list)
            {
                let old = key.positions(items);
                *items = arrange(key, std::mem::take(items), order, &old);
            }
        } else if change.is_null() {
            fields.remove(field);
        } else if let Some(key) = Key::of_list(name, field)
            && let Some(changes) = change.as_array()
        {
            let old = match fields.remove(field) {
                Some(Value::Array(old)) => old,
                _ => vec![],
            };
            let (old_length, old_positions) = (old.len(), key.positions(&old));
            let items = merge_items(field, key, old, changes)?;
            let merged = match list_directive(patch, &format!("{ORDER}{field}"))? {
                Some(order) => {
                    // The API server merges in place. So when it orders the list, a new item that
                    // has taken a deleted one's slot counts as an old item.
                    let in_old_slots = key.positions(&items[..items.len().min(old_length)]);
                    arrange(key, items, order, &in_old_slots)
                }
                None => arrange(key, items, changes, &old_positions),
            };
            fields.insert(field.clone(), merged.into());
        } else {
            merge(field, fields.entry(field).or_insert(Value::Null), change)?;
        }
    }
    *target = fields.into();
    Ok(())
}

fn list_directive<'a>(
    patch: &'a Map<String, Value>,
    name: &str,
) -> Result<Option<&'a [Value]>, Malformed> {
    match patch.get(name) {
        None => Ok(None),
        Some(Value::Array(list)) => Ok(Some(list)),
        Some(_) => Err(Malformed::Directive(name.to_owned())),
    }
}

fn merge_items(
    name: &str,
    key: Key,
    mut items: Vec<Value>,
    changes: &[Value],
) -> Result<Vec<Value>, Malformed> {
    if changes.iter().any(|change| change[PATCH] == "replace") {
        let items = changes.iter().filter(|change| change.get(PATCH).is_none());
        return Ok(items.cloned().collect());
    }
    let lacks_key = |change| {
        matches!(
            key.of(change),
            Value::Null | Value::Array(_) | Value::Object(_)
        )
    };
    if changes.iter().any(lacks_key) {
        let field = match key {
            Key::Field(field) => field,
            Key::Itself => "its own value",
        };
        return Err(Malformed::NoKey(name.to_owned(), field));
    }
    let (deletions, changes): (Vec<_>, Vec<_>) =
        changes.iter().partition(|change| change[PATCH] == "delete");
    let deleted: HashSet<_> = deletions.into_iter().map(|change| key.of(change)).collect();
    items.retain(|item| !deleted.contains(key.of(item)));

    let mut positions = key.positions(&items);
    let mut with_lists_changed = HashSet::new();
    for change in changes {
        let position = *positions
            .entry(key.of(change).clone())
            .or_insert(items.len());
        if position == items.len() {
            items.push(Value::Null);
        }
        // Two ports may have one number. But a list is merged whole each time, so to do that again
        // and again would take quadratic time.
        if has_list(change) && !with_lists_changed.insert(position) {
            return Err(Malformed::Repeated(name.to_owned()));
        }
        merge(name, &mut items[position], change)?;
    }
    Ok(items)
}

fn has_list(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().any(has_list),
        other => other.is_array(),
    }
}

/// Orders a merged list as the API server does. The items in `order` take that order. Any other
/// item goes before the next of those only if it was before it in `old`.
fn arrange(key: Key, items: Vec<Value>, order: &[Value], old: &Positions) -> Vec<Value> {
    let order = key.positions(order);
    let (mut named, others): (Vec<_>, Vec<_>) = items
        .into_iter()
        .partition(|item| order.contains_key(key.of(item)));
    named.sort_by_cached_key(|item| order.get(key.of(item)));
    let with_old_position = |item| (old.get(key.of(&item)), item);
    let mut others = others.into_iter().map(with_old_position).peekable();
    let mut arranged = vec![];
    for (old_position, item) in named.into_iter().map(with_old_position) {
        if old_position.is_some() {
            let was_before = |(position, _): &(Option<&usize>, Value)| {
                position.is_some() && *position < old_position
            };
            while let Some((_, other)) = others.next_if(was_before) {
                arranged.push(other);
            }
        }
        arranged.push(item);
    }
    arranged.extend(others.map(|(_, other)| other));
    arranged
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::{collection, sample};
    use serde_json::json;

    use super::*;
    use crate::testing::fixtures::{awkward_json, seeded};

    fn patched(mut object: Value, patch: Value) -> Result<Value, Malformed> {
        apply(&mut object, &patch).map(|()| object)
    }

    fn named(names: &str) -> Value {
        names.chars().map(|name| json!({"name": name})).collect()
    }

    #[test]
    fn a_merged_list_is_ordered_as_the_api_server_orders_it() {
        for (old, change, expected) in [
            ("ab", json!({"volumes": named("c")}), "cab"),
            ("abc", json!({"volumes": named("b")}), "abc"),
            (
                "ab",
                json!({"volumes": named("c"), "$setElementOrder/volumes": named("abc")}),
                "abc",
            ),
            (
                "axb",
                json!({"$setElementOrder/volumes": named("ba")}),
                "xba",
            ),
            (
                "abc",
                json!({"volumes": [{"name": "b", "$patch": "delete"}]}),
                "ac",
            ),
            (
                "ax",
                json!({"volumes": named("b"), "$setElementOrder/volumes": named("ab")}),
                "abx",
            ),
            (
                "ax",
                json!({
                    "volumes": [{"name": "b"}, {"name": "a", "$patch": "delete"}],
                    "$setElementOrder/volumes": named("b"),
                }),
                "xb",
            ),
            (
                "ab",
                json!({"volumes": [{"name": "c"}, {"$patch": "replace"}]}),
                "c",
            ),
        ] {
            let result = patched(
                json!({"spec": {"volumes": named(old)}}),
                json!({"spec": change}),
            );
            assert_eq!(
                result,
                Ok(json!({"spec": {"volumes": named(expected)}})),
                "{change}"
            );
        }
    }

    #[test]
    fn only_a_pods_lists_merge_and_not_a_hooks() {
        let with = |env: &str| {
            json!({
                "spec": {
                    "containers": [{"name": "a", "env": named(env)}],
                    "execNewPod": {"env": named(env)},
                },
            })
        };
        let result = patched(with("a"), with("b")).unwrap();
        assert_eq!(result["spec"]["containers"][0]["env"], named("ba"));
        assert_eq!(result["spec"]["execNewPod"]["env"], named("b"));
    }

    #[test]
    fn directives_act_and_are_not_stored() {
        let object = json!({
            "metadata": {"finalizers": ["a", "b"]},
            "x": {"a": 1, "b": 2},
            "y": {"a": 1},
            "z": 1,
        });
        let patch = json!({
            "metadata": {"$deleteFromPrimitiveList/finalizers": ["a"], "finalizers": ["c"]},
            "x": {"$retainKeys": ["b", "c"], "c": {"d": null}},
            "y": {"$patch": "replace", "b": 1},
            "z": null,
        });
        let expected =
            json!({"metadata": {"finalizers": ["c", "b"]}, "x": {"b": 2, "c": {}}, "y": {"b": 1}});
        assert_eq!(patched(object, patch), Ok(expected));
    }

    #[test]
    fn a_malformed_patch_is_refused() {
        for spec in [
            json!({"containers": [{"image": "a"}]}),
            json!({"volumes": [7]}),
            json!({"containers": [{"name": "a", "env": []}, {"name": "a", "env": []}]}),
            json!({"$patch": 1}),
            json!({"$retainKeys": 1}),
            json!({"volumes": named(&"a".repeat(MAX_ITEMS + 1))}),
        ] {
            assert!(patched(json!({}), json!({"spec": spec})).is_err(), "{spec}");
        }
    }

    /// Any JSON that can be made of `keys`, and of the words that mean something in a patch.
    fn tree(keys: &'static [&'static str]) -> impl Strategy<Value = Value> {
        let leaves = json!([
            null,
            1,
            true,
            "a",
            "b",
            "name",
            "delete",
            "replace",
            "merge",
            {"name": "a"},
            {"name": "b"},
        ]);
        sample::select(leaves.as_array().unwrap().clone()).prop_recursive(4, 48, 4, move |inner| {
            let fields = collection::vec((sample::select(keys), inner.clone()), 0..4);
            prop_oneof![
                collection::vec(inner, 0..4).prop_map(Value::from),
                fields.prop_map(Value::from_iter)
            ]
        })
    }

    fn in_a_pod(keys: &'static [&'static str]) -> impl Strategy<Value = Value> {
        (tree(keys), tree(keys), tree(keys), tree(keys)).prop_map(
            |(env, order, spec, finalizers)| {
                let container =
                    json!({"name": "a", "env": env, "$setElementOrder/env": order, "spec": spec});
                json!({"metadata": {"finalizers": finalizers}, "spec": {"containers": [container]}})
            },
        )
    }

    const KEYS: &[&str] = &[
        "name",
        "spec",
        "volumes",
        "containers",
        "env",
        PATCH,
        RETAIN,
        "$setElementOrder/volumes",
        "$deleteFromPrimitiveList/volumes",
    ];

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn no_patch_panics_or_touches_a_field_that_it_does_not_name(
            mut object in in_a_pod(KEYS),
            patch in in_a_pod(KEYS),
        ) {
            object["spec"]["replicas"] = json!(3);
            let Ok(result) = patched(object, patch) else {
                return Err(TestCaseError::reject("it is refused"));
            };
            prop_assert_eq!(&result["spec"]["replicas"], 3);
        }

        #[test]
        fn outside_of_directives_and_merged_lists_it_is_a_merge_patch(
            object in awkward_json(),
            patch in awkward_json(),
        ) {
            let text = patch.to_string();
            let is_plain = !["$patch", "\"spec\"", "\"containers\""].iter().any(|word| text.contains(word));
            let mut expected = object.clone();
            json_patch::merge(&mut expected, &patch);
            let result = patched(object, patch.clone());
            if is_plain && count_items(&patch) <= MAX_ITEMS {
                prop_assert_eq!(result, Ok(expected));
            }
        }

        #[test]
        fn a_merged_list_has_the_items_of_both_once_and_the_patchs_in_its_order(
            old in sample::subsequence(vec!['a', 'b', 'c', 'd', 'e'], 0..=5).prop_shuffle(),
            new in sample::subsequence(vec!['c', 'd', 'e', 'f', 'g'], 0..=5).prop_shuffle(),
        ) {
            let with =
                |names: &[char]| json!({"spec": {"volumes": named(&String::from_iter(names))}});
            let result = patched(with(&old), with(&new)).unwrap();
            let names = result["spec"]["volumes"].as_array().unwrap().iter();
            let names = names.flat_map(|item| item["name"].as_str().unwrap().chars());
            let (from_patch, others): (Vec<_>, Vec<_>) =
                names.partition(|name| new.contains(name));
            let old_only: Vec<_> = old.into_iter().filter(|name| !new.contains(name)).collect();
            prop_assert_eq!(others, old_only);
            prop_assert_eq!(from_patch, new);
        }
    }
}
