//! Jobs run one at a time. Their results are kept in memory, so nothing here competes with the log's writer.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use http::StatusCode;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::{runtime::Handle, sync::Semaphore};
use uuid::Uuid;

use super::{Format, Reply, operation::Work, problem::Problem};
use crate::{
    audit::{Progress, Stage},
    store::Reader,
};

pub(super) const MAX_UNFINISHED: usize = 4;
pub(super) const MAX_FINISHED: usize = 32;
/// Of all results together.
pub(super) const MAX_RESULT_BYTES: usize = 8 << 20;
const TIME_LIMIT: Duration = Duration::from_secs(3600);

pub struct Jobs {
    reader: Reader,
    turn: Semaphore,
    /// Oldest first.
    table: Mutex<IndexMap<Uuid, Entry>>,
}

struct Entry {
    name: &'static str,
    progress: Progress,
    started: bool,
    result: Option<Result<[Reply; 3], Problem>>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct JobStatus {
    pub id: Uuid,
    /// The command that it runs.
    pub name: String,
    pub state: JobState,
    pub stage: Stage,
    /// Why it failed.
    pub problem: Option<Problem>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Queued,
    Running,
    Done,
    Failed,
}

impl Jobs {
    pub fn new(reader: Reader) -> Arc<Self> {
        Arc::new(Self { reader, turn: Semaphore::new(1), table: Mutex::default() })
    }

    pub fn submit(self: &Arc<Self>, name: &'static str, work: Work) -> Result<JobStatus, Problem> {
        let mut table = self.table();
        if table.values().filter(|entry| entry.result.is_none()).count() >= MAX_UNFINISHED {
            let advice = format!("{MAX_UNFINISHED} jobs are under way: wait for one, or delete one at /v1/jobs");
            return Err(Problem::new(StatusCode::TOO_MANY_REQUESTS, advice));
        }
        let (id, entry) = (Uuid::new_v4(), Entry { name, progress: Progress::default(), started: false, result: None });
        let status = entry.status(id);
        table.insert(id, entry);
        let jobs = self.clone();
        tokio::spawn(async move { jobs.run(id, work).await });
        Ok(status)
    }

    pub fn list(&self) -> Vec<JobStatus> {
        self.table().iter().rev().map(|(id, entry)| entry.status(*id)).collect()
    }

    pub fn status(&self, id: Uuid) -> Result<JobStatus, Problem> {
        self.table().get(&id).map(|entry| entry.status(id)).ok_or_else(unknown)
    }

    pub fn result(&self, id: Uuid, format: Format) -> Result<Reply, Problem> {
        match &self.table().get(&id).ok_or_else(unknown)?.result {
            Some(Ok(replies)) => Ok(replies[format as usize].clone()),
            Some(Err(problem)) => Err(problem.clone()),
            None => Err(Problem::new(StatusCode::CONFLICT, "the job has not ended: wait until its state is done")),
        }
    }

    /// Cancels the job, and forgets it.
    pub fn delete(&self, id: Uuid) -> Result<(), Problem> {
        self.table().shift_remove(&id).map(drop).ok_or_else(unknown)
    }

    pub fn delete_all(&self) {
        self.table().clear();
    }

    /// It keeps its turn until its thread ends, also after it is cancelled.
    async fn run(&self, id: Uuid, work: Work) {
        let _turn = self.turn.acquire().await;
        let start = |entry: &mut Entry| {
            entry.started = true;
            entry.progress.clone()
        };
        let Some(progress) = self.table().get_mut(&id).map(start) else { return };
        let (reader, shared) = (self.reader.clone(), progress.clone());
        let mut thread = tokio::task::spawn_blocking(move || {
            let answer = Handle::current().block_on(work(reader, shared))?;
            Ok(Format::ALL.map(|format| answer.render(format)))
        });
        match tokio::time::timeout(TIME_LIMIT, &mut thread).await {
            Ok(ended) => self.finish(id, ended.unwrap_or_else(|panic| Err(Problem::internal(panic)))),
            Err(_) => {
                progress.cancel();
                self.finish(id, Err(beyond_bounds("it took more than an hour")));
                thread.await.ok();
            }
        }
    }

    fn finish(&self, id: Uuid, result: Result<[Reply; 3], Problem>) {
        let mut table = self.table();
        let Some(entry) = table.get_mut(&id) else { return };
        entry.result = Some(result);
        if entry.bytes() > MAX_RESULT_BYTES {
            entry.result = Some(Err(beyond_bounds("its result is too large to keep")));
        }
        // Jobs end in the order in which they came, so the first is the oldest finished one.
        while table.values().filter(|entry| entry.result.is_some()).count() > MAX_FINISHED
            || table.values().map(Entry::bytes).sum::<usize>() > MAX_RESULT_BYTES
        {
            table.shift_remove_index(0);
        }
    }

    fn table(&self) -> MutexGuard<'_, IndexMap<Uuid, Entry>> {
        self.table.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Entry {
    fn status(&self, id: Uuid) -> JobStatus {
        let (state, problem) = match &self.result {
            None if self.started => (JobState::Running, None),
            None => (JobState::Queued, None),
            Some(Ok(_)) => (JobState::Done, None),
            Some(Err(problem)) => (JobState::Failed, Some(problem.clone())),
        };
        JobStatus { id, name: self.name.into(), state, stage: self.progress.stage(), problem }
    }

    fn bytes(&self) -> usize {
        self.result.iter().flatten().flatten().map(|reply| reply.body.len()).sum()
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}

fn unknown() -> Problem {
    Problem::new(StatusCode::NOT_FOUND, "there is no such job: it was deleted, or it has made way for newer ones")
}

fn beyond_bounds(why: &str) -> Problem {
    let detail = format!("the job was given up, since {why}: narrow it, or run it on an export with --store");
    Problem::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
}
