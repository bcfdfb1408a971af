//! One namespace sends all of its worst at once, while another rolls out.

use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{Reply, hostile, wait_for, wait_until};

use crate::figures::{self, Figure, median};
use crate::lab::{Lab, config, path};
use crate::procfs::{cpu_seconds, memory};
use crate::rolling::{Application, Contender};

const NAMESPACE: &str = "tenant";
const STREAMS: usize = 26;
pub const QUIET_ROUNDS: usize = 8;

pub fn all_at_once(lab: &Lab) -> Result<()> {
    let daemon = lab.daemon()?;
    lab.namespace(NAMESPACE)?;
    wait_until("the API for oc", || {
        lab.api.get(&path("imagestreamtags", NAMESPACE)).is_ok()
    });
    // A Deployment's time shows how much the API server itself is slowed.
    let mut probes = vec![];
    for contender in [Contender::Pod, Contender::Deployment] {
        probes.push(Application::start(lab, contender, "default", 10)?);
    }
    let usual = time_rollouts(&mut probes, |rounds| rounds < QUIET_ROUNDS)?;

    let lease = lab.api.record(&path("leases", "rolloutd-system"))?;
    let (began, cpu_before) = (std::time::Instant::now(), cpu_seconds(daemon.process.id())?);
    let is_over = AtomicBool::new(false);
    let (attack, beside) = std::thread::scope(|scope| {
        let attack = scope.spawn(|| {
            let result = lab.in_parallel(INPUTS.len(), |number| INPUTS[number](lab));
            is_over.store(true, Ordering::SeqCst);
            result.map(|()| began.elapsed())
        });
        let beside = time_rollouts(&mut probes, |rounds| {
            rounds == 0 || !is_over.load(Ordering::SeqCst)
        });
        (attack.join().expect("an input panicked"), beside)
    });
    let (lasted, beside) = (attack?, beside?);

    let mut figures = vec![
        Figure::seconds("the inputs took", lasted.as_secs_f64()),
        Figure::seconds(
            "the daemon's processor time",
            cpu_seconds(daemon.process.id())? - cpu_before,
        ),
    ];
    figures.extend(memory("the daemon", daemon.process.id())?);
    let renewals = lease.changes();
    let gaps = renewals
        .windows(2)
        .map(|pair| (pair[1].seen_at - pair[0].seen_at).as_seconds_f64());
    figures.push(Figure::seconds(
        "longest time between renewals of the Lease",
        gaps.fold(0., f64::max),
    ));
    let log = std::fs::read_to_string(lab.cluster.dir().join("rolloutd.log"))?;
    figures.push(Figure::count(
        "times that the Lease was lost",
        log.matches("lost the lease").count(),
    ));
    let dropped = wait_for("the metric", || {
        daemon.sum("rolloutd_events_dropped_total", &[])
    });
    figures.push(Figure::count("events dropped", dropped as usize));
    for ((probe, usual), beside) in probes.iter().zip(&usual).zip(&beside) {
        let name = format!("{:?}", probe.contender);
        figures.extend([
            Figure::median_seconds(format!("{name}: usual update of 10 replicas"), usual),
            Figure::median_seconds(format!("{name}: beside the inputs"), beside),
            Figure::number(
                format!("{name}: the second, divided by the first"),
                median(beside) / median(usual),
            ),
        ]);
    }
    figures::print("One tenant's worst inputs, all at once", &[figures]);
    Ok(())
}

/// Updates the applications in turn. `goes_on` is given the number of rounds so far.
pub fn time_rollouts(
    probes: &mut [Application],
    goes_on: impl Fn(usize) -> bool,
) -> Result<Vec<Vec<f64>>> {
    let mut times = vec![vec![]; probes.len()];
    while goes_on(times[0].len()) {
        for (probe, times) in probes.iter_mut().zip(&mut times) {
            times.push(probe.update()?);
        }
    }
    Ok(times)
}

const INPUTS: [fn(&Lab) -> Result<()>; 7] = [
    huge_dry_run,
    |lab| {
        store_config(
            lab,
            "maps",
            &json!({"template": hostile::tiny_maps(180_000)}),
        )
    },
    |lab| store_config(lab, "containers", &hostile::triggered_containers(40_000)),
    |lab| {
        refused(
            patiently(|| {
                lab.api
                    .post(&streams(), &hostile::stream_with_long_name("long"))
            }),
            422,
        )
    },
    many_full_streams,
    many_labels,
    moving_stream,
];

