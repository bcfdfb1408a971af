//! Gates on a real Prometheus that scrapes real pods, behind Traefik and under constant load.

use std::fs;
use std::sync::{Mutex, Once};
use std::time::Duration;

use testbed::Prometheus;

use super::shop::{Shop, canary};
use crate::kit::*;

/// Version 3 is ready, and fails every fifth request. During an outage, every version does.
const SERVE: &str = r#"trap 'exit 0' TERM
    mkdir /tmp/cgi-bin; cd /tmp; touch 200 500 all
    cat >cgi-bin/index.cgi <<'END'
#!/bin/sh
echo >>/tmp/all; code=200
if test $APP_VERSION = 3 -o -e /holds/outage && test $(($(wc -c </tmp/all) % 5)) = 0; then code=500; fi
echo >>/tmp/$code
printf 'HTTP/1.0 %s X\r\nContent-Length: 1\r\n\r\n%s' $code $APP_VERSION
END
    cat >cgi-bin/metrics <<'END'
#!/bin/sh
printf 'Content-Type: text/plain\r\n\r\n'
for code in 200 500; do
    if test -s /tmp/$code; then echo "http_requests_total{code=\"$code\"} $(wc -c </tmp/$code)"; fi
done
END
    chmod +x cgi-bin/*
    httpd -f -p 8080 -h /tmp & wait"#;

/// Each request starts a process, so two loads at once would be too much for a small machine.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

/// Runs the Prometheus that the daemon has been told of. Debian's build cannot discover pods by
/// itself, so they are listed for it, with the labels that a discovery would give.
fn start_prometheus(site: &Site) {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| {
        let (api, file) = (site.api.clone(), site.cluster.dir().join("targets.json"));
        let job =
            json!({"metrics_path": "/cgi-bin/metrics", "file_sd_configs": [{"files": [file]}]});
        let prometheus = Prometheus::at(&site.prometheus_address(), job).unwrap();
        let target = |pod: &Value| {
            let labels = json!({"namespace": pod["metadata"]["namespace"], "pod": pod.name()});
            let address = format!("{}:8080", pod["status"]["podIP"].as_str()?);
            Some(json!({"targets": [address], "labels": labels}))
        };
        std::thread::spawn(move || {
            let _running = prometheus;
            while let Ok(pods) = api.get("/api/v1/pods?labelSelector=scraped") {
                let targets: Value = pods.list("/items").iter().filter_map(target).collect();
                let next = file.with_extension("next");
                fs::write(&next, targets.to_string()).unwrap();
                fs::rename(&next, &file).unwrap();
                std::thread::sleep(Duration::from_secs(1));
            }
        });
    });
}

/// Its analysis is step 2, at weight 20.
fn open_shop() -> Shop {
    let project = super::project();
    start_prometheus(&project.site);
    let mut policy = canary(json!([{"setWeight": 20}, {"analysis": {}}, {"setWeight": 60}]));
    policy["gates"] = json!([errors_gate()]);
    policy["gates"][0]["compare"]["margin"] = json!(2);
    policy["interval"] = json!("2s");
    Shop::open_in(project, policy, |app| {
        app.spec(json!({"template": {"metadata": {"labels": {"scraped": "yes"}}}}))
            .container(json!({"command": ["sh", "-c", SERVE]}))
    })
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn a_ready_revision_that_fails_requests_is_undone_at_its_first_weight_and_a_healthy_one_completes()
{
    let _turn = ONE_AT_A_TIME.lock();
    let shop = open_shop();
    let routes = shop.record("httproutes");
    shop.release_version("3");
    let why = shop.fails("web-2");
    println!("{why}");
    assert_has(&why, "at step 2 of 4, ");
    assert_has(&why, "requests, against 0% of ");
    shop.await_clean_up("web-1");
    let weight_of_canary = |route: &Value| {
        let mut backends = route.list("/spec/rules/0/backendRefs").iter();
        backends.find(|it| it["name"] == "web-preview")?["weight"].as_u64()
    };
    let changes = routes.changes();
    let weights = changes
        .iter()
        .filter_map(|change| weight_of_canary(&change.object));
    assert_eq!(weights.max(), Some(20));

    let since = shop.answers().len();
    shop.release_version("2");
    shop.await_step(3, 2);
    println!("{}", shop.await_event("web", "AnalysisPassed"));
    shop.completes("web-3");
    assert!(shop.answers()[since..].iter().all(|it| it.outcome.is_ok()));
}

#[test]
#[ignore = "needs root: run by `make test-in-cluster`"]
fn a_healthy_revision_is_not_undone_while_both_revisions_fail_alike() {
    let _turn = ONE_AT_A_TIME.lock();
    let shop = open_shop();
    shop.hold("outage");
    shop.release_version("2");
    shop.await_step(2, 2);
    // The faulty revision fails within a third of these.
    let revision = shop.await_that("rc/web-2", "to be compared for long", |rc| {
        assert_ne!(rc.phase(), "Failed", "{:?}", rc.annotation(REASON));
        evidence(rc)["periods"].as_u64() >= Some(12)
    });
    let evidence = evidence(&revision);
    println!("{evidence}");
    for side in ["new", "old"] {
        let count = |what: &str| evidence[side][what].as_f64().unwrap();
        assert!(
            (0.15..0.25).contains(&(count("bad") / count("total"))),
            "{evidence}"
        );
    }
}

fn evidence(revision: &Value) -> Value {
    revision.record("rolloutd.dev/progress")["steps"]["gates"]["gates"][0]["evidence"].clone()
}
