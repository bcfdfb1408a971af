//! The deep search.

use super::checker::assert_holds;
use super::scenario::{ANY, Scenario};
use super::stories::*;

#[test]
#[ignore = "takes minutes"]
fn scaling_during_a_pause_or_a_hook_survives_any_one_fault() {
    let with_pod = SCALED_WHILE_HELD.map(|story| story.under(&[ANY]));
    let podless = with_pod.map(Scenario::podless);
    let states: usize = podless.into_iter().chain(with_pod).map(assert_holds).sum();
    println!("{states:>9} states in all");
}

#[test]
#[ignore = "takes minutes"]
fn every_promise_holds_in_over_a_million_states() {
    let unattended = UNATTENDED.map(|story| story.under(&[ANY, ANY]));
    let with_requests = WITH_REQUESTS.map(|story| story.under(&[ANY]));
    let with_pod = unattended.into_iter().chain(with_requests).chain([REVERT]);
    let states: usize = with_pod
        .clone()
        .map(Scenario::podless)
        .chain(with_pod)
        .map(assert_holds)
        .sum();
    println!("{states:>9} states in all");
    assert!(states >= 1_000_000);
}
