//! Reading a log, also one in use, without changing it.

use std::{
    collections::VecDeque,
    path::Path,
    time::{Duration, Instant},
};

use sqlx::Connection as _;

use super::{
    Batch, Connection, Head, HeadCheck, Order, Position, StoreError, Trouble,
    facts::{self, Distiller, Noted},
    index::Stretch,
    rows,
    sqlite::{self, LogFile},
};
use crate::{
    event::{Event, FORMAT_VERSION, Record},
    model::{Time, Uid},
};

/// Names a log. Each `read` has a connection of its own.
#[derive(Clone, Debug)]
pub struct Reader {
    file: LogFile,
    patience: Option<Duration>,
}

/// The log up to the head that it had when the read began.
///
/// The log only grows, so this needs no long transaction, which would keep the write-ahead log from being reused.
pub struct View {
    pub(super) connection: Connection,
    pub(super) meta: Meta,
    pub(super) head: Head,
    deadline: Option<Instant>,
}

pub(super) struct Meta {
    pub cluster: Uid,
    pub watched_until: Option<Time>,
}

impl Reader {
    /// Fails unless there is a log that this build can read.
    pub async fn open(location: impl AsRef<Path>) -> Result<Self, StoreError> {
        let reader = Self::lazy(location)?;
        let (view, _) = View::open(&reader.file).await.map_err(|trouble| reader.blame(trouble))?;
        view.close().await;
        Ok(reader)
    }

    /// For a log that need not exist yet.
    pub fn lazy(location: impl AsRef<Path>) -> Result<Self, StoreError> {
        LogFile::at(location.as_ref()).map(|file| Self { file, patience: None })
    }

    /// A search that takes longer fails with `Trouble::TimedOut`.
    pub fn giving_up_after(self, patience: Duration) -> Self {
        Self { patience: Some(patience), ..self }
    }

    pub async fn read<T>(&self, read: impl AsyncFnOnce(&mut View) -> Result<T, Trouble>) -> Result<T, StoreError> {
        let attempt = async {
            let (mut view, stamp) = View::open(&self.file).await?;
            if let Some(patience) = self.patience {
                view.give_up_at(Instant::now() + patience).await?;
            }
            let result = read(&mut view).await;
            view.close().await;
            match stamp {
                Some(stamp) if stamp != self.file.stamp()? => Err(Trouble::Busy),
                _ => result,
            }
        };
        attempt.await.map_err(|trouble| self.blame(trouble))
    }

    fn blame(&self, trouble: Trouble) -> StoreError {
        self.file.blame(match trouble {
            Trouble::Unwritable(cause) => Trouble::Unreadable(cause),
            _ => trouble,
        })
    }
}

impl View {
    pub(super) async fn open(file: &LogFile) -> Result<(Self, Option<sqlite::Stamp>), Trouble> {
        let (mut connection, stamp) = file.open_to_read().await?;
        let identify = async {
            sqlite::require_ours(&mut connection).await?;
            sqlite::require_whole_pages(&mut connection, stamp.as_ref()).await?;
            let meta = Meta::read(&mut connection).await?;
            let head = Head::at(&mut connection, meta.cluster, Position::MAX).await?;
            Ok((meta, head))
        };
        match identify.await {
            Ok((meta, head)) => Ok((Self { connection, meta, head, deadline: None }, stamp)),
            Err(trouble) => {
                connection.close().await.ok();
                Err(trouble)
            }
        }
    }

    /// Waits for the connection's thread to let go of the file. Nothing was written, so nothing can be lost.
    pub(super) async fn close(self) {
        self.connection.close().await.ok();
    }

    pub fn head(&self) -> Head {
        self.head
    }

    pub fn cluster(&self) -> Uid {
        self.meta.cluster
    }

    /// The last moment at which the cluster is known to have been watched. `None` for a log with no record.
    pub async fn last_moment(&mut self) -> Result<Option<Time>, Trouble> {
        let query = sqlx::query_scalar("SELECT last_time FROM batches ORDER BY position DESC LIMIT 1");
        Ok(query.fetch_optional(&mut self.connection).await?.map(Time).max(self.meta.watched_until))
    }

    async fn give_up_at(&mut self, deadline: Instant) -> Result<(), Trouble> {
        self.deadline = Some(deadline);
        sqlite::interrupt_at(&mut self.connection, deadline).await
    }

