//! The real autoscaler beside a step that is held, where two revisions have pods.

use std::ops::Deref;
use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use testbed::{Api, MetricsApi, Recording};

use crate::kit::*;

/// What a pod may use on average: millicores of CPU, and MiB of memory.
const TARGET: f64 = 1000.0;

/// The other tests expect no metrics, so these have a cluster of their own.
static SITE: LazyLock<(Arc<Site>, MetricsApi)> = LazyLock::new(|| {
    let site = Site::bare();
    site.cluster.install_gateway_api().unwrap();
    site.install();
    let metrics = site.cluster.serve_metrics().unwrap();
    (Arc::new(site), metrics)
});

#[derive(Clone, Copy)]
enum Resource {
    /// A fixed total, which the pods share as they do the traffic. At rest each has 1.08 times the
    /// target, which is within the autoscaler's tolerance, but not once it counts more pods.
    Cpu,
    /// Each pod has 0.8 times the target, whatever its traffic.
    Memory,
}

/// What the pods of the config `web` use.
struct Usage {
    resource: Resource,
    replicas: u32,
    api: Api,
    namespace: String,
    /// Multiplies the load.
    factor: AtomicU32,
    /// How often the usage of a pod has been asked for.
    readings: AtomicUsize,
}

impl Usage {
    fn of(&self, pod: &Value) -> Value {
        self.readings.fetch_add(1, Ordering::Relaxed);
        let load = TARGET * f64::from(self.factor.load(Ordering::Relaxed));
        match self.resource {
            Resource::Cpu => {
                let total = 1.08 * load * f64::from(self.replicas);
                json!({"cpu": format!("{:.0}m", total * self.traffic_of(pod))})
            }
            Resource::Memory => json!({"memory": format!("{:.0}Mi", 0.8 * load)}),
        }
    }

    /// The part of all requests that reach `pod`, by the routing as it stands.
    fn traffic_of(&self, pod: &Value) -> f64 {
        let route = self.get("apis/gateway.networking.k8s.io/v1", "httproutes/web");
        let only_live = [json!({"name": "web-live", "weight": 1})];
        let backends = match route.list("/spec/rules/0/backendRefs") {
            [] => &only_live,
            backends => backends,
        };
        let weight = |backend: &Value| backend["weight"].as_f64().unwrap();
        let part = |backend: &Value| {
            let pods = self.pods_behind(backend.text("/name"));
            match pods.iter().any(|it| it.name() == pod.name()) {
                true => weight(backend) / pods.len() as f64,
                false => 0.0,
            }
        };
        backends.iter().map(part).sum::<f64>() / backends.iter().map(weight).sum::<f64>()
    }

    /// With no such Service, the user's own spreads the requests over all the pods.
    fn pods_behind(&self, service: &str) -> Vec<Value> {
        let service = self.get("api/v1", &format!("services/{service}"));
        let labels = service["spec"]["selector"]
            .as_object()
            .into_iter()
            .flatten();
        let terms = labels.map(|(key, value)| format!(",{key}={}", value.as_str().unwrap()));
        let selector = format!("app=web{}", String::from_iter(terms));
        let pods = self.get("api/v1", &format!("pods?labelSelector={selector}"));
        pods.list("/items").to_vec()
    }

    /// The object, or null if there is none.
    fn get(&self, group: &str, object: &str) -> Value {
        let path = format!("/{group}/namespaces/{}/{object}", self.namespace);
        match self.api.get(&path) {
            Err(refusal) if refusal.code == 404 => Value::Null,
            reply => reply.unwrap(),
        }
    }
}

/// A config at rest, at the least size that its autoscaler allows.
struct Autoscaled {
    web: Config,
    usage: Arc<Usage>,
    configs: Recording,
    project: Project,
}

impl Deref for Autoscaled {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Autoscaled {
    fn start(resource: Resource, replicas: u32, policy: Value) -> Autoscaled {
        Autoscaled::start_for(Workload::Config, resource, replicas, policy)
    }

