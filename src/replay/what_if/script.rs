//! The changes that are yet to be made to the simulators. They are held back for a while, since what a pod's
//! arrival or end meant is often known only later.

use std::collections::BTreeMap;

use crate::{model::*, sim};

/// How far the simulators stay behind the reading of the log.
pub const HINDSIGHT: Span = Span::hours(1);

/// A change's place in the script. Those for one moment keep their order.
pub type Cue = (Time, u64);

#[derive(Default)]
pub struct Script {
    changes: BTreeMap<Cue, sim::Change>,
    written: u64,
    /// Everything up to here has been taken.
    pub played: Time,
}

impl Script {
    pub fn add(&mut self, time: Time, change: sim::Change) -> Cue {
        self.written += 1;
        let cue = (time.max(self.played), self.written);
        self.changes.insert(cue, change);
        cue
    }

    pub fn get_mut(&mut self, cue: Cue) -> Option<&mut sim::Change> {
        self.changes.get_mut(&cue)
    }

    pub fn take_until(&mut self, end: Time) -> Vec<(Time, sim::Change)> {
        self.played = end;
        let later = self.changes.split_off(&(end, u64::MAX));
        std::mem::replace(&mut self.changes, later).into_iter().map(|((time, _), change)| (time, change)).collect()
    }
}
