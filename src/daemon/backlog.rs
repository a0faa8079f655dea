//! What is not durable yet, and the intents that wait for it. It has no clock and does no I/O.

use std::mem::take;

use super::{driver::Message, scribe::Written};
use crate::{
    engine::Input,
    event::{Event, Record},
    model::*,
    store::StoreError,
};

/// The most records that grow-only mode keeps: the listing of a cluster of 150,000 pods, and some more.
const MAX_BUFFERED: usize = 250_000;
/// This many observations are written without waiting for more.
const FULL_BATCH: usize = 4096;

/// One output of the engine.
#[derive(Default)]
pub struct Commit {
    pub records: Vec<Record>,
    pub intents: Vec<Intent>,
    /// With these records, the log misses nothing up to this time.
    pub watched: Option<Time>,
    /// It answers `Message::Reopen`.
    pub reopens: bool,
}

#[derive(Debug, PartialEq)]
pub enum Duty {
    Send(Intent),
    Tell(Message),
}

#[derive(Default)]
pub struct Backlog {
    records: Vec<Record>,
    intents: Vec<Intent>,
    watched: Option<Time>,
    /// More than observations is waiting.
    urgent: bool,
    writing: Write,
    grow_only: Option<Str>,
    loss: Loss,
    pub duties: Vec<Duty>,
}

/// The write under way.
#[derive(Default)]
struct Write {
    records: usize,
    intents: Vec<Intent>,
    watched: Option<Time>,
}

/// Once a record is dropped, those after it mean nothing until the engine has opened a new segment.
#[derive(Default, PartialEq)]
enum Loss {
    #[default]
    None,
    Since(Time),
    Reopening,
}

impl Backlog {
    pub fn add(&mut self, Commit { records, intents, watched, reopens }: Commit) {
        let buffered = self.len();
        if reopens {
            self.loss = Loss::None;
        }
        let overflows = self.grow_only.is_some() && buffered > 0 && buffered + records.len() > MAX_BUFFERED;
        if let Some(first) = records.first().filter(|_| overflows && self.loss == Loss::None) {
            self.loss = Loss::Since(first.time);
        }
        if self.loss == Loss::None {
            self.urgent |= !intents.is_empty() || !records.iter().all(is_observation);
            self.watched = watched.or(self.watched);
            self.records.extend(records);
        }
        self.intents.extend(intents);
        if self.grow_only.is_some() {
            self.stop_waiting();
        }
    }

    /// How many records are not durable.
    pub fn len(&self) -> usize {
        self.records.len() + self.writing.records
    }

    pub fn has_work(&self) -> bool {
        self.urgent || !self.records.is_empty() || self.watched.is_some()
    }

    pub fn is_urgent(&self) -> bool {
        self.urgent || self.records.len() >= FULL_BATCH
    }

    pub fn begin_write(&mut self) -> (Vec<Record>, Option<Time>) {
        self.urgent = false;
        self.writing = Write { records: self.records.len(), intents: take(&mut self.intents), watched: self.watched };
        (take(&mut self.records), self.watched.take())
    }

    /// The write under way has taken too long. A cause that is already known says more.
    pub fn overdue(&mut self, cause: Str) {
        if self.grow_only.is_none() {
            self.set_grow_only(Some(cause));
        }
    }

    pub fn end_write(&mut self, mut unwritten: Vec<Record>, result: &Result<Written, StoreError>, in_time: bool) {
        self.writing.records = 0;
        match *result {
            Ok(Written::Durable(_)) => {
                self.duties.extend(self.writing.intents.drain(..).map(Duty::Send));
                match self.loss {
                    Loss::Since(from) => {
                        self.reopen(from, None, "the log could not be written and the buffer overflowed")
                    }
                    Loss::None if in_time => self.set_grow_only(None),
                    _ => {}
                }
            }
            Ok(Written::Disjoint { end }) => {
                let first = unwritten.iter().chain(&self.records).next().map(|record| record.time);
                (self.records, self.watched) = (Vec::new(), None);
                self.reopen(
                    end.into_iter().chain(first).chain(self.writing.watched).min().unwrap_or_default(),
                    end,
                    "the log was replaced",
                );
            }
            Err(ref error) => {
                unwritten.append(&mut self.records);
                self.records = unwritten;
                self.watched = self.watched.or(self.writing.watched);
                self.set_grow_only(Some(error.to_string().into()));
            }
        }
    }

    pub fn set_grow_only(&mut self, cause: Option<Str>) {
        if self.grow_only != cause {
            self.grow_only = cause.clone();
            self.duties.push(Duty::Tell(Message::Input(Input::GrowOnly(cause))));
        }
        if self.grow_only.is_some() {
            self.stop_waiting();
        }
    }

    fn reopen(&mut self, from: Time, not_before: Option<Time>, cause: &'static str) {
        self.loss = Loss::Reopening;
        self.duties.push(Duty::Tell(Message::Reopen { from, not_before, cause }));
    }

    fn stop_waiting(&mut self) {
        self.duties.extend(self.writing.intents.drain(..).chain(self.intents.drain(..)).map(|intent| {
            if intent.action.only_adds_room() {
                Duty::Send(intent)
            } else {
                Duty::Tell(Message::Input(Input::Finished(intent.id, Outcome::Withheld)))
            }
        }));
    }
}

