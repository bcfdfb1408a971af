//! Checks in a row, on samples as real servers have them: far apart, late, twice over or from two
//! replicas.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::*;

fn bounded(query: &str, max: f64) -> Value {
    json!({"name": "bounded", "threshold": {"query": query, "max": max}})
}

fn error_ratio() -> Value {
    let query = "sum(rate(requests{code='500'}[5m])) / sum(rate(requests[5m]))";
    bounded(query, 0.01)
}

/// The new pod has 100 good requests a second, and also 100 bad ones during `errors`.
fn scrape_with_errors(watch: &Watch, every: i64, errors: Range<i64>) {
    let series = |code| watch.series(&format!("requests pod=new code={code}"));
    let bad = |at: i64| 100 * (at.clamp(errors.start, errors.end) - errors.start);
    scrape(&SERVER, &series(200), (every, 300), 0..900, |at| 100 * at);
    scrape(&SERVER, &series(500), (every, 300), 0..900, bad);
}

#[tokio::test]
async fn periods_follow_the_scrape_interval_and_no_check_blames_the_data() {
    for (every, periods) in [(15, 12), (30, 7), (60, 3)] {
        let mut watch = Watch::of(&format!("every-{every}"), errors_gate());
        watch.scrape_both(&SERVER, "", (every, 300), 0..400);
        watch.check_through(80..330).await;
        watch.assert_counted_since(60 + every);
        assert_eq!(watch.run().evidence.periods, periods, "every {every}s");
    }
}

#[tokio::test]
async fn a_trial_finds_requests_at_any_moment_between_two_scrapes() {
    let watch = Watch::of("trial", errors_gate());
    watch.scrape_both(&SERVER, "", (60, 300), 0..300);
    let probe = trial(errors_gate()["compare"].clone(), "old");
    for at in (120..180).step_by(7) {
        let reading = watch.client.measure_at("trial", &probe, second(at)).await;
        let (new, old) = (
            Tally {
                bad: 60,
                total: 600,
            },
            Tally {
                bad: 60,
                total: 600,
            },
        );
        assert_eq!(reading.measured, Measured::Counts { new, old });
        assert_eq!(reading.length, Some(Span(60)));
    }
}

#[tokio::test]
async fn a_threshold_judges_each_sample_once() {
    for (namespace, query) in [
        ("spike", "max(queue)"),
        ("peak", "max_over_time(queue[5m])"),
    ] {
        let mut watch = Watch::of(namespace, bounded(query, 100.));
        let spike = |at| if at == 240 { 500 } else { 5 };
        scrape(
            &SERVER,
            &watch.series("queue pod=new"),
            (60, 300),
            0..700,
            spike,
        );
        let mut most_bad = 0;
        for at in (80..700).step_by(20) {
            watch.check(at).await;
            most_bad = most_bad.max(watch.run().streak.bad);
        }
        assert_eq!((most_bad, watch.run().streak.bad), (1, 0), "{query}");
    }
}

#[tokio::test]
async fn errors_that_end_inside_the_warm_up_are_seen_by_no_gate() {
    let mut watch = Watch::of("cold", error_ratio());
    scrape_with_errors(&watch, 15, 0..59);
    watch.check_through(80..200).await;
    let streak = &watch.run().streak;
    assert_eq!((streak.good, streak.value.as_deref()), (5, Some("0")));

    // At the end of the warm-up, the newest sample is from before the last of the errors.
    let mut watch = Watch::of("cold", errors_gate());
    let series = watch.series("requests pod=old code=200");
    scrape(&SERVER, &series, (15, 300), 0..200, |at| 100 * at);
    watch.check_through(80..200).await;
    assert_eq!(
        watch.run().evidence.new,
        Tally {
            bad: 0,
            total: 9000
        }
    );
}

