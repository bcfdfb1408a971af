//! Annotations, which anyone who may edit a revision can set to anything.

use proptest::collection::{btree_map, vec};
use proptest::option::of;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};
use strum::IntoEnumIterator;

use crate::api;
use crate::api::{
    Attempt, AttemptId, Cursor, Diagnosis, FrozenConfig, HighWater, HookOutcome, HookRun, HookRuns,
    HookStage, Outcome, Phase, Progress, Replacement, Split, Stage, Time, keys,
};
use crate::observed::Frozen;
use crate::plan::Change;
use crate::testing::fixtures::{World, at, hook, merged, pointers, recreate, rolling, seeded};
use crate::wire::render;

const STAGES: [Stage; 9] = [
    Stage::Prepare,
    Stage::Hook(HookStage::Pre),
    Stage::Replace,
    Stage::StopOld,
    Stage::Hook(HookStage::Mid),
    Stage::FirstPod,
    Stage::AllPods,
    Stage::Hook(HookStage::Post),
    Stage::Verify,
];
const RECORDS: [&str; 3] = [keys::FROZEN_CONFIG, keys::ATTEMPT, keys::PROGRESS];
const KEYS: [&str; 10] = [
    keys::FENCE,
    keys::FROZEN_CONFIG,
    keys::ATTEMPT,
    keys::PROGRESS,
    keys::REPLACED_IMAGES,
    keys::DESIRED_REPLICAS,
    keys::STATUS_REASON,
    keys::CANCELLED,
    keys::PAUSED,
    keys::LATEST_VERSION,
];

fn count() -> impl Strategy<Value = u32> {
    prop_oneof![0..4_u32, Just(u32::MAX)]
}

fn time() -> impl Strategy<Value = Time> {
    let near = (-700..700_i64, 0..1_000_000_000_i64);
    let near =
        near.prop_map(|(seconds, nanos)| at(seconds) + chrono::TimeDelta::nanoseconds(nanos));
    prop_oneof![4 => near, 1 => Just(Time::MIN_UTC), 1 => Just(Time::MAX_UTC)]
}

fn words() -> impl Strategy<Value = String> {
    "[a\"\\\\\n\u{0}é]{0,4}"
}

prop_compose! {
    fn replacement()(
        number in count(), disruptions in count(), wanted_at in time(), created: bool,
    ) -> Replacement {
        Replacement { number, disruptions, wanted_at, created }
    }
}

prop_compose! {
    fn attempt()(
        retries in count(), started_at in of(time()), phase_since in of(time()), closed: bool,
        outcome in of(select(Vec::from_iter(Outcome::iter()))), replacement in of(replacement()),
        trouble in of((words(), words(), words())), reported in vec(words(), 0..3),
        spec_at_fault: bool, paused_at in of(time()), paused_seconds in count(),
        without_pod: bool,
    ) -> Attempt {
        let trouble = trouble
            .map(|(kind, cause, advice)| Diagnosis { kind, cause, advice });
        Attempt {
            retries, started_at, phase_since, closed, outcome, replacement, trouble, reported,
            spec_at_fault, paused_at, paused_seconds, without_pod
        }
    }
}

prop_compose! {
    fn hook_run()(
        started_at in time(), first_started_at in of(time()), started_by in words(),
        refusal in of(words()),
        outcome in of((time(), of(words()), any::<bool>())),
    ) -> HookRun {
        let outcome = outcome
            .map(|(at, failure, invalid)| HookOutcome { at, failure, invalid });
        HookRun { started_at, first_started_at, started_by, refusal, outcome }
    }
}

prop_compose! {
    fn cursor()(
        stage in select(STAGES.to_vec()), entered_at in time(), replicas in count(),
        split in of((count(), count())),
    ) -> Cursor {
        let split = split.map(|(new, old)| Split { new, old });
        Cursor { stage, entered_at, replicas, split }
    }
}

prop_compose! {
    fn progress()(
        at in of(time()), paused_at in of(time()), stepped_at in of(time()),
        best in of((count(), count(), count())), cursor in of(cursor()),
        runs in btree_map(select(&HookStage::ALL[..]), hook_run(), 0..3),
    ) -> Progress {
        let best =
            best.map(|(size, available, old)| HighWater { size, available, old });
        let mut hooks = HookRuns::default();
        for (stage, run) in runs {
            hooks.insert(stage, run);
        }
        Progress { at, best, paused_at, stepped_at, hooks, cursor, steps: None }
    }
}