    /// SQLite ends a long statement; this is for a long series of short ones.
    pub(super) fn check_deadline(&self) -> Result<(), Trouble> {
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) { Err(Trouble::TimedOut) } else { Ok(()) }
    }

    /// Goes by the stored hashes, so it is as good as the last `walk`.
    pub async fn check_head(&mut self, head: Head) -> Result<HeadCheck, Trouble> {
        head.check(&mut self.connection, self.meta.cluster).await
    }

    pub async fn first_moment(&mut self) -> Result<Option<Time>, Trouble> {
        let query = sqlx::query_scalar("SELECT first_time FROM batches ORDER BY position LIMIT 1");
        Ok(query.fetch_optional(&mut self.connection).await?.map(Time))
    }

    /// Every batch, checking all that is stored.
    pub fn walk(&mut self) -> Walk<'_> {
        let links = Links::between(Head::origin(self.meta.cluster), self.head.position);
        Walk {
            view: self,
            links,
            rows: VecDeque::new(),
            stretches: Vec::new(),
            stretch: Stretch::default(),
            loaded: 0,
            facts: VecDeque::new(),
            distiller: Distiller::default(),
            missed_records: false,
        }
    }
}

impl Meta {
    pub async fn read(connection: &mut Connection) -> Result<Self, Trouble> {
        // A newer format may have changed any other column.
        let format: i64 = sqlx::query_scalar("SELECT format FROM meta").fetch_one(&mut *connection).await?;
        if format > FORMAT_VERSION.into() {
            return Err(Trouble::newer_format(format));
        }
        let query = "SELECT cluster, watched_until, (SELECT max(version) FROM _sqlx_migrations) FROM meta";
        let (cluster, watched_until, schema): (String, Option<i64>, i64) =
            sqlx::query_as(query).fetch_one(connection).await?;
        if !sqlite::MIGRATIONS.version_exists(schema) {
            return Err(Trouble::Newer(format!("schema {schema}")));
        }
        let cluster = cluster.parse().map_err(|_| Trouble::Damaged("its cluster uid is not a UUID".into()))?;
        Ok(Self { cluster, watched_until: watched_until.map(Time) })
    }
}

/// Batches in order, each checked to follow the one before.
pub(super) struct Links {
    head: Head,
    until: Position,
    page: VecDeque<Batch>,
}

impl Links {
    pub fn between(after: Head, until: Position) -> Self {
        Self { head: after, until, page: VecDeque::new() }
    }

    pub async fn next(&mut self, connection: &mut Connection) -> Result<Option<Batch>, Trouble> {
        if self.page.is_empty() {
            self.page = Batch::page(connection, self.head.position + 1..=self.until, Order::Oldest).await?.into();
        }
        let batch = self.page.pop_front();
        if let Some(batch) = &batch {
            batch.check_follows(self.head)?;
            self.head = batch.head();
        }
        Ok(batch)
    }
}

/// A pass over the whole log that holds a few batches at a time.
pub struct Walk<'a> {
    view: &'a mut View,
    links: Links,
    /// The stored rows, stretches and facts from the next batch up to position `loaded`.
    rows: VecDeque<(Position, blake3::Hash)>,
    stretches: Vec<Stretch>,
    loaded: Position,
    stretch: Stretch,
    facts: VecDeque<Noted>,
    distiller: Distiller,
    /// Payloads were dropped since the last checkpoint, so facts cannot be derived again.
    missed_records: bool,
}

impl Walk<'_> {
    /// The next batch with its records, unless they were dropped. `Trouble::Damaged` names the first bad batch.
    pub async fn next(&mut self) -> Result<Option<(Batch, Option<Vec<Record>>)>, Trouble> {
        let connection = &mut self.view.connection;
        let Some(batch) = self.links.next(connection).await? else {
            rows::check_no_strays(connection).await?;
            sqlite::check_structure(connection).await?;
            return Ok(None);
        };
        let records = batch.records()?;
        let end = batch.head().position;
        if end > self.loaded {
            self.loaded = self.links.page.back().map_or(end, |last| last.head().position.max(end));
            self.rows = rows::stored_hashes(connection, batch.position..=self.loaded).await?.into();
            self.stretches = Stretch::stored(connection, batch.position..=self.loaded).await?;
            self.facts = facts::stored_within(connection, batch.position..=self.loaded).await?.into();
        }

        let own = self.rows.partition_point(|(position, _)| *position <= end);
        if rows::digest(self.rows.drain(..own).map(|(_, hash)| hash).collect()) != batch.rows_digest {
            return Err(batch.bad("does not match its rows of decisions, actions and outcomes"));
        }
        let built = self.stretch.add(&batch, records.as_deref().unwrap_or_default());
        let mut stored = self.stretches.iter().filter(|stored| batch.positions().contains(&stored.end()));
        if !stored.all(|stored| built.as_ref().is_some_and(|built| stored.covers(built))) {
            return Err(batch.bad("does not match the subject index"));
        }
        let own = self.facts.partition_point(|noted| noted.position <= end);
        let held = records.as_deref().unwrap_or_default();
        let agree = self.facts.drain(..own).eq(self.distiller.distil(batch.position, held));
        self.missed_records |= records.is_none();
        if !agree && !self.missed_records && !facts::is_empty(connection).await? {
            return Err(batch.bad("does not match the fact index"));
        }
        self.missed_records &= !held.iter().any(|record| record.event == Event::CheckpointEnded);
        Ok(Some((batch, records)))
    }
}