#[tokio::test]
async fn one_burst_keeps_a_threshold_out_of_bounds_and_only_lasting_errors_fail_it() {
    let mut watch = Watch::of("burst", error_ratio());
    scrape_with_errors(&watch, 30, 130..133);
    watch.check_through(80..300).await;
    assert_eq!(
        (watch.run().streak.bad, watch.verdict()),
        (1, GateVerdict::Undecided)
    );
    watch.check_through(300..560).await;
    assert_eq!(watch.verdict(), GateVerdict::Passed);

    let mut watch = Watch::of("lasting", error_ratio());
    scrape_with_errors(&watch, 30, 130..900);
    watch.check_through(80..261).await;
    assert_eq!(
        (watch.run().streak.bad, watch.verdict()),
        (3, GateVerdict::Failed)
    );
}

#[tokio::test]
async fn a_sum_that_only_its_whole_range_exceeds_still_fails() {
    let mut watch = Watch::of("trickle", bounded("sum(increase(errors[2m]))", 100.));
    scrape(
        &SERVER,
        &watch.series("errors pod=new"),
        (30, 300),
        0..600,
        |at| at,
    );
    watch.check_through(80..420).await;
    assert_eq!(watch.verdict(), GateVerdict::Failed);
}

#[tokio::test]
async fn a_range_that_is_too_short_for_the_scrapes_is_named_as_the_cause_at_every_check() {
    let mut watch = Watch::of("short", bounded("sum(rate(requests[30s]))", 100.));
    watch.scrape_both(&SERVER, "", (60, 300), 0..400);
    for at in (200..300).step_by(20) {
        watch.check(at).await;
        let cause = &watch.run().no_data.as_ref().unwrap().cause;
        assert_says(cause, "samples come every 1m, so a range of 30s");
    }
}

#[tokio::test]
async fn samples_that_arrive_late_are_counted_in_their_period() {
    let mut watch = Watch::of("late", errors_gate());
    let mut arrived_until = [0, 0];
    for now in (100..400).step_by(20) {
        // The errors take another way, as through another shard of remote write.
        for (way, (code, rate, delay)) in [(200, 9, 25), (500, 1, 50)].into_iter().enumerate() {
            for pod in ["new", "old"] {
                let series = watch.series(&format!("requests pod={pod} code={code}"));
                let seconds = arrived_until[way]..now - delay;
                scrape(&SERVER, &series, (15, 300), seconds, |at| rate * at);
            }
            arrived_until[way] = now - delay;
        }
        watch.check_through(now..now + 1).await;
        assert!(watch.run().counted_until <= second(60.max(now - 50)));
    }
    watch.assert_counted_since(75);

    watch.check(400).await;
    let cause = cause_of_no_answer(watch.check(460).await.measured);
    assert_says(&cause, "has had no new sample for 1m 54s");
}

#[tokio::test]
async fn behind_two_replicas_good_and_total_come_from_the_same_one() {
    let replicas = Arc::new([start_prometheus(), start_prometheus()]);
    let gate = json!({"name": "slow", "compare": {"good": "fast", "total": "requests"}});
    let mut watch = Watch::of("pair", gate);
    for (replica, first) in replicas.iter().zip([300, 13_700]) {
        for series in [
            "fast pod=new",
            "fast pod=old",
            "requests pod=new",
            "requests pod=old",
        ] {
            // Every request is good. Their rate rises, so no two stretches of time have as many.
            scrape(replica, &watch.series(series), (30, first), 0..500, |at| {
                at * at
            });
        }
    }
    let (asked, behind) = (Arc::new(AtomicUsize::new(0)), replicas.clone());
    let flag = serve(post(async move |form: String| {
        let replica = &behind[asked.fetch_add(1, Ordering::Relaxed) % 2];
        forward(replica, form).await.to_string()
    }));
    watch.client = client(&flag.await).unwrap();
    watch.check_through(80..400).await;
    let evidence = &watch.run().evidence;
    assert_eq!((evidence.new.bad, evidence.old.bad), (0, 0));
    assert_eq!(watch.verdict(), GateVerdict::Passed);
}

