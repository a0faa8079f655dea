//! Group commit: one write at a time takes all that is waiting, and releases the intents in it.

use std::{pin::pin, sync::Arc, time::Duration};

use tokio::{
    sync::{mpsc, watch},
    time::{Instant, sleep_until, timeout},
};

use super::{
    backlog::{Backlog, Commit, Duty},
    caller::Caller,
    metrics::Metrics,
    scribe::{Past, Scribe, Written},
};
use crate::{
    engine::Command,
    model::Str,
    report::printable,
    store::{Head, Location, StoreError, Trouble},
};

/// How long observations wait for company.
const LINGER: Duration = Duration::from_secs(1);
const SLOW_WRITE: Duration = Duration::from_secs(1);
/// Added to that for each record, so that a large checkpoint is not taken for a slow disk.
const RECORD_ALLOWANCE: Duration = Duration::from_micros(20);
const SLOW_RESTORE: Duration = Duration::from_secs(60);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const LAST_RETRY: Duration = Duration::from_secs(8);

pub struct Journal {
    scribe: Scribe,
    caller: Arc<Caller>,
    metrics: Arc<Metrics>,
    head: watch::Sender<Option<Head>>,
    slow: Str,
    backlog: Backlog,
}

impl Journal {
    pub fn new(scribe: Scribe, location: &Location, caller: Arc<Caller>, metrics: Arc<Metrics>) -> Self {
        let slow = format!(
            "the log {} is too slow: check its disk, and what else writes to it",
            printable(&location.to_string())
        );
        Self { scribe, caller, metrics, head: watch::Sender::new(None), slow: slow.into(), backlog: Backlog::default() }
    }

    /// The end of what is durable.
    pub fn head(&self) -> watch::Receiver<Option<Head>> {
        self.head.subscribe()
    }

    /// A log that cannot be used now has no past, and means grow-only mode.
    pub async fn restore(&mut self) -> Result<Past, StoreError> {
        let cause = match timeout(SLOW_RESTORE, self.scribe.restore()).await {
            Ok(Ok(past)) => return Ok(past),
            Ok(Err(error)) if is_fatal(&error) => return Err(error),
            Ok(Err(error)) => error.to_string().into(),
            Err(_) => self.slow.clone(),
        };
        self.scribe.forget();
        self.backlog.set_grow_only(Some(cause));
        self.do_duties();
        Ok(Past::default())
    }

    /// Ends when `commits` is closed and its last records have had their try.
    pub async fn run(mut self, mut commits: mpsc::UnboundedReceiver<Commit>) -> Result<(), StoreError> {
        let mut retry = None;
        loop {
            let open = self.gather(&mut commits, retry).await;
            match self.write(&mut commits).await {
                Err(error) if is_fatal(&error) || !open => return Err(error),
                Err(_) => retry = Some(retry.map_or(FIRST_RETRY, |delay| LAST_RETRY.min(delay * 2))),
                Ok(()) if open => retry = None,
                Ok(()) => return self.scribe.close().await,
            }
        }
    }

    /// Takes commits until it is time to write. Returns whether more can come.
    async fn gather(&mut self, commits: &mut mpsc::UnboundedReceiver<Commit>, retry: Option<Duration>) -> bool {
        let mut due = retry.map(|delay| Instant::now() + delay);
        while retry.is_some() || !self.backlog.is_urgent() {
            if self.backlog.has_work() {
                due.get_or_insert_with(|| Instant::now() + LINGER);
            }
            tokio::select! {
                () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => break,
                commit = commits.recv() => match commit {
                    Some(commit) => self.add(commit),
                    None => return false,
                },
            }
        }
        true
    }

    async fn write(&mut self, commits: &mut mpsc::UnboundedReceiver<Commit>) -> Result<(), StoreError> {
        let (records, watched) = self.backlog.begin_write();
        let (began, scribe) = (Instant::now(), self.scribe.clone());
        let deadline = began + SLOW_WRITE + RECORD_ALLOWANCE * records.len() as u32;
        let mut write = pin!(scribe.write(records, watched));
        let mut in_time = true;
        let (unwritten, result) = loop {
            tokio::select! {
                biased;
                answer = &mut write => break answer,
                () = sleep_until(deadline), if in_time => {
                    in_time = false;
                    self.backlog.overdue(self.slow.clone());
                    self.do_duties();
                }
                Some(commit) = commits.recv() => self.add(commit),
            }
        };
        self.backlog.end_write(unwritten, &result, in_time);
        self.do_duties();
        if let Written::Durable(head) = result? {
            self.head.send_replace(Some(head));
            self.metrics.append_seconds.observe(began.elapsed().as_secs_f64());
        }
        Ok(())
    }

    fn add(&mut self, commit: Commit) {
        self.backlog.add(commit);
        self.do_duties();
    }

    fn do_duties(&mut self) {
        self.metrics.unwritten_records.set(self.backlog.len() as i64);
        for duty in self.backlog.duties.drain(..) {
            match duty {
                Duty::Send(intent) => self.caller.send(Command::Act(intent)),
                Duty::Tell(message) => self.caller.tell(message),
            }
        }
    }
}

/// The flag is wrong, or another tidelog is in charge. A file that is no log may be one with a damaged header.
fn is_fatal(error: &StoreError) -> bool {
    matches!(
        error.trouble,
        Trouble::OtherCluster { .. } | Trouble::ShadowLog | Trouble::LiveLog | Trouble::Fenced | Trouble::Url
    )
}
