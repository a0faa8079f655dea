//! The one writer of a log.

use std::{cmp::Ordering, path::Path};

use super::{
    Batch, Connection, Head, HeadCheck, Location, Occupancy, Position, StoreError, Trouble, View,
    batch::{self, Sealed},
    facts::{self, Distiller},
    index::{self, Stretch},
    reader::{self, Links, Meta},
    rows,
    sql::{Sql, sql},
    sqlite,
};
use crate::{
    config::Retention,
    event::{FORMAT_VERSION, Record},
    model::{Time, Uid},
};

/// Opening a log takes it over: whoever wrote it before is fenced from then on.
pub struct Writer {
    pub(super) connection: Connection,
    claim: Claim,
    meta: Meta,
    tip: Tip,
    /// Where the log stands if a commit that failed or was cancelled went through after all.
    unconfirmed: Vec<Tip>,
    /// Stands at `tip`. An append takes it, so after one that failed it is folded again from the last segment.
    distiller: Option<Distiller>,
}

/// What makes the log this writer's.
struct Claim {
    location: Location,
    identity: Option<(u64, u64)>,
    epoch: i64,
    /// A call to Postgres has failed, so the connection may be broken, or lead to what is now a standby.
    must_reconnect: bool,
}

#[derive(Clone)]
struct Tip {
    head: Head,
    time: Option<Time>,
    stretch: Stretch,
}

impl Writer {
    /// Opens the log of `cluster`, or creates it. A log that is refused is left exactly as it was.
    pub async fn open(location: impl AsRef<Path>, cluster: Uid) -> Result<Self, StoreError> {
        Self::open_as(location, cluster, false, || true).await
    }

    /// A log is of shadow runs or of live ones. The other kind is refused before its writer is fenced.
    /// `still_leads` is asked while no other can write, so that a leader that was frozen never fences its successor.
    pub async fn open_as(
        location: impl AsRef<Path>,
        cluster: Uid,
        shadow: bool,
        still_leads: impl Fn() -> bool,
    ) -> Result<Self, StoreError> {
        let location = Location::at(location)?;
        Self::take_over(location.clone(), cluster, shadow, still_leads).await.map_err(|trouble| location.blame(trouble))
    }

    async fn take_over(
        location: Location,
        cluster: Uid,
        shadow: bool,
        still_leads: impl Fn() -> bool,
    ) -> Result<Self, Trouble> {
        let blank = match inspect(&location, cluster, shadow).await {
            Err(Trouble::Missing) => true,
            other => other.map(|()| false)?,
        };
        let mut connection = location.open_to_write(blank).await?;
        connection.migrate(found(cluster)).await?;
        connection.begin_write().await?;
        if !still_leads() {
            return Err(Trouble::Fenced);
        }
        let meta = Meta::read(&mut connection).await?;
        require_cluster(&meta, cluster)?;
        let claim = sql("UPDATE meta SET epoch = epoch + 1, format = $1 RETURNING epoch");
        let epoch = claim.bind(i64::from(FORMAT_VERSION)).number(&mut connection).await?;
        let tip = Tip::find(&mut connection, cluster).await?;
        if facts::is_empty(&mut connection).await? {
            rebuild_facts(&mut connection, cluster).await?;
        }
        connection.commit().await?;
        let claim = Claim { identity: location.identity(), location, epoch, must_reconnect: false };
        Ok(Self { connection, claim, meta, tip, unconfirmed: Vec::new(), distiller: None })
    }

    pub fn head(&self) -> Head {
        self.tip.head
    }

    /// The time of the newest record. Log time must not restart before it.
    pub fn last_time(&self) -> Option<Time> {
        self.tip.time
    }

    pub fn watched_until(&self) -> Option<Time> {
        self.meta.watched_until
    }

    /// Hands `apply` each record of the last segment, checking the chain as it goes.
    pub async fn restore(&mut self, apply: impl FnMut(&Record)) -> Result<(), StoreError> {
        let restored = fold_last_segment(&mut self.connection, self.meta.cluster, apply).await;
        self.distiller = Some(restored.map_err(|trouble| self.claim.location.blame(trouble))?);
        Ok(())
    }

    /// Appends the records in one durable commit.
    ///
    /// After an error or a cancellation, call again with the same records, and any newer ones behind them. If the
    /// earlier commit went through after all, its records are not written a second time.
    pub async fn append(&mut self, records: &[Record]) -> Result<Head, StoreError> {
        let appended = self.try_append(records).await;
        self.settle(appended).await
    }

