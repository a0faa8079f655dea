//! The autoscaler's process: the real engine, with the duties of its caller done on virtual time.

use super::{
    Call, ChangeError, Fact, Snag,
    agenda::{Due, Request},
    cluster::Cluster,
    disk::Disk,
    snags::Snags,
};
use crate::{
    engine::{Command, Engine, Input, Output},
    event::{Record, Run},
    model::*,
};

/// The release whose scheduler the simulator follows.
const KUBERNETES_VERSION: &str = "v1.34.0";
const API_SERVER_LATENCY: Span = Span::millis(10);
/// How long a call waits for a reply that does not come.
const DEADLINE: Span = Span::seconds(5);
/// How long one part of the process takes to tell another.
const MOMENT: Span = Span::millis(1);

pub(super) struct Autoscaler {
    pub policy: Policy,
    pub brake: Brake,
    /// What its gRPC expander answers, if it has one.
    pub favourites: Option<Vec<Str>>,
    pub disk: Disk,
    pub snags: Snags,
    /// How far its wall clock is ahead of the cluster's.
    pub skew: Span,
    seed: u64,
    /// How often it has been started.
    run: u32,
    process: Option<Process>,
    cloud_latency: Span,
}

struct Process {
    engine: Engine,
    wake_at: Time,
    /// How far log time is ahead of the cluster's clock.
    lead: Span,
    grow_only: bool,
}

impl Autoscaler {
    pub fn new(seed: u64, policy: Policy, cloud_latency: Span) -> Self {
        let (disk, snags, skew) = (Disk::new(), Snags::default(), Span::ZERO);
        Self {
            policy,
            brake: Brake::default(),
            favourites: None,
            disk,
            snags,
            skew,
            seed,
            run: 0,
            process: None,
            cloud_latency,
        }
    }

    /// `None` unless it is running.
    pub fn wake_at(&self) -> Option<Time> {
        self.process.as_ref().map(|process| process.wake_at)
    }

    pub fn start(&mut self, cluster: &mut Cluster) -> Result<(), ChangeError> {
        self.expect_stopped()?;
        let (state, watched_until) = self.disk.restore();
        self.run += 1;
        let run = Run {
            id: Uid::derive(&[b"run", &self.seed.to_le_bytes(), &self.run.to_le_bytes()]),
            build: crate::BUILD.into(),
            cluster: super::cluster_id(),
            kubernetes_version: KUBERNETES_VERSION.into(),
            watched_until,
            shadow: false,
        };
        let now = cluster.agenda.now;
        let wall = now + self.skew;
        let log_time = watched_until.max(self.disk.end).map_or(wall, |end| end.max(wall));
        let mut engine = Engine::new(state, log_time, run, self.policy.clone());
        engine.handle(log_time, Input::WallOffset(wall - log_time));
        engine.handle(log_time, Input::Brake(Box::new(self.brake.clone())));
        let grow_only = self.disk.full.is_some();
        if grow_only {
            engine.handle(log_time, disk_is_full());
            cluster.note(|| Fact::Forgotten);
        }
        self.process = Some(Process { engine, wake_at: now, lead: log_time - now, grow_only });
        cluster.watches.drop_held();
        cluster.news = cluster.listing().collect();
        Ok(())
    }

    pub fn kill(&mut self, cluster: &mut Cluster) -> Result<(), ChangeError> {
        self.process.take().ok_or(ChangeError::NotRunning)?;
        if self.disk.drop_waiting() {
            cluster.note(|| Fact::Forgotten);
        }
        Ok(())
    }

    pub fn stop(&mut self, cluster: &mut Cluster, sink: &mut impl FnMut(Vec<Record>)) -> Result<(), ChangeError> {
        let process = self.process.as_mut().ok_or(ChangeError::NotRunning)?;
        let output = process.engine.stop(cluster.agenda.now + process.lead);
        self.carry_out(output, cluster, sink);
        self.kill(cluster)
    }

    pub fn rewind_log(&mut self, cluster: &mut Cluster, by: Span) -> Result<(), ChangeError> {
        self.expect_stopped()?;
        self.disk.rewind(by);
        cluster.note(|| Fact::Forgotten);
        Ok(())
    }

    pub fn free_disk(&mut self, cluster: &mut Cluster, sink: &mut impl FnMut(Vec<Record>)) {
        let dropped_since = self.disk.free(sink);
        let Some(process) = self.process.as_mut().filter(|process| process.grow_only) else { return };
        process.grow_only = false;
        if let Some(since) = dropped_since {
            let cause = "the log could not be written and the buffer overflowed";
            process.engine.reopen(cluster.agenda.now + process.lead, since, cause.into());
        }
        self.tell(cluster, MOMENT, Input::GrowOnly(None));
    }

