//! The deep search.

use super::checker::assert_all_hold;
use super::scenario::{ANY, Scenario};
use super::stories::*;

fn with_both_executors(stories: &[Scenario]) -> impl Iterator<Item = Scenario> {
    let podless = stories.iter().map(|story| story.podless());
    podless.chain(stories.iter().copied())
}

#[test]
#[ignore = "takes minutes"]
fn scaling_during_a_pause_or_a_hook_survives_any_one_fault() {
    let stories = SCALED_WHILE_HELD.map(|story| story.under(&[ANY]));
    assert_all_hold(with_both_executors(&stories));
}

#[test]
#[ignore = "takes minutes"]
fn an_unattended_rollout_survives_any_two_faults_in_over_a_million_states() {
    let stories = UNATTENDED.map(|story| story.under(&[ANY, ANY]));
    assert!(assert_all_hold(with_both_executors(&stories)) >= 1_000_000);
}

#[test]
#[ignore = "takes minutes"]
fn a_users_requests_survive_any_one_fault() {
    let mut stories = WITH_REQUESTS.map(|story| story.under(&[ANY])).to_vec();
    stories.push(REVERT);
    assert_all_hold(with_both_executors(&stories));
}
