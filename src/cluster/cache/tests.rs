use serde_json::{Value, json};

use super::{Cache, Update, Watch, WorkloadKey};
use crate::api::{Phase, keys};
use crate::cluster::Scope;
use crate::observed::{Observed, PodPhase, Version};
use crate::testing::fixtures::{World, entry, kubelet, merged};
use crate::wire::view::Entry;

const PODS: Watch = Watch::RolloutPods;

/// A cache that has listed a Running revision and its deployer pod, at version 100.
struct Watched {
    cache: Cache,
    world: World,
}

fn workload(name: &str) -> WorkloadKey {
    WorkloadKey::config("shop", name)
}

impl Watched {
    fn new() -> Watched {
        let watched = Watched {
            cache: Cache::default(),
            world: World::running(json!({})),
        };
        for watch in [Watch::Revisions, PODS] {
            let mut intake = watched.cache.intake();
            intake.add(watched.entry(watch, 100, json!({})));
            intake.replace(&watch.into(), Version("100".into()));
        }
        watched
    }

    /// The watch's one object, patched and at this version.
    fn entry(&self, watch: Watch, version: u32, patch: Value) -> Entry {
        let object = self
            .world
            .json(if watch == PODS {
                "web-1-deploy"
            } else {
                "web-1"
            })
            .clone();
        let versioned = merged(
            object,
            json!({"metadata": {"resourceVersion": version.to_string()}}),
        );
        entry(watch.kind(), &merged(versioned, patch)).unwrap()
    }

    fn event(&self, watch: Watch, version: u32, patch: Value) -> Update {
        let entry = self.entry(watch, version, patch);
        let id = entry.object.id().clone();
        Update {
            namespace: id.namespace,
            name: id.name,
            version: id.version,
            entry: Some(entry),
            deleted: false,
        }
    }

    /// Returns the names of the workloads that are touched.
    fn modified(&self, watch: Watch, version: u32, patch: Value) -> Vec<String> {
        self.cache
            .update(&watch.into(), self.event(watch, version, patch))
            .iter()
            .map(|workload| workload.name.clone())
            .collect()
    }

    fn deleted(&self, version: u32, patch: Value) {
        self.cache.update(
            &PODS.into(),
            Update {
                deleted: true,
                ..self.event(PODS, version, patch)
            },
        );
    }

    fn learned(&self, version: u32, patch: Value) {
        self.cache.learn(self.entry(PODS, version, patch));
    }

    fn seen(&self) -> Observed {
        self.cache.observe(&workload("web"))
    }

    fn pods(&self) -> Vec<PodPhase> {
        self.seen().pods.iter().map(|pod| pod.phase).collect()
    }
}

fn in_phase(phase: Phase) -> Value {
    json!({"metadata": {"annotations": {keys::PHASE: phase}}})
}

#[test]
fn an_event_replaces_the_object_and_touches_its_workload_once() {
    let watched = Watched::new();
    assert_eq!(watched.modified(PODS, 101, kubelet::succeeded()), ["web"]);
    assert_eq!(watched.pods(), [PodPhase::Succeeded]);
}

#[test]
fn a_reply_is_seen_at_once_and_older_events_do_not_undo_it() {
    let watched = Watched::new();
    watched.learned(1000, kubelet::succeeded());
    assert!(watched.modified(PODS, 998, kubelet::running()).is_empty());
    watched.deleted(999, json!({}));
    watched.learned(999, kubelet::running());
    assert_eq!(watched.pods(), [PodPhase::Succeeded]);
}

#[test]
fn a_reply_stands_in_for_the_event_of_the_same_version_and_no_other() {
    let watched = Watched::new();
    watched.learned(101, kubelet::succeeded());
    let stand_in = |version: &str| {
        let event =
            json!({"namespace": "shop", "name": "web-1-deploy", "resourceVersion": version});
        let event = serde_json::from_value(event).unwrap();
        watched.cache.already_learned(&PODS.into(), &event)
    };
    assert_eq!(stand_in("101").unwrap().workload, Some(workload("web")));
    assert!(stand_in("100").is_none());
    assert!(stand_in("102").is_none());
}

#[test]
fn the_event_for_our_own_write_still_wakes_the_other_controller() {
    let watched = Watched::new();
    watched.learned(101, kubelet::succeeded());
    assert_eq!(watched.modified(PODS, 101, kubelet::succeeded()), ["web"]);
}

#[test]
fn a_late_reply_does_not_bring_a_deleted_object_back() {
    let watched = Watched::new();
    watched.deleted(102, json!({}));
    watched.learned(101, json!({}));
    assert_eq!(watched.pods(), []);
}

#[test]
fn a_reply_that_no_watch_would_ever_remove_is_not_kept() {
    let watched = Watched::new();
    watched.learned(101, json!({"metadata": {"labels": null}}));
    assert_eq!(watched.pods(), []);

    let unwatched = Cache::default();
    unwatched.learn(watched.entry(PODS, 101, json!({})));
    assert!(unwatched.observe(&workload("web")).pods.is_empty());
}

