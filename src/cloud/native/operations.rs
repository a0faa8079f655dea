//! Follows a group's last write after the cloud has accepted it.

use std::time::Duration;

use chrono::{DateTime, Utc};
use tokio::time::{Instant, sleep_until, timeout};

use super::{Operation, Progress, Service};
use crate::model::Fault;

const POLL_PERIOD: Duration = Duration::from_millis(500);
/// A read does not wait longer than this for news of an operation.
pub const POLL_DEADLINE: Duration = Duration::from_secs(5);
const FOLLOWED_FOR: Duration = Duration::from_secs(15 * 60);

/// It is lost at a restart. The engine's own timeouts then notice a write that came to nothing.
#[derive(Clone)]
pub struct LastWrite {
    pub sent: Instant,
    /// The target that it asked for, if it was a growth.
    pub grown_to: Option<u32>,
    /// When the group last grew, by this write or an earlier one.
    pub grown_at: Option<DateTime<Utc>>,
    pub failure: Option<Fault>,
    /// With when each may be asked about.
    pub running: Vec<(Operation, Instant)>,
}

impl LastWrite {
    pub fn new(operations: Vec<Operation>) -> Self {
        let sent = Instant::now();
        let running = operations.into_iter().map(|it| (it.clone(), sent + it.wait.unwrap_or_default())).collect();
        Self { sent, grown_to: None, grown_at: None, failure: None, running }
    }

    /// Asks about the operations that are due. Returns the failure that it finds, if any.
    pub async fn poll(&mut self, service: &impl Service) -> Option<Fault> {
        if self.sent.elapsed() > FOLLOWED_FOR {
            (self.running, self.failure) = (Vec::new(), None);
        }
        let now = Instant::now();
        let due: Vec<_> = self.running.extract_if(.., |(_, due)| *due <= now).map(|(it, _)| it).collect();
        let polls: Vec<_> = due.iter().map(|it| timeout(POLL_DEADLINE, service.progress(&it.url))).collect();
        let (answers, mut found) = (futures::future::join_all(polls).await, None);
        for (operation, answer) in due.into_iter().zip(answers) {
            let wait = match answer {
                Ok(Ok(Progress::Ended)) => continue,
                Ok(Ok(Progress::Failed(fault))) => {
                    found = Some(fault);
                    continue;
                }
                Ok(Ok(Progress::Running(wait))) => wait.unwrap_or(POLL_PERIOD),
                Ok(Err(_)) | Err(_) => POLL_DEADLINE,
            };
            self.running.push((operation, Instant::now() + wait));
        }
        self.failure = self.failure.take().or(found.clone());
        found
    }

    /// Polls until every operation has ended, one has failed, or none is due within `patience`.
    pub async fn watch(&mut self, service: &impl Service, patience: Duration) -> Option<Fault> {
        while let Some(due) = self.running.iter().map(|(_, due)| *due).min().filter(|due| *due < self.sent + patience) {
            sleep_until(due).await;
            if let Some(fault) = self.poll(service).await {
                return Some(fault);
            }
        }
        None
    }
}
