//! The autoscaler's process: the real engine, with the duties of its caller done on virtual time.

use super::{ChangeError, agenda::Due, cluster::Cluster};
use crate::{
    engine::{Command, Engine, Input, Output},
    event::{self, Event, Record, Run},
    model::*,
    state::State,
};

/// The release whose scheduler the simulator follows.
const KUBERNETES_VERSION: &str = "v1.34.0";
const API_SERVER_LATENCY: Span = Span::millis(10);

pub(super) struct Autoscaler {
    pub policy: Policy,
    seed: u64,
    /// How often it has been started.
    run: u32,
    process: Option<Process>,
    /// What outlives a process: the encoded commits of the last segment, and the "watched until" row.
    pub segment: Option<Vec<Vec<u8>>>,
    watched_until: Option<Time>,
}

pub(super) struct Process {
    engine: Engine,
    wake_at: Time,
}

impl Autoscaler {
    pub fn new(seed: u64, policy: Policy) -> Self {
        Self { policy, seed, run: 0, process: None, segment: Some(Vec::new()), watched_until: None }
    }

    pub fn wake_at(&self) -> Option<Time> {
        self.process.as_ref().map(|process| process.wake_at)
    }

    pub fn start(&mut self, cluster: &mut Cluster) -> Result<(), ChangeError> {
        if self.process.is_some() {
            return Err(ChangeError::Running);
        }
        let mut state = State::default();
        for commit in self.segment.iter().flatten() {
            event::decode(commit).expect("what was encoded decodes").iter().for_each(|record| state.apply(record));
        }
        self.run += 1;
        let (now, seed) = (cluster.agenda.now, self.seed.to_le_bytes());
        let run = Run {
            id: Uid::derive(&[b"run", &seed, &self.run.to_le_bytes()]),
            build: crate::BUILD.into(),
            cluster: super::cluster_id(),
            kubernetes_version: KUBERNETES_VERSION.into(),
            watched_until: self.watched_until,
            shadow: false,
        };
        self.process = Some(Process { engine: Engine::new(state, now, run, self.policy.clone()), wake_at: now });
        cluster.news = cluster.listing().collect();
        Ok(())
    }

    pub fn kill(&mut self) -> Result<Process, ChangeError> {
        self.process.take().ok_or(ChangeError::NotRunning)
    }

    /// Returns its last output, to be carried out.
    pub fn stop(&mut self, now: Time) -> Result<Output, ChangeError> {
        Ok(self.kill()?.engine.stop(now))
    }

    pub fn set_policy(&mut self, cluster: &mut Cluster, policy: Policy) {
        cluster.news.push(Input::Policy(Box::new(policy.clone())));
        self.policy = policy;
    }

    pub fn receive(&self, cluster: &mut Cluster, run: u32, reply: Input) {
        if run == self.run {
            cluster.news.push(reply);
        }
    }

    /// Tells the engine the news, and polls it if there was any or its time has come.
    pub fn step(&mut self, cluster: &mut Cluster, cloud_latency: Span, sink: &mut impl FnMut(Vec<Record>)) {
        let (now, news) = (cluster.agenda.now, std::mem::take(&mut cluster.news));
        let Some(process) = self.process.as_mut().filter(|process| !news.is_empty() || process.wake_at <= now) else {
            return;
        };
        news.into_iter().for_each(|input| process.engine.handle(now, input));
        let output = process.engine.poll(now);
        // Even an engine that wants polling at once takes some time, so the clock always moves.
        process.wake_at = output.wake_at.max(now + Span::millis(1));
        if process.engine.watching() {
            self.watched_until = Some(now);
        }
        self.carry_out(output, cluster, cloud_latency, sink);
    }

    pub fn carry_out(
        &mut self,
        output: Output,
        cluster: &mut Cluster,
        cloud_latency: Span,
        sink: &mut impl FnMut(Vec<Record>),
    ) {
        if !output.records.is_empty() {
            self.keep(&output.records);
            sink(output.records);
        }
        for command in output.commands {
            let latency = if calls_cloud(&command) { cloud_latency } else { API_SERVER_LATENCY };
            let half = Span((latency.0 / 2).max(1));
            cluster.agenda.after(half, Due::Call { run: self.run, command: Box::new(command), reply_after: half });
        }
    }

    fn keep(&mut self, commit: &[Record]) {
        let Some(segment) = &mut self.segment else { return };
        let opened = commit.iter().rposition(|record| matches!(record.event, Event::SegmentOpened));
        if opened.is_some() {
            segment.clear();
        }
        segment.push(event::encode(&commit[opened.unwrap_or(0)..]));
    }
}

fn calls_cloud(command: &Command) -> bool {
    match command {
        Command::ReadCatalog | Command::ReadGroup(_) | Command::DescribeGroup { .. } => true,
        Command::Inspect(_) | Command::ListNodes => false,
        Command::Act(intent) => intent.action.resize().is_some(),
    }
}
