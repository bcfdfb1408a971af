//! Workloads that come after others.

use super::*;

#[test]
fn a_release_waits_for_an_edit_of_its_peer_that_comes_seconds_later() {
    let plain = World::serving(json!({"strategy": {"executor": "Controller"}}));
    for mut world in both(&json!({})).into_iter().chain([plain]) {
        come_after(set_backend(&mut world, rolled_out(1)), "deployment/backend").wait(10);
        assert_eq!(world.set_image("shop:2").wait(4).sizes(), [4]);
        world.patch(BACKEND, json!({"spec": {"minReadySeconds": 1}}));
        assert_eq!(world.wait(3600).sizes(), [4]);
        assert_stands(
            &world,
            WorkloadState::Progressing,
            "deployment/backend, which is not Healthy yet",
        );
        assert_eq!(
            set_backend(&mut world, rolled_out(2)).wait(1).sizes(),
            [0, 4]
        );
    }
}

#[test]
fn a_peer_that_is_missing_has_failed_or_closes_a_circle_is_named() {
    for mut world in both(&json!({})) {
        come_after(&mut world, "backend")
            .set_image("shop:2")
            .wait(10);
        assert_stands(
            &world,
            WorkloadState::Blocked,
            r#""backend" is neither deployment/NAME nor dc/NAME"#,
        );
        come_after(&mut world, " deploy/backend, ").wait(10);
        assert_stands(
            &world,
            WorkloadState::Blocked,
            "deployment/backend, which does not exist",
        );

        let failed =
            json!({"conditions": [condition("Progressing", "False", "ProgressDeadlineExceeded")]});
        set_backend(&mut world, merged(rolled_out(1), failed)).wait(1);
        assert_stands(
            &world,
            WorkloadState::Blocked,
            "deployment/backend, which is Failed",
        );
        assert_eq!(world.edit_spec(json!({"replicas": 5})).wait(1).sizes(), [5]);
        assert_eq!(standing(&world).0, WorkloadState::Blocked);
        world
            .patch(BACKEND, json!({"spec": {"replicas": 2}}))
            .wait(1);
        assert_eq!(
            standing(&world).0,
            WorkloadState::Blocked,
            "its status is only behind"
        );
        world.patch(BACKEND, json!({"spec": {"replicas": 1}}));

        let own = PeerName {
            kind: world.revision("web-1").workload_kind,
            name: "web".to_owned(),
        };
        set_backend(&mut world, rolled_out(3))
            .annotate(BACKEND, keys::AFTER, own.to_string())
            .wait(10);
        assert_stands(
            &world,
            WorkloadState::Blocked,
            &format!("{own} after deployment/backend after {own}"),
        );
        assert_eq!(
            world.annotate(BACKEND, keys::AFTER, ()).wait(1).sizes(),
            [0, 5]
        );
    }
}

#[test]
fn a_guarded_peer_is_healthy_only_at_its_current_spec() {
    let (healthy, failed) = (
        condition("Guarded", "True", "Healthy"),
        condition("Guarded", "True", "Failed"),
    );
    let fence =
        |generation: u8| condition("StatusFenced", "True", &format!("Generation{generation}"));
    for (status, state) in [
        (json!({"conditions": [healthy]}), WorkloadState::Healthy),
        (
            json!({"conditions": [healthy], "observedGeneration": 1}),
            WorkloadState::Progressing,
        ),
        (
            json!({"conditions": [healthy], "updatedReplicas": 0}),
            WorkloadState::Progressing,
        ),
        (
            json!({"conditions": [failed, fence(2)], "observedGeneration": 1}),
            WorkloadState::Failed,
        ),
        (
            json!({"conditions": [failed, fence(1)]}),
            WorkloadState::Progressing,
        ),
    ] {
        let backend = json!({
            "metadata": {"name": "backend", "generation": 2},
            "spec": {"replicas": 1},
            "status": merged(rolled_out(2), status.clone()),
        });
        let Object::Peer(peer) = entry(Kind::PeerDeployment, &backend).unwrap().object else {
            unreachable!()
        };
        assert_eq!(peer.state, state, "{status}");
    }
}

#[test]
fn a_chain_has_a_limit_and_a_diamond_is_no_circle() {
    let names = |text: &str| PeerName::list(text).unwrap();
    let own = &names("dc/own")[0];
    let diamond = |it: &PeerName| (it.name != "base").then(|| names("dc/base"));
    assert_eq!(
        order::all_earlier(own, &names("dc/left,dc/right"), diamond),
        Ok(names("dc/left,dc/right,dc/base"))
    );

    let chain =
        |length| move |it: &PeerName| (it.name.len() < length).then(|| names(&format!("{it}a")));
    assert_eq!(
        order::all_earlier(own, &names("dc/a"), chain(8))
            .unwrap()
            .len(),
        8
    );
    assert_says(
        &order::all_earlier(own, &names("dc/a"), chain(9)).unwrap_err(),
        "more than 8 in a row",
    );
    assert_says(
        &PeerName::list(&"dc/a,".repeat(11)).unwrap_err(),
        "more than 10",
    );
}