#[test]
fn a_relabelled_pod_changes_workload_and_touches_both() {
    let watched = Watched::new();
    let relabelled = json!({"metadata": {"labels": {keys::DEPLOYER_FOR: "api-1"}}});
    assert_eq!(watched.modified(PODS, 101, relabelled), ["web", "api"]);
    assert_eq!(
        (
            watched.pods().len(),
            watched.cache.observe(&workload("api")).pods.len()
        ),
        (0, 1)
    );
}

#[test]
fn the_same_name_in_another_namespace_is_another_object() {
    let watched = Watched::new();
    watched.modified(
        PODS,
        101,
        merged(
            kubelet::succeeded(),
            json!({"metadata": {"namespace": "other"}}),
        ),
    );
    assert_eq!(watched.pods(), [PodPhase::Running]);
}

#[test]
fn revisions_are_seen_oldest_first() {
    let watched = Watched::new();
    watched.modified(
        Watch::Revisions,
        101,
        json!({"metadata": {"name": "web-10"}}),
    );
    watched.modified(
        Watch::Revisions,
        102,
        json!({"metadata": {"name": "web-9"}}),
    );
    assert_eq!(
        watched
            .seen()
            .revisions
            .iter()
            .map(|revision| revision.number)
            .collect::<Vec<_>>(),
        [1, 9, 10]
    );
}

#[test]
fn a_new_list_drops_what_was_deleted_unseen_and_touches_its_workload() {
    let Watched { cache, .. } = Watched::new();
    assert!(cache.workloads().contains(&workload("web")));
    assert!(
        cache
            .intake()
            .replace(&Watch::Revisions.into(), Version("200".into()))
            .contains(&workload("web"))
    );
    assert!(cache.workloads().is_empty());
}

#[test]
fn a_deployer_that_left_after_succeeding_is_remembered_until_its_rollout_ends() {
    let watched = Watched::new();
    watched.deleted(101, kubelet::succeeded());
    assert!(watched.pods().is_empty() && watched.seen().departed.is_some());

    watched.modified(Watch::Revisions, 102, in_phase(Phase::Complete));
    assert_eq!(watched.seen().departed, None);
    assert!(watched.cache.0.lock().departed.is_empty());
}

#[test]
fn a_deployer_that_left_without_succeeding_is_forgotten() {
    for status in [kubelet::running(), kubelet::failed("deployment", 1, "")] {
        let watched = Watched::new();
        watched.deleted(101, status);
        assert_eq!(watched.seen().departed, None);
    }
}

#[test]
fn another_rollouts_deployer_does_not_displace_the_one_that_is_awaited() {
    let watched = Watched::new();
    let owner = json!({
        "apiVersion": "v1", "kind": "ReplicationController", "name": "web-0", "uid": "earlier",
    });
    let metadata = json!({
        "name": "web-0-deploy", "labels": {keys::DEPLOYER_FOR: "web-0"}, "ownerReferences": [owner],
    });
    let earlier = merged(kubelet::succeeded(), json!({ "metadata": metadata }));
    watched.modified(PODS, 101, earlier.clone());
    watched.deleted(102, kubelet::succeeded());
    watched.deleted(103, earlier);
    assert_eq!(watched.seen().departed.unwrap().id.name, "web-1-deploy");
}

#[test]
fn each_listed_namespace_has_its_own_lists_and_is_seen_only_when_it_has_all_of_them() {
    let (cache, watched) = (Cache::default(), Watched::new());
    let feed = |namespace: &str, watch| Scope::Listed(namespace.into()).feed(watch);
    let list = |namespace, watch, entries: Vec<Entry>| {
        let mut intake = cache.intake();
        entries.into_iter().for_each(|entry| intake.add(entry));
        intake.replace(&feed(namespace, watch), Version("100".into()));
    };
    let revisions = || cache.observe(&workload("web")).revisions.len();
    list(
        "shop",
        Watch::Revisions,
        vec![watched.entry(Watch::Revisions, 100, json!({}))],
    );
    list("blog", Watch::Revisions, vec![]);
    cache.set_unavailable(&feed("blog", PODS), "refused");
    cache.set_unavailable(&feed("shop", Watch::Routes), "optional");
    assert_eq!(revisions(), 1);
    assert!(cache.refused_namespaces().keys().eq(["blog"]));

    cache.set_unavailable(&feed("shop", PODS), "refused");
    assert_eq!(revisions(), 0);
    list("shop", PODS, vec![]);
    assert_eq!(revisions(), 1);
}

#[tokio::test(start_paused = true)]
async fn silence_counts_from_the_last_sign_of_life() {
    let Watched { cache, .. } = Watched::new();
    tokio::time::advance(std::time::Duration::from_secs(7)).await;
    cache.heard_from(&Watch::Revisions.into());
    let silences = [Watch::Jobs, PODS, Watch::Revisions]
        .map(|watch| Some(cache.silences().remove(&watch.into())??.as_secs()));
    assert_eq!(silences, [None, Some(7), Some(0)]);
}