    /// The process looks at the wall clock once in a scan interval.
    pub fn set_skew(&mut self, cluster: &mut Cluster, skew: Span) {
        self.skew = skew;
        if let Some(Process { lead, .. }) = self.process {
            self.tell(cluster, Span(self.policy.scan_interval.0 / 2), Input::WallOffset(Span(skew.0 - lead.0)));
        }
    }

    pub fn set_policy(&mut self, cluster: &mut Cluster, policy: Policy) {
        cluster.news.push(Input::Policy(Box::new(policy.clone())));
        self.policy = policy;
    }

    pub fn set_brake(&mut self, cluster: &mut Cluster, brake: Brake) {
        cluster.news.push(Input::Brake(Box::new(brake.clone())));
        self.brake = brake;
    }

    pub fn is_in_run(&self, run: u32) -> bool {
        run == self.run && self.process.is_some()
    }

    /// Tells the engine the news, and polls it if there was any or its time has come.
    pub fn step(&mut self, cluster: &mut Cluster, sink: &mut impl FnMut(Vec<Record>)) {
        let (now, news) = (cluster.agenda.now, cluster.watches.filter(std::mem::take(&mut cluster.news)));
        let Some(process) = self.process.as_mut().filter(|process| !news.is_empty() || process.wake_at <= now) else {
            return;
        };
        let log_time = now + process.lead;
        news.into_iter().for_each(|input| process.engine.handle(log_time, input));
        let output = process.engine.poll(log_time);
        // Even an engine that wants polling at once takes some time, so the clock always moves.
        process.wake_at = (output.wake_at - process.lead).max(now + MOMENT);
        let watching = process.engine.watching();
        let follows = |call| match call {
            Call::Append => !output.records.is_empty(),
            _ => output.commands.iter().any(|command| Call::of(command) == call),
        };
        if let Some((call, crash)) = self.snags.meet(|call, snag| snag.is_crash() && follows(call)) {
            cluster.note(|| Fact::Snagged(call, crash));
            if crash == Snag::CrashAfterAppend {
                self.disk.append(output.records, sink);
            }
            return self.kill(cluster).expect("it was just polled");
        }
        if watching {
            self.disk.set_watched_until(log_time);
        }
        self.carry_out(output, cluster, sink);
    }

    fn expect_stopped(&self) -> Result<(), ChangeError> {
        if self.process.is_some() { Err(ChangeError::Running) } else { Ok(()) }
    }

    fn carry_out(&mut self, output: Output, cluster: &mut Cluster, sink: &mut impl FnMut(Vec<Record>)) {
        let fails = self.disk.full.is_some() && !output.records.is_empty();
        if fails && self.process.as_mut().is_some_and(|process| !std::mem::replace(&mut process.grow_only, true)) {
            self.tell(cluster, MOMENT, disk_is_full());
        }
        self.disk.append(output.records, sink);
        for command in output.commands {
            match command {
                Command::Act(Intent { id, action, .. }) if fails && !action.only_adds_room() => {
                    self.tell(cluster, MOMENT, Input::Finished(id, Outcome::Withheld));
                    cluster.note(|| Fact::Withheld(action));
                }
                _ => self.send(cluster, command),
            }
        }
    }

    fn send(&mut self, cluster: &mut Cluster, command: Command) {
        let call = Call::of(&command);
        let mut latency = if call.is_to_cloud() { self.cloud_latency } else { API_SERVER_LATENCY };
        if let Command::Act(intent) = &command {
            cluster.note(|| Fact::Sent(intent.clone()));
        }
        let mut request = Request::new(self.run, command);
        if let Some((_, snag)) = self.snags.meet(|awaited, snag| awaited == call && !snag.is_crash()) {
            cluster.note(|| Fact::Snagged(call, snag));
            if let Some(failure) = snag.failure(&request.command) {
                let is_prompt = matches!(snag, Snag::Refused | Snag::Unreachable | Snag::Broken);
                self.tell(cluster, if is_prompt { latency } else { DEADLINE }, failure);
                request.abandoned = true;
            }
            request.node_version = cluster.node_version(&request.command);
            match snag {
                Snag::Late(delay) => latency = delay * 2,
                Snag::Slow(span) => latency = span,
                Snag::Stale(span) => request.staleness = span,
                Snag::LostReply => {}
                _ => return,
            }
        }
        request.reply_after = Span((latency.0 / 2).max(1));
        cluster.agenda.after(request.reply_after, Due::Call(Box::new(request)));
    }

    fn tell(&self, cluster: &mut Cluster, delay: Span, input: Input) {
        cluster.agenda.after(delay, Due::Reply { run: self.run, reply: Box::new(input) });
    }
}

fn disk_is_full() -> Input {
    Input::GrowOnly(Some("the disk is full".into()))
}
