//! The one way in which the engine changes its state: by recording an event and folding it.

use super::{Command, Output, schedule::Schedule};
use crate::{
    event::{Event, Record},
    model::*,
    state::State,
};

pub type Observer = Box<dyn FnMut(&Record, &State) + Send>;

pub(super) struct Recorder {
    pub state: State,
    pub now: Time,
    pub schedule: Schedule,
    pub observer: Option<Observer>,
    output: Output,
    ids: u64,
}

impl Recorder {
    pub fn new(state: State, now: Time) -> Self {
        let (schedule, output) = Default::default();
        Self { now: now.max(state.time), state, schedule, observer: None, output, ids: 0 }
    }

    /// Log time never goes back.
    pub fn advance(&mut self, now: Time) {
        self.now = self.now.max(now);
    }

    pub fn record(&mut self, event: Event) {
        self.schedule.note(&self.state, self.now, &event);
        self.append(event);
    }

    pub fn open_segment(&mut self) {
        let restated: Vec<_> = self.state.checkpoint().collect();
        self.output.records.reserve(restated.len() + 2);
        for event in [Event::SegmentOpened].into_iter().chain(restated).chain([Event::CheckpointEnded]) {
            self.append(event);
        }
    }

    fn new_id(&mut self) -> Uid {
        self.ids += 1;
        Uid::derive(&[self.state.world.run.id.as_bytes(), &self.ids.to_le_bytes()])
    }

    pub fn decide(&mut self, scope: Scope, plan: Plan) -> Uid {
        let (id, world) = (self.new_id(), &self.state.world);
        let (build, policy, proposal) = (world.run.build.clone(), world.policy_digest, world.run.shadow);
        self.record(Event::Decided(Box::new(Decision { id, build, policy, scope, plan, proposal })));
        id
    }

    pub fn intend(&mut self, decision: Option<Uid>, action: Action) -> Uid {
        assert!(!self.state.world.run.shadow, "shadow mode has no intents");
        let intent = Intent { id: self.new_id(), decision, action };
        self.record(Event::Intended(Box::new(intent.clone())));
        let id = intent.id;
        self.send(Command::Act(intent));
        id
    }

    pub fn send(&mut self, command: Command) {
        self.output.commands.push(command);
    }

    /// Whether a write to the Node is in flight. One at a time keeps them in order.
    pub fn is_writing_node(&self, node: &Str) -> bool {
        let mut actions = self.state.memory.unsettled.values().map(|write| &write.intent.action);
        actions.any(|action| action.node() == Some(node) && !matches!(action, Action::Evict { .. }))
    }

    pub fn has_commands(&self) -> bool {
        !self.output.commands.is_empty()
    }

    pub fn forget_records(&mut self) {
        self.output.records.clear();
    }

    pub fn take(&mut self, wake_at: Time) -> Output {
        Output { wake_at, ..std::mem::take(&mut self.output) }
    }

    fn append(&mut self, event: Event) {
        let record = Record { time: self.now, event };
        if let Some(observer) = &mut self.observer {
            observer(&record, &self.state);
        }
        self.state.apply(&record);
        self.output.records.push(record);
    }
}
