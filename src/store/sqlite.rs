//! All that is particular to SQLite: its files, its ways of opening them, and its error codes.

use std::{
    fs, io,
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    time::{Duration, SystemTime},
};

use libsqlite3_sys as code;
use sqlx::{
    ConnectOptions,
    error::DatabaseError,
    sqlite::{SqliteAutoVacuum, SqliteConnectOptions, SqliteJournalMode, SqliteLockingMode, SqliteSynchronous},
};

use super::{
    Trouble,
    sql::{Connection, Driver, SCHEMA, sql},
};

pub const MIGRATIONS: [&str; SCHEMA] = [
    include_str!("../../migrations/sqlite/0001_log.sql"),
    include_str!("../../migrations/sqlite/0002_views.sql"),
    include_str!("../../migrations/sqlite/0003_retention.sql"),
];

pub const BEGIN_WRITE: &str = "BEGIN IMMEDIATE";

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"TDLg");
const BUSY_TIMEOUT: Duration = Duration::from_secs(2);
/// Batches of a few kilobytes would leave much of a smaller page empty.
const PAGE_SIZE: u32 = 16_384;
/// The write-ahead log is cut back to this after a burst.
const WAL_BYTES: u32 = 16 << 20;

#[derive(Clone, Debug)]
pub struct LogFile(PathBuf);

/// The length and modification time of the database and of its write-ahead log, where they hold anything.
#[derive(Debug, PartialEq, Eq)]
pub struct Stamp([Option<(u64, SystemTime)>; 2]);

impl LogFile {
    pub fn at(path: &Path) -> Self {
        Self(path.into())
    }

    /// SQLite writes to the file, and makes others beside it. The file that is made here never has a name.
    pub fn probe(&self) -> io::Result<()> {
        let path = std::path::absolute(self.path())?;
        tempfile::tempfile_in(path.parent().unwrap_or(Path::new("/")))?;
        if path.exists() { fs::OpenOptions::new().append(true).open(path).map(drop) } else { Ok(()) }
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn identity(&self) -> Option<(u64, u64)> {
        fs::metadata(&self.0).ok().map(|file| (file.dev(), file.ino()))
    }

    pub fn stamp(&self) -> Result<Stamp, Trouble> {
        let path = self.resolved()?;
        let stamp = |path: PathBuf| {
            let file = fs::metadata(path).ok().filter(|file| file.len() > 0)?;
            Some((file.len(), file.modified().ok()?))
        };
        Ok(Stamp([stamp(path.clone()), stamp(beside(&path, "-wal"))]))
    }

    /// Opens the log without creating or changing a file.
    ///
    /// SQLite's locks live in the `-shm` file, which even a read-only connection would create. Where there is
    /// none, no writer is running and the log is read without locks; such a read is good only if the
    /// returned stamp still holds afterwards.
    pub async fn open_to_read(&self) -> Result<(Connection, Option<Stamp>), Trouble> {
        let (path, stamp) = (self.resolved()?, self.stamp()?);
        if !path.is_file() {
            return Err(Trouble::NotALog);
        }
        let options = SqliteConnectOptions::new().filename(&path).read_only(true).busy_timeout(BUSY_TIMEOUT);
        let shared = beside(&path, "-wal").exists() && beside(&path, "-shm").exists();
        let (options, stamp) = match stamp.0 {
            [None, _] => return Err(Trouble::Missing),
            _ if shared => (options, None),
            [_, None] => (options.immutable(true), Some(stamp)),
            [_, Some(_)] => (options.vfs("unix-none").locking_mode(SqliteLockingMode::Exclusive), Some(stamp)),
        };
        Ok((connect(options).await?, stamp))
    }

    /// Opens the log, or makes a file that only its owner can read. SQLite gives its side files the same mode.
    pub async fn open_to_write(&self, blank: bool) -> Result<Connection, Trouble> {
        if !self.0.exists() {
            fs::OpenOptions::new().append(true).create(true).mode(0o600).open(&self.0)?;
        }
        // SQLite would leave read-only side files, which block writing even after the file's mode is mended.
        if fs::metadata(&self.0)?.permissions().readonly() {
            return Err(Trouble::Unwritable("it is read-only".into()));
        }
        let mut options = SqliteConnectOptions::new()
            .filename(self.resolved()?)
            .busy_timeout(BUSY_TIMEOUT)
            .journal_mode(SqliteJournalMode::Wal)
            .synchronous(SqliteSynchronous::Full)
            .pragma("journal_size_limit", WAL_BYTES.to_string());
        if blank {
            options = options.page_size(PAGE_SIZE).auto_vacuum(SqliteAutoVacuum::Incremental);
        }
        connect(options).await
    }

    /// Absolute, so that SQLite takes no name for a URI, and past any link, where its side files are.
    fn resolved(&self) -> Result<PathBuf, Trouble> {
        fs::canonicalize(&self.0).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound => Trouble::Missing,
            _ => error.into(),
        })
    }
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

