//! What can go wrong with a log, and what to do about it.

use std::io;

use super::Position;
use crate::{event::FORMAT_VERSION, model::Uid};

/// One line that names the log, the cause and the fix. It never holds a credential.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the log {location} {trouble}")]
pub struct StoreError {
    pub location: String,
    pub trouble: Trouble,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Trouble {
    #[error("does not exist or is empty: give the path of a log with --store")]
    Missing,
    #[error(
        "cannot be written ({0}): see that its folder exists and that this user can write to both, or change --store"
    )]
    Unwritable(String),
    #[error("cannot be read ({0}): check the permissions of the file and of its -wal and -shm files")]
    Unreadable(String),
    #[error("cannot grow because its disk is full: free some space or enlarge the volume")]
    Full,
    #[error("is damaged ({0}): move it aside with its -wal and -shm files, or give --store another path")]
    Damaged(String),
    #[error("is not a tidelog log: give --store another path")]
    NotALog,
    #[error("was written by a newer tidelog ({0}): upgrade tidelog, or give --store another path")]
    Newer(String),
    #[error("belongs to another cluster (kube-system uid {found}, not {expected}): give --store another path")]
    OtherCluster { found: Uid, expected: Uid },
    #[error("is that of a --dry-run: give --store another path, or add --dry-run")]
    ShadowLog,
    #[error("is that of a live autoscaler: give --dry-run a --store of its own")]
    LiveLog,
    #[error("was taken over by another tidelog: run one writer for each log")]
    Fenced,
    #[error("is busy: another program is writing to it; end that program's transaction, or try again")]
    Busy,
    #[error("is a Postgres database, which is not supported yet: give --store the path of a SQLite file")]
    Postgres,
    #[error("is a URL: give --store the path of a SQLite file")]
    Url,
    #[error("cannot take a record of {0} bytes: please report this")]
    TooLarge(usize),
    #[error("has an empty fact index: start `tidelog run` on it, which rebuilds the index")]
    Unindexed,
    #[error("took too long to search: narrow the query, for example by time")]
    TimedOut,
}

impl StoreError {
    /// Whether the same call may succeed later, on the same `Writer`.
    pub fn is_transient(&self) -> bool {
        matches!(self.trouble, Trouble::Unwritable(_) | Trouble::Full | Trouble::Busy)
    }
}

impl Trouble {
    pub(super) fn bad_batch(position: Position, why: impl std::fmt::Display) -> Self {
        Self::Damaged(format!("the batch at position {position} {why}"))
    }

    pub(super) fn newer_format(found: i64) -> Self {
        Self::Newer(format!("format {found}; this build reads up to {FORMAT_VERSION}"))
    }
}

impl From<io::Error> for Trouble {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::Full,
            _ => Self::Unwritable(error.to_string()),
        }
    }
}

impl From<sqlx::Error> for Trouble {
    fn from(error: sqlx::Error) -> Self {
        match error {
            sqlx::Error::Database(error) => super::sqlite::classify(&*error),
            sqlx::Error::Io(error) => error.into(),
            sqlx::Error::WorkerCrashed => Self::Unwritable(error.to_string()),
            // A row is missing, or a column holds what no writer puts there.
            _ => Self::Damaged(error.to_string()),
        }
    }
}

impl From<sqlx::migrate::MigrateError> for Trouble {
    fn from(error: sqlx::migrate::MigrateError) -> Self {
        use sqlx::migrate::MigrateError::{Execute, ExecuteMigration};
        match error {
            Execute(error) | ExecuteMigration(error, _) => error.into(),
            _ => Self::Damaged(error.to_string()),
        }
    }
}
