//! An application behind Traefik, under constant load.

use std::fs;
use std::ops::Deref;

use tempfile::TempDir;
use testbed::{Answer, Gateway, Load};

use super::timeline::Timeline;
use crate::kit::*;

pub const HOST: &str = "shop.example.com";
/// The header that the filter of an application's own route adds to each reply.
pub const FILTERED: (&str, &str) = ("x-shop", "open");
const PREVIEW_HOST: &str = "preview.example.com";
/// How long Traefik may take to act on a route that it has accepted. It puts a reload off for up
/// to 2 s.
const ROUTE_LAG_SECONDS: u32 = 5;
/// A change of endpoints has to pass through the controller manager as well, which has taken
/// seconds on a busy machine.
const ENDPOINT_LAG_SECONDS: u32 = 10;
/// How many requests in a row a split is measured on.
const SAMPLE: usize = 200;
/// In percentage points.
const TOLERANCE: f64 = 3.0;

/// It answers with its version, and stops the moment that it is told to. So a request fails if a
/// pod is removed before it has drained.
const SERVE: &str = "trap 'exit 0' TERM; trap 'exit 42' USR1
    while test -e /holds/start; do sleep 0.1; done
    echo $APP_VERSION >/tmp/index.html; echo yes >/tmp/ready
    httpd -f -p ${PORT:-8080} -h /tmp & wait";

/// A policy with a weighted route.
pub fn canary(steps: Value) -> Value {
    let mut policy = blue_green(steps);
    policy["traffic"]["route"] = json!({"parentRefs": [{"name": "public"}], "hostnames": [HOST]});
    policy["traffic"]["drain"] = json!(format!("{ROUTE_LAG_SECONDS}s"));
    policy
}

/// A policy with no route, for which the shop brings its own.
pub fn blue_green(steps: Value) -> Value {
    let ports = json!([{"name": "http", "port": 80, "targetPort": 8080}]);
    json!({"steps": steps, "traffic": {"ports": ports, "drain": format!("{ENDPOINT_LAG_SECONDS}s")}})
}

/// For pods that go without a drain: they serve on until the router has dropped them.
pub fn lingering(app: Config) -> Config {
    app.container(json!({"lifecycle": {"preStop": {"sleep": {"seconds": ENDPOINT_LAG_SECONDS}}}}))
}

/// A hook that runs for as long as the shop holds `hook`, and then exits with `code`.
pub fn held_hook(code: u8) -> Value {
    let script =
        format!("trap 'exit 1' TERM; while test -e /holds/hook; do sleep 0.1; done; exit {code}");
    let mut hook = super::shell("Abort", &script);
    hook["execNewPod"]["volumes"] = json!(["holds"]);
    hook
}

pub struct Shop {
    /// Version 1 of the config `web`, as it was first applied.
    pub app: Config,
    /// The name of the live Service.
    live: &'static str,
    load: Load,
    timeline: Timeline,
    gateway: Gateway,
    holds: TempDir,
    project: Project,
}

impl Deref for Shop {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Shop {
    /// Two replicas of version 1 under `policy`. Returns once the load is on.
    pub fn open(policy: Value) -> Shop {
        Shop::open_for(Workload::Config, policy)
    }

    pub fn open_for(workload: Workload, policy: Value) -> Shop {
        Shop::open_in(super::project().of(workload), policy, |app| app)
    }

    pub fn open_in(project: Project, policy: Value, adapt: impl FnOnce(Config) -> Config) -> Shop {
        let holds = TempDir::new().unwrap();
        let app = adapt(app(&holds));
        let timeline = Timeline::start(&project);
        let gateway = Gateway::start(&project.site.cluster, &project.namespace, "public").unwrap();
        project.set_policy(policy.clone());
        project.deploy(&app);
        if policy["traffic"]["route"].is_null() {
            project.post("httproutes", route("web-live", HOST));
        }
        await_clean_up(&project, "web-live", "web-1");
        Shop {
            app,
            live: "web-live",
            load: load_on(&gateway, ""),
            timeline,
            gateway,
            holds,
            project,
        }
    }

    /// For a project that has its own Service `web`, and its own route with the filter.
    pub fn open_without_policy(project: Project, adapt: impl FnOnce(Config) -> Config) -> Shop {
        let holds = TempDir::new().unwrap();
        let app = adapt(app(&holds));
        let timeline = Timeline::start(&project);
        let gateway = Gateway::start(&project.site.cluster, &project.namespace, "public").unwrap();
        let mut plain = app.clone();
        plain.0["metadata"]["annotations"] = json!({});
        project.deploy(&plain);
        let (header, value) = FILTERED;
        Shop {
            app,
            live: "web",
            load: load_on(&gateway, &format!("{header}: {value}")),
            timeline,
            gateway,
            holds,
            project,
        }
    }

    /// The version that answers a request with this header, such as `x-canary: 1`.
    pub fn ask_with(&self, header: &str) -> String {
        let headers = format!("Host: {HOST}\r\n{header}");
        Load::exchange(self.gateway.address(), &headers).unwrap().1
    }

    pub fn release_version(&self, version: &str) {
        self.apply(&self.app.clone().image(version));
    }

    /// Holds new pods back from serving (`start`), or a [`held_hook`] from ending (`hook`).
    pub fn hold(&self, what: &str) {
        fs::write(self.holds.path().join(what), "").unwrap();
    }

    pub fn let_go(&self, what: &str) {
        fs::remove_file(self.holds.path().join(what)).unwrap();
    }