    fn start_for(
        workload: Workload,
        resource: Resource,
        replicas: u32,
        policy: Value,
    ) -> Autoscaled {
        let project = Project::on(|| SITE.0.clone()).with_daemon().of(workload);
        project.set_policy(policy);
        let requests = json!({"cpu": format!("{TARGET}m"), "memory": format!("{TARGET}Mi")});
        let web = config("web")
            .careful()
            .replicas(replicas)
            .container(json!({"resources": {"requests": requests}}));
        project.apply(&web);
        project.await_rest("web-1");

        let usage = Arc::new(Usage {
            resource,
            replicas,
            api: project.api.clone(),
            namespace: project.namespace.clone(),
            factor: AtomicU32::new(1),
            readings: AtomicUsize::new(0),
        });
        let meter = usage.clone();
        SITE.1.measure(&project.namespace, move |pod| meter.of(pod));
        let configs = project.record("dc");
        let mut autoscaler = autoscaler(resource, replicas);
        if workload == Workload::Deployment {
            let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
            autoscaler["spec"]["scaleTargetRef"] = target;
        }
        project.post("hpa", autoscaler);
        let autoscaled = Autoscaled {
            web,
            usage,
            configs,
            project,
        };
        autoscaled.assert_never_raised();
        autoscaled
    }

    #[track_caller]
    fn await_pause(&self, step: u64, old: u64, new: u64) {
        self.await_approval(2, step);
        self.assert_never_raised();
        self.await_size("web-1", old);
        self.await_size("web-2", new);
    }

    /// Lets the autoscaler decide at least twice more.
    #[track_caller]
    fn await_decisions(&self) {
        let readings = || self.usage.readings.load(Ordering::Relaxed);
        let enough = readings() + 3 * self.list("pods?labelSelector=deployment").len();
        wait_until("the autoscaler to read the usage", || readings() >= enough);
        let active = self.get("hpa/web").condition("ScalingActive").clone();
        assert_eq!(active["status"], "True", "{active}");
    }

    #[track_caller]
    fn assert_never_raised(&self) {
        self.await_decisions();
        for change in self.configs.changes() {
            let (spec, status) = (&change.object["spec"], &change.object["status"]);
            assert_eq!(spec["replicas"], self.usage.replicas, "{status}");
        }
    }

    #[track_caller]
    fn await_raised(&self) {
        self.await_that("dc/web", "to be scaled up", |dc| {
            dc["spec"]["replicas"].as_u64() > Some(self.usage.replicas.into())
        });
    }

