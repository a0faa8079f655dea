//! A run as lines of text: the timeline's steps, and what the autoscaler's records say.

use std::collections::BTreeMap;

use super::{Happening, Step};
use crate::{
    event::{Event, Record},
    model::*,
    report::{Level, narrate, printable},
};

pub struct Transcript {
    start: Time,
    most: Level,
    /// The actions that have no final outcome yet.
    actions: BTreeMap<Uid, Action>,
    /// A checkpoint only restates what has been told.
    in_checkpoint: bool,
}

impl Transcript {
    /// Lines are stamped with the time since `start`.
    pub fn new(start: Time, most: Level) -> Self {
        Self { start, most, actions: BTreeMap::new(), in_checkpoint: false }
    }

    pub fn lines(&mut self, happening: &Happening) -> Vec<String> {
        match happening {
            Happening::Step(step) => vec![Self::step(step)],
            Happening::Commit(records) => records.iter().flat_map(|record| self.record(record)).collect(),
        }
    }

    pub fn step(step: &Step) -> String {
        format!("{} > {}", stamp(step.at), printable(&step.text))
    }

    /// Takes every record, in order.
    pub fn record(&mut self, record: &Record) -> Vec<String> {
        let mut settles = None;
        match &record.event {
            Event::SegmentOpened => self.in_checkpoint = true,
            Event::CheckpointEnded => self.in_checkpoint = false,
            Event::Intended(intent) => drop(self.actions.insert(intent.id, intent.action.clone())),
            Event::Finished { action, outcome } => match **outcome {
                Outcome::Unknown(_) => settles = self.actions.get(action).cloned(),
                _ => settles = self.actions.remove(action),
            },
            _ => {}
        }
        if self.in_checkpoint {
            return Vec::new();
        }
        let lines = narrate(record, settles.as_ref(), self.most).into_iter();
        let mark = |level| if level == Level::Warning { '!' } else { ' ' };
        lines.map(|line| format!("{} {} {}", stamp(record.time - self.start), mark(line.level), line.text)).collect()
    }
}

fn stamp(Span(millis): Span) -> String {
    format!("{:02}:{:02}:{:02}.{:03}", millis / 3_600_000, millis / 60_000 % 60, millis / 1000 % 60, millis % 1000)
}
