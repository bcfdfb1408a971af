//! What a user does, as `oc` does it.

use super::pods;
use super::world::World;
use crate::api::{Phase, Spec};
use crate::plan::{CANCELLED_BY_USER, Change, Config, Role, config};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Request {
    Image(u8),
    Scale(u32),
    Pause,
    Resume,
    Latest,
    Cancel,
    Retry,
}

impl World {
    pub fn allows(&self, request: Request) -> bool {
        let latest = self.server.objects.latest();
        match request {
            Request::Retry => latest.phase == Phase::Failed,
            Request::Latest => !latest.phase.is_in_progress(),
            // A cancel names no version, so it may land after the rollout has ended.
            _ => true,
        }
    }

    pub fn ask(&mut self, request: Request) {
        let latest = self.server.objects.latest().clone();
        match request {
            Request::Image(tag) => self.amend(|spec| {
                spec.template = spec
                    .template
                    .with_images(&[("main".into(), format!("shop:{tag}"))].into())
                    .into_owned()
            }),
            Request::Scale(replicas) => self.amend(|spec| spec.replicas = replicas),
            Request::Pause => self.amend(|spec| spec.paused = true),
            Request::Resume => self.amend(|spec| spec.paused = false),
            Request::Latest => {
                let config = self.server.objects.config();
                let status = config::requesting(config, latest.number + 1, self.server.now);
                self.server.put_config(Config {
                    status,
                    ..(**config).clone()
                });
            }
            Request::Cancel => self.server.edit(
                &latest.id.name,
                &[Change::Cancel, Change::Reason(CANCELLED_BY_USER.to_owned())],
            ),
            Request::Retry => {
                let pods = self.server.objects.pods();
                let own = pods.filter(|pod| {
                    pod.role != Role::App && pods::revision_of(pod) == latest.id.name
                });
                let names: Vec<_> = own.map(|pod| pod.id.name.clone()).collect();
                names.iter().for_each(|name| self.remove_pod(name));
                let changes = [
                    Change::Phase(Phase::New),
                    Change::Uncancel,
                    Change::Reason(String::new()),
                ];
                self.server.edit(&latest.id.name, &changes);
            }
        }
    }

    fn amend(&mut self, change: impl FnOnce(&mut Spec)) {
        let mut config = (**self.server.objects.config()).clone();
        change(config.spec.as_mut().unwrap());
        config.generation += 1;
        self.server.put_config(config);
    }
}
