//! For tests: plays a scenario, and runs the engine in shadow mode beside it.

use std::{path::Path, sync::Arc};

use crate::{
    config,
    engine::{Command, Engine, Input, SeenPod},
    event::{Event, Record, Run},
    model::*,
    scenario::{Happening, Scenario},
    state::{State, World},
    store::tests::Log,
};

/// Each pod of `web` takes a node. Two are added at 1m, empty from 15m, and removed at 25m.
pub const TIDE: &str = "
duration: 40m
groups:
- {name: pool, max: 5, size: 1, capacity: {cpu: 4, memory: 16Gi}}
- {name: big, max: 5, capacity: {cpu: 16, memory: 64Gi}}
objects:
- {kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{resources: {requests: {cpu: 3}}}]}}}}
timeline:
- {at: 1m, scale: {deployment/web: 3}}
- {at: 15m, scale: {deployment/web: 1}}
";

pub struct Recording {
    pub records: Vec<Record>,
    pub end: Time,
}

impl Recording {
    pub fn of_text(text: &str) -> Self {
        Self::of(&Scenario::parse("test", text, Path::new("")).unwrap())
    }

    pub fn of(scenario: &Scenario) -> Self {
        let mut records = Vec::new();
        let keep = |happening: Happening| {
            if let Happening::Commit(commit) = happening {
                records.extend(commit);
            }
        };
        scenario.play(keep).unwrap();
        Self { records, end: scenario.setup.start + scenario.duration }
    }

    pub async fn log(&self) -> Log {
        Log::of(std::slice::from_ref(&self.records)).await
    }

    pub fn plans(&self) -> impl Iterator<Item = &Plan> {
        self.records.iter().filter_map(|record| match &record.event {
            Event::Decided(decision) => Some(&decision.plan),
            _ => None,
        })
    }

    /// The same records, with a checkpoint before each that follows a pause.
    pub fn segmented(&self) -> Self {
        let (mut state, mut records) = (State::default(), Vec::new());
        for record in &self.records {
            if state.segment_length > 0 && record.time > state.time + Span::seconds(30) {
                let events =
                    [Event::SegmentOpened].into_iter().chain(state.checkpoint()).chain([Event::CheckpointEnded]);
                records.extend(events.map(|event| Record { time: record.time - Span::seconds(1), event }));
            }
            state.apply(record);
            records.push(record.clone());
        }
        Self { records, end: self.end }
    }

    /// The shadow sees the cluster and the cloud as this run did. Without `flags` it has this run's.
    pub fn shadowed(&self, flags: Option<&[&str]>) -> Self {
        let start = self.records[0].time;
        let run = Run { build: crate::BUILD.into(), shadow: true, ..Run::default() };
        let policy = config::parse(flags.unwrap_or_default()).unwrap().policy;
        let engine = Engine::new(State::default(), start, run, policy);
        // By then the live run has read the cloud.
        let mut shadow = Shadow { engine, wake_at: start + Span::seconds(2), records: Vec::new() };
        let (mut seen, first_poll) = (State::default(), shadow.wake_at);
        for record in &self.records {
            shadow.poll_before(record.time, &seen.world);
            let gone = pod(&seen.world, &record.event).filter(|_| matches!(record.event, Event::PodGone { .. }));
            seen.apply(record);
            let input = match record.event.clone() {
                Event::SourceSynced { source } => Some(Input::Listed(source)),
                Event::ObjectSeen { id, object } => Some(Input::Object(id, object)),
                Event::ObjectGone { id } => Some(Input::ObjectGone(id)),
                Event::PolicySet(policy) if flags.is_none() => Some(Input::Policy(policy)),
                event => gone.map(Input::PodGone).or(pod(&seen.world, &event).map(Input::Pod)),
            };
            if let Some(input) = input {
                shadow.engine.handle(record.time, input);
                shadow.wake_at = record.time.max(first_poll);
            }
        }
        shadow.poll_before(self.end, &seen.world);
        Self { records: shadow.records, end: self.end }
    }
}

struct Shadow {
    engine: Engine,
    wake_at: Time,
    records: Vec<Record>,
}

impl Shadow {
    fn poll_before(&mut self, end: Time, cloud: &World) {
        while self.wake_at < end {
            let (now, output) = (self.wake_at, self.engine.poll(self.wake_at));
            self.wake_at = if output.commands.is_empty() { output.wake_at.max(now + Span::millis(1)) } else { now };
            self.records.extend(output.records);
            output.commands.into_iter().for_each(|command| self.engine.handle(now, answer(cloud, command)));
        }
    }
}

fn answer(cloud: &World, command: Command) -> Input {
    let unknown = || Fault::other("Unknown", "the live run could not read it");
    let group = |id: &Str| cloud.groups.get(id).filter(|group| !matches!(group.last_read, Some(Err(_))));
    match command {
        Command::ReadCatalog => Input::Catalog(Ok(cloud.catalog.clone())),
        Command::ReadGroup(id) => {
            Input::GroupSize(id.clone(), group(&id).and_then(|it| it.size.clone()).ok_or_else(unknown))
        }
        Command::DescribeGroup { group: id, .. } => {
            let details = group(&id).and_then(|it| it.details.clone());
            Input::GroupDetails(id, details.map(Box::new).ok_or_else(unknown))
        }
        other => panic!("shadow mode asked for {other:?}"),
    }
}

fn pod(world: &World, event: &Event) -> Option<SeenPod> {
    let pod = match event {
        Event::PodSeen(pod) => world.pods.get(&pod.uid)?,
        Event::PodChanged { uid, .. } | Event::PodGone { uid } => world.pods.get(uid)?,
        _ => return None,
    };
    Some(SeenPod { pod: (**pod).clone(), template: Arc::clone(world.template(pod)) })
}