    async fn try_append(&mut self, mut records: &[Record]) -> Result<Head, Trouble> {
        let connection = &mut self.connection;
        self.claim.begin(connection).await?;
        let stored = Head::at(connection, self.meta.cluster, Position::MAX).await?;
        // `tip` moves only once the caller has been told, so it is where the caller's records begin.
        let mut tip = self.tip.clone();
        if stored != tip.head {
            let landed = self.unconfirmed.iter().find(|landed| landed.head == stored).ok_or_else(|| {
                let is_failover = !connection.is_sqlite() && stored.position < tip.head.position;
                if is_failover {
                    Trouble::Rewound
                } else {
                    Trouble::Damaged("its end was changed while it was in use".into())
                }
            })?;
            records = &records[landed_prefix(connection, tip.head, records).await?..];
            tip = landed.clone();
        }
        let mut distiller = match self.distiller.take() {
            Some(distiller) => distiller,
            None => fold_last_segment(connection, self.meta.cluster, |_| {}).await?,
        };
        for Sealed { batch, records, rows } in batch::seal(tip.head, records)? {
            batch.insert(connection).await?;
            rows.insert(connection).await?;
            facts::insert(connection, &distiller.distil(batch.position, records)).await?;
            tip.advance(connection, &batch, records).await?;
        }
        self.unconfirmed.retain(|attempt| attempt.head == stored);
        self.unconfirmed.push(tip.clone());
        connection.commit().await?;
        self.unconfirmed.clear();
        (self.tip, self.distiller) = (tip, Some(distiller));
        Ok(self.tip.head)
    }

    /// Overwrites the time until which the cluster is known to have been watched.
    pub async fn set_watched_until(&mut self, time: Time) -> Result<(), StoreError> {
        let write = async {
            self.claim.begin(&mut self.connection).await?;
            // It would vouch for a time whose records a failover has lost.
            if Head::at(&mut self.connection, self.meta.cluster, Position::MAX).await?.position < self.tip.head.position
            {
                return Err(Trouble::Rewound);
            }
            sql("UPDATE meta SET watched_until = $1").bind(time.0).run(&mut self.connection).await?;
            self.connection.commit().await
        };
        let written = write.await;
        self.settle(written).await?;
        self.meta.watched_until = Some(time);
        Ok(())
    }

    /// Drops a little of what `retention` no longer keeps. Call it until it returns something.
    pub async fn tidy(&mut self, retention: &Retention) -> Result<Option<Occupancy>, StoreError> {
        let now = self.tip.time.max(self.meta.watched_until).unwrap_or_default();
        let step = async {
            self.claim.begin(&mut self.connection).await?;
            let occupancy = retention.step(&mut self.connection, self.meta.cluster, now).await?;
            self.connection.commit().await.map(|()| occupancy)
        };
        let stepped = step.await;
        self.settle(stepped).await
    }

    /// Whether a head that was published earlier is on this log's chain.
    pub async fn check_head(&mut self, head: Head) -> Result<HeadCheck, StoreError> {
        head.check(&mut self.connection, self.meta.cluster).await.map_err(|trouble| self.claim.location.blame(trouble))
    }

    /// Folds SQLite's write-ahead log into the file, so that the log is one file again. Dropping it loses nothing.
    pub async fn close(self) -> Result<(), StoreError> {
        self.connection.close().await.map_err(|trouble| self.claim.location.blame(trouble))
    }

    /// Ends a write that has failed.
    async fn settle<T>(&mut self, result: Result<T, Trouble>) -> Result<T, StoreError> {
        let Err(trouble) = &result else { return result.map_err(|trouble| self.claim.location.blame(trouble)) };
        self.claim.must_reconnect = !self.connection.is_sqlite();
        if !matches!(trouble, Trouble::Unreachable(_)) {
            self.connection.roll_back().await;
        }
        Err(self.claim.location.blame(trouble.clone()))
    }
}

impl Claim {
    async fn begin(&mut self, connection: &mut Connection) -> Result<(), Trouble> {
        // Writes to a deleted file succeed, and are not durable.
        if self.location.identity() != self.identity {
            return Err(Trouble::Damaged("it was removed or replaced while it was in use".into()));
        }
        if self.must_reconnect {
            (*connection, self.must_reconnect) = (self.location.open_to_write(false).await?, false);
        }
        connection.begin_write().await?;
        match sql("SELECT epoch FROM meta").number(connection).await?.cmp(&self.epoch) {
            Ordering::Equal => Ok(()),
            Ordering::Greater => Err(Trouble::Fenced),
            Ordering::Less => Err(Trouble::Rewound),
        }
    }
}

/// Makes empty tables the log of a cluster.
pub(super) fn found(cluster: Uid) -> Sql {
    let create = "INSERT INTO meta (format, cluster, epoch) SELECT $1, $2, 0 WHERE NOT EXISTS (SELECT 1 FROM meta)";
    sql(create).bind(i64::from(FORMAT_VERSION)).bind(&*cluster.to_string())
}

