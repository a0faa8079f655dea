//! The log's writer, on a thread of its own so that a disk that hangs holds up nothing else.

use futures::future::LocalBoxFuture;
use tokio::sync::{mpsc, oneshot};

use crate::{
    config::Retention,
    event::{Event, Record},
    model::*,
    state::State,
    store::{Head, HeadCheck, Occupancy, StoreError, Trouble, Writer},
};

type Job = Box<dyn for<'a> FnOnce(&'a mut Log) -> LocalBoxFuture<'a, ()> + Send>;

/// Does its jobs in the order in which they were given.
#[derive(Clone)]
pub struct Scribe(mpsc::UnboundedSender<Job>);

/// What earlier runs left.
#[derive(Default)]
pub struct Past {
    pub state: State,
    pub watched_until: Option<Time>,
    /// The latest time that the log holds.
    pub end: Option<Time>,
}

#[derive(Debug, PartialEq)]
pub enum Written {
    Durable(Head),
    /// Nothing was written: the store now holds a log, ending at `end`, that the records do not continue.
    Disjoint {
        end: Option<Time>,
    },
}

impl Scribe {
    pub fn start(
        location: String,
        cluster: Uid,
        shadow: bool,
        leads: impl Fn() -> bool + Send + 'static,
    ) -> std::io::Result<Self> {
        let (jobs, mut queue) = mpsc::unbounded_channel::<Job>();
        super::spawn_thread(super::STORE_THREAD, async move || {
            let mut log = Log { location, cluster, shadow, leads: Box::new(leads), writer: None, head: None };
            while let Some(job) = queue.recv().await {
                job(&mut log).await;
            }
        })?;
        Ok(Self(jobs))
    }

    pub async fn restore(&self) -> Result<Past, StoreError> {
        self.ask(async |log| log.restore().await).await
    }

    /// Appends the records, and then notes `watched`. Those that were not appended come back.
    pub async fn write(
        &self,
        mut records: Vec<Record>,
        watched: Option<Time>,
    ) -> (Vec<Record>, Result<Written, StoreError>) {
        self.ask(async move |log| {
            let written = log.write(&mut records, watched).await;
            if written.as_ref().is_err_and(|error| !error.is_transient()) {
                log.writer = None;
            }
            (records, written)
        })
        .await
    }

    /// `None` while the log cannot be read.
    pub async fn check(&self, head: Head) -> Option<HeadCheck> {
        self.ask(async move |log| log.writer.as_mut()?.check_head(head).await.ok()).await
    }

    /// One step of retention; `None` while the log is not open.
    pub async fn tidy(&self, retention: Retention) -> Option<Result<Option<Occupancy>, StoreError>> {
        self.ask(async move |log| Some(log.writer.as_mut().filter(|_| (log.leads)())?.tidy(&retention).await)).await
    }

    /// Makes the next write look at the log afresh, as if it had not been restored.
    pub fn forget(&self) {
        drop(self.ask(async |log| (log.writer, log.head) = (None, None)));
    }

    pub async fn close(&self) -> Result<(), StoreError> {
        self.ask(async |log| match log.writer.take() {
            Some(writer) => writer.close().await,
            None => Ok(()),
        })
        .await
    }

    /// The job is done even if its answer is not awaited.
    fn ask<T, F>(&self, job: F) -> impl Future<Output = T> + use<T, F>
    where
        T: Send + 'static,
        F: AsyncFnOnce(&mut Log) -> T + Send + 'static,
    {
        let (reply, answer) = oneshot::channel();
        self.0.send(Box::new(|log| Box::pin(async move { drop(reply.send(job(log).await)) }))).ok();
        async { answer.await.expect("the store's thread outlives its handles") }
    }
}

struct Log {
    location: String,
    cluster: Uid,
    shadow: bool,
    /// Whether the Lease is still held.
    leads: Box<dyn Fn() -> bool + Send>,
    writer: Option<Writer>,
    /// What the next records follow.
    head: Option<Head>,
}

impl Log {
    async fn restore(&mut self) -> Result<Past, StoreError> {
        let mut writer = Writer::open_as(&self.location, self.cluster, self.shadow, &self.leads).await?;
        let mut state = State::default();
        writer.restore(|record| state.apply(record)).await?;
        let past = Past { state, watched_until: writer.watched_until(), end: end(&writer) };
        (self.head, self.writer) = (Some(writer.head()), Some(writer));
        Ok(past)
    }

    async fn write(&mut self, records: &mut Vec<Record>, watched: Option<Time>) -> Result<Written, StoreError> {
        // With a file each, or a successor that has not opened the log yet, no fence would stop it.
        if !(self.leads)() {
            return Err(StoreError { location: "named by --store".into(), trouble: Trouble::Fenced });
        }
        let writer = match &mut self.writer {
            Some(writer) => writer,
            None => {
                let writer =
                    self.writer.insert(Writer::open_as(&self.location, self.cluster, self.shadow, &self.leads).await?);
                let (head, end) = (writer.head(), end(writer));
                if self.head.replace(head) != Some(head) && !graft(records, end) {
                    return Ok(Written::Disjoint { end });
                }
                writer
            }
        };
        if !records.is_empty() {
            self.head = Some(writer.append(records).await?);
            *records = Vec::new();
        }
        if let Some(time) = watched {
            writer.set_watched_until(time).await?;
        }
        Ok(Written::Durable(writer.head()))
    }
}

fn end(writer: &Writer) -> Option<Time> {
    writer.last_time().max(writer.watched_until())
}

/// Fits records onto a log that they were not made to follow, which takes a whole segment of a later time.
fn graft(records: &mut Vec<Record>, end: Option<Time>) -> bool {
    let Some(&Record { time, event: Event::SegmentOpened }) = records.first() else { return false };
    match end {
        Some(end) if end > time => return false,
        Some(from) => records.insert(
            0,
            Record { time, event: Event::Gap { from, cause: "tidelog was not writing to this log".into() } },
        ),
        None => {}
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::{Reader, View};

    fn scribe(folder: &std::path::Path) -> Scribe {
        Scribe::start(folder.join("log.db").display().to_string(), Uid::default(), false, || true).unwrap()
    }

    fn segment(time: i64) -> Vec<Record> {
        [Event::SegmentOpened, Event::CheckpointEnded].map(|event| Record { time: Time(time), event }).into()
    }

    async fn stored(folder: &std::path::Path) -> Vec<Event> {
        let read = async |view: &mut View| {
            let (mut walk, mut events) = (view.walk(), Vec::new());
            while let Some((_, records)) = walk.next().await? {
                events.extend(records.unwrap().into_iter().map(|record| record.event));
            }
            Ok(events)
        };
        Reader::lazy(folder.join("log.db")).unwrap().read(read).await.unwrap()
    }

    #[tokio::test]
    async fn a_log_that_opens_late_takes_only_a_whole_later_segment_and_records_the_gap() {
        let folder = tempfile::tempdir().unwrap();
        scribe(folder.path()).write(segment(10), Some(Time(20))).await.1.unwrap();

        for records in [segment(15), segment(30).split_off(1)] {
            let answer = scribe(folder.path()).write(records.clone(), None).await;
            assert_eq!(answer, (records, Ok(Written::Disjoint { end: Some(Time(20)) })));
        }
        let late = scribe(folder.path());
        assert!(matches!(late.write(segment(30), None).await.1, Ok(Written::Durable(Head { position: 5, .. }))));
        assert!(matches!(stored(folder.path()).await[2..4], [Event::Gap { from: Time(20), .. }, Event::SegmentOpened]));
    }
}
