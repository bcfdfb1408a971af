//! Daemons and API servers that stop.

use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::kit::*;

const LEADER: &str = "rolloutd_leader";

#[test]
fn a_standby_takes_over_at_once_after_sigterm_and_within_twenty_seconds_of_sigkill() {
    let project = Project::alone();
    let first = project.start_daemon();
    first.await_metric(LEADER, 1.);
    let second = project.start_daemon();
    project.deploy(&config("web"));
    let completed = r#"rolloutd_rollouts_total{reason="complete",strategy="rolling"}"#;
    let configs = r#"openshift_apps_deploymentconfigs_strategy_total{type="rolling"}"#;
    assert_eq!(
        [LEADER, completed, configs].map(|series| first.metric(series)),
        [Some(1.); 3]
    );
    assert_eq!(
        [LEADER, completed, configs].map(|series| second.metric(series)),
        [Some(0.), Some(0.), None]
    );

    let hand_over = |from: &Daemon, signal, to: &Daemon| {
        let began = Instant::now();
        from.process.signal(signal);
        to.await_metric(LEADER, 1.);
        println!("the handover after SIG{signal} took {:?}", began.elapsed());
        began.elapsed()
    };
    assert!(hand_over(&first, "TERM", &second) < Duration::from_secs(2));
    let third = project.start_daemon();
    assert!(hand_over(&second, "KILL", &third) < Duration::from_secs(20));
    project.apply(&config("web").image("2"));
    project.completes("web-2");
}

#[test]
fn killing_both_replicas_during_a_hook_loses_nothing() {
    let project = Project::without_daemon();
    let history = PodHistory::start(&project);
    let replicas = [project.start_daemon(), project.start_daemon()];
    project.apply(
        &config("web")
            .replicas(3)
            .rolling(json!({"pre": hook("Abort", &["hold"]), "post": hook("Abort", &["true"])})),
    );
    project.await_running("web-1-hook-pre");
    replicas
        .iter()
        .for_each(|daemon| daemon.process.signal("KILL"));
    project.evict("web-1-deploy");
    project.finish("web-1-hook-pre", 0);

    let _replicas = [project.start_daemon(), project.start_daemon()];
    assert_eq!(project.completes("web-1")["status"]["availableReplicas"], 3);
    assert_eq!(
        ["pre", "post"].map(|stage| history.runs_of(&format!("web-1-hook-{stage}"))),
        [1, 1]
    );
}

#[test]
fn a_leader_that_cannot_renew_stops_writing_before_another_starts() {
    let project = Project::without_daemon();
    let is_cut_off = Arc::new(AtomicBool::new(false));
    let last_write = Arc::new(Mutex::new(None));
    let (cut, written) = (is_cut_off.clone(), last_write.clone());
    let (leader, _proxy) = project.start_daemon_behind(move |call| {
        let is_lease = call.path.contains("/leases");
        if is_lease && cut.load(Ordering::SeqCst) {
            return Treatment::Refuse(500);
        }
        if !is_lease && call.method != "GET" {
            *written.lock().unwrap() = Some(chrono::Utc::now());
        }
        Treatment::Forward
    });
    leader.await_metric(LEADER, 1.);
    let standby = project.start_daemon();
    project.deploy(&config("web").replicas(0));

    is_cut_off.store(true, Ordering::SeqCst);
    let mut edits = 0;
    wait_until("the standby to lead", || {
        // Each edit gives whoever leads a status to write.
        edits += 1;
        project.patch("dc/web", json!({"spec": {"revisionHistoryLimit": edits}}));
        standby.metric(LEADER) == Some(1.)
    });
    project.reconciled("web");
    assert_eq!(leader.metric(LEADER), Some(0.));
    let acquired: chrono::DateTime<chrono::Utc> = project
        .get("leases/rolloutd")
        .text("/spec/acquireTime")
        .parse()
        .unwrap();
    assert!(last_write.lock().unwrap().unwrap() < acquired);
}

#[test]
fn a_rollout_and_its_status_outlast_a_restart_of_the_api_server() {
    let project = Project::on(Site::installed).with_daemon();
    project.apply(
        &config("web")
            .replicas(2)
            .rolling(json!({"pre": hook("Abort", &["hold"])})),
    );
    let hook = project.await_running("web-1-hook-pre");
    let mut status = project
        .rolloutd("status web")
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    std::io::Read::read_exact(status.stdout.as_mut().unwrap(), &mut [0]).unwrap();

    project.site.cluster.restart_api_server().unwrap();
    project.finish("web-1-hook-pre", 0);
    project.completes("web-1");
    assert!(status.wait().unwrap().success());
    assert_eq!(project.get("pods/web-1-hook-pre").uid(), hook.uid());
}

#[test]
fn a_namespace_whose_requests_hang_delays_no_other_deadline() {
    let busy = Project::on(Site::installed);
    let quiet = busy.neighbour();
    // There are more configs than the daemon has workers, and the request that creates each
    // deployer pod hangs, as it would on a slow admission webhook.
    let (stuck, gate) = (busy.path("pods"), Arc::new(std::sync::RwLock::new(())));
    let closed = gate.write().unwrap();
    let waiting = gate.clone();
    let judge = move |call: &Call| {
        if call.method == "POST" && call.path.starts_with(&stuck) {
            drop(waiting.read());
        }
        Treatment::Forward
    };
    let proxy = testbed::Proxy::start(
        &busy
            .site
            .cluster
            .kubeconfig_for("rolloutd-system", "rolloutd")
            .unwrap(),
        judge,
    )
    .unwrap();
    let daemon = Daemon::start(proxy.kubeconfig(), &[]);
    quiet.limit_pods(0);
    (0..200).for_each(|number| busy.apply(&config(&format!("web{number}")).replicas(0)));
    daemon.await_metric(r#"rolloutd_active_rollouts{phase="New"}"#, 200.);

    quiet.apply(&config("web").rolling(json!({"timeoutSeconds": 1})));
    quiet.fails("web-1");
    // The sum is zero until the daemon has counted this timeout, which it does after the write.
    daemon.await_metric("rolloutd_timeout_lateness_seconds_count", 1.);
    let lateness = daemon
        .metric("rolloutd_timeout_lateness_seconds_sum")
        .unwrap();
    // A hanging request holds its worker for 10 s, so waiting for one would take about that long.
    assert!(lateness < 5., "the timeout came {lateness} s late");
    drop(daemon);
    busy.limit_pods(0);
    drop(closed);
}
