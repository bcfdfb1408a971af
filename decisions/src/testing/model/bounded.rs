//! The searches that are small enough for every test run.

use super::audit::Promise;
use super::checker::{assert_breaks, assert_holds};
use super::scenario::Fault::*;
use super::scenario::{ANY, Scenario};
use super::stories::*;
use super::witnesses::Witness::*;

#[track_caller]
fn assert_both_hold(scenario: Scenario) {
    assert_holds(scenario);
    assert_holds(scenario.podless());
}

#[test]
fn rolling_survives_any_one_fault() {
    let troubles = &[
        NotCreated,
        NotStarted,
        NoProgress,
        Replaced,
        FormerLeaderActs,
        Conflict,
        DeadlineMeetsSuccess,
    ];
    assert_both_hold(SURGE.under(&[ANY]).reaching(troubles));
    assert_both_hold(DIP.under(&[ANY]));
}

#[test]
fn recreate_survives_any_one_fault() {
    assert_both_hold(RECREATE.under(&[ANY]));
}

#[test]
fn a_rollback_survives_any_one_fault() {
    assert_both_hold(ROLLBACK.under(&[ANY]));
    assert_holds(RECREATE_ROLLBACK.podless().under(&[ANY]));
}

#[test]
fn hooks_survive_any_one_fault() {
    assert_both_hold(
        PRE_HOOK
            .under(&[ANY])
            .reaching(&[HookRan, HookFailed, Replaced]),
    );
    assert_both_hold(MID_HOOK.under(&[ANY]));
    assert_holds(
        POST_HOOK
            .podless()
            .under(&[ANY])
            .reaching(&[HookRan, HookIgnored]),
    );
}

#[test]
fn a_user_may_step_in_at_any_moment() {
    WITH_REQUESTS.into_iter().for_each(assert_both_hold);
    assert_holds(REVERT.podless());
}

#[test]
fn a_user_may_scale_at_any_moment_of_a_pause_or_a_hook() {
    SCALED_WHILE_HELD.into_iter().for_each(assert_both_hold);
}

#[test]
fn ready_is_true_only_for_a_generation_whose_revision_is_complete() {
    for story in [EDIT, LATEST, ROLLBACK, REVERT] {
        assert_holds(story.podless().following_readiness());
    }
    assert_both_hold(SURGE.following_readiness().under(&[ANY]));
}

#[test]
fn a_podless_cancel_survives_any_one_fault() {
    assert_holds(CANCEL.podless().under(&[ANY]));
}

#[test]
fn a_rollback_that_is_held_up_past_a_retry_needs_no_excuse() {
    for story in [RECREATE_RETRY, DIP_RETRY] {
        assert_holds(Scenario {
            excuses_late_writes: false,
            ..story.podless().under(&[&[Stall]])
        });
    }
}

// The first two limits that docs/guarantees.md admits to. If one of these fails, its text can go.

#[test]
fn a_former_leader_that_is_held_up_past_a_rollback_can_break_the_bounds() {
    let scenario = CANCEL.podless().under(&[&[FormerLeader]]);
    assert_holds(scenario);
    assert_breaks(
        Promise::RollingBounds,
        Scenario {
            excuses_late_writes: false,
            ..scenario
        },
    );
}

#[test]
fn a_former_leader_and_its_successor_can_both_use_the_room_that_a_scale_up_gives() {
    let scenario = SCALE.podless().under(&[&[FormerLeader]]);
    assert_holds(scenario);
    assert_breaks(
        Promise::RollingBounds,
        Scenario {
            excuses_late_writes: false,
            ..scenario
        },
    );
}

#[test]
fn a_hook_can_run_twice_if_its_reply_is_lost_and_its_pod_comes_and_goes_unseen() {
    assert_holds(PRE_HOOK.podless().under(&[&[LostReply], &[Eviction]]));
    assert_breaks(
        Promise::HooksRunOnce,
        PRE_HOOK
            .podless()
            .under(&[&[LostReply], &[Stall], &[Eviction]]),
    );
}
