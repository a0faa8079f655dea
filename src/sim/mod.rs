//! A cluster and a cloud on a virtual clock, driving the real engine.
//!
//! Everything that will happen sits in one time-ordered queue, and the clock jumps from one entry to the next, so a
//! run costs what changes in it and not how long it lasts. The same setup and changes give the same records.
//!
//! The caller alternates `Simulator::change` and `Simulator::run_until`. Each commit of the engine goes to its sink.
//! `Tally` and `Fact` are the simulator's own account of what happened: they take nothing from the engine's records.

mod agenda;
mod autoscaler;
mod budgets;
mod change;
mod cloud;
mod cluster;
mod controllers;
mod disk;
mod kubelet;
mod placement;
mod pools;
mod preemption;
mod random;
mod scheduler;
mod scoring;
mod server;
mod snags;
mod spec;
mod storage;
mod tally;
mod trace;
mod watches;

use std::collections::BTreeMap;

pub use change::*;
pub use pools::{Demand, Pool};
pub use random::Random;
pub use snags::{Call, Snag};
pub use spec::*;
pub use tally::*;
pub use trace::Fact;
pub use watches::WatchTurn;

use self::{
    agenda::{Due, Request},
    autoscaler::Autoscaler,
    cloud::Cloud,
    cluster::Cluster,
};
use crate::{
    engine::{Command, Input},
    event::Record,
    model::*,
};

/// Stands for the uid of the `kube-system` namespace of every simulated cluster.
pub fn cluster_id() -> Uid {
    Uid::derive(&[b"simulated cluster"])
}

pub struct Simulator<S> {
    cluster: Cluster,
    cloud: Cloud,
    autoscaler: Autoscaler,
    sink: S,
}

impl<S: FnMut(Vec<Record>)> Simulator<S> {
    /// The groups have their first nodes, and the autoscaler waits for `Change::Start`.
    pub fn new(setup: Setup, sink: S) -> Self {
        let mut cluster = Cluster::new(setup.start, setup.seed);
        let mut cloud = Cloud::new(setup.cloud);
        for (group, size) in setup.groups {
            cloud.found(&mut cluster, group, size);
        }
        let autoscaler = Autoscaler::new(setup.seed, setup.policy, cloud.spec.latency);
        Self { cluster, cloud, autoscaler, sink }
    }

    pub fn now(&self) -> Time {
        self.cluster.agenda.now
    }

    /// Lets everything happen that is due up to and at `end`.
    pub fn run_until(&mut self, end: Time) {
        while self.run_moment(end) {}
    }

    /// Lets everything happen that is due now, and moves the clock on. Returns whether more is due by `end`.
    pub fn run_moment(&mut self, end: Time) -> bool {
        while let Some(due) = self.cluster.agenda.pop_due() {
            self.handle(due);
            self.cluster.settle();
        }
        self.autoscaler.step(&mut self.cluster, &mut self.sink);
        let next = self.cluster.agenda.next().into_iter().chain(self.autoscaler.wake_at()).min();
        let next = next.filter(|next| *next <= end);
        self.cluster.agenda.now = next.unwrap_or(end.max(self.now()));
        next.is_some()
    }

    pub fn is_autoscaler_running(&self) -> bool {
        self.autoscaler.wake_at().is_some()
    }

    /// Keeps a trace from now on. It opens with what the cluster holds.
    pub fn keep_trace(&mut self) {
        let held = self.cluster.listing().filter_map(|news| Some((self.now(), Fact::of(&news)?)));
        self.cluster.trace = Some(held.collect());
    }

    pub fn trace(&self) -> &[(Time, Fact)] {
        self.cluster.trace.as_deref().unwrap_or_default()
    }

    pub fn groups(&self) -> BTreeMap<Str, GroupSize> {
        self.cloud.sizes()
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot::of(&self.cluster, &self.cloud)
    }

    /// The account so far. Pods that still wait and instances that still run count up to now.
    pub fn tally(&self) -> Tally {
        self.cluster.tally.closed(&self.cluster, &self.cloud)
    }

    /// Leaves what has happened so far, such as a warm-up, out of the tally.
    pub fn reset_tally(&mut self) {
        self.cluster.tally = Tally { since: self.now(), ..Tally::default() };
    }

    fn handle(&mut self, due: Due) {
        match due {
            Due::Schedule => self.cluster.schedule(),
            Due::Dequeue(uid) => self.cluster.dequeue(uid),
            Due::Pod(uid, step) => self.cluster.advance_pod(uid, step),
            Due::Node(name, step) => self.cluster.advance_node(&name, step),
            Due::Instance { group, name, step } => self.cloud.advance(&mut self.cluster, &group, &name, step),
            Due::Call(request) => self.serve(*request),
            Due::WatchTimeout { source, since } => self.cluster.time_out_watch(source, since),
            Due::Reply { run, reply } => self.cluster.news.extend(self.autoscaler.is_in_run(run).then_some(*reply)),
        }
    }

    fn serve(&mut self, Request { run, command, reply_after, abandoned, node_version, staleness }: Request) {
        let is_awaited = !abandoned && self.autoscaler.is_in_run(run);
        // A Node is written on condition of its version, and only a caller that still waits tries again.
        if !is_awaited && node_version.is_some() && node_version != self.cluster.node_version(&command) {
            return;
        }
        let reply = Box::new(self.answer(command, staleness));
        if is_awaited {
            self.cluster.agenda.after(reply_after, Due::Reply { run, reply });
        }
    }

    fn answer(&mut self, command: Command, staleness: Span) -> Input {
        let Self { cluster, cloud, autoscaler, .. } = self;
        match command {
            Command::ReadCatalog => Input::Catalog(Ok(cloud.catalog())),
            Command::ReadGroup(group) => Input::GroupSize(group.clone(), cloud.read(cluster, &group, staleness)),
            Command::DescribeGroup { group, .. } => Input::GroupDetails(group.clone(), cloud.details(&group)),
            Command::Inspect(node) => {
                cluster.note(|| Fact::Inspected { node: node.clone() });
                Input::Inspection(node.clone(), Ok(Box::new(cluster.inspect(&node))))
            }
            Command::Consult(_) => {
                Input::Advice(autoscaler.favourites.clone().map_or_else(Consultation::unanswered, Ok))
            }
            Command::ListNodes => {
                cluster.note(|| Fact::NodesListed);
                Input::Nodes(Ok(cluster.identities()))
            }
            Command::Act(Intent { id, action, .. }) => {
                let (now, position) = (cluster.agenda.now, cluster.trace.as_ref().map(Vec::len));
                let groups = position.and(action.resize()).map(|_| cloud.sizes()).unwrap_or_default();
                let (landed, outcome) = match action.resize() {
                    Some(resize) => cloud.act(cluster, resize, &action, &autoscaler.policy),
                    None => match cluster.act(&action, now + autoscaler.skew) {
                        Ok(()) => (true, Outcome::Done),
                        Err(fault) => (false, Outcome::Failed(fault)),
                    },
                };
                if let Some((trace, position)) = cluster.trace.as_mut().zip(position).filter(|_| landed) {
                    trace.insert(position, (now, Fact::Landed { action, id, groups }));
                }
                Input::Finished(id, outcome)
            }
        }
    }
}

#[cfg(test)]
mod tests;