/// The next run would list these again, so they can wait a moment for a fuller batch.
fn is_observation(record: &Record) -> bool {
    use Event::*;
    matches!(
        record.event,
        TemplateSeen { .. } | PodSeen(_) | PodChanged { .. } | PodGone { .. } | ObjectSeen { .. } | ObjectGone { .. }
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{Head, Trouble};

    fn intent(action: Action) -> Intent {
        Intent { id: Uid::derive(&[format!("{action:?}").as_bytes()]), decision: None, action }
    }

    fn grow() -> Intent {
        intent(Action::Grow(Resize { group: "pool".into(), from: 1, to: 2 }))
    }

    fn close() -> Intent {
        intent(Action::Close { node: "one".into(), cordon: true })
    }

    fn intended(time: i64, intent: Intent) -> Commit {
        let record = Record { time: Time(time), event: Event::Intended(Box::new(intent.clone())) };
        Commit { records: vec![record], intents: vec![intent], ..Default::default() }
    }

    fn observed(time: i64, count: usize) -> Commit {
        let record = Record { time: Time(time), event: Event::PodGone { uid: Uid::default() } };
        Commit { records: vec![record; count], watched: Some(Time(time)), ..Default::default() }
    }

    fn durable() -> Result<Written, StoreError> {
        Ok(Written::Durable(Head { position: 1, hash: blake3::hash(b"") }))
    }

    fn full() -> StoreError {
        StoreError { location: "log.db".into(), trouble: Trouble::Full }
    }

    fn grow_only(cause: Option<&str>) -> Duty {
        Duty::Tell(Message::Input(Input::GrowOnly(cause.map(Str::from))))
    }

    fn withheld(intent: Intent) -> Duty {
        Duty::Tell(Message::Input(Input::Finished(intent.id, Outcome::Withheld)))
    }

    fn in_grow_only() -> Backlog {
        Backlog { grow_only: Some(full().to_string().into()), ..Default::default() }
    }

    #[test]
    fn an_intent_is_sent_only_after_the_write_that_holds_it() {
        let mut backlog = Backlog::default();
        backlog.add(observed(1, 1));
        assert!(backlog.has_work() && !backlog.is_urgent());
        backlog.add(intended(2, close()));
        assert!(backlog.is_urgent());
        assert_eq!(backlog.begin_write().0.len(), 2);
        backlog.add(intended(3, grow()));
        assert_eq!(backlog.duties, []);
        backlog.end_write(Vec::new(), &durable(), true);
        assert_eq!(backlog.duties, [Duty::Send(close())]);
    }

    #[test]
    fn a_failed_write_lets_only_growth_through_and_keeps_its_records_in_order() {
        let mut backlog = Backlog::default();
        backlog.add(intended(1, close()));
        let (records, _) = backlog.begin_write();
        backlog.add(intended(2, grow()));
        backlog.end_write(records, &Err(full()), true);
        backlog.add(intended(3, close()));
        let told = grow_only(Some(&full().to_string()));
        assert_eq!(take(&mut backlog.duties), [told, withheld(close()), Duty::Send(grow()), withheld(close())]);

        assert_eq!(backlog.begin_write().0.iter().map(|record| record.time.0).collect::<Vec<_>>(), [1, 2, 3]);
        backlog.end_write(Vec::new(), &durable(), true);
        assert_eq!(backlog.duties, [grow_only(None)]);
    }

    #[test]
    fn a_withheld_intent_is_not_sent_when_its_slow_write_ends() {
        let mut backlog = Backlog::default();
        backlog.add(intended(1, close()));
        backlog.begin_write();
        backlog.overdue("slow".into());
        backlog.end_write(Vec::new(), &durable(), false);
        assert_eq!(backlog.duties, [grow_only(Some("slow")), withheld(close())]);
    }

    #[test]
    fn an_overflow_keeps_the_oldest_records_and_ends_in_a_new_segment() {
        let mut backlog = in_grow_only();
        backlog.add(observed(1, MAX_BUFFERED - 1));
        backlog.add(observed(2, 2));
        backlog.add(observed(3, 1));
        let (records, watched) = backlog.begin_write();
        assert_eq!((records.len(), watched), (MAX_BUFFERED - 1, Some(Time(1))));
        backlog.end_write(Vec::new(), &durable(), true);
        assert!(matches!(take(&mut backlog.duties)[..], [Duty::Tell(Message::Reopen { from: Time(2), .. })]));

        backlog.add(intended(4, close()));
        assert!(!backlog.has_work());
        backlog.add(Commit { reopens: true, ..observed(5, MAX_BUFFERED + 1) });
        assert_eq!(backlog.begin_write().0.len(), MAX_BUFFERED + 1);
        backlog.end_write(Vec::new(), &durable(), true);
        assert_eq!(backlog.duties, [withheld(close()), grow_only(None)]);
    }

    #[test]
    fn records_that_do_not_continue_the_log_become_a_gap() {
        let mut backlog = in_grow_only();
        backlog.add(observed(5, 1));
        let (records, _) = backlog.begin_write();
        backlog.add(observed(6, 1));
        backlog.end_write(records, &Ok(Written::Disjoint { end: Some(Time(9)) }), true);
        assert!(!backlog.has_work());
        let reopen = Message::Reopen { from: Time(5), not_before: Some(Time(9)), cause: "the log was replaced" };
        assert_eq!(backlog.duties, [Duty::Tell(reopen)]);
    }
}
