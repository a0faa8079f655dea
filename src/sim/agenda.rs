//! The clock, and what is due when.

use std::collections::BTreeMap;

use super::{
    cloud::InstanceStep,
    kubelet::{NodeStep, PodStep},
};
use crate::{
    engine::{Command, Input},
    model::*,
};

/// Nothing is ever taken off the agenda: each step checks that it still applies.
pub(super) enum Due {
    Schedule,
    /// The scheduler gets to a pod that was held in its queue.
    Dequeue(Uid),
    Pod(Uid, PodStep),
    Node(Str, NodeStep),
    Instance {
        group: Str,
        name: Str,
        step: InstanceStep,
    },
    /// A call arrives. It takes effect even if the run of the autoscaler that made it has ended.
    Call(Box<Request>),
    WatchTimeout {
        source: Source,
        since: Time,
    },
    Reply {
        run: u32,
        reply: Box<Input>,
    },
}

pub(super) struct Request {
    pub run: u32,
    pub command: Command,
    pub reply_after: Span,
    /// The caller has been told that it failed.
    pub abandoned: bool,
    /// The version of the Node that a delayed write was made from.
    pub node_version: Option<u64>,
    pub staleness: Span,
}

impl Request {
    pub fn new(run: u32, command: Command) -> Self {
        Self { run, command, reply_after: Span::ZERO, abandoned: false, node_version: None, staleness: Span::ZERO }
    }
}

pub(super) struct Agenda {
    pub now: Time,
    /// Entries for one moment keep the order in which they were made.
    queue: BTreeMap<(Time, u64), Due>,
    entries: u64,
}

impl Agenda {
    pub fn new(now: Time) -> Self {
        Self { now, queue: BTreeMap::new(), entries: 0 }
    }

    pub fn after(&mut self, delay: Span, due: Due) {
        self.entries += 1;
        self.queue.insert((self.now + delay.max(Span::ZERO), self.entries), due);
    }

    pub fn next(&self) -> Option<Time> {
        self.queue.first_key_value().map(|((time, _), _)| *time)
    }

    pub fn pop_due(&mut self) -> Option<Due> {
        self.queue.first_entry().filter(|entry| entry.key().0 <= self.now).map(|entry| entry.remove())
    }
}