/// `web-2` is under way, with hooks.
fn scene() -> impl Strategy<Value = (Value, Phase)> {
    let hooks = json!({"pre": hook("Retry"), "post": hook("Abort")});
    let strategies = vec![
        rolling(json!({"maxSurge": "50%", "updatePeriodSeconds": 1})),
        rolling(hooks.clone()),
        recreate(merged(hooks, json!({"mid": hook("Ignore")}))),
    ];
    (
        select(strategies),
        select(&["Pod", "Controller"][..]),
        select(&Phase::IN_PROGRESS[..]),
    )
        .prop_map(|(spec, executor, phase)| {
            (
                merged(spec, json!({"strategy": {"executor": executor}})),
                phase,
            )
        })
}

fn world((spec, phase): (Value, Phase)) -> World {
    let mut world = World::serving(spec);
    world.add_revision(phase, 0);
    world
}

fn odd_value() -> impl Strategy<Value = Value> {
    let odd = json!([
        null,
        true,
        0,
        -1,
        0.5,
        u32::MAX,
        i64::MAX,
        i64::MIN,
        "",
        "é",
        "4294967295%",
        "Custom",
        [],
        [0],
        {}
    ]);
    select(odd.as_array().unwrap().clone())
}

/// Runs every decision, now and much later. The world panics at one that would spin.
fn decide(world: &mut World) {
    for seconds in [0, 10_000] {
        world.at(seconds).deploy();
        world.roll();
        world.reconcile();
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..seeded() })]

    #[test]
    fn records_read_back_as_they_were_written_and_can_be_decided_on(
        scene in scene(), attempt in attempt(), progress in progress(), paused: bool,
    ) {
        let mut world = world(scene);
        let changes = [Change::Attempt(attempt.clone()), Change::Progress(progress.clone())];
        world.annotate("web-2", keys::PAUSED, paused.to_string());
        let patch = render::edit(&world.revision("web-2").id, &changes);
        let revision = world.patch("web-2", patch).revision("web-2");
        prop_assert_eq!((&revision.attempt, &revision.progress), (&attempt, &progress));
        decide(&mut world);
    }

    #[test]
    fn an_attempt_id_that_is_printed_parses_back(retries: u32, replacements: u32, text in "[-+]?[0-9]{0,11}[.é]{0,2}[0-9]{0,2}") {
        for attempt_id in text.parse().into_iter().chain([AttemptId { retries, replacements }]) {
            prop_assert_eq!(attempt_id.to_string().parse(), Ok(attempt_id));
        }
    }

    #[test]
    fn any_text_can_be_decided_on_and_a_corrupt_record_fails_its_rollout_by_name(
        scene in scene(), key in select(&KEYS[..]),
        text in "(?s).{0,8}|-?[0-9]{1,20}|TRUE|null|\\[{200}|\\{\"(at|retries|spec)\":-?1\\}?",
    ) {
        let mut world = world(scene);
        decide(world.annotate("web-2", key, text.as_str()));
        let revision = world.revision("web-2");
        prop_assert!(!revision.reason.contains(crate::text::is_unprintable));
        if RECORDS.contains(&key) && serde_json::from_str::<Value>(&text).is_err() {
            prop_assert!(revision.phase == Phase::Failed && revision.reason.contains(key));
        }
    }

    #[test]
    fn a_damaged_frozen_config_fails_its_rollout_or_is_printed_as_it_was_read(
        scene in scene(), edits in vec((any::<Index>(), odd_value()), 1..3),
    ) {
        let mut world = world(scene);
        let frozen = world.annotation("web-2", keys::FROZEN_CONFIG).unwrap();
        let mut frozen: Value = serde_json::from_str(frozen).unwrap();
        for (index, value) in edits {
            let pointer = index.get(&pointers(&frozen, "")).clone();
            *frozen.pointer_mut(&pointer).unwrap() = value;
        }
        let text = frozen.to_string();
        let view = world.annotate("web-2", keys::FROZEN_CONFIG, text.as_str()).revision("web-2");
        match api::parse::<FrozenConfig>(&text) {
            Ok(read) => {
                prop_assert_eq!(view.spec(), Some(&read.spec.clone().into()));
                prop_assert_eq!(api::parse(&json!(read).to_string()), Ok(read));
                decide(&mut world);
            }
            Err(_) => {
                prop_assert!(matches!(view.frozen, Frozen::Unreadable(_)));
                decide(&mut world);
                prop_assert_eq!(world.revision("web-2").phase, Phase::Failed);
            }
        }
    }
}
