//! The bad network between rolloutd's processes and the API server.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use fastrand::Rng;
use parking_lot::Mutex;
use testbed::{Break, Proxy};

use crate::kit::{Call, Project, Treatment, json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumIter)]
pub enum Fault {
    Conflict,
    TooManyRequests,
    ServerError,
    DelayedRequest,
    DelayedReply,
    LostReply,
    LaggingWatch,
    CutWatch,
    Gone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::EnumIter)]
pub enum Client {
    Daemon,
    Deployer,
}

/// A request to change something, whether or not it did.
#[derive(Clone, Debug)]
pub struct Write {
    pub at: Instant,
    pub request: String,
}

pub struct Network {
    daemon: Proxy,
    deployer: Proxy,
    shared: Arc<Mutex<Shared>>,
}

struct Shared {
    /// `None` once the faults have stopped.
    rng: Option<Rng>,
    writes: Vec<Write>,
}

impl Network {
    pub fn start(project: &Project, rng: Rng) -> Network {
        let shared = Arc::new(Mutex::new(Shared {
            rng: Some(rng),
            writes: vec![],
        }));
        let proxy = |kubeconfig: &Path| {
            let shared = shared.clone();
            Proxy::start(kubeconfig, move |call| shared.lock().judge(call)).unwrap()
        };
        project.post("serviceaccounts", json!({"metadata": {"name": "deployer"}}));
        let deployer = proxy(
            &project
                .site
                .cluster
                .kubeconfig_for(&project.namespace, "deployer")
                .unwrap(),
        );
        Network {
            daemon: proxy(&project.daemon_kubeconfig()),
            deployer,
            shared,
        }
    }

    fn proxy(&self, client: Client) -> &Proxy {
        match client {
            Client::Daemon => &self.daemon,
            Client::Deployer => &self.deployer,
        }
    }

    pub fn kubeconfig(&self, client: Client) -> &Path {
        self.proxy(client).kubeconfig()
    }

    pub fn heal(&self) {
        self.shared.lock().rng = None;
    }

    /// All but those to the Lease, which a leader renews for ever.
    pub fn writes(&self) -> Vec<Write> {
        self.shared.lock().writes.clone()
    }

    pub fn last_write(&self) -> Option<Instant> {
        self.shared.lock().writes.last().map(|write| write.at)
    }

    /// What the proxy really did to `client`.
    pub fn injected(&self, client: Client) -> Vec<Fault> {
        let faults = self.proxy(client).faults();
        let lags = faults
            .iter()
            .filter(|it| matches!(it, Treatment::Spoil { lag, .. } if !lag.is_zero()));
        let kinds = faults.iter().map(|verdict| match verdict {
            Treatment::Refuse(409) => Fault::Conflict,
            Treatment::Refuse(429) => Fault::TooManyRequests,
            Treatment::Refuse(500) => Fault::ServerError,
            Treatment::DelayRequest(_) => Fault::DelayedRequest,
            Treatment::DelayReply(_) => Fault::DelayedReply,
            Treatment::LoseReply => Fault::LostReply,
            Treatment::Spoil {
                end: Break::Cut, ..
            } => Fault::CutWatch,
            Treatment::Spoil {
                end: Break::Gone, ..
            } => Fault::Gone,
            Treatment::Forward | Treatment::Refuse(_) | Treatment::Forbid(_) => {
                unreachable!("{verdict:?} is never injected")
            }
        });
        kinds.chain(lags.map(|_| Fault::LaggingWatch)).collect()
    }
}

impl Shared {
    fn judge(&mut self, call: &Call) -> Treatment {
        let is_write = call.method != "GET";
        if is_write && !call.path.contains("/leases") {
            let request = format!("{} {} {:.300}", call.method, call.path, call.body);
            self.writes.push(Write {
                at: Instant::now(),
                request,
            });
        }
        // Requests for APIServices are spared. A daemon that cannot read them at its start exits,
        // and relies on Kubernetes to restart it.
        let Some(rng) = self
            .rng
            .as_mut()
            .filter(|_| !call.path.contains("/apiservices/"))
        else {
            return Treatment::Forward;
        };
        let (roll, span) = (rng.u32(..100), Duration::from_millis(rng.u64(1..800)));
        match roll {
            0..3 => Treatment::Refuse(429),
            3..6 => Treatment::Refuse(500),
            _ if call.path.contains("watch=true") => Treatment::Spoil {
                lag: if roll < 40 { span } else { Duration::ZERO },
                lasts: Duration::from_millis(rng.u64(100..7000)),
                end: if rng.bool() { Break::Cut } else { Break::Gone },
            },
            6..10 => Treatment::DelayRequest(span),
            10..14 => Treatment::DelayReply(span),
            14..18 if is_write => Treatment::Refuse(409),
            18..23 if is_write => Treatment::LoseReply,
            _ => Treatment::Forward,
        }
    }
}