pub async fn connect(options: SqliteConnectOptions) -> Result<Connection, Trouble> {
    // A container with a read-only root has no folder for temporary files.
    let options = options.pragma("temp_store", "MEMORY");
    Ok(Connection::new(Driver::Sqlite(options.disable_statement_logging().connect().await?)))
}

/// A database with nothing in it, as a crash during creation leaves, counts as missing.
pub async fn require_ours(connection: &mut Connection, stamp: Option<&Stamp>) -> Result<(), Trouble> {
    let query = "SELECT application_id, (SELECT count(*) FROM sqlite_schema), page_size \
                 FROM pragma_application_id, pragma_page_size";
    match (sql(query).one::<(i32, i64, i64)>(connection).await?, stamp) {
        // SQLite reads the missing end of a page as zeros.
        ((APPLICATION_ID, _, page), Some(Stamp([Some((length, _)), None])))
            if !length.is_multiple_of(page.unsigned_abs()) =>
        {
            Err(Trouble::Damaged("it is cut short".into()))
        }
        ((APPLICATION_ID, ..), _) => Ok(()),
        ((0, 0, _), _) => Err(Trouble::Missing),
        _ => Err(Trouble::NotALog),
    }
}

/// Checks that each table is defined as the first `schema` migrations define it. Call it before reading sqlx's
/// own table: its thread dies, and never answers, if damage has made the type of a column invalid UTF-8.
pub async fn check_tables(connection: &mut Connection, schema: usize) -> Result<(), Trouble> {
    let tables = || sql("SELECT name, sql FROM sqlite_schema WHERE type = 'table'");
    let mut model = connect(SqliteConnectOptions::new().in_memory(true)).await?;
    model.script(&MIGRATIONS[..schema].concat()).await?;
    let expected: Vec<(String, String)> = tables().all(&mut model).await?;
    model.close().await?;
    let found: Vec<(String, String)> = tables().all(connection).await?;
    match expected.iter().find(|table| !found.contains(table)) {
        Some((name, _)) => Err(Trouble::Damaged(format!("the definition of its table {name} was changed"))),
        None => Ok(()),
    }
}

/// Checks the file's structure, and that each SQL index agrees with its table.
pub async fn check_structure(connection: &mut Connection) -> Result<(), Trouble> {
    match sql("PRAGMA integrity_check(1)").one::<(String,)>(connection).await? {
        (verdict,) if verdict == "ok" => Ok(()),
        (verdict,) => Err(Trouble::Damaged(verdict.replace('\n', " "))),
    }
}

/// The bytes of the pages that are in use, and of those that are free for reuse.
pub async fn pages(connection: &mut Connection) -> Result<(i64, i64), Trouble> {
    let query = "SELECT (page_count - freelist_count) * page_size, freelist_count * page_size \
                 FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    sql(query).one(connection).await
}

/// Gives a few megabytes of free pages back to the file system.
pub async fn shrink(connection: &mut Connection) -> Result<(), Trouble> {
    connection.script("PRAGMA incremental_vacuum(256)").await
}

pub fn classify(error: &dyn DatabaseError) -> Trouble {
    let extended: i32 = error.code().and_then(|code| code.parse().ok()).unwrap_or_default();
    match extended & 0xff {
        code::SQLITE_FULL => Trouble::Full,
        code::SQLITE_BUSY | code::SQLITE_LOCKED | code::SQLITE_PROTOCOL => Trouble::Busy,
        code::SQLITE_NOTADB => Trouble::NotALog,
        code::SQLITE_INTERRUPT => Trouble::TimedOut,
        // Statements are fixed, so a plain error or a broken constraint means that the tables were changed.
        code::SQLITE_CORRUPT | code::SQLITE_ERROR | code::SQLITE_CONSTRAINT => Trouble::Damaged(error.message().into()),
        _ => Trouble::Unwritable(error.message().into()),
    }
}