    #[track_caller]
    pub fn run(&self, command: &str) {
        self.rolloutd(command).succeeds();
    }

    /// Waits until `web-REVISION` is at `step`, which counts from 1.
    #[track_caller]
    pub fn await_step(&self, revision: u32, step: u32) {
        self.await_that("dc/web", &format!("to be at step {step}"), |dc| {
            dc["status"]["latestVersion"] == revision && dc["status"]["policy"]["step"] == step
        });
    }

    #[track_caller]
    pub fn await_pause(&self, revision: u32, step: u32) {
        self.await_step(revision, step);
        self.await_state("web", "Paused");
    }

    /// Waits for `version` to get `weight` percent of the requests, and then checks that on fresh
    /// ones, because a split that is on its way elsewhere can pass through this one.
    #[track_caller]
    pub fn assert_share(&self, version: &str, weight: u8) {
        // At either end a single request that goes astray is a fault.
        let tolerance = if matches!(weight, 0 | 100) {
            0.0
        } else {
            TOLERANCE
        };
        let fits = |share: f64| (share - f64::from(weight)).abs() <= tolerance;
        wait_until(&format!("version {version} to get {weight}%"), || {
            self.assert_no_failure();
            let start = self.load.count().checked_sub(SAMPLE / 2);
            start.is_some_and(|start| fits(share(version, &self.load.answers_after(start))))
        });
        let measured = share(version, &self.sample());
        println!("version {version} at weight {weight} got {measured:.1}%");
        assert!(fits(measured), "{measured}% went to version {version}");
    }

    /// Waits for the preview Service to answer with `version`, through a route of the test's own.
    #[track_caller]
    pub fn await_preview(&self, version: &str) {
        self.post("httproutes", route("web-preview", PREVIEW_HOST));
        wait_until("the preview", || {
            Load::request(self.gateway.address(), PREVIEW_HOST).is_ok_and(|body| body == version)
        });
    }

    /// Waits until nothing is left of the rollout, and only `revision` has pods.
    #[track_caller]
    pub fn await_clean_up(&self, revision: &str) {
        await_clean_up(self, self.live, revision);
    }

    pub fn answers(&self) -> Vec<Answer> {
        self.load.answers_after(0)
    }

    /// Checks that all ends with `revision` serving `version`, and that no request has failed.
    #[track_caller]
    pub fn close(self, revision: &str, version: &str) {
        self.await_clean_up(revision);
        // The sample lasts longer than Traefik takes to act on the last write.
        self.assert_share(version, 100);
        self.stop();
    }

    /// Ends the load, and checks that no request has failed.
    #[track_caller]
    pub fn stop(mut self) {
        self.load.stop();
        self.assert_no_failure();
        println!("none of {} requests failed", self.load.count());
    }

    #[track_caller]
    pub fn assert_no_failure(&self) {
        let answers = self.answers();
        let failed = answers.iter().filter(|it| it.outcome.is_err()).count();
        assert!(failed == 0, "{failed} of {} requests failed", answers.len());
    }

    fn sample(&self) -> Vec<Answer> {
        let start = self.load.count();
        wait_until("a sample", || self.load.count() >= start + SAMPLE);
        self.load.answers_after(start)
    }
}

impl Drop for Shop {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.timeline.with(&self.answers()));
        }
    }
}

pub fn app(holds: &TempDir) -> Config {
    config("web").careful()
        .replicas(2)
        .pod(json!({"volumes": [{"name": "holds", "hostPath": {"path": holds.path()}}]}))
        .container(json!({
            "command": ["sh", "-c", SERVE],
            "volumeMounts": [{"name": "holds", "mountPath": "/holds"}],
            "readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 1, "timeoutSeconds": 5},
        }))
}

fn route(service: &str, host: &str) -> Value {
    json!({
        "apiVersion": "gateway.networking.k8s.io/v1",
        "kind": "HTTPRoute",
        "metadata": {"name": format!("to-{service}")},
        "spec": {
            "parentRefs": [{"name": "public"}],
            "hostnames": [host],
            "rules": [{"backendRefs": [{"name": service, "port": 80}]}],
        },
    })
}

fn load_on(gateway: &Gateway, required_header: &str) -> Load {
    wait_until("the first answer", || {
        Load::request(gateway.address(), HOST).is_ok()
    });
    Load::start(gateway.address(), HOST, required_header)
}

#[track_caller]
fn await_clean_up(project: &Project, live: &str, revision: &str) {
    wait_until(&format!("only {revision} to have pods"), || {
        let pods = project.list("pods?labelSelector=deployment");
        (pods.iter()).all(|pod| pod["metadata"]["labels"]["deployment"] == revision)
    });
    let every_pod = match project.workload {
        Workload::Config => json!({"deploymentconfig": "web"}),
        Workload::Deployment => json!({"app": "web"}),
    };
    project.await_that(
        &format!("services/{live}"),
        "to select every pod",
        |service| service["spec"]["selector"] == every_pod,
    );
    wait_until("the route to leave the preview", || {
        let mut routes = project
            .list("httproutes?labelSelector=rolloutd.dev/traffic-of")
            .into_iter();
        routes.all(|it| it.list("/spec/rules/0/backendRefs").len() == 1)
    });
    assert_eq!(project.names("services"), [live, "web-preview"]);
}

/// In percent.
fn share(version: &str, answers: &[Answer]) -> f64 {
    let served = (answers.iter()).filter(|it| it.outcome.as_deref() == Ok(version));
    100.0 * served.count() as f64 / answers.len() as f64
}
