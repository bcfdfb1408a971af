//! What the cache keeps of a namespace that has more than its limit.

use std::collections::HashSet;

use futures::FutureExt;
use serde_json::{Value, json};
use testbed::hostile;

use super::{Cache, Choice, Update, Watch, WorkloadKey, cost};
use crate::api::keys;
use crate::observed::{Kind, Version};
use crate::testing::fixtures::{World, entry, merged};
use crate::wire::view::Entry;

const LIMIT: usize = 64 << 10;
const CONFIGS: Watch = Watch::Configs;
const PODS: Watch = Watch::AppPods;

fn key(namespace: &str, name: &str) -> WorkloadKey {
    WorkloadKey::config(namespace, name)
}

fn object(watch: Watch, namespace: &str, name: &str, fields: Value) -> Entry {
    let metadata = json!({"namespace": namespace, "name": name, "resourceVersion": "2"});
    entry(watch.kind(), &merged(json!({"metadata": metadata}), fields)).unwrap()
}

fn config(namespace: &str, name: &str) -> Entry {
    let spec = json!({"template": {"spec": {"containers": []}}});
    object(CONFIGS, namespace, name, json!({"spec": spec}))
}

fn pod(config: &str, number: usize) -> Entry {
    let owner = json!({
        "apiVersion": "v1", "kind": "ReplicationController", "name": "a", "uid": "a", "controller": true,
    });
    let metadata = json!({"labels": {keys::CONFIG_LABEL: config}, "ownerReferences": [owner]});
    let name = format!("{config}-{number}");
    object(PODS, "shop", &name, json!({"metadata": metadata}))
}

fn list(cache: &Cache, watch: Watch, entries: impl IntoIterator<Item = Entry>) {
    let mut intake = cache.intake();
    entries.into_iter().for_each(|entry| intake.add(entry));
    intake.replace(&watch.into(), Version("1".into()));
}

/// Returns the names of the workloads that it wakes.
fn event(cache: &Cache, entry: Entry, deleted: bool) -> Vec<String> {
    let (watch, id) = (Watch::of(&entry.object), entry.object.id().clone());
    let update = Update {
        namespace: id.namespace,
        name: id.name,
        version: id.version,
        entry: Some(entry),
        deleted,
    };
    let woken = cache.update(&watch.into(), update);
    woken.iter().map(|it| it.name.clone()).collect()
}

fn limited() -> Cache {
    let cache = Cache::default();
    cache.limit_namespaces(LIMIT);
    for watch in [CONFIGS, PODS, Watch::Policies] {
        list(&cache, watch, []);
    }
    cache
}

/// The namespace `shop` serves `web`, and has had more configs since than there is room for.
fn full() -> Cache {
    let cache = limited();
    event(&cache, config("shop", "web"), false);
    for number in 0..1000 {
        event(&cache, config("shop", &format!("c{number}")), false);
    }
    cache
}

/// How many pods a decision on the workload would see. It is `None` if none is made.
fn pods_seen(cache: &Cache, name: &str) -> Option<usize> {
    Some(cache.snapshot(&key("shop", name))?.seen.pods.len())
}

fn only(name: &str) -> Choice {
    Choice::Only(HashSet::from([name.to_owned()]))
}

#[test]
fn deleting_an_object_that_was_left_out_has_its_namespace_reviewed() {
    let cache = full();
    let (_, signals) = cache.next_full_namespace().now_or_never().unwrap();
    let needs_review = || signals.changed.notified().now_or_never().is_some();
    assert!(needs_review());
    assert!(!needs_review());
    event(&cache, pod("c999", 0), true);
    assert!(needs_review());
}

#[test]
fn further_workloads_are_left_out_whole_while_earlier_ones_and_other_namespaces_go_on() {
    let cache = full();
    let each = cost::of(&config("shop", "web").object);
    assert!((LIMIT / each).abs_diff(cache.workloads().len()) <= 1);
    assert_eq!(cache.full_namespaces(), ["shop"]);

    assert!(event(&cache, pod("c999", 0), false).is_empty());
    cache.learn(pod("c999", 1));
    assert_eq!(pods_seen(&cache, "c999"), None);
    assert!(!cache.workloads().contains(&key("shop", "c999")));

    for number in 0..10 {
        assert_eq!(event(&cache, pod("web", number), false), ["web"]);
    }
    assert_eq!(
        (cache.room_in("shop"), pods_seen(&cache, "web")),
        (0, Some(10))
    );
    assert_eq!(event(&cache, config("blog", "new"), false), ["new"]);
}

#[test]
fn a_workload_that_keeps_growing_is_seen_with_all_of_its_objects_or_not_at_all() {
    let cache = limited();
    for number in 0..1000 {
        event(&cache, pod("web", number), false);
        assert!(pods_seen(&cache, "web").is_none_or(|pods| pods == number + 1));
    }
    assert_eq!(
        (pods_seen(&cache, "web"), cache.room_in("shop")),
        (None, LIMIT)
    );
}

