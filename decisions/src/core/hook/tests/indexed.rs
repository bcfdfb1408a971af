//! Hooks that run as an Indexed Job.

use super::*;
use crate::observed::Kind;

fn indexed(policy: &str) -> Value {
    merged(
        hook(policy),
        json!({"execNewPod": {"indexed": {"completions": 6}}}),
    )
}

#[test]
fn an_indexed_hook_is_done_when_its_job_is_and_not_when_a_pod_is() {
    let mut world = during(indexed("Abort"));
    assert_eq!(world.names(Kind::Job), [HOOK]);
    world
        .start_index(HOOK, 0)
        .patch("web-2-hook-pre-0", kubelet::succeeded());
    world
        .start_index(HOOK, 1)
        .patch("web-2-hook-pre-1", kubelet::failed("lifecycle", 1, ""));
    assert_eq!(world.deploy(), waits());
    assert_eq!(
        world
            .patch(HOOK, kubelet::job_ended("Complete", "0-5", ""))
            .finish(),
        Exit::Done
    );
}

#[test]
fn a_failure_names_the_indexes_and_blames_the_first_that_failed() {
    let mut world = during(indexed("Abort"));
    for index in [5, 3, 2] {
        let status = kubelet::failed("lifecycle", 10 + index as i32, "");
        world
            .start_index(HOOK, index)
            .patch(&format!("{HOOK}-{index}"), status);
    }
    assert_eq!(
        failure(world.patch(HOOK, kubelet::job_ended("Failed", "0,1,4", "2,3,5"))),
        "pre hook: failed indexes: 2-3,5; completed: 0-1,4; \
         index 2: \"lifecycle\" exited with code 12 \
         (image: shop:1); for logs run: kubectl -n shop logs web-2-hook-pre-2 -c lifecycle"
    );
}

#[test]
fn with_no_pod_to_blame_the_job_controllers_words_stand() {
    let why = failure(during(indexed("Abort")).patch(HOOK, kubelet::job_ended("Failed", "0", "1")));
    assert_eq!(
        why,
        "pre hook: failed indexes: 1; completed: 0; pending: 2-5; Job has failed indexes"
    );
}

#[test]
fn a_deleted_job_has_failed_once_its_pods_have_stopped() {
    let mut world = during(indexed("Abort"));
    assert_eq!(world.start_index(HOOK, 0).remove(HOOK).deploy(), waits());
    assert_eq!(
        world.delete("web-2-hook-pre-0", Grace::Usual).deploy(),
        waits_until(40)
    );
    assert_says(
        &failure(world.reap()),
        r#"its Job "web-2-hook-pre" is gone"#,
    );
}

#[test]
fn retry_makes_a_new_job_only_once_the_old_ones_pods_have_stopped() {
    let mut world = during(indexed("Retry"));
    world.start_index(HOOK, 0).remove(HOOK).at(60).deploy();
    assert_eq!(creations(&mut world), 0);
    world.remove("web-2-hook-pre-0").deploy();
    assert_eq!(creations(&mut world), 1);
}
