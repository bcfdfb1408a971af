//! The few fields of a pod's spec that help to explain why it is not ready.
//!
//! Every pod that is starting is read at each change. k8s-openapi's `PodSpec` would copy all its
//! env entries each time, and would add a parser for every kind of volume to the program.

use chrono::TimeDelta;
use serde::Deserialize;

/// How many seconds a readiness probe may fail, after its initial delay, before that is reported.
const READINESS_ALLOWANCE: i64 = 10;

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PodSpec {
    pub init_containers: Option<Vec<ContainerSpec>>,
    pub containers: Option<Vec<ContainerSpec>>,
    pub volumes: Option<Vec<Volume>>,
    pub restart_policy: Option<String>,
    pub active_deadline_seconds: Option<i64>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ContainerSpec {
    pub name: String,
    pub image: String,
    pub restart_policy: Option<String>,
    startup_probe: Option<Probe>,
    readiness_probe: Option<Probe>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Probe {
    initial_delay_seconds: Option<i32>,
    period_seconds: Option<i32>,
    failure_threshold: Option<i32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Volume {
    secret: Option<Source>,
    config_map: Option<Source>,
    persistent_volume_claim: Option<Source>,
}

#[derive(Deserialize)]
struct Source {
    #[serde(alias = "secretName", alias = "claimName")]
    name: Option<String>,
}

impl Volume {
    /// The object that it needs before it can be mounted.
    pub fn source(&self) -> Option<String> {
        let sources = [
            ("Secret", &self.secret),
            ("ConfigMap", &self.config_map),
            ("claim", &self.persistent_volume_claim),
        ];
        sources.into_iter().find_map(|(kind, source)| {
            let name = source.as_ref()?.name.as_ref()?;
            Some(format!("{kind} {name:?}"))
        })
    }
}

impl ContainerSpec {
    /// How long it may be unready before its probes are blamed. A startup probe says how long
    /// starting may take, so it gets all of that time.
    pub fn probe_allowance(&self) -> Option<TimeDelta> {
        if self.startup_probe.is_none() && self.readiness_probe.is_none() {
            return None;
        }
        let startup = probe_seconds(&self.startup_probe, i32::MAX.into());
        let readiness = probe_seconds(&self.readiness_probe, READINESS_ALLOWANCE);
        TimeDelta::try_seconds(startup.saturating_add(readiness))
    }
}

/// A probe's initial delay, plus at most `limit` seconds of failed attempts.
fn probe_seconds(probe: &Option<Probe>, limit: i64) -> i64 {
    let Some(probe) = probe else { return 0 };
    let delay = i64::from(probe.initial_delay_seconds.unwrap_or(0));
    let period = i64::from(probe.period_seconds.unwrap_or(10));
    let attempts = i64::from(probe.failure_threshold.unwrap_or(3));
    delay + limit.min(period * attempts)
}
