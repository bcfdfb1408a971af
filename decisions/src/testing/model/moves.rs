//! Everything that can happen next.

use chrono::TimeDelta;

use super::pass::Fate;
use super::process::Process;
use super::scenario::{Fault, TIMEOUT};
use super::user;
use super::world::{Seat, World};
use crate::driver::Step;
use crate::observed::Role;
use crate::plan::Grace;
use crate::testing::fixtures::{Sight, kubelet};
use crate::wire::Watch;

/// How far time may leap, in milliseconds: to just before a timeout may fire, and to when it is
/// due. After either, a deleted pod has been written off.
const LEAPS: [i64; 2] = [
    TIMEOUT.num_milliseconds() - 1,
    TIMEOUT.num_milliseconds() + 1000,
];

#[derive(Clone, Debug, PartialEq)]
pub enum Move {
    /// A worker starts a pass.
    Begin(Seat),
    /// A worker takes the next step of its pass.
    Send(Seat, Fate),
    /// A stalled watch of the process with this index delivers everything that it has missed.
    CatchUp(usize, Watch),
    /// The replication manager acts on this revision.
    Sync(String),
    /// Kubernetes' Deployment controller gives the ReplicaSet with this hash a size.
    Scale(String, u32),
    /// This pod's node takes its next step.
    Advance(String),
    /// The router takes up the route as it is now, and says so in the route's status.
    Reload,
    /// Prometheus answers the process with this index.
    Answer(usize, Sight),
    /// SIGTERM reaches the process with this index.
    Terminate(usize),
    /// Time passes until the next timer. This happens only when nothing else can.
    Tick,
    Ask(user::Request),
    /// The standby with a stalled watch takes over. The stall has already counted as a fault.
    HandOver,

    // The rest are faults.
    Stall,
    Lag(usize, Watch),
    LagAtStandby(Watch),
    Crash,
    Depose,
    Leap(TimeDelta),
    Fail(String),
    Evict(String),
    Delete(String),
}

impl Move {
    fn fault(&self) -> Option<Fault> {
        Some(match self {
            Move::Send(_, Fate::Refused) => Fault::Refusal,
            Move::Send(_, Fate::ReplyLost) => Fault::LostReply,
            Move::Stall => Fault::Stall,
            Move::Lag(..) => Fault::Lag,
            Move::LagAtStandby(_) => Fault::StaleStandby,
            Move::Crash => Fault::Crash,
            Move::Depose => Fault::FormerLeader,
            Move::Leap(_) => Fault::Delay,
            Move::Fail(_) => Fault::PodFailure,
            Move::Evict(_) | Move::Delete(_) => Fault::Eviction,
            _ => return None,
        })
    }
}

impl World {
    pub fn moves(&self) -> Vec<Move> {
        let mut moves = self.work();
        if self.running.is_none() {
            if let Some(request) = self.scenario.script.get(self.asked)
                && self.allows(*request)
            {
                moves.push(Move::Ask(*request));
            }
            moves.push(Move::Tick);
            if self.standby.is_some() {
                moves.push(Move::HandOver);
            }
        }
        if let Some(allowed) = self.scenario.faults.get(self.faults) {
            let mut faults = match self.running {
                Some(seat) => self.faults_in_a_pass(seat),
                None => self.faults_between_passes(),
            };
            faults.retain(|next| next.fault().is_some_and(|fault| allowed.contains(&fault)));
            moves.extend(faults);
        }
        moves
    }

    /// What can happen with no fault, no user and no time passing.
    fn work(&self) -> Vec<Move> {
        if let Some(seat) = self.running {
            return vec![Move::Send(seat, Fate::Answered)];
        }
        let objects = &self.server.objects;
        let mut moves = vec![];
        for (index, process) in self.processes.iter().enumerate() {
            moves.extend(
                process
                    .lagging
                    .iter()
                    .map(|(watch, _)| Move::CatchUp(index, *watch)),
            );
            if process.asked.as_ref().is_some_and(|it| it.answer.is_none()) {
                let sights = self.gating().unwrap().sights.iter();
                moves.extend(sights.map(|sight| Move::Answer(index, *sight)));
            }
            let is_pod_deleted = process
                .pod(objects)
                .is_none_or(|pod| pod.deletion_deadline.is_some());
            if process.assignment().is_some() && is_pod_deleted {
                moves.push(Move::Terminate(index));
            }
        }
        for revision in objects
            .revisions()
            .filter(|revision| !self.is_synced(revision))
        {
            moves.push(Move::Sync(revision.id.name.clone()));
        }
        let scalings = self.scalings_by_kubernetes().into_iter();
        moves.extend(scalings.map(|(hash, size)| Move::Scale(hash, size)));
        for pod in objects.pods().filter(|pod| self.can_advance(pod)) {
            moves.push(Move::Advance(pod.id.name.clone()));
        }
        if self.is_router_behind() {
            moves.push(Move::Reload);
        }
        for seat in self.seats() {
            if self.worker(seat).next_step().is_some() {
                moves.push(Move::Send(seat, Fate::Answered));
            } else if !self.processes[seat.process].deposed {
                moves.push(Move::Begin(seat));
            }
        }
        moves
    }

    /// The first piece of work that changes something. A pass that would only read does not.
    pub fn next_work(&self) -> Option<Move> {
        self.work()
            .into_iter()
            .find(|work| self.changes_something(work))
    }

