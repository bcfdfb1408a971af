//! The timeline outlasts the events.

use super::*;

for_both_kinds!(without_any_event_it_says_who_approved_and_which_gate_failed_on_what_numbers);

fn without_any_event_it_says_who_approved_and_which_gate_failed_on_what_numbers(kind: Workload) {
    let project = Project::without_daemon().of(kind);
    let prometheus = project.start_prometheus();
    let _daemon = project.start_daemon_asking(&prometheus);
    let (alice, name) = (
        project.user("alice", &["release-managers"]),
        project.argument("web"),
    );
    let mut policy = production();
    policy.as_object_mut().unwrap().remove("enforce");
    project.set_policy(policy.clone());
    project.deploy(&web().careful());
    project.apply(&web().careful().image("2"));
    project.await_approval(2, 2);
    project.await_object(&project.run_of("web-2"));
    let began = chrono::Utc::now();
    alice
        .rolloutd(&format!("promote {name} --reason CHG-7"))
        .succeeds();
    project.completes("web-2");

    json_patch::merge(
        &mut policy,
        &json!({"gates": [errors_gate()], "interval": "1s"}),
    );
    project.set_policy(policy);
    project.apply(&web().careful().image(FAULTY));
    project.fails("web-3");
    alice
        .rolloutd(&format!("undo {name} --reason INC-9"))
        .succeeds();
    project.await_state("web", "Healthy");
    project.kubectl("delete events --all").succeeds();

    let timeline = alice
        .rolloutd(&format!("history {name} --timeline"))
        .succeeds();
    assert_has(&timeline, "alice approved step 2: \"CHG-7\"");
    let numbers =
        regex::Regex::new(r"by the gate errors: 20\.0% of [0-9,]+ requests, against 0% of [0-9]")
            .unwrap();
    assert!(numbers.is_match(&timeline), "{timeline}");
    assert_has(&timeline, "alice asked to undo it: \"INC-9\"");
    let stored = project.get(&project.run_of("web-2"));
    let approval = stored
        .list("/status/timeline")
        .iter()
        .find(|it| it["event"] == "Approved")
        .unwrap();
    assert!(
        (began..chrono::Utc::now()).contains(
            &approval
                .text("/time")
                .parse::<chrono::DateTime<chrono::Utc>>()
                .unwrap()
        ),
        "{approval}"
    );
}
