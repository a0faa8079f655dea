//! The engine's thread: it gives the engine its news and the time, and passes on what comes out.

use std::{sync::Arc, time::Duration};

use tokio::{
    sync::{mpsc, watch},
    time::{Instant, sleep_until, timeout_at},
};

use super::{backlog::Commit, caller::Caller, clock::Clock, health::Pulse, metrics::Metrics};
use crate::{
    engine::{Command, Engine, Input, Output},
    model::*,
    report::Status,
};

/// How long a shutdown waits for the outcomes of calls that are under way.
const LAST_OUTCOMES: Duration = Duration::from_secs(6);
/// The status and the "watched until" row are written each scan interval, but not more often than this.
const SHORTEST_BEAT: Span = Span::seconds(1);

#[derive(Debug, PartialEq)]
pub enum Message {
    Input(Input),
    /// Records were lost, `from` this time on. The log that goes on ends at `not_before`.
    Reopen {
        from: Time,
        not_before: Option<Time>,
        cause: &'static str,
    },
    Stop,
}

pub struct Ports {
    pub messages: mpsc::UnboundedReceiver<Message>,
    pub watches: mpsc::Receiver<Input>,
    pub commits: mpsc::UnboundedSender<Commit>,
    pub status: watch::Sender<Option<Arc<Status>>>,
    pub caller: Arc<Caller>,
    pub metrics: Arc<Metrics>,
    pub pulse: Arc<Pulse>,
}

pub struct Driver {
    engine: Engine,
    clock: Clock,
    ports: Ports,
    next_beat: Time,
    /// Intents that have had no outcome yet.
    unanswered: usize,
    reopened: bool,
}

impl Driver {
    pub fn new(engine: Engine, clock: Clock, ports: Ports) -> Self {
        Self { engine, next_beat: clock.now(), clock, ports, unanswered: 0, reopened: false }
    }

    pub async fn run(mut self) {
        let mut wake_at = self.clock.now();
        while self.listen(wake_at.min(self.next_beat)).await {
            wake_at = self.poll();
        }
        self.await_outcomes().await;
        let (now, watching) = (self.clock.now(), self.engine.watching());
        let output = self.engine.stop(now);
        self.pass_on(output, watching.then_some(now));
        // Nodes that were closed are being opened again.
        self.await_outcomes().await;
        let outcomes = self.engine.flush();
        self.pass_on(outcomes, None);
    }

    async fn await_outcomes(&mut self) {
        let deadline = Instant::now() + LAST_OUTCOMES;
        while self.unanswered > 0
            && let Ok(Some(message)) = timeout_at(deadline, self.ports.messages.recv()).await
        {
            self.receive(message);
        }
    }

    /// Waits for news, and takes all that has arrived. Returns whether to go on.
    async fn listen(&mut self, until: Time) -> bool {
        let first = tokio::select! {
            biased;
            Some(message) = self.ports.messages.recv() => Some(message),
            Some(input) = self.ports.watches.recv() => Some(Message::Input(self.ports.caller.relay(input))),
            () = sleep_until(self.clock.instant(until)) => None,
        };
        let mut go_on = first.is_none_or(|message| self.receive(message));
        // Counted first, so that a flood of news cannot put off the next poll.
        for _ in 0..self.ports.watches.len() {
            if let Ok(input) = self.ports.watches.try_recv() {
                self.engine.handle(self.clock.now(), self.ports.caller.relay(input));
            }
        }
        while let Ok(message) = self.ports.messages.try_recv() {
            go_on &= self.receive(message);
        }
        go_on
    }

    fn receive(&mut self, message: Message) -> bool {
        match message {
            Message::Input(input) => {
                match input {
                    Input::Finished(..) => self.unanswered -= 1,
                    Input::GrowOnly(_) | Input::PolicyRefused(_) => self.next_beat = self.clock.now(),
                    Input::Catalog(Err(_)) | Input::GroupSize(_, Err(_)) | Input::GroupDetails(_, Err(_)) => {
                        self.ports.metrics.provider_failed()
                    }
                    _ => {}
                }
                self.engine.handle(self.clock.now(), input);
            }
            Message::Reopen { from, not_before, cause } => {
                self.clock.skip_to(not_before.unwrap_or_default());
                self.engine.reopen(self.clock.now(), from, cause.into());
                self.reopened = true;
            }
            Message::Stop => return false,
        }
        true
    }

    fn poll(&mut self) -> Time {
        let (began, now) = (Instant::now(), self.clock.now());
        let beat = now >= self.next_beat;
        if beat {
            self.engine.handle(now, Input::WallOffset(self.clock.wall_offset()));
        }
        let output = self.engine.poll(now);
        let (wake_at, watching) = (output.wake_at, self.engine.watching());
        self.pass_on(output, (beat && watching).then_some(now));
        self.ports.metrics.polled(began.elapsed());
        if beat {
            self.beat(now, watching);
        }
        wake_at
    }

    fn beat(&mut self, now: Time, watching: bool) {
        let census = self.engine.census(now);
        let previous = self.ports.status.borrow().clone();
        let status = Status::of(self.engine.state(), &census, now, previous.as_deref());
        let period = self.engine.state().world.policy.scan_interval.max(SHORTEST_BEAT);
        self.next_beat = now + if status.is_running() { period } else { SHORTEST_BEAT };
        self.ports.metrics.gauges.measure(self.engine.state(), &census, now, status.is_running());
        self.ports.pulse.beat(watching && !self.ports.caller.provider_is_away());
        self.ports.status.send_replace(Some(Arc::new(status)));
    }

    fn pass_on(&mut self, Output { records, commands, .. }: Output, watched: Option<Time>) {
        let mut commit = Commit { records, intents: Vec::new(), watched, reopens: std::mem::take(&mut self.reopened) };
        for command in commands {
            match command {
                Command::Act(intent) => commit.intents.push(intent),
                read => self.ports.caller.send(read),
            }
        }
        self.unanswered += commit.intents.len();
        if !commit.records.is_empty() || !commit.intents.is_empty() || watched.is_some() {
            // A journal that has ended is ending the process.
            self.ports.commits.send(commit).ok();
        }
    }
}