    /// As [`World::next_work`], but no hook ever ends.
    pub fn next_work_but_hooks(&self) -> Option<Move> {
        let ends_hook = |work: &Move| match work {
            Move::Advance(name) => {
                matches!(self.server.objects.pod(name).unwrap().role, Role::Hook(_))
            }
            _ => false,
        };
        self.work()
            .into_iter()
            .find(|work| !ends_hook(work) && self.changes_something(work))
    }

    fn changes_something(&self, work: &Move) -> bool {
        !matches!(work, Move::Begin(seat) if self.is_at_rest(*seat))
    }

    fn faults_in_a_pass(&self, seat: Seat) -> Vec<Move> {
        let mut moves = vec![Move::Stall];
        if let Some(Step::Send(call)) = self.worker(seat).next_step() {
            moves.push(Move::Send(seat, Fate::Refused));
            // For a read, a lost reply is the same as a refusal.
            if self.server.read(&call.request).is_none() {
                moves.push(Move::Send(seat, Fate::ReplyLost));
            }
        }
        if let Some(pod) = self.processes[seat.process].pod(&self.server.objects) {
            moves.extend([
                Move::Fail(pod.id.name.clone()),
                Move::Evict(pod.id.name.clone()),
            ]);
        } else if seat.process == 0 {
            moves.extend([Move::Crash, Move::Depose]);
        }
        moves
    }

    fn faults_between_passes(&self) -> Vec<Move> {
        let mut moves = vec![Move::Crash];
        if self.server.objects.latest().phase.is_in_progress() || self.is_router_behind() {
            moves.extend(LEAPS.map(|span| Move::Leap(TimeDelta::milliseconds(span))));
        }
        for (index, process) in self.processes.iter().enumerate() {
            let current = process
                .watches
                .iter()
                .filter(|watch| !process.is_lagging(**watch));
            moves.extend(current.map(|watch| Move::Lag(index, *watch)));
        }
        if self.standby.is_none() {
            moves.extend(
                self.processes[0]
                    .watches
                    .iter()
                    .copied()
                    .map(Move::LagAtStandby),
            );
        }
        for pod in self
            .server
            .objects
            .pods()
            .filter(|pod| pod.deletion_deadline.is_none())
        {
            moves.push(Move::Delete(pod.id.name.clone()));
            if pod.role != Role::App && !pod.is_terminal() {
                moves.extend([
                    Move::Fail(pod.id.name.clone()),
                    Move::Evict(pod.id.name.clone()),
                ]);
            }
        }
        moves
    }

    /// The state after a move, or `None` if the move turns out to do nothing.
    pub fn make(&self, next: &Move) -> Option<World> {
        match next {
            Move::Begin(seat) => self.begin(*seat),
            Move::Tick => self.tick(),
            _ => Some(self.after(|world| world.apply(next))),
        }
    }

    fn tick(&self) -> Option<World> {
        if self.next_work().is_some() || self.has_waited_enough_for_backend() {
            return None;
        }
        // Gates are checked for as long as a pause lasts, and a search has to end.
        if self.gating().is_some() && self.allows(user::Request::Promote) {
            return None;
        }
        let at = self.seats().filter_map(|seat| self.wake_at(seat)).min()?;
        Some(self.after(|world| world.server.now = world.server.now.max(at)))
    }

    fn apply(&mut self, next: &Move) {
        self.faults += usize::from(next.fault().is_some());
        self.running = None;
        match next {
            Move::Begin(_) | Move::Tick => {
                unreachable!("`make` handles the moves that may do nothing")
            }
            Move::Send(seat, fate) => self.send(*seat, *fate),
            Move::CatchUp(process, watch) => {
                self.processes[*process]
                    .lagging
                    .retain(|(stalled, _)| stalled != watch);
            }
            Move::Sync(revision) => self.sync(revision),
            Move::Scale(hash, size) => self.scale_as_kubernetes(hash, *size),
            Move::Advance(pod) => self.advance(pod),
            Move::Answer(process, sight) => self.answer(*process, *sight),
            Move::Reload => self.reload_router(),
            Move::Terminate(process) => self.terminate(*process),
            Move::Ask(request) => {
                self.asked += 1;
                self.ask(*request);
            }
            Move::Stall => {}
            Move::Lag(process, watch) => {
                self.processes[*process]
                    .lagging
                    .push((*watch, self.server.objects.only(*watch)));
            }
            Move::LagAtStandby(watch) => {
                self.standby = Some((*watch, self.server.objects.only(*watch)))
            }
            Move::Crash | Move::HandOver => {
                self.processes.remove(0);
                self.standby_takes_over();
            }
            Move::Depose => {
                let former = self.processes.remove(0);
                self.processes.push(Process {
                    deposed: true,
                    ..former
                });
                self.standby_takes_over();
            }
            Move::Leap(span) => self.server.now += *span,
            Move::Fail(pod) => self.fail_pod(pod),
            Move::Evict(pod) => self.end_pod(pod, &kubelet::evicted()),
            Move::Delete(pod) => self.delete_pod(pod),
        }
    }

    fn standby_takes_over(&mut self) {
        let mut leader = Process::daemon(self.unused_actors(), &self.scenario);
        leader.lagging.extend(self.standby.take());
        self.processes.insert(0, leader);
    }

    fn delete_pod(&mut self, name: &str) {
        let pod = self.server.objects.pod(name).unwrap();
        if pod.is_terminal() {
            return self.remove_pod(name);
        }
        self.audit.replicas_lost += u32::from(pod.ready);
        self.server.delete(name, Grace::Usual);
    }
}
