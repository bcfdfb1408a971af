//! The deadline of a hook that no kubelet ends.

use super::*;

#[test]
fn a_hook_that_finds_no_node_fails_at_its_deadline_in_the_schedulers_words() {
    let mut world = during(hook("Abort"));
    world.patch(HOOK, kubelet::unschedulable("0/3 nodes are available"));
    world.restart().now = just_before(21_600);
    assert_eq!(world.deploy(), waits());
    assert_eq!(
        failure(world.at(21_600)),
        "pre hook: ran past activeDeadlineSeconds (21600s): \
         cannot be scheduled: 0/3 nodes are available"
    );
}

#[test]
fn retry_does_not_start_the_deadline_again_with_each_pod() {
    let mut world = during(hook("Retry"));
    assert_eq!(world.remove(HOOK).at(20_000).deploy(), waits());
    assert_eq!(creations(&mut world), 1);
    assert_says(&failure(world.at(21_600)), "ran past activeDeadlineSeconds");
}

#[test]
fn under_ignore_the_rollout_goes_on_only_once_the_hook_has_stopped() {
    let mut world = during(hook("Ignore"));
    world.patch(HOOK, kubelet::running()).at(21_600).deploy();
    assert!(world.is_terminating(HOOK));
    assert_eq!(world.sizes(), [4, 0]);
    assert_eq!(world.reap().finish(), Exit::Done);
}

#[test]
fn a_success_that_the_cache_has_missed_outranks_the_deadline() {
    let mut world = during(hook("Abort"));
    world.lag(HOOK).patch(HOOK, kubelet::succeeded());
    assert_eq!(world.at(21_600).finish(), Exit::Done);
}
