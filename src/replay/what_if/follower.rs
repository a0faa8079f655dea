//! A period of the log as one unbroken series of observations.

use std::{collections::BTreeSet, ops::Range};

use crate::{
    audit::{AuditError, Progress},
    event::{Event, Record},
    model::*,
    replay::Gap,
    state::{State, World},
    store::{Reader, View},
};

/// A shorter time without watches, such as a quick restart, only delays what is seen.
const NEGLIGIBLE_BLINDNESS: Span = Span::minutes(1);

pub trait Listener {
    /// The period begins: every watch has listed, and every group has been read.
    fn begin(&mut self, time: Time, state: &State);
    /// `world` does not hold the event yet.
    fn observe(&mut self, time: Time, event: &Event, world: &World);
}

pub struct Period {
    pub times: Range<Time>,
    pub gaps: Vec<Gap>,
    /// As it is at the end.
    pub world: World,
}

/// A checkpoint yields only what it changes, which is nothing unless records were lost before it.
pub async fn follow(
    reader: &Reader,
    times: Range<Time>,
    progress: &Progress,
    listener: &mut impl Listener,
) -> Result<Period, AuditError> {
    let mut follower =
        Follower { times, listener, state: State::default(), start: None, gaps: Vec::new(), mode: Mode::Dropped };
    let read = async |view: &mut View| {
        follower.times.end = follower.times.end.min(view.last_moment().await?.unwrap_or_default());
        follower.times.start = view.replay_start(follower.times.start);
        let mut stream = view.stream_from(follower.times.start).await?;
        while let Some(batch) = stream.next().await? {
            if progress.is_cancelled() || batch.first_time > follower.times.end {
                break;
            }
            match batch.records()? {
                Some(records) => records.into_iter().for_each(|record| follower.take(record)),
                None => follower.mode = Mode::Dropped,
            }
        }
        Ok(())
    };
    reader.read(read).await?;
    progress.check()?;
    follower.finish()
}

struct Follower<'a, L> {
    times: Range<Time>,
    listener: &'a mut L,
    state: State,
    start: Option<Time>,
    gaps: Vec<Gap>,
    mode: Mode,
}

enum Mode {
    /// Nothing can be folded until a segment opens.
    Dropped,
    FirstCheckpoint,
    /// With what it has not restated yet.
    Checkpoint {
        pods: BTreeSet<Uid>,
        objects: BTreeSet<ObjectId>,
    },
    News,
}

impl<L: Listener> Follower<'_, L> {
    fn take(&mut self, Record { time, event }: Record) {
        if time > self.times.end {
            return;
        }
        self.begin_before(time);
        match (&mut self.mode, event) {
            (_, Event::SegmentOpened) if self.start.is_none() => {
                (self.state, self.mode) = (State::default(), Mode::FirstCheckpoint);
            }
            (_, Event::SegmentOpened) => {
                self.note_dropped(time);
                let world @ World { nodes, objects, .. } = &self.state.world;
                let nodes = nodes.keys().map(|name| ObjectId::new(Source::Nodes, "", name.clone()));
                let (pods, objects) = (
                    world.pods_in_order().map(|pod| pod.uid).collect(),
                    nodes.chain(objects.keys().cloned()).collect(),
                );
                self.mode = Mode::Checkpoint { pods, objects };
            }
            (Mode::Dropped, _) => {}
            (_, Event::CheckpointEnded) => {
                if let Mode::Checkpoint { pods, objects } = std::mem::replace(&mut self.mode, Mode::News) {
                    pods.into_iter().for_each(|uid| self.pass(time, Event::PodGone { uid }));
                    objects.into_iter().for_each(|id| self.pass(time, Event::ObjectGone { id }));
                }
            }
            (Mode::Checkpoint { pods, objects }, event) => {
                match &event {
                    Event::PodSeen(pod) => drop(pods.remove(&pod.uid)),
                    Event::ObjectSeen { id, .. } => drop(objects.remove(id)),
                    _ => {}
                }
                news(event, &self.state.world).into_iter().for_each(|event| self.pass(time, event));
            }
            (_, Event::Gap { from, cause }) => self.note_gap(from..time, cause),
            (_, event) => self.pass(time, event),
        }
    }

    fn begin_before(&mut self, time: Time) {
        let world = &self.state.world;
        let is_informed =
            || world.watching() && !world.groups.is_empty() && world.groups.values().all(|it| it.last_read.is_some());
        if self.start.is_none() && time >= self.times.start && matches!(self.mode, Mode::News) && is_informed() {
            let start = self.times.start.max(self.state.time);
            self.start = Some(start);
            self.listener.begin(start, &self.state);
        }
    }

    fn pass(&mut self, time: Time, event: Event) {
        if self.start.is_some() {
            self.listener.observe(time, &event, &self.state.world);
        }
        // What the recorded autoscaler concluded is of no use here, and dear to fold.
        if matches!(event, Event::Decided(_) | Event::Intended(_)) {
            return;
        }
        let blind_since = self.state.world.blind_since;
        self.state.apply(&Record { time, event });
        if self.state.world.blind_since.is_none() {
            self.note_blindness(blind_since, time);
        }
    }

    fn note_blindness(&mut self, since: Option<Time>, until: Time) {
        if let Some(since) = since.filter(|since| until - *since > NEGLIGIBLE_BLINDNESS) {
            self.note_gap(since..until, "the cluster was not being watched".into());
        }
    }

    fn note_dropped(&mut self, until: Time) {
        if matches!(self.mode, Mode::Dropped) {
            self.note_gap(self.state.time..until, "its observations are no longer stored".into());
        }
    }

    fn note_gap(&mut self, times: Range<Time>, cause: Str) {
        let from = self.start.map(|start| start.max(times.start)).filter(|from| *from < times.end);
        self.gaps.extend(from.map(|from| Gap { from, until: times.end, cause }));
    }

    fn finish(mut self) -> Result<Period, AuditError> {
        let end = self.times.end;
        self.begin_before(end);
        let Some(start) = self.start.filter(|start| *start < end) else {
            let advice =
                "the log has no record of a cluster with node groups in that period: widen --since and --until";
            return Err(AuditError::NotFound(advice.into()));
        };
        self.note_dropped(end);
        self.note_blindness(self.state.world.blind_since, end);
        Ok(Period { times: start..end, gaps: self.gaps, world: self.state.world })
    }
}

/// What a restated fact adds to the world.
fn news(mut event: Event, world: &World) -> Option<Event> {
    let is_known = match &mut event {
        Event::Started(_) | Event::Recalled(_) => true,
        Event::PodSeen(pod) => world.pods.get(&pod.uid).is_some_and(|old| **old == **pod),
        Event::ObjectSeen { object: Object::Node(node), .. } => {
            world.nodes.get(&node.name).is_some_and(|old| **old == **node)
        }
        Event::ObjectSeen { id, object } => world.objects.get(id) == Some(object),
        Event::PolicySet(policy) => world.policy == **policy,
        Event::GroupRead(read) => {
            let listed: BTreeSet<&Str> = read.changed.iter().map(|(id, _)| id).collect();
            let known = world.groups.get(&read.group).into_iter().flat_map(|group| group.instances());
            read.gone = known.map(|(id, _)| id).filter(|id| !listed.contains(id)).cloned().collect();
            false
        }
        _ => false,
    };
    (!is_known).then_some(event)
}
