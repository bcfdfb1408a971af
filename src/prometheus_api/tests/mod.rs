//! Gates on a real Prometheus. Its samples are written with times of the test's choosing, so a test
//! of minutes takes no time.

mod queries;
mod scrapes;
mod servers;

use std::ops::Range;
use std::sync::{Arc, LazyLock, Once};
use std::time::Duration;

use axum::routing::{MethodRouter, post};
use chrono::TimeDelta;
use clap::{Args, FromArgMatches};
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};
use testbed::Prometheus;
use testbed::Sample::{self, Number};

use super::*;
use crate::api::{GateRun, GateTest, GatesRun, Span, Tally, Time};
use crate::core::gates;
use crate::core::gates::GateVerdict;
use crate::observed::{Measured, Period, Probe, Reading, WarmPod};
use crate::testing::fixtures::{assert_says, errors_gate};

/// Tests share it. Each has a namespace or a pod of its own.
static SERVER: LazyLock<Prometheus> = LazyLock::new(start_prometheus);

fn start_prometheus() -> Prometheus {
    // Starting it blocks, which a runtime's own thread may not do.
    let start = || Prometheus::empty().unwrap();
    std::thread::spawn(start).join().unwrap()
}

fn second(second: i64) -> Time {
    static START: LazyLock<i64> = LazyLock::new(|| (chrono::Utc::now().timestamp() / 60 - 60) * 60);
    Time::UNIX_EPOCH + TimeDelta::seconds(*START + second)
}

/// `series` is a metric and labels, as in `requests pod=a code=200`. Times are in milliseconds.
fn write(server: &Prometheus, series: &str, samples: impl Iterator<Item = (i64, Sample)>) {
    let words = series.split_whitespace();
    let labels = words.map(|word| word.split_once('=').unwrap_or(("__name__", word)));
    let samples = samples.map(|(at, sample)| (second(0).timestamp_millis() + at, sample));
    let (labels, samples) = (Vec::from_iter(labels), Vec::from_iter(samples));
    server.write(&labels, &samples).unwrap();
}

/// The seconds between scrapes, and the milliseconds from the second 0 to the first of them.
type Rhythm = (i64, i64);

/// The times of the scrapes within some seconds, in milliseconds.
fn scrapes((every, first): Rhythm, seconds: Range<i64>) -> impl Iterator<Item = i64> {
    let all = (0..).map(move |number| first + 1000 * every * number);
    all.skip_while(move |at| at / 1000 < seconds.start)
        .take_while(move |at| at / 1000 < seconds.end)
}

/// `value` gives the series' value at a second.
fn scrape(
    server: &Prometheus,
    series: &str,
    rhythm: Rhythm,
    seconds: Range<i64>,
    value: impl Fn(i64) -> i64,
) {
    let sample = |at| (at, Number(value(at / 1000) as f64));
    write(server, series, scrapes(rhythm, seconds).map(sample));
}

fn client(flags: &str) -> anyhow::Result<Client> {
    let command = Options::augment_args(clap::Command::new("test").no_binary_name(true));
    let options =
        Options::from_arg_matches(&command.try_get_matches_from(flags.split_whitespace())?)?;
    Ok(Client::new(&options)?.unwrap())
}

/// Serves the query API on loopback, and returns the flag that names it.
async fn serve(answer: MethodRouter) -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    let routes = axum::Router::new().route("/prefix/api/v1/query", answer);
    tokio::spawn(axum::serve(listener, routes).into_future());
    format!("--prometheus http://{address}/prefix")
}

/// For a proxy: the server's reply to a query.
async fn forward(server: &Prometheus, form: String) -> Value {
    let (address, path) = (server.address.clone(), format!("/api/v1/query?{form}"));
    let (done, reply) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || done.send(testbed::http_get(&address, &path).unwrap()));
    serde_json::from_str(&reply.await.unwrap()).unwrap()
}

/// Pods that warmed up long ago.
fn pods(names: &[&str]) -> Vec<WarmPod> {
    let pod = |name: &&str| WarmPod {
        name: name.to_string(),
        warm_at: Time::UNIX_EPOCH,
    };
    names.iter().map(pod).collect()
}

