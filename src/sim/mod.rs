//! A cluster and a cloud on a virtual clock, driving the real engine.
//!
//! Everything that will happen sits in one time-ordered queue, and the clock jumps from one entry to the next, so a
//! run costs what changes in it and not how long it lasts. The same setup and changes give the same records.
//!
//! The caller alternates `Simulator::change` and `Simulator::run_until`. Each commit of the engine goes to its sink.
//! `Tally` is the simulator's own account of what happened: it takes nothing from the engine's records.

mod agenda;
mod autoscaler;
mod budgets;
mod change;
mod cloud;
mod cluster;
mod controllers;
mod kubelet;
mod placement;
mod pools;
mod preemption;
mod random;
mod scheduler;
mod scoring;
mod server;
mod spec;
mod storage;
mod tally;

pub use change::*;
pub use pools::{Demand, Pool};
pub use random::Random;
pub use spec::*;
pub use tally::*;

use self::{agenda::Due, autoscaler::Autoscaler, cloud::Cloud, cluster::Cluster};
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
        Self { cluster, cloud, autoscaler: Autoscaler::new(setup.seed, setup.policy), sink }
    }

    pub fn now(&self) -> Time {
        self.cluster.agenda.now
    }

    /// Lets everything happen that is due up to and at `end`.
    pub fn run_until(&mut self, end: Time) {
        loop {
            while let Some(due) = self.cluster.agenda.pop_due() {
                self.handle(due);
                self.cluster.settle();
            }
            self.autoscaler.step(&mut self.cluster, self.cloud.spec.latency, &mut self.sink);
            let next = self.cluster.agenda.next().into_iter().chain(self.autoscaler.wake_at()).min();
            match next.filter(|next| *next <= end) {
                Some(next) => self.cluster.agenda.now = next,
                None => break,
            }
        }
        self.cluster.agenda.now = end.max(self.now());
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
            Due::Pod(uid, step) => self.cluster.advance_pod(uid, step),
            Due::Node(name, step) => self.cluster.advance_node(&name, step),
            Due::Instance { group, name, step } => self.cloud.advance(&mut self.cluster, &group, &name, step),
            Due::Call { run, command, reply_after } => {
                let reply = Box::new(self.answer(*command));
                self.cluster.agenda.after(reply_after, Due::Reply { run, reply });
            }
            Due::Reply { run, reply } => self.autoscaler.receive(&mut self.cluster, run, *reply),
        }
    }

    fn answer(&mut self, command: Command) -> Input {
        match command {
            Command::ReadCatalog => Input::Catalog(Ok(self.cloud.catalog())),
            Command::ReadGroup(group) => Input::GroupSize(group.clone(), self.cloud.size(&group)),
            Command::DescribeGroup { group, .. } => Input::GroupDetails(group.clone(), self.cloud.details(&group)),
            Command::Inspect(node) => Input::Inspection(node.clone(), Ok(Box::new(self.cluster.inspect(&node)))),
            Command::ListNodes => Input::Nodes(Ok(self.cluster.identities())),
            Command::Act(Intent { id, action, .. }) => {
                let outcome = match action.resize() {
                    Some(resize) => self.cloud.act(&mut self.cluster, resize, &action, &self.autoscaler.policy),
                    None => self.cluster.act(&action).map_or_else(Outcome::Failed, |()| Outcome::Done),
                };
                Input::Finished(id, outcome)
            }
        }
    }
}

#[cfg(test)]
mod tests;