    /// An autoscaler that a step had blinded would raise nothing either.
    #[track_caller]
    fn assert_follows_real_load(&self) {
        self.usage.factor.store(3, Ordering::Relaxed);
        self.await_raised();
        assert_eq!(self.get("rc/web-2").phase(), "Running");
    }
}

fn autoscaler(resource: Resource, replicas: u32) -> Value {
    let name = match resource {
        Resource::Cpu => "cpu",
        Resource::Memory => "memory",
    };
    let target = json!({"type": "Utilization", "averageUtilization": 100});
    json!({
        "metadata": {"name": "web"},
        "spec": {
            "scaleTargetRef": {
                "apiVersion": "apps.openshift.io/v1",
                "kind": "DeploymentConfig",
                "name": "web",
            },
            "minReplicas": replicas,
            "maxReplicas": 2 * replicas,
            "metrics": [{"type": "Resource", "resource": {"name": name, "target": target}}],
        },
    })
}

fn a_blue_green_at_full_size_is_not_scaled_up(resource: Resource) {
    let steps = json!([
        {"setWeight": 0, "replicas": "100%"},
        {"pause": {}},
        {"setWeight": 100},
        {"pause": {}},
    ]);
    let app = Autoscaled::start(resource, 4, switched(steps));
    app.apply(&app.web.clone().image("2"));
    app.await_pause(2, 4, 4);
    app.rolloutd("promote web").succeeds();
    app.await_pause(4, 4, 4);
    app.assert_follows_real_load();
}

fn a_routed_canary_is_not_scaled_up(resource: Resource) {
    let policy =
        routed(json!([{"setWeight": 30}, {"pause": {}}, {"setWeight": 70}, {"pause": {}}]));
    let app = Autoscaled::start(resource, 4, policy);
    app.apply(&app.web.clone().image("2"));
    app.await_pause(2, 4, 2);
    app.rolloutd("promote web").succeeds();
    app.await_pause(4, 4, 3);
    app.assert_follows_real_load();
}

fn one_replica_that_is_split_by_pods_is_not_scaled_up(resource: Resource) {
    let policy = json!({"steps": [{"setWeight": 20}, {"pause": {}}]});
    let app = Autoscaled::start(resource, 1, policy);
    app.apply(&app.web.clone().image("2"));
    app.await_pause(2, 1, 1);
    app.assert_follows_real_load();
}

/// The autoscaler sees one revision, which has only a part of the load.
fn a_routed_canary_loses_no_pods_to_an_autoscaler_that_may_scale_down(resource: Resource) {
    let policy =
        routed(json!([{"setWeight": 50}, {"pause": {}}, {"setWeight": 70}, {"pause": {}}]));
    let app = Autoscaled::start(resource, 4, policy);
    let at_once = json!({"scaleDown": {"stabilizationWindowSeconds": 0}});
    app.patch(
        "hpa/web",
        json!({"spec": {"minReplicas": 1, "behavior": at_once}}),
    );
    let revisions = app.record("rc");
    app.apply(&app.web.clone().image("2"));
    for (step, least) in [(2, 2), (4, 3)] {
        app.await_approval(2, step);
        app.await_decisions();
        let size = app.get("rc/web-2")["spec"]["replicas"].take();
        assert!(size.as_u64() >= Some(least), "{size} pods at step {step}");
        let mut old = revisions
            .changes()
            .into_iter()
            .filter(|it| it.object.name() == "web-1");
        assert!(old.all(|it| it.object["spec"]["replicas"] == 4));
        app.rolloutd("promote web").succeeds();
    }
    app.await_rest("web-2");
    app.await_decisions();
    let sizes = |changes: Vec<testbed::Change>, name: &str| {
        let own = changes.into_iter().filter(|it| it.object.name() == name);
        Vec::from_iter(own.filter_map(|it| it.object["spec"]["replicas"].as_u64()))
    };
    let (asked, new) = (
        sizes(app.configs.changes(), "web"),
        sizes(revisions.changes(), "web-2"),
    );
    assert!(asked.iter().any(|it| *it < 4), "it never tried: {asked:?}");
    assert!(asked.iter().all(|it| *it <= 4), "{asked:?}");
    assert!(new.is_sorted() && new.last() == Some(&4), "{new:?}");
}

/// This shows that the others would fail if the autoscaler counted the pods of both revisions.
fn pods_of_a_second_revision_under_the_selector_are_scaled_up(resource: Resource) {
    let app = Autoscaled::start(resource, 1, json!({}));
    let mut stray = app.get("rc/web-1")["spec"]["template"].clone();
    stray["metadata"]["name"] = json!("stray");
    stray["metadata"]["labels"]["deployment"] = json!("web-0");
    app.post("pods", stray);
    app.await_raised();
}

/// A Deployment's autoscaler counts the pods of both revisions, so it does raise `replicas`.
fn a_deployments_revisions_grow_for_load_and_not_for_each_others_pods(resource: Resource) {
    let steps = json!([{"setWeight": 0, "replicas": "100%"}, {"pause": {}}]);
    let app = Autoscaled::start_for(Workload::Deployment, resource, 4, switched(steps));
    let sets = app.record("replicasets");
    app.set_tag("2");
    app.await_approval(2, 2);
    app.await_raised();
    app.await_decisions();
    app.await_tags("1=4 2=4");
    let sizes = Vec::from_iter(
        sets.changes()
            .into_iter()
            .map(|it| it.object["spec"]["replicas"].as_u64()),
    );
    assert_eq!(sizes.iter().max(), Some(&Some(4)));

    app.usage.factor.store(3, Ordering::Relaxed);
    app.await_tags("1=8 2=8");
}

macro_rules! on_both_resources {
    ($($test:ident),* $(,)?) => {
        mod cpu {
            $(#[test] fn $test() { super::$test(super::Resource::Cpu) })*
        }
        mod memory {
            $(#[test] fn $test() { super::$test(super::Resource::Memory) })*
        }
    };
}

on_both_resources!(
    a_blue_green_at_full_size_is_not_scaled_up,
    a_routed_canary_is_not_scaled_up,
    a_routed_canary_loses_no_pods_to_an_autoscaler_that_may_scale_down,
    one_replica_that_is_split_by_pods_is_not_scaled_up,
    pods_of_a_second_revision_under_the_selector_are_scaled_up,
    a_deployments_revisions_grow_for_load_and_not_for_each_others_pods,
);
