//! The Gateway's controller, and where requests really go.

use std::collections::BTreeSet;
use std::fmt;

use super::world::World;
use crate::observed::{Acceptance, Object, Route, Service, ServiceRole};
use crate::testing::api_server::{acceptance, revisions_behind};

const ROUTE: &str = "route/web";

impl World {
    fn route(&self) -> Option<&Route> {
        match &self.server.objects.get(ROUTE)?.object {
            Object::Route(route) => Some(route),
            _ => None,
        }
    }

    pub fn services(&self) -> impl Iterator<Item = &Service> {
        self.server
            .objects
            .0
            .iter()
            .filter_map(|entry| match &entry.object {
                Object::Service(service) => Some(service.as_ref()),
                _ => None,
            })
    }

    pub fn is_router_behind(&self) -> bool {
        self.route()
            .is_some_and(|route| route.acceptance != Acceptance::Current)
    }

    pub fn reload_router(&mut self) {
        let backends = self
            .route()
            .unwrap()
            .backends()
            .iter()
            .filter(|it| it.weight > 0);
        self.router = backends.map(|it| (it.name.clone(), it.weight)).collect();
        let generation = self.server.objects.get(ROUTE).unwrap().stored.generation;
        self.server.patch(ROUTE, &acceptance(generation, "True"));
    }

    /// The Services that get requests: the live one from its clients, and the router's backends.
    /// An entry is `None` if the router names a Service that does not exist.
    pub fn services_in_use(&self) -> Vec<Option<&Service>> {
        let live = self
            .services()
            .filter(|it| it.role == Some(ServiceRole::Live));
        let named = |(name, _): &(String, _)| self.services().find(|it| it.id.name == *name);
        live.map(Some)
            .chain(self.router.iter().map(named))
            .collect()
    }

    /// The revisions whose pods get requests.
    pub fn revisions_in_use(&self) -> BTreeSet<u64> {
        let seen = self.server.objects.judged();
        let services = self.services_in_use().into_iter().flatten();
        services
            .flat_map(|service| revisions_behind(&seen, service))
            .collect()
    }

    pub fn describe_traffic(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(run) = self.server.objects.latest().steps() {
            write!(f, " | position {} weight {}", run.position, run.weight)?;
        }
        if self.has_traffic() {
            write!(f, " | requests reach {:?}", self.revisions_in_use())?;
        }
        match self.route() {
            Some(route) => write!(
                f,
                " | route {:?} router {:?}",
                route.backends(),
                self.router
            ),
            None => Ok(()),
        }
    }
}
