//! The deep search.

use super::checker::assert_holds;
use super::scenario::{ANY, Scenario};
use super::stories::*;

#[test]
#[ignore = "takes minutes"]
fn every_promise_holds_in_over_a_million_states() {
    let unattended = UNATTENDED.map(|story| story.under(&[ANY, ANY]));
    let steered = STEERED.map(|story| story.under(&[ANY]));
    let with_pod = unattended.into_iter().chain(steered).chain([REVERT]);
    let states: usize = with_pod
        .clone()
        .map(Scenario::podless)
        .chain(with_pod)
        .map(assert_holds)
        .sum();
    println!("{states:>9} states in all");
    assert!(states >= 1_000_000);
}