impl Tip {
    /// Also indexes whatever the index does not cover.
    async fn find(connection: &mut Connection, cluster: Uid) -> Result<Self, Trouble> {
        let indexed = index::end(connection).await?;
        let head = Head::at(connection, cluster, indexed).await?;
        let time = reader::last_time(connection).await?;
        let mut tip = Self { head, time, stretch: Stretch::default() };
        let mut links = Links::between(head, Position::MAX);
        while let Some(batch) = links.next(connection).await? {
            tip.advance(connection, &batch, &batch.records()?.unwrap_or_default()).await?;
        }
        Ok(tip)
    }

    async fn advance(&mut self, connection: &mut Connection, batch: &Batch, records: &[Record]) -> Result<(), Trouble> {
        self.head = batch.head();
        self.time = self.time.max(Some(batch.last_time));
        match self.stretch.add(batch, records) {
            Some(stretch) => stretch.insert(connection).await,
            None => Ok(()),
        }
    }
}

/// Looks at the log read-only, for any reason to refuse it.
async fn inspect(location: &Location, cluster: Uid, shadow: bool) -> Result<(), Trouble> {
    let (mut view, _) = View::open(location).await?;
    let check = async {
        // A log of another cluster ends the process, and a flipped bit in the id must not.
        if view.meta.cluster != cluster && matches!(view.last_run().await, Ok(Some(run)) if run.cluster == cluster) {
            return Err(Trouble::Damaged("the id of its cluster was changed".into()));
        }
        require_cluster(&view.meta, cluster)?;
        if view.connection.is_sqlite() {
            sqlite::check_tables(&mut view.connection, view.meta.schema).await?;
        }
        rows::check_no_strays(&mut view.connection).await?;
        let mut links = last_segment(&mut view.connection, cluster).await?;
        while let Some(batch) = links.next(&mut view.connection).await? {
            batch.bytes()?.ok_or_else(|| dropped(&batch))?;
        }
        match view.is_shadow().await? {
            Some(true) if !shadow => Err(Trouble::ShadowLog),
            Some(false) if shadow => Err(Trouble::LiveLog),
            _ => Ok(()),
        }
    };
    let result = check.await;
    view.close().await;
    result
}

/// How many of `records` are stored already, after `head`.
async fn landed_prefix(connection: &mut Connection, head: Head, records: &[Record]) -> Result<usize, Trouble> {
    let mut stored = Vec::new();
    let mut links = Links::between(head, Position::MAX);
    while let Some(batch) = links.next(connection).await? {
        stored.extend(batch.records()?.unwrap_or_default());
    }
    // A caller that gave up some records starts later among them, or after them all.
    let start = (0..stored.len()).find(|start| records.starts_with(&stored[*start..]));
    Ok(start.map_or(0, |start| stored.len() - start))
}

async fn fold_last_segment(
    connection: &mut Connection,
    cluster: Uid,
    mut apply: impl FnMut(&Record),
) -> Result<Distiller, Trouble> {
    let mut distiller = Distiller::default();
    // A checkpoint's facts are how it differs from the segment before, so one that is not yet whole needs that too.
    let query = "SELECT (SELECT coalesce(max(position), 1) - 1 FROM segments \
                 WHERE position <= (SELECT max(position) FROM checkpoint_ends)), \
                 (SELECT coalesce(max(position), 1) - 1 FROM segments)";
    let (before_whole, before_last) = sql(query).one(connection).await?;
    let mut links = Links::between(Head::at(connection, cluster, before_whole).await?, before_last);
    while let Some(batch) = links.next(connection).await? {
        distiller.distil(batch.position, &batch.records()?.unwrap_or_default());
    }
    let mut links = last_segment(connection, cluster).await?;
    while let Some(batch) = links.next(connection).await? {
        let records = batch.records()?.ok_or_else(|| dropped(&batch))?;
        distiller.distil(batch.position, &records);
        records.iter().for_each(&mut apply);
    }
    Ok(distiller)
}

async fn rebuild_facts(connection: &mut Connection, cluster: Uid) -> Result<(), Trouble> {
    let (mut links, mut distiller) = (Links::between(Head::origin(cluster), Position::MAX), Distiller::default());
    while let Some(batch) = links.next(connection).await? {
        facts::insert(connection, &distiller.distil(batch.position, &batch.records()?.unwrap_or_default())).await?;
    }
    Ok(())
}

async fn last_segment(connection: &mut Connection, cluster: Uid) -> Result<Links, Trouble> {
    let query = "SELECT coalesce(max(position), 1) - 1 FROM segments";
    let before = sql(query).number(connection).await?;
    Ok(Links::between(Head::at(connection, cluster, before).await?, Position::MAX))
}

fn require_cluster(meta: &Meta, expected: Uid) -> Result<(), Trouble> {
    if meta.cluster == expected { Ok(()) } else { Err(Trouble::OtherCluster { found: meta.cluster, expected }) }
}

fn dropped(batch: &Batch) -> Trouble {
    batch.bad("is in the last segment and has no payload")
}