fn trial(compare: Value, pod: &str) -> Probe {
    Probe::Compare {
        compare: serde_json::from_value(compare).unwrap(),
        period: Period::Last(Span(20)),
        new_pods: pods(&[pod]),
        old_pods: pods(&[pod]),
    }
}

/// In the namespace `shop`, at the second 60.
async fn threshold(client: &Client, query: &str, pod: Option<&str>) -> Measured {
    let probe = Probe::Threshold {
        query: query.to_owned(),
        period: Period::Since(second(0)),
        pods: pod.map(|pod| pods(&[pod])),
        last_bad: None,
    };
    client.measure_at("shop", &probe, second(60)).await.measured
}

#[track_caller]
fn cause_of_nothing(measured: Measured) -> String {
    match measured {
        Measured::Nothing(no_data) => no_data.cause,
        other => panic!("{other:?}"),
    }
}

#[track_caller]
fn cause_of_no_answer(measured: Measured) -> String {
    match measured {
        Measured::Unanswered(no_data) => no_data.cause,
        other => panic!("{other:?}"),
    }
}

/// One gate's record through a series of checks, of the pod `new` against the pod `old`. The new
/// pod's warm-up ends at the second 60, and so does the time that no period covers.
struct Watch {
    client: Client,
    namespace: String,
    gates: GatesRun,
}

impl Watch {
    fn of(namespace: &str, gate: Value) -> Watch {
        let policy = serde_json::from_value(json!({"gates": [gate]})).unwrap();
        Watch {
            client: client(&format!("--prometheus {}", SERVER.url())).unwrap(),
            namespace: namespace.to_owned(),
            gates: gates::begin(&policy, second(60)).unwrap(),
        }
    }

    fn series(&self, series: &str) -> String {
        format!("{series} namespace={}", self.namespace)
    }

    /// Each pod has 9 good requests a second, and a bad one. The old pod is scraped 7 s later.
    fn scrape_both(&self, server: &Prometheus, labels: &str, rhythm: Rhythm, seconds: Range<i64>) {
        for (pod, rhythm) in [("new", rhythm), ("old", (rhythm.0, rhythm.1 + 7000))] {
            for (code, rate) in [(200, 9), (500, 1)] {
                let series = self.series(&format!("requests pod={pod} code={code} {labels}"));
                scrape(server, &series, rhythm, seconds.clone(), |at| rate * at);
            }
        }
    }

    fn run(&self) -> &GateRun {
        &self.gates.gates[0]
    }

    fn verdict(&self) -> GateVerdict {
        gates::verdict(&self.gates, self.run())
    }

    async fn check(&mut self, at: i64) -> Reading {
        let (run, mut new_pods) = (self.run(), pods(&["new"]));
        new_pods[0].warm_at = second(60);
        let period = Period::Since(run.counted_until);
        let probe = match &run.gate.test {
            GateTest::Compare(compare) => Probe::Compare {
                compare: compare.clone(),
                period,
                new_pods,
                old_pods: pods(&["old"]),
            },
            GateTest::Threshold(threshold) => Probe::Threshold {
                query: threshold.query.clone(),
                period,
                pods: Some(new_pods),
                last_bad: run.streak.last_bad,
            },
        };
        let reading = self.client.measure_at(&self.namespace, &probe, second(at));
        let reading = reading.await;
        gates::take_in(&mut self.gates.gates[0], &reading, second(0));
        reading
    }

    /// Checks at the default interval. None may find a fault with the data.
    async fn check_through(&mut self, seconds: Range<i64>) {
        for at in seconds.step_by(20) {
            self.check(at).await;
            assert_eq!(
                (&self.run().no_data, self.run().quiet),
                (&None, None),
                "at {at}"
            );
        }
    }

    /// Each request of [`Watch::scrape_both`] has been counted once, from the second `start` on.
    #[track_caller]
    fn assert_counted_since(&self, start: i64) {
        let seconds = (self.run().counted_until - second(start)).num_seconds();
        let bad = u64::try_from(seconds).unwrap();
        assert!(bad > 0);
        let (evidence, total) = (&self.run().evidence, 10 * bad);
        assert_eq!([evidence.new, evidence.old], [Tally { bad, total }; 2]);
    }
}
