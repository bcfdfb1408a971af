//! The live Service and the preview, as they should be just now.

use super::routing::Routing;
use super::state::{self, TrafficState};
use crate::api::{EarlierPorts, FULL_WEIGHT, Phase, Port, RoutingRecord, names};
use crate::observed::{Revision, Service, ServiceRole, Workload};
use crate::plan::WantedService;

/// An undo that goes back past more moves of a port than this gets the earliest that is known.
const MAX_EARLIER_PORTS: usize = 10;

/// In the order in which to create them.
pub fn wanted_services(routing: &Routing) -> Vec<WantedService> {
    let mut wanted = wanted_live_services(routing);
    wanted.extend(wanted_preview(routing));
    wanted
}

pub fn wanted_live_services(routing: &Routing) -> Vec<WantedService> {
    let mut names = Vec::from_iter(routing.live_services().map(|it| it.id.name.clone()));
    if routing.is_asked_for() && !names.contains(&routing.live_name()) {
        names.push(routing.live_name());
    }
    names.retain(|name| routing.service(name).is_none_or(|it| it.can_be_steered()));
    let revision = revision_for_live(routing).map(|it| it.number);
    let wanted = |name| wanted_live(routing, name, revision);
    names.into_iter().map(wanted).collect()
}

/// It is `None` for every pod.
fn revision_for_live<'a>(routing: &Routing<'a>) -> Option<&'a Revision> {
    // A load balancer may take a while to follow a Service to other pods. So under a route, the
    // live Service goes forward only once it has no weight and has drained.
    let is_idle = || !routing.is_in_route(&routing.live_name()) && routing.has_route_drained();
    Some(match TrafficState::of(routing) {
        TrafficState::AtRest => return None,
        TrafficState::Releasing { old, new, weight } => {
            let may_switch = state::is_live_on(routing, new) || old.available() == 0 || is_idle();
            if weight == FULL_WEIGHT && may_switch {
                new
            } else {
                old
            }
        }
        TrafficState::Stranded { serving, refused }
            if serving.available() == 0 || state::is_live_on(routing, refused) =>
        {
            refused
        }
        TrafficState::Draining { serving } | TrafficState::Stranded { serving, .. } => serving,
    })
}

fn wanted_live(routing: &Routing, name: String, revision: Option<u64>) -> WantedService {
    let existing = routing.service(&name).map(AsRef::as_ref);
    let mut wanted = selecting(routing, name, ServiceRole::Live, revision, existing);
    wanted.record.written_for = state::turn(routing).filter(|_| state::is_steered(routing));
    if let Some(service) = existing.filter(|it| it.selector == wanted.selector) {
        wanted.record.settled_at = service.record().settled_at;
    }
    if wanted.role == ServiceRole::UsersOwn {
        return wanted;
    }
    let number = revision.or(routing.serving().map(|it| it.number));
    let ports = ports_for(routing, number);
    if let (Some(live), Some(number)) = (existing, number) {
        let earlier = &mut wanted.earlier_ports;
        let goes_forward = revision_behind(routing, live).is_some_and(|it| it < number);
        if goes_forward && ports != live.ports {
            earlier.push(EarlierPorts {
                until: number - 1,
                ports: live.ports.clone(),
            });
        }
        earlier.retain(|it| it.until < number);
        earlier.drain(..earlier.len().saturating_sub(MAX_EARLIER_PORTS));
    }
    // One whose name the policy no longer gives keeps the ports that its clients know.
    wanted.ports = match existing.filter(|it| it.id.name != routing.live_name()) {
        Some(renamed) => with_targets(&renamed.ports, &ports),
        None => ports,
    };
    wanted
}

/// `None` if there is none to keep, or nothing says which ports it should have.
fn wanted_preview(routing: &Routing) -> Option<WantedService> {
    let existing = routing.preview().map(AsRef::as_ref);
    // Without a policy, a rollout that knows nothing of this Service makes the next revision.
    let is_followed = routing.is_asked_for() || state::is_steered(routing);
    let newest = routing.latest().filter(|_| is_followed);
    let number = match existing.and_then(|it| it.revision) {
        Some(present) if is_preview_busy(routing) => Some(present),
        _ => newest.map(|it| it.number),
    };
    let name = routing.preview_name();
    let mut wanted = selecting(routing, name, ServiceRole::Preview, number, existing);
    wanted.ports = ports_for(routing, number);
    if let Some(live) = routing.live() {
        // A ServiceMonitor finds a canary by these labels. It would scrape the live Service's own
        // pods a second time.
        let leads_elsewhere = number.is_some() && number != revision_behind(routing, live);
        wanted
            .labels
            .retain(|key, _| !live.labels.contains_key(key));
        if leads_elsewhere {
            wanted.labels.extend(live.labels.unpack());
        }
    }
    let is_wanted = routing.is_asked_for() || existing.is_some();
    (is_wanted && !wanted.ports.is_empty()).then_some(wanted)
}

