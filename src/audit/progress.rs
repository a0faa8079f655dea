//! What a job shares with whoever waits for it.

use std::{
    num::NonZeroUsize,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::AuditError;

/// Its clones share one state.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    stage: Arc<Mutex<Stage>>,
    cancelled: Arc<AtomicBool>,
    threads: Option<NonZeroUsize>,
}

/// The part of a job that is under way. Its units are its own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Stage {
    pub name: String,
    pub done: u64,
    pub total: u64,
}

impl Progress {
    /// For a job that shares its process with nothing.
    pub fn on_all_cores() -> Self {
        Self { threads: std::thread::available_parallelism().ok(), ..Self::default() }
    }

    /// How many threads the job may keep busy.
    pub fn threads(&self) -> usize {
        self.threads.map_or(1, usize::from)
    }

    pub fn begin(&self, stage: &str, total: u64) {
        *self.lock() = Stage { name: stage.into(), done: 0, total };
    }

    pub fn advance(&self, more: u64) {
        let mut stage = self.lock();
        stage.done = stage.done.saturating_add(more).min(stage.total);
    }

    pub fn reach(&self, done: u64) {
        let mut stage = self.lock();
        stage.done = done.min(stage.total);
    }

    pub fn stage(&self) -> Stage {
        self.lock().clone()
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    pub fn check(&self) -> Result<(), AuditError> {
        if self.is_cancelled() { Err(AuditError::Cancelled) } else { Ok(()) }
    }

    fn lock(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
