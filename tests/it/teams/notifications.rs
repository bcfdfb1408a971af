//! Notifications, against a receiver that hangs, fails and recovers.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::StatusCode;
use ring::hmac;

use super::*;

for_both_kinds!(every_message_arrives_although_the_receiver_fails_and_the_leader_is_killed);

fn every_message_arrives_although_the_receiver_fails_and_the_leader_is_killed(kind: Workload) {
    let (project, receiver) = (Project::without_daemon().of(kind), Receiver::start());
    let flags = ["--plain-http-receiver", &receiver.address];
    let leader = project.start_daemon_with(&flags);
    receiver.store_in(&project);
    let events = ["Started", "AwaitingApproval", "Complete"];
    let notify = json!([{"secret": "chat", "format": "cloudevents", "events": events}]);
    project.set_policy(json!({"steps": [{"setWeight": 50}, {"pause": {}}], "notify": notify}));

    project.deploy(&web().careful());
    wait_until("the first try", || !receiver.inbox.lock().tried.is_empty());
    project.apply(&web().careful().image("2"));
    project.await_approval(2, 2);
    let standby = project.start_daemon_with(&flags);
    leader.process.signal("KILL");
    receiver.inbox.lock().status = Some(StatusCode::SERVICE_UNAVAILABLE);
    standby.await_metric("rolloutd_leader", 1.);
    let name = project.argument("web");
    project.rolloutd(&format!("promote {name}")).succeeds();
    project.completes("web-2");

    let series = format!(
        "rolloutd_notifications_undelivered{{name=\"web\",namespace=\"{}\"}}",
        project.namespace
    );
    standby.await_metric(&series, 5.);
    assert_has(
        &project.rolloutd(&format!("status {name}")).succeeds(),
        "it answers with a server error",
    );
    assert_eq!(receiver.taken().len(), 0);

    receiver.inbox.lock().status = Some(StatusCode::ACCEPTED);
    wait_until("the outbox to empty", || {
        standby.metric(&series).is_none() && receiver.taken().len() >= 5
    });
    let taken = receiver.taken();
    let told = Vec::from_iter(
        taken
            .iter()
            .map(|it| format!("{} {}", it["data"]["revision"], it.text("/data/event"))),
    );
    assert_eq!(
        told,
        [
            "1 Started",
            "1 Complete",
            "2 Started",
            "2 AwaitingApproval",
            "2 Complete"
        ]
    );
    assert_eq!(
        receiver.inbox.lock().tried[0],
        taken[0],
        "the new leader sends the same message"
    );

    let (headers, body) = receiver.inbox.lock().taken[0].clone();
    let header = |name: &str| headers[name].to_str().unwrap();
    let signed = format!(
        "{}.{}.{body}",
        header("webhook-id"),
        header("webhook-timestamp")
    );
    let signature = STANDARD.decode(&header("webhook-signature")[3..]).unwrap();
    hmac::verify(
        &hmac::Key::new(hmac::HMAC_SHA256, b"secret"),
        signed.as_bytes(),
        &signature,
    )
    .unwrap();

    let objects = project
        .kubectl("get events,dc,deploy,rolloutruns -o json")
        .succeeds();
    assert!(!(objects + &leader.log() + &standby.log()).contains(TOKEN));
}

#[test]
fn a_trial_message_says_what_is_wrong_and_a_namespaces_receiver_is_in_the_daemons_namespace() {
    let (project, receiver) = (Project::without_daemon(), Receiver::start());
    let home = project.neighbour();
    let _daemon = project.start_daemon_from(&home, &["--plain-http-receiver", &receiver.address]);
    receiver.inbox.lock().status = Some(StatusCode::OK);
    project.set_cluster_policy(json!({"notify": [{"secret": "chat", "format": "slack"}]}));
    project.set_policy(json!({"notify": [{"secret": "own", "format": "teams"}]}));
    // Only the port differs from that of the allowed receiver.
    project.post(
        "secrets",
        json!({"metadata": {"name": "own"}, "stringData": {"url": "https://127.0.0.1:1/a"}}),
    );
    receiver.store_in(&project);
    project.deploy(&web().careful());
    project.await_object("rolloutruns/web-1.dc");

    let user = project.user("bob", &[]);
    let answer = user.rolloutd("notify web").exits(3);
    assert_has(
        &answer,
        &format!(
            "chat fails: there is no such Secret in the namespace {}",
            home.namespace
        ),
    );
    assert_has(&answer, "own fails: 127.0.0.1:1 is not an allowed host");

    receiver.store_in(&home);
    project.set_policy(json!({}));
    assert_has(
        &user.rolloutd("notify web").succeeds(),
        "chat has the message",
    );
    assert_eq!(
        receiver.taken()[1]["blocks"][1]["text"]["text"],
        "bob asked for a trial message"
    );

    // Such a name would make the request for a policy one for a subresource, which is forbidden.
    project.annotate("dc/web", "rolloutd.dev/policy", "team/careful");
    assert_has(
        &user.rolloutd("notify web").succeeds(),
        "chat has the message",
    );
}

for_both_kinds!(a_receiver_that_fails_before_the_first_revision_shows_in_the_status_and_the_metric);

fn a_receiver_that_fails_before_the_first_revision_shows_in_the_status_and_the_metric(
    kind: Workload,
) {
    let project = Project::without_daemon().of(kind);
    let daemon = project.start_daemon();
    project.set_policy(json!({"notify": [{"secret": "absent", "format": "slack"}]}));
    let mut workload = web().careful();
    workload.0["metadata"]["annotations"]["rolloutd.dev/after"] = json!("deployment/backend");
    project.apply(&workload);

    let namespace = &project.namespace;
    daemon.await_metric(
        &format!("rolloutd_notifications_undelivered{{name=\"web\",namespace=\"{namespace}\"}}"),
        1.,
    );
    assert_has(
        &project.kubectl("get dc,deploy -o json").succeeds(),
        "the Secret absent",
    );
}
