//! What ten times the input costs, in processor time and in memory.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{hostile, wait_until};

use crate::figures::{self, Figure, median};
use crate::lab::{Lab, config, path};
use crate::procfs::{cpu_seconds, peak_mebibytes};

/// Objects of one size are measured several at a time, so that the smaller size is measurable.
const COPIES: usize = 10;
const CHECK_ROUNDS: usize = 5;

struct Cost {
    seconds: f64,
    mebibytes: f64,
}

pub fn tenfold(lab: &Lab) -> Result<()> {
    compare("The daemon: configs", 100, |count| {
        of_daemon(lab, "deploymentconfigs", count, |name| {
            podless(name, &json!({}))
        })
    })?;
    for containers in [20, 3000] {
        compare(
            "The daemon: containers that one trigger names",
            containers,
            |count| {
                let fields = hostile::triggered_containers(count);
                of_daemon(lab, "deploymentconfigs", COPIES, |name| {
                    podless(name, &fields)
                })
            },
        )?;
    }
    compare("The daemon: tags in a stream", 100, |count| {
        of_daemon(lab, "imagestreams", COPIES, |name| {
            hostile::stream(name, count, 0)
        })
    })?;

    compare(
        "check: duplicates of a key under a key of 100 KB",
        2000,
        |count| {
            let duplicates: String = (0..count)
                .map(|key| format!("    k{key}: 1\n    k{key}: 2\n"))
                .collect();
            let key = "k".repeat(100_000);
            of_check(
                lab,
                &format!("apiVersion: v1\nkind: ConfigMap\ndata:\n  ? {key}\n  :\n{duplicates}"),
            )
        },
    )?;
    compare("check: containers that one trigger names", 3000, |count| {
        of_check(
            lab,
            &podless("web", &hostile::triggered_containers(count)).to_string(),
        )
    })?;
    compare("check: configs, each with a stream", 1000, |count| {
        let pair = |number| {
            let namespace = format!("team{number}");
            let mut objects = [
                podless("web", &hostile::triggered_containers(1)),
                hostile::stream("app", 1, 0),
            ];
            objects
                .iter_mut()
                .for_each(|it| it["metadata"]["namespace"] = json!(namespace));
            format!("---\n{}\n---\n{}\n", objects[0], objects[1])
        };
        of_check(lab, &(0..count).map(pair).collect::<String>())
    })
}

fn compare(what: &str, size: usize, measure: impl Fn(usize) -> Result<Cost>) -> Result<()> {
    let (small, large) = (measure(size)?, measure(10 * size)?);
    let mut figures = vec![];
    for (size, cost) in [(size, &small), (10 * size, &large)] {
        figures.push(Figure::seconds(format!("{size}: time"), cost.seconds));
        figures.push(Figure::mebibytes(
            format!("{size}: peak memory"),
            cost.mebibytes,
        ));
    }
    figures.push(Figure::number(
        "growth of the time",
        large.seconds / small.seconds,
    ));
    figures.push(Figure::number(
        "growth of the memory",
        large.mebibytes / small.mebibytes,
    ));
    figures::print(what, &[figures]);
    Ok(())
}

fn podless(name: &str, fields: &Value) -> Value {
    let mut config = config(name, 0, &json!({"executor": "Controller"}));
    json_patch::merge(&mut config["spec"], fields);
    config
}

/// What a new daemon spends, beyond its start, until it has dealt with `count` objects. It is
/// confined to a new namespace, which has a stream for their triggers.
fn of_daemon(
    lab: &Lab,
    plural: &str,
    count: usize,
    object: impl Fn(&str) -> Value + Sync,
) -> Result<Cost> {
    let namespace = format!("growth-{}", chrono::Utc::now().timestamp_millis());
    lab.namespace(&namespace)?;
    lab.api.post(
        &path("imagestreams", &namespace),
        &hostile::stream("app", 1, 0),
    )?;
    let daemon = lab.daemon_with(&["--deployer-image", "none", "--namespace", &namespace])?;
    daemon.await_quiet();
    let pid = daemon.process.id();
    let (cpu_before, peak_before) = (cpu_seconds(pid)?, peak_mebibytes(pid)?);

    let collection = path(plural, &namespace);
    lab.in_parallel(count, |number| {
        Ok(lab
            .api
            .post(&collection, &object(&format!("o{number}")))
            .map(drop)?)
    })?;
    wait_until("every status", || {
        std::thread::sleep(Duration::from_secs(1));
        let is_done =
            |it: &Value| it["status"].is_object() && it["status"]["state"] != "Progressing";
        let list = lab.api.get(&collection);
        list.is_ok_and(|list| {
            list["items"]
                .as_array()
                .is_some_and(|items| items.iter().all(is_done))
        })
    });
    let cost = Cost {
        seconds: cpu_seconds(pid)? - cpu_before,
        mebibytes: peak_mebibytes(pid)? - peak_before,
    };
    daemon.stop();
    Ok(cost)
}

/// The time from start to exit. The peak is the last one that was seen while it ran.
fn of_check(lab: &Lab, manifests: &str) -> Result<Cost> {
    let (file, report) = (
        lab.cluster.dir().join("growth.yaml"),
        lab.cluster.dir().join("report"),
    );
    std::fs::write(&file, manifests)?;
    let (mut times, mut mebibytes) = (vec![], 0_f64);
    for _ in 0..CHECK_ROUNDS {
        let began = Instant::now();
        let mut check = Command::new(&lab.rolloutd);
        check
            .arg("check")
            .arg(&file)
            .stdout(Stdio::from(std::fs::File::create(&report)?));
        let mut check = check.spawn()?;
        while check.try_wait()?.is_none() {
            mebibytes = mebibytes.max(peak_mebibytes(check.id()).unwrap_or_default());
            std::thread::sleep(Duration::from_millis(1));
        }
        times.push(began.elapsed().as_secs_f64());
    }
    let report = std::fs::read_to_string(report)?;
    ensure!(
        report.contains("Checked") && !report.contains("cannot be read"),
        "{report}"
    );
    Ok(Cost {
        seconds: median(&times),
        mebibytes,
    })
}
