//! The autoscaler's log, and the records that wait while it cannot be written.
//!
//! The sink is always given one valid log. Where the autoscaler went on from an older log or from none, the sink has a
//! gap, and then a segment that opens with what the autoscaler knew.

use std::mem::take;

use crate::{
    event::{self, Event, Record},
    model::*,
    state::State,
};

pub(super) struct Disk {
    /// What outlives a process: the encoded commits of the last segment, and the "watched until" row.
    pub segment: Option<Vec<(Time, Vec<u8>)>>,
    watched_until: Option<Time>,
    /// The time of the sink's last record.
    pub end: Option<Time>,
    /// While the disk is full, how many records may wait for it.
    pub full: Option<usize>,
    waiting: Vec<Record>,
    overflowed: Option<Time>,
    /// The segment is not what the sink was last given.
    rewound: bool,
    /// What the sink is given before the next records, since they do not follow its last.
    bridge: Vec<Event>,
}

impl Disk {
    pub fn new() -> Self {
        let (watched_until, end, full, waiting, overflowed, rewound, bridge) = Default::default();
        Self { segment: Some(Vec::new()), watched_until, end, full, waiting, overflowed, rewound, bridge }
    }

    /// The fold of the log, and until when it was watched. A full disk cannot be opened, so it has no past.
    pub fn restore(&mut self) -> (State, Option<Time>) {
        let (mut state, opens) = (State::default(), self.full.is_none());
        for (_, commit) in self.segment.iter().flatten().filter(|_| opens) {
            event::decode(commit).expect("what was encoded decodes").iter().for_each(|record| state.apply(record));
        }
        self.bridge.clear();
        if let Some(from) = self.end.filter(|_| self.rewound || !opens) {
            self.bridge.push(Event::Gap { from, cause: "tidelog was not writing to this log".into() });
            if state.segment_length > 0 {
                let restated = [Event::SegmentOpened].into_iter().chain(state.checkpoint());
                self.bridge.extend(restated.chain([Event::CheckpointEnded]));
            }
        }
        (state, self.watched_until.filter(|_| opens))
    }

    /// As restoring a backup does.
    pub fn rewind(&mut self, by: Span) {
        let (Some(segment), Some(end)) = (&mut self.segment, self.watched_until.max(self.end)) else { return };
        segment.retain(|(time, _)| *time < end - by);
        self.watched_until = self.watched_until.min(Some(end - by)).filter(|_| !segment.is_empty());
        self.rewound = true;
    }

    pub fn set_watched_until(&mut self, time: Time) {
        if self.full.is_none() {
            self.watched_until = Some(time);
        }
    }

    pub fn append(&mut self, mut records: Vec<Record>, sink: &mut impl FnMut(Vec<Record>)) {
        let (Some(&Record { time: from, .. }), Some(&Record { time: until, .. })) = (records.first(), records.last())
        else {
            return;
        };
        if let Some(room) = self.full {
            if self.overflowed.is_some() || (!self.waiting.is_empty() && self.waiting.len() + records.len() > room) {
                self.overflowed.get_or_insert(from);
            } else {
                self.waiting.append(&mut records);
            }
            return;
        }
        if let Some(segment) = &mut self.segment {
            let opened = records.iter().rposition(|record| matches!(record.event, Event::SegmentOpened));
            if opened.is_some() {
                segment.clear();
            }
            segment.push((until, event::encode(&records[opened.unwrap_or(0)..])));
        }
        records.splice(..0, self.bridge.drain(..).map(|event| Record { time: from, event }));
        (self.end, self.rewound) = (Some(until), false);
        sink(records);
    }

    /// Writes what waited. Returns since when records were dropped, if any were.
    pub fn free(&mut self, sink: &mut impl FnMut(Vec<Record>)) -> Option<Time> {
        self.full = None;
        let waiting = take(&mut self.waiting);
        self.append(waiting, sink);
        self.overflowed.take()
    }

    /// What waited dies with the process. Returns whether there was any.
    pub fn drop_waiting(&mut self) -> bool {
        self.overflowed = None;
        !take(&mut self.waiting).is_empty()
    }
}