#[tokio::test]
async fn a_pod_that_is_scraped_twice_counts_once() {
    for (namespace, first, second, later_by) in [
        ("jobs", "job=a", "job=b team=shop", 11_000),
        (
            "services",
            "job=a service=web",
            "job=a service=live",
            11_000,
        ),
        (
            "replicas",
            "prometheus_replica=0",
            "prometheus_replica=1",
            11_000,
        ),
        ("in-step", "job=a", "job=b", 0),
    ] {
        let mut watch = Watch::of(namespace, errors_gate());
        watch.scrape_both(&SERVER, first, (30, 300), 0..300);
        watch.scrape_both(&SERVER, second, (30, 300 + later_by), 0..300);
        watch.check_through(80..280).await;
        watch.assert_counted_since(90);

        for (query, value) in [("sum(rate(requests[1m]))", "10"), ("count(requests)", "2")] {
            let mut watch = Watch::of(namespace, bounded(query, 100.));
            watch.check(280).await;
            assert_eq!(
                watch.run().streak.value.as_deref(),
                Some(value),
                "{namespace}"
            );
        }
    }
}

#[tokio::test]
async fn two_ports_and_an_applications_own_label_service_are_not_taken_for_copies() {
    for (namespace, first, other, later_by) in [
        (
            "ports",
            "job=a instance=pod:80",
            "job=b instance=pod:81",
            11_000,
        ),
        ("own-label", "job=a service=cart", "job=a service=search", 0),
    ] {
        let mut watch = Watch::of(namespace, errors_gate());
        watch.scrape_both(&SERVER, first, (30, 300), 0..300);
        watch.scrape_both(&SERVER, other, (30, 300 + later_by), 0..300);
        // By then one scrape interval has ended, in which each of the two has had 300 requests.
        watch.check(140).await;
        assert_eq!(
            watch.run().evidence.new,
            Tally {
                bad: 60,
                total: 600
            },
            "{namespace}"
        );
    }
}

#[tokio::test]
async fn a_latency_gate_works_on_a_native_histogram() {
    let compare = |good, total| json!({"name": "slow", "compare": {"good": good, "total": total}});
    let gate = compare(
        "histogram_fraction(-Inf, 0.5, latency)",
        "histogram_count(latency)",
    );
    let mut watch = Watch::of("native", gate);
    // The new pod restarts at the second 150, and a fifth of its requests are slow.
    for (pod, slow, restart) in [("new", 2, 150), ("old", 0, 999)] {
        let sample = |at: i64| {
            let age = at / 1000 % restart;
            let (fast, slow) = ((10 - slow) * age, slow * age);
            (at, Sample::Histogram { fast, slow })
        };
        let series = watch.series(&format!("latency pod={pod}"));
        write(&SERVER, &series, scrapes((30, 300), 0..290).map(sample));
    }
    watch.check_through(80..161).await;
    watch.check(220).await;
    watch.check_through(260..281).await;
    let evidence = &watch.run().evidence;
    assert_eq!(
        evidence.new,
        Tally {
            bad: 300,
            total: 1500
        }
    );
    assert_eq!(
        evidence.old,
        Tally {
            bad: 0,
            total: 1800
        }
    );
    assert_eq!(watch.verdict(), GateVerdict::Failed);

    let quantile = "histogram_quantile(0.95, sum(rate(latency[1m])))";
    let mut watch = Watch::of("native", bounded(quantile, 0.5));
    watch.check(280).await;
    assert_eq!(watch.run().streak.bad, 1);

    for (gate, advice) in [
        (
            compare("latency_bucket{le='0.5'}", "latency_count"),
            "use histogram_fraction(0, BOUND, latency)",
        ),
        (
            bounded("sum(latency)", 1.),
            "the result is a native histogram",
        ),
    ] {
        let reading = Watch::of("native", gate).check(280).await;
        assert_says(&cause_of_nothing(reading.measured), advice);
    }
}
