//! An exhaustive check of the production decisions and driver, in a small world that misbehaves.
//!
//! `docs/guarantees.md` states the promises, and `bugs.rs` seeds a bug for each.
//!
//! stateright searches every order of the controllers' and deployers' passes, of Kubernetes' own
//! controllers, pods, a router, Prometheus' answers, timers, a scripted user, and a bounded number
//! of faults. Each story has one workload with one or two replicas, at most one hook, and two to
//! four revisions. `make test` allows most stories one fault or none, and `make soak` one more.
//! Both print the number of states with `--nocapture`. States are told apart by a 64-bit hash,
//! which leaves out resourceVersions and what is stored only to be shown.
//!
//! Promises that always hold are judged at every step. For the others, a schedule without faults is
//! run from every state, and its end is judged. That shows that a good end is always within reach,
//! and that no other end exists. It does not rule out a cycle that only an unfair schedule stays
//! in. Each search also names states that it has to reach, and fails if it misses one.
//!
//! The model leaves these out:
//!
//! - The I/O code. The cache and the Lease are modelled, not run. A pass may begin at any time, so
//!   a missed wake-up would not show.
//! - Features: a config's first rollout, Custom strategies and `--until`, indexed and `tagImages`
//!   hooks, image triggers and streams, adoption, pruning, deletion, `test: true`,
//!   `minReadySeconds`, `updatePeriodSeconds`, `activeDeadlineSeconds`, percentages, a change of
//!   strategy, and `rolloutd`'s own requests, such as `undo`. Of policies: hook steps, the gates on
//!   crashes and readiness, outages, several gates at once, checks during a long pause, approvers,
//!   a namespace's policy, the timeline, notifications, and edits of the policy itself. Of
//!   Deployments: adoption, the hand-back, tracking, and Kubernetes' own writes of the status.
//! - Faults: clocks that disagree, a request that lands after its sender has given up or died,
//!   readiness that flaps, a replication manager that lags or is refused, endpoints that lag, a
//!   router that acts later than it says, pods of the same name from elsewhere, and corrupt
//!   records.
//! - Some of the status. In most stories, writes that change only counts or conditions are made at
//!   the end of a schedule, not in every order.
//! - Slack. While a new `replicas` is on its way, and after it, the bounds of either size are
//!   allowed. A pod that something else deletes lowers the floor by one, and from then on a
//!   progress timeout is not checked for being early. The loss of an old pod is not counted as
//!   progress, though the product counts it.

mod audit;
mod bounded;
mod bugs;
mod checker;
mod convergence;
mod deployments;
mod digest;
mod gates;
mod kubernetes;
mod moves;
mod nodes;
mod objects;
mod pass;
mod policies;
mod process;
mod refusal;
mod router;
mod scenario;
mod server;
mod soak;
mod stored;
mod stories;
mod tracking;
mod traffic_audit;
mod turn;
mod user;
mod witnesses;
mod world;
