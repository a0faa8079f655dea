//! What can go wrong with a log, and what to do about it.

use std::io;

use super::Position;
use crate::{
    event::FORMAT_VERSION,
    model::{Time, Uid},
};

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
    #[error("is neither a file's path nor a URL like postgres://user@host:5432/database: correct it")]
    Url,
    #[error("cannot be reached ({0}): check that Postgres is up, and that --store names its primary")]
    Unreachable(String),
    #[error(
        "is refused by Postgres ({0}): check the user, password and database, and the user's right to create tables"
    )]
    Denied(String),
    #[error("is damaged ({0}): restore it from a backup, or give --store an empty database")]
    DamagedDatabase(String),
    #[error("has lost its newest records, as in a failover to a standby that was behind: tidelog records the gap")]
    Rewound,
    #[error("exists already: give a new file, or an empty database")]
    Occupied,
    #[error("was last written by an older tidelog: run this version on it first")]
    Older,
    #[error("no longer has the observations of that time{}: `tidelog decisions` lists what was decided",
        .0.map(|time| format!(", and can be replayed from {time}")).unwrap_or_default())]
    Dropped(Option<Time>),
    #[error("was thinned by retention while it was being read: try again")]
    Thinned,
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
        matches!(
            self.trouble,
            Trouble::Unwritable(_)
                | Trouble::Full
                | Trouble::Busy
                | Trouble::Unreachable(_)
                | Trouble::Denied(_)
                | Trouble::TimedOut
        )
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
            sqlx::Error::Database(error) => match error.try_downcast_ref() {
                Some(error) => super::postgres::classify(error),
                None => super::sqlite::classify(&*error),
            },
            sqlx::Error::Io(error) => error.into(),
            sqlx::Error::WorkerCrashed | sqlx::Error::Tls(_) | sqlx::Error::Protocol(_) => {
                Self::Unwritable(error.to_string())
            }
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