#[test]
fn lists_that_are_read_at_once_share_the_limit_and_leave_no_workload_in_part() {
    let cache = limited();
    let (mut configs, mut pods) = (cache.intake(), cache.intake());
    configs.add(config("blog", "web"));
    for number in 0..1000 {
        let name = format!("c{number}");
        configs.add(config("shop", &name));
        pods.add(pod(&name, 0));
        let limits = &cache.0.lock().limits;
        assert!(limits.listed_bytes["shop"] <= limits.ceiling());
    }
    configs.replace(&CONFIGS.into(), Version("2".into()));
    pods.replace(&PODS.into(), Version("2".into()));
    assert_eq!(
        cache.workloads(),
        HashSet::from([key("blog", "web").into()])
    );
    assert_eq!(
        (pods_seen(&cache, "c0"), cache.room_in("shop")),
        (None, LIMIT)
    );
    assert!(cache.0.lock().limits.listed_bytes.is_empty());
}

#[test]
fn a_loaded_workload_is_seen_only_once_it_is_whole_and_without_what_was_deleted_meanwhile() {
    let cache = full();
    cache.begin_load("shop", only("c999"));
    event(&cache, pod("c999", 0), true);
    event(&cache, pod("c999", 2), false);
    for listed in [pod("c999", 0), pod("c999", 1), pod("c998", 0)] {
        cache.load(PODS, listed);
    }
    assert_eq!(pods_seen(&cache, "c999"), None);
    assert_eq!(
        cache.end_load("shop"),
        Some(vec![key("shop", "c999").into()])
    );
    let pods = cache.observe(&key("shop", "c999")).pods;
    let names = Vec::from_iter(pods.iter().map(|pod| &pod.id.name));
    assert_eq!(names, ["c999-2", "c999-1"]);
    assert_eq!(
        (pods_seen(&cache, "c998"), pods_seen(&cache, "web")),
        (None, Some(0))
    );

    cache.begin_load("shop", Choice::All);
    cache.end_load("shop");
    assert!(cache.full_namespaces().is_empty());
}

#[test]
fn a_list_that_overlaps_a_load_leaves_no_workload_in_part() {
    let cache = full();
    cache.begin_load("shop", only("c999"));
    cache.load(CONFIGS, config("shop", "c999"));
    list(&cache, PODS, []);
    assert_eq!(
        (cache.end_load("shop"), pods_seen(&cache, "c999")),
        (None, None)
    );
    assert_eq!(pods_seen(&cache, "web"), Some(0));

    let mut earlier = cache.intake();
    earlier.add(pod("c999", 0));
    cache.begin_load("shop", only("c999"));
    cache.load(CONFIGS, config("shop", "c999"));
    cache.load(PODS, pod("c999", 0));
    cache.end_load("shop");
    assert_eq!(pods_seen(&cache, "c999"), Some(1));
    earlier.replace(&PODS.into(), Version("2".into()));
    assert_eq!(pods_seen(&cache, "c999"), None);
}

#[test]
fn a_policy_that_was_left_out_has_to_be_read_and_still_wakes_its_configs() {
    let cache = full();
    let annotated = json!({"metadata": {"annotations": {keys::POLICY: "careful"}}});
    event(&cache, object(CONFIGS, "shop", "web", annotated), false);
    let policy = object(Watch::Policies, "shop", "careful", json!({}));
    assert_eq!(event(&cache, policy, false), ["web"]);
    let web = key("shop", "web");
    let left_out = cache.snapshot(&web).unwrap().left_out;
    assert_eq!(left_out, [web.object(Kind::Policy, "careful")]);
}

#[test]
fn a_config_of_many_short_strings_costs_about_its_size() {
    let (words, variables) = (vec!["abc"; 20_000], vec![json!({"name": "a"}); 1000]);
    let labels: Value = (0..10_000).map(|it| (format!("l{it}"), "")).collect();
    let hook = |exec: Value| {
        let hook = json!({"failurePolicy": "Abort", "execNewPod": exec});
        json!({"spec": {"strategy": {"rollingParams": {"pre": hook}}}})
    };
    let params = json!({"containerNames": words, "from": {"name": "a:b"}});
    for fields in [
        json!({"spec": hostile::short_words()}),
        hook(json!({"volumes": words, "env": variables})),
        json!({"spec": {"strategy": {"customParams": {"command": words, "environment": variables}}}}),
        json!({"spec": {"triggers": [{"type": "ImageChange", "imageChangeParams": params}]}}),
        json!({"spec": {"selector": labels, "strategy": {"labels": labels}}}),
        json!({"metadata": {"labels": labels, "annotations": labels}}),
    ] {
        let json = merged(World::serving(json!({})).json("web").clone(), fields);
        let view = entry(Kind::Config, &json).unwrap().object;
        let (size, cost) = (json.to_string().len(), cost::of(&view));
        assert!(
            (size * 3 / 4..size * 2).contains(&cost),
            "{cost} for {size}"
        );
    }
}
