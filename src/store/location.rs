//! Where a log is: in a SQLite file or a Postgres database.

use std::path::Path;

use super::{
    StoreError, Trouble, postgres,
    postgres::Database,
    sql::Connection,
    sqlite::{self, LogFile, Stamp},
};

#[derive(Clone, Debug)]
pub enum Location {
    File(LogFile),
    Database(Database),
}

impl Location {
    pub fn at(location: impl AsRef<Path>) -> Result<Self, StoreError> {
        let text = location.as_ref().to_string_lossy();
        let found = match text.to_lowercase().split_once("://") {
            Some(("postgres" | "postgresql", _)) => Database::at(text.trim()).map(Self::Database),
            Some(_) => Err(Trouble::Url),
            None if text.to_lowercase().contains("password=") => Err(Trouble::Url),
            None if text.is_empty() => Err(Trouble::Missing),
            None => Ok(Self::File(LogFile::at(location.as_ref()))),
        };
        found.map_err(|trouble| StoreError { location: "named by --store".into(), trouble })
    }

    pub fn file(&self) -> Option<&Path> {
        match self {
            Self::File(file) => Some(file.path()),
            Self::Database(_) => None,
        }
    }

    /// Changes nothing.
    pub async fn require_writable(&self) -> Result<(), Trouble> {
        match self {
            Self::File(file) => file.probe().map_err(|error| Trouble::Unwritable(error.to_string())),
            Self::Database(database) => {
                let mut connection = database.connect().await?;
                let found = postgres::require_writable(&mut connection).await;
                connection.close().await.ok();
                found
            }
        }
    }

    pub(super) fn blame(&self, trouble: Trouble) -> StoreError {
        let trouble = match (self, trouble) {
            // What would be a disk's error is the network's.
            (Self::Database(_), Trouble::Unwritable(cause) | Trouble::Unreadable(cause)) => {
                postgres::unreachable(cause)
            }
            (Self::Database(_), Trouble::Damaged(cause)) => Trouble::DamagedDatabase(cause),
            (_, trouble) => trouble,
        };
        StoreError { location: self.to_string(), trouble }
    }

    /// Tells a file from another that later takes its name.
    pub(super) fn identity(&self) -> Option<(u64, u64)> {
        if let Self::File(file) = self { file.identity() } else { None }
    }

    /// Fails unless it holds a log. With a stamp, what is read is good only if `has_changed` is false afterwards.
    pub(super) async fn open_to_read(&self) -> Result<(Connection, Option<Stamp>), Trouble> {
        let (mut connection, stamp) = match self {
            Self::File(file) => file.open_to_read().await?,
            Self::Database(database) => (database.connect().await?, None),
        };
        let ours = match self {
            Self::File(_) => sqlite::require_ours(&mut connection, stamp.as_ref()).await,
            Self::Database(_) => postgres::require_ours(&mut connection).await,
        };
        if let Err(trouble) = ours {
            connection.close().await.ok();
            return Err(trouble);
        }
        Ok((connection, stamp))
    }

    pub(super) fn has_changed(&self, stamp: Option<Stamp>) -> Result<bool, Trouble> {
        match (self, stamp) {
            (Self::File(file), Some(stamp)) => Ok(file.stamp()? != stamp),
            _ => Ok(false),
        }
    }

    pub(super) async fn open_to_write(&self, blank: bool) -> Result<Connection, Trouble> {
        match self {
            Self::File(file) => file.open_to_write(blank).await,
            Self::Database(database) => database.connect().await,
        }
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::File(file) => file.path().display().fmt(f),
            Self::Database(database) => database.fmt(f),
        }
    }
}