fn streams() -> String {
    path("imagestreams", NAMESPACE)
}

fn refused(reply: Reply, code: u16) -> Result<()> {
    let refusal = reply.err();
    ensure!(
        refusal.as_ref().is_some_and(|it| it.code == code),
        "expected {code}: {refusal:?}"
    );
    Ok(())
}

/// Repeats a request that is answered with 429 or is cut, as Kubernetes' clients do.
fn patiently(request: impl Fn() -> Reply) -> Reply {
    loop {
        match request() {
            Err(refusal) if matches!(refusal.code, 0 | 429) => {
                std::thread::sleep(std::time::Duration::from_secs(1))
            }
            reply => return reply,
        }
    }
}

pub fn config_with(name: &str, fields: &Value) -> Value {
    let mut config = config(name, 1, &json!({}));
    json_patch::merge(&mut config["spec"], fields);
    config
}

fn through_daemon(config: &str) -> String {
    format!("{}/{config}", path("deploymentconfigs", NAMESPACE)).replace("v1direct", "v1")
}

fn huge_dry_run(lab: &Lab) -> Result<()> {
    let body = config_with("huge", &json!({"template": hostile::tiny_maps(440_000)}));
    refused(
        patiently(|| lab.api.put(&through_daemon("huge?dryRun=All"), &body)),
        413,
    )
}

/// It goes straight to the CRD, which does not know the daemon's limits.
fn store_config(lab: &Lab, name: &str, fields: &Value) -> Result<()> {
    lab.api.post(
        &path("deploymentconfigs", NAMESPACE),
        &config_with(name, fields),
    )?;
    wait_until("the config to be refused", || {
        lab.api
            .get(&through_daemon(name))
            .is_ok_and(|config| config["status"]["state"] == "Blocked")
    });
    Ok(())
}

fn await_moved(lab: &Lab, stream: &str, version: usize) {
    let url = format!("{}/{stream}:t999", path("imagestreamtags", NAMESPACE));
    wait_until("the tag to move", || {
        let tag = lab.api.get(&url).unwrap_or_default();
        let has_moved = tag["image"]["dockerImageReference"] == hostile::image(999, version);
        // Each look reads the whole stream, which would be a load of its own.
        if !has_moved {
            std::thread::sleep(std::time::Duration::from_secs(2));
        }
        has_moved
    });
}

fn list_tags(lab: &Lab, query: &str, at_least: usize) -> Result<()> {
    let list = patiently(|| {
        lab.api
            .get(&format!("{}{query}", path("imagestreamtags", NAMESPACE)))
    })?;
    let count = list["items"].as_array().map_or(0, Vec::len);
    ensure!(count >= at_least, "only {count} tags are listed");
    Ok(())
}

fn many_full_streams(lab: &Lab) -> Result<()> {
    lab.in_parallel(STREAMS, |number| {
        let stream = hostile::stream(&format!("s{number}"), 1000, 0);
        Ok(patiently(|| lab.api.post(&streams(), &stream)).map(drop)?)
    })?;
    for number in 0..STREAMS {
        await_moved(lab, &format!("s{number}"), 0);
    }
    list_tags(lab, "", STREAMS * 1000)
}

fn many_labels(lab: &Lab) -> Result<()> {
    patiently(|| {
        lab.api
            .post(&streams(), &hostile::stream_with_labels("labels", 3000))
    })?;
    await_moved(lab, "labels", 0);
    list_tags(lab, "?labelSelector=l0", 1000)
}

fn moving_stream(lab: &Lab) -> Result<()> {
    patiently(|| lab.api.post(&streams(), &hostile::stream("moving", 0, 0)))?;
    for version in 0..=5 {
        let patch = json!({"spec": hostile::stream("moving", 1000, version)["spec"]});
        patiently(|| lab.api.patch(&format!("{}/moving", streams()), &patch))?;
        await_moved(lab, "moving", version);
    }
    Ok(())
}
