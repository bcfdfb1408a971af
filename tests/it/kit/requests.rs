//! Stands in for the metrics of an application on the simulated node, whose pods serve nothing.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use testbed::Prometheus;

use super::{Daemon, Object, Project, Value, json};

/// Pods with this image fail a fifth of their requests, and have a long queue.
pub const FAULTY: &str = "3";

pub fn errors_gate() -> Value {
    json!({
        "name": "errors",
        "compare": {"bad": "http_requests_total{code=~\"5..\"}", "total": "http_requests_total"},
    })
}

/// A policy that checks every second.
pub fn gated(steps: Value, gates: &[Value]) -> Value {
    json!({"steps": steps, "gates": gates, "interval": "1s"})
}

impl Project {
    /// A real Prometheus, at each of whose scrapes every pod has had 200 more requests.
    pub fn start_prometheus(&self) -> Prometheus {
        self.start_prometheus_scraping_every(1)
    }

    pub fn start_prometheus_scraping_every(&self, seconds: u32) -> Prometheus {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        // A scrape that had to ask a busy API server would time out.
        let recording = self.record("pods");
        std::thread::spawn(move || {
            let (mut pods, mut scrapes) = (BTreeMap::new(), BTreeMap::new());
            for mut stream in listener.incoming().flatten() {
                let head = BufReader::new(&stream).lines().map_while(Result::ok);
                head.take_while(|line| !line.is_empty()).for_each(drop);
                for change in recording.drain() {
                    let name = change.object.name().to_owned();
                    match change.deleted {
                        true => pods.remove(&name),
                        false => pods.insert(name, change.object),
                    };
                }
                let of_pod = |pod: &Value| {
                    let count = scrapes.entry(pod.name().to_owned()).or_insert(0);
                    *count += 1;
                    metrics(pod, *count)
                };
                let body: String = pods.values().map(of_pod).collect();
                // Prometheus may have been stopped meanwhile.
                let _ = write!(
                    stream,
                    "HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\n{body}"
                );
            }
        });
        Prometheus::scraping_every(seconds, &address).unwrap()
    }

    pub fn start_daemon_asking(&self, prometheus: &Prometheus) -> Daemon {
        self.start_daemon_with(&["--prometheus", &prometheus.url()])
    }
}

fn metrics(pod: &Value, scrapes: u64) -> String {
    let (namespace, name) = (pod.text("/metadata/namespace"), pod.name());
    let labels = format!(r#"namespace="{namespace}",pod="{name}""#);
    let mut series = vec![
        ("http_requests_total", r#",code="200""#, 200 * scrapes),
        ("queue_depth", "", 5),
    ];
    if pod
        .text("/spec/containers/0/image")
        .ends_with(&format!(":{FAULTY}"))
    {
        (series[0].2, series[1].2) = (160 * scrapes, 500);
        series.push(("http_requests_total", r#",code="500""#, 40 * scrapes));
    }
    let line =
        |(name, more, value): &(&str, &str, u64)| format!("{name}{{{labels}{more}}} {value}\n");
    series.iter().map(line).collect()
}
