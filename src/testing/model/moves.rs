//! Everything that can happen next.

use chrono::TimeDelta;

use super::driver::Request;
use super::pass::Fate;
use super::process::Process;
use super::scenario::{Fault, TIMEOUT};
use super::world::{Seat, World};
use super::{pods, user};
use crate::cluster::Watch;
use crate::plan::{Action, Grace, Role};

/// To a moment before a timeout may fire, and to when it is due. Both outlast a deleted pod's write-off.
const LEAPS: [i64; 2] = [
    TIMEOUT.num_milliseconds() - 1,
    TIMEOUT.num_milliseconds() + 1000,
];

#[derive(Clone, Debug, PartialEq)]
pub enum Move {
    Begin(Seat),
    Send(Seat, Fate),
    CatchUp(usize, Watch),
    Sync(String),
    Advance(String),
    Terminate(usize),
    /// To the next timer, when nothing else can happen.
    Tick,
    Ask(user::Request),
    /// To a standby whose watch has stalled. That was the fault.
    HandOver,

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
            let next = self
                .scenario
                .script
                .get(self.asked)
                .filter(|request| self.allows(**request));
            moves.extend(next.copied().map(Move::Ask).into_iter().chain([Move::Tick]));
            moves.extend(self.standby.is_some().then_some(Move::HandOver));
        }
        if let Some(kinds) = self.scenario.faults.get(self.faults) {
            let is_in_play = |it: &Move| it.fault().is_some_and(|fault| kinds.contains(&fault));
            moves.extend(self.faults().into_iter().filter(is_in_play));
        }
        moves
    }

    /// What happens with no fault, no user and no time passing.
    fn work(&self) -> Vec<Move> {
        if let Some(seat) = self.running {
            return vec![Move::Send(seat, Fate::Answered)];
        }
        let (objects, mut moves) = (&self.server.objects, vec![]);
        for (index, process) in self.processes.iter().enumerate() {
            moves.extend(
                process
                    .lagging
                    .iter()
                    .map(|(watch, _)| Move::CatchUp(index, *watch)),
            );
            if process.assignment().is_some()
                && process
                    .pod(objects)
                    .is_none_or(|it| it.deletion_deadline.is_some())
            {
                moves.push(Move::Terminate(index));
            }
        }
        moves.extend(
            objects
                .revisions()
                .filter(|it| !self.is_synced(it))
                .map(|it| Move::Sync(it.id.name.clone())),
        );
        moves.extend(
            objects
                .pods()
                .filter(|pod| self.can_advance(pod))
                .map(|pod| Move::Advance(pod.id.name.clone())),
        );
        moves.extend(
            self.seats()
                .filter_map(|seat| match self.driver(seat).pass {
                    Some(_) => Some(Move::Send(seat, Fate::Answered)),
                    None => (!self.processes[seat.process].deposed).then_some(Move::Begin(seat)),
                }),
        );
        moves
    }

    /// The first piece of work that gets anywhere. A pass that would only read does not.
    pub fn next_work(&self) -> Option<Move> {
        self.work()
            .into_iter()
            .find(|work| !matches!(work, Move::Begin(seat) if self.is_at_rest(*seat)))
    }

    fn faults(&self) -> Vec<Move> {
        if let Some(seat) = self.running {
            let next = &self.driver(seat).pass.as_ref().unwrap().requests[0];
            let mut moves = vec![Move::Stall, Move::Send(seat, Fate::Refused)];
            if !matches!(next, Request::Reread(_) | Request::Step(Action::Read(_))) {
                moves.push(Move::Send(seat, Fate::ReplyLost));
            }
            match self.processes[seat.process].pod(&self.server.objects) {
                Some(pod) => moves.extend([
                    Move::Fail(pod.id.name.clone()),
                    Move::Evict(pod.id.name.clone()),
                ]),
                None if seat.process == 0 => moves.extend([Move::Crash, Move::Depose]),
                None => {}
            }
            return moves;
        }
        let mut moves = vec![Move::Crash];
        if self.server.objects.latest().phase.is_in_progress() {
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

    /// `None` if the move turns out to do nothing.
    pub fn make(&self, next: &Move) -> Option<World> {
        match next {
            Move::Begin(seat) => self.begin(*seat),
            Move::Tick if self.next_work().is_some() => None,
            Move::Tick => self.tick(),
            _ => Some(self.after(|world| world.apply(next))),
        }
    }

    fn tick(&self) -> Option<World> {
        let at = self.seats().filter_map(|seat| self.wake_at(seat)).min()?;
        Some(self.after(|world| world.server.now = world.server.now.max(at)))
    }

    fn apply(&mut self, next: &Move) {
        self.faults += usize::from(next.fault().is_some());
        self.running = None;
        let pod = |name: &str| self.server.objects.pod(name).unwrap().clone();
        match next {
            Move::Begin(_) | Move::Tick => unreachable!("these may do nothing, so `make` has them"),
            Move::Send(seat, fate) => self.send(*seat, *fate),
            Move::CatchUp(process, watch) => self.processes[*process]
                .lagging
                .retain(|(stalled, _)| stalled != watch),
            Move::Sync(revision) => self.sync(revision),
            Move::Advance(name) => self.advance(name),
            Move::Terminate(process) => self.terminate(*process),
            Move::Ask(request) => {
                self.asked += 1;
                self.ask(*request);
            }
            Move::Stall => {}
            Move::Lag(process, watch) => self.processes[*process]
                .lagging
                .push((*watch, self.server.objects.only(*watch))),
            Move::LagAtStandby(watch) => {
                self.standby = Some((*watch, self.server.objects.only(*watch)))
            }
            Move::Crash | Move::Depose | Move::HandOver => {
                let former = self.processes.remove(0);
                self.processes
                    .extend((*next == Move::Depose).then_some(Process {
                        deposed: true,
                        ..former
                    }));
                self.processes
                    .insert(0, Process::daemon(|taken| self.unused_actor(taken)));
                self.processes[0].lagging.extend(self.standby.take());
            }
            Move::Leap(span) => self.server.now += *span,
            Move::Fail(name) => self.end_pod(pods::exited(&pod(name), 1, "")),
            Move::Evict(name) => self.end_pod(pods::evicted(&pod(name))),
            Move::Delete(name) if pod(name).is_terminal() => self.remove_pod(name),
            Move::Delete(name) => {
                self.audit.replicas_lost += u32::from(pod(name).ready);
                self.server.delete(name, Grace::Usual);
            }
        }
    }
}