/// Under a route, the preview moves to another revision only once it has drained.
pub fn is_preview_busy(routing: &Routing) -> bool {
    routing.is_in_route(&routing.preview_name()) || !routing.has_route_drained()
}

/// The Service as it is, with the selector for this revision.
fn selecting(
    routing: &Routing,
    name: String,
    role: ServiceRole,
    revision: Option<u64>,
    existing: Option<&Service>,
) -> WantedService {
    let Workload {
        kind,
        id,
        pod_labels,
        ..
    } = routing.workload;
    let mut selector = Vec::from_iter(
        pod_labels
            .iter()
            .map(|(key, value)| (key.to_string(), value.to_string())),
    );
    let label_of = |number| match routing.revision(number) {
        Some(revision) => revision.pod_label().to_owned(),
        None => names::revision(&id.name, number),
    };
    selector.extend(revision.map(|number| (kind.revision_label().to_owned(), label_of(number))));
    if let Some(service) = existing.filter(|it| it.is_taken_back()) {
        let is_ours = |(key, _): &(String, String)| key == kind.revision_label();
        selector.retain(is_ours);
        selector.extend(service.selector.iter().filter(|it| !is_ours(it)).cloned());
    }
    selector.sort();
    WantedService {
        name,
        workload: id.subject(),
        revision,
        role: existing.and_then(|it| it.role).unwrap_or(role),
        selector,
        ports: existing.map_or(vec![], |it| it.ports.clone()),
        earlier_ports: existing.map_or(vec![], |it| it.earlier_ports.clone()),
        labels: existing.map(|it| it.labels.unpack()).unwrap_or_default(),
        record: RoutingRecord::default(),
    }
}

fn revision_behind(routing: &Routing, live: &Service) -> Option<u64> {
    live.revision.or(routing.serving().map(|it| it.number))
}

/// The policy's, or else the live Service's.
pub fn asked_ports(routing: &Routing) -> Vec<Port> {
    let asked = routing.settings.map_or(&[][..], |it| &it.ports);
    match routing.live() {
        Some(live) if asked.is_empty() || live.role == Some(ServiceRole::UsersOwn) => {
            live.ports.clone()
        }
        _ => asked.iter().map(Port::with_defaults).collect(),
    }
}

/// A changed `targetPort` belongs to the release that comes with it. Pods that have had requests
/// go on being reached where they were.
fn ports_for(routing: &Routing, revision: Option<u64>) -> Vec<Port> {
    let asked = asked_ports(routing);
    let live = routing
        .live()
        .filter(|it| it.role == Some(ServiceRole::Live));
    let (Some(live), Some(number)) = (live, revision) else {
        return asked;
    };
    let has_served = revision_behind(routing, live).is_some_and(|it| number <= it);
    if let Some(number) = has_served
        .then_some(number)
        .or_else(|| earlier_twin(routing, number))
    {
        let earlier = live.earlier_ports.iter().find(|it| number <= it.until);
        return with_targets(&asked, earlier.map_or(&live.ports, |it| &it.ports));
    }
    match routing.preview().filter(|it| it.revision == Some(number)) {
        Some(preview) if is_preview_busy(routing) || !routing.is_asked_for() => {
            with_targets(&asked, &preview.ports)
        }
        _ => asked,
    }
}

/// The revision that an undo or a restart runs again. A manual rollout takes the policy's ports.
fn earlier_twin(routing: &Routing, number: u64) -> Option<u64> {
    let revision = routing.revision(number)?;
    if revision.is_manual() && !revision.is_undo {
        return None;
    }
    let is_twin = |it: &&&Revision| {
        it.number < number
            && it.phase == Phase::Complete
            && it.template == revision.template
            && it.tracked().has_config_maps_of(revision.tracked())
    };
    Some(routing.revisions.iter().rfind(is_twin)?.number)
}

/// Says so while the serving revision is reached on another port than the policy gives.
pub fn kept_port(routing: &Routing) -> Option<String> {
    let (live, serving) = (routing.live()?, routing.serving()?);
    let asked = asked_ports(routing);
    (!state::is_steered(routing) && with_targets(&asked, &live.ports) != asked).then(|| {
        format!(
            "the Service {:?} keeps the targetPort on which it has reached {}; the policy's \
             applies from the next rollout",
            live.id.name, serving.id.name
        )
    })
}

/// `ports`, each with the target of its counterpart among `others`, if it has one.
fn with_targets(ports: &[Port], others: &[Port]) -> Vec<Port> {
    let with_target = |port: &Port| {
        let by_number = others
            .iter()
            .find(|it| (it.port, it.protocol) == (port.port, port.protocol));
        let counterpart = by_number.or_else(|| others.iter().find(|it| it.name == port.name));
        Port {
            target_port: counterpart.unwrap_or(port).target_port.clone(),
            ..port.clone()
        }
    };
    ports.iter().map(with_target).collect()
}

pub fn has_selector(service: &Service) -> String {
    format!(
        "the Service {:?} has a selector of its own; remove that from its manifest, so that \
         rolloutd can set it",
        service.id.name
    )
}
