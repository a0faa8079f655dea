//! The two folds of the log, and the caches derived from them.
//!
//! [`World`] holds what was observed and [`Memory`] what tidelog concluded and did. Both change only through
//! [`State::apply`], which decides nothing. Everything else here can be dropped at any moment and rebuilt.

mod census;
mod layout;
mod ledger;
mod memory;
mod new_node;
mod relocations;
mod totals;
mod world;

use std::sync::Arc;

pub use census::{Census, Counts, DEPARTURE_TIME, Gate, GroupStanding, NodeStanding, Readiness};
pub use layout::Layout;
pub use ledger::{RESTARTED, SETTLING_TIME};
pub use memory::Memory;
pub use new_node::{NewNode, sanitised};
pub use totals::Totals;
pub use world::{Group, World};

use crate::{
    event::{Event, Record},
    model::*,
};

#[derive(Default)]
pub struct State {
    pub world: World,
    pub memory: Memory,
    /// The time of the last record.
    pub time: Time,
    /// The records folded since the segment opened.
    pub segment_length: usize,
    /// Inside a checkpoint an observation is no news, so memory draws nothing from it.
    restating: bool,
    layout: Option<Layout>,
    census: Option<Arc<Census>>,
}

/// The state at one moment, with its caches warm.
pub struct View<'a> {
    pub now: Time,
    pub world: &'a World,
    pub memory: &'a Memory,
    pub census: Arc<Census>,
    pub layout: &'a mut Layout,
}

impl State {
    pub fn apply(&mut self, Record { time, event }: &Record) {
        match event {
            Event::SegmentOpened => *self = Self { restating: true, ..Self::default() },
            Event::CheckpointEnded => self.restating = false,
            _ => {}
        }
        self.time = *time;
        self.segment_length += 1;
        let before = self.world.apply(*time, event);
        match event {
            Event::Recalled(recollection) => self.memory.recall(recollection),
            _ if self.restating => {}
            _ => self.memory.apply(&self.world, *time, event, &before),
        }
        if self.layout.as_mut().is_some_and(|layout| !layout.follow(&self.world, event, &before)) {
            self.drop_caches();
        } else if Census::is_changed_by(event) {
            self.census = None;
        }
    }

    /// The events between `SegmentOpened` and `CheckpointEnded` that fold to this state.
    pub fn checkpoint(&self) -> impl Iterator<Item = Event> + '_ {
        self.world.restate().chain(self.memory.restate().map(|recollection| Event::Recalled(Box::new(recollection))))
    }

    pub fn drop_caches(&mut self) {
        (self.layout, self.census) = (None, None);
    }

    pub fn census(&mut self, now: Time) -> Arc<Census> {
        self.view(now).census
    }

    pub fn view(&mut self, now: Time) -> View<'_> {
        let Self { world, memory, layout, census, .. } = self;
        let layout = layout.get_or_insert_with(|| Layout::of(world));
        census.take_if(|census| !census.valid.contains(&now));
        let census = census.get_or_insert_with(|| Arc::new(Census::take(world, memory, &mut layout.index, now)));
        View { now, world, memory, census: census.clone(), layout }
    }
}
