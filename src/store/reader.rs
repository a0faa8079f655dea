//! Reading a log, also one in use, without changing it.

use std::{
    collections::VecDeque,
    path::Path,
    time::{Duration, Instant},
};

use super::{
    Batch, Connection, Head, HeadCheck, Lapse, Location, Order, Position, StoreError, Trouble, batch,
    sql::{SCHEMA, sql},
    sqlite::Stamp,
};
use crate::{
    event::FORMAT_VERSION,
    model::{Time, Uid},
};

/// Names a log. Each `read` has a connection of its own.
#[derive(Clone, Debug)]
pub struct Reader {
    location: Location,
    patience: Option<Duration>,
}

/// The log up to the head that it had when the read began.
///
/// It holds no long transaction, which would keep SQLite's write-ahead log from being reused. Only retention changes
/// what is stored, and a read that this confuses fails with `Trouble::Thinned`.
pub struct View {
    pub(super) connection: Connection,
    pub(super) meta: Meta,
    pub(super) head: Head,
    /// As they were when the read began, oldest first.
    pub(super) lapses: Vec<Lapse>,
    deadline: Option<Instant>,
}

pub(super) struct Meta {
    pub cluster: Uid,
    pub watched_until: Option<Time>,
    /// How many migrations it has had. A reader makes none.
    pub schema: usize,
}

impl Reader {
    /// Fails unless there is a log that this build can read.
    pub async fn open(location: impl AsRef<Path>) -> Result<Self, StoreError> {
        let reader = Self::lazy(location)?;
        let (view, _) = View::open(&reader.location).await.map_err(|trouble| reader.blame(trouble))?;
        view.close().await;
        Ok(reader)
    }

    /// For a log that need not exist yet.
    pub fn lazy(location: impl AsRef<Path>) -> Result<Self, StoreError> {
        Location::at(location).map(|location| Self { location, patience: None })
    }

    pub fn location(&self) -> &Location {
        &self.location
    }

    /// A search that takes longer fails with `Trouble::TimedOut`.
    pub fn giving_up_after(self, patience: Duration) -> Self {
        Self { patience: Some(patience), ..self }
    }

    pub async fn read<T>(&self, read: impl AsyncFnOnce(&mut View) -> Result<T, Trouble>) -> Result<T, StoreError> {
        let attempt = async {
            let (mut view, stamp) = View::open(&self.location).await?;
            if let Some(patience) = self.patience {
                view.deadline = Some(Instant::now() + patience);
                view.connection.give_up_after(patience).await?;
            }
            let result = read(&mut view).await;
            let result = view.unless_thinned(result).await;
            view.close().await;
            if self.location.has_changed(stamp)? { Err(Trouble::Busy) } else { result }
        };
        attempt.await.map_err(|trouble| self.blame(trouble))
    }

    fn blame(&self, trouble: Trouble) -> StoreError {
        self.location.blame(match trouble {
            Trouble::Unwritable(cause) => Trouble::Unreadable(cause),
            _ => trouble,
        })
    }
}

impl View {
    pub(super) async fn open(location: &Location) -> Result<(Self, Option<Stamp>), Trouble> {
        let (mut connection, stamp) = location.open_to_read().await?;
        let identify = async {
            let meta = Meta::read(&mut connection).await?;
            let head = Head::at(&mut connection, meta.cluster, Position::MAX).await?;
            Ok((Lapse::all(&mut connection, &meta).await?, meta, head))
        };
        match identify.await {
            Ok((lapses, meta, head)) => Ok((Self { connection, meta, head, lapses, deadline: None }, stamp)),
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
        Ok(last_time(&mut self.connection).await?.max(self.meta.watched_until))
    }

    /// What looks like damage may be retention at work on the part that was being read.
    pub(super) async fn unless_thinned<T>(&mut self, result: Result<T, Trouble>) -> Result<T, Trouble> {
        let expired = |lapses: &[Lapse]| Vec::from_iter(lapses.iter().filter(|it| it.has_expired).cloned());
        match result {
            Err(Trouble::Damaged(_))
                if let Ok(now) = Lapse::all(&mut self.connection, &self.meta).await
                    && expired(&now) != expired(&self.lapses) =>
            {
                Err(Trouble::Thinned)
            }
            _ => result,
        }
    }

    /// The times of which retention has dropped something, oldest first.
    pub fn lapses(&self) -> &[Lapse] {
        &self.lapses
    }

    /// A replay with no start leaves out what is held from before the last lapse, since a gap would follow that.
    pub fn replay_start(&self, asked: Time) -> Time {
        self.lapses.last().filter(|_| asked == Time(i64::MIN)).map_or(asked, |lapse| lapse.until)
    }

    /// The start of the log's last run of full detail. Times that are held may come before it.
    pub async fn replayable_from(&mut self) -> Result<Option<Time>, Trouble> {
        Ok(self.first_moment().await?.max(self.lapses.last().map(|lapse| lapse.until)))
    }

    /// The database ends a long statement; this is for a long series of short ones.
    pub(super) fn check_deadline(&self) -> Result<(), Trouble> {
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) { Err(Trouble::TimedOut) } else { Ok(()) }
    }

    /// Goes by the stored hashes, so it is as good as the last `walk`.
    pub async fn check_head(&mut self, head: Head) -> Result<HeadCheck, Trouble> {
        head.check(&mut self.connection, self.meta.cluster).await
    }

    pub async fn first_moment(&mut self) -> Result<Option<Time>, Trouble> {
        let query = sql("SELECT first_time FROM batches WHERE digest <> $1 ORDER BY position LIMIT 1");
        Ok(query.bind(&batch::EXPIRED[..]).optional(&mut self.connection).await?.map(|(time,)| Time(time)))
    }
}

impl Meta {
    pub async fn read(connection: &mut Connection) -> Result<Self, Trouble> {
        // A newer format may have changed any other column.
        let format = sql("SELECT format FROM meta").number(connection).await?;
        if format > FORMAT_VERSION.into() {
            return Err(Trouble::newer_format(format));
        }
        let query = "SELECT cluster, watched_until, (SELECT max(version) FROM _sqlx_migrations) FROM meta";
        let (cluster, watched_until, schema): (String, Option<i64>, i64) = sql(query).one(connection).await?;
        if !(1..=SCHEMA as i64).contains(&schema) {
            return Err(Trouble::Newer(format!("schema {schema}")));
        }
        let cluster = cluster.parse().map_err(|_| Trouble::Damaged("its cluster uid is not a UUID".into()))?;
        Ok(Self { cluster, watched_until: watched_until.map(Time), schema: schema as usize })
    }

    pub fn has_retention(&self) -> bool {
        self.schema >= 3
    }
}

/// The time of the newest record.
pub(super) async fn last_time(connection: &mut Connection) -> Result<Option<Time>, Trouble> {
    let query = sql("SELECT last_time FROM batches ORDER BY position DESC LIMIT 1");
    Ok(query.optional(connection).await?.map(|(time,)| Time(time)))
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

    /// The last position of the batches that have been fetched and not yet handed out.
    pub fn fetched_until(&self) -> Option<Position> {
        self.page.back().map(|last| last.head().position)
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
