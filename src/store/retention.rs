//! Keeps the log within its age and size. Whole segments lose first their observations, and later all else.

use super::{
    Batch, Connection, Head, Position, Trouble, facts,
    footprint::Footprint,
    holds::{self, Kept},
    index, rows, sql, sqlite,
};
use crate::{
    config::Retention,
    model::{Span, Time, Uid},
};

/// How the log stands once there is nothing left to drop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    pub bytes: i64,
    /// Something was dropped before its time, or would be if it were not held or in use.
    pub is_cramped: bool,
}

enum Step {
    Thin(Footprint),
    Expire(Footprint),
}

impl Retention {
    /// Does one short piece of work, in the caller's transaction, or finds that there is none.
    pub(super) async fn step(
        &self,
        connection: &mut Connection,
        cluster: Uid,
        now: Time,
    ) -> Result<Option<Occupancy>, Trouble> {
        let footprints = Footprint::all(connection).await?;
        if let Some(closed) = Footprint::measure_after(connection, footprints.last().map_or(0, |it| it.last)).await? {
            return closed.save(connection).await.map(|()| None);
        }
        // Postgres's files shrink only long after their rows are gone, so going by them would drop too much.
        let (bytes, spare) = match connection.is_sqlite() {
            true => sqlite::pages(connection).await?,
            false => (footprints.iter().map(|it| it.detail_bytes + it.other_bytes).sum(), 0),
        };
        match self.choose(&footprints, &holds::all(connection).await?, bytes, now) {
            Some(Step::Thin(segment)) => thin(connection, segment).await?,
            Some(Step::Expire(segment)) => expire(connection, cluster, segment, &footprints).await?,
            None if spare > 0 && bytes + spare > self.max_bytes => sqlite::shrink(connection).await?,
            None => return Ok(Some(self.occupancy(&footprints, bytes, now))),
        }
        Ok(None)
    }

    fn choose(&self, footprints: &[Footprint], holds: &[Kept], bytes: i64, now: Time) -> Option<Step> {
        if let Some(begun) = footprints.iter().find(|it| !it.is_whole() && it.has_detail()) {
            return Some(Step::Thin(*begun));
        }
        let free = || {
            footprints.iter().filter(|it| !it.has_expired && !holds.iter().any(|hold| hold.touches(it.since, it.until)))
        };
        let (detailed, thinned) = (free().find(|it| it.is_whole()).copied(), free().find(|it| !it.is_whole()).copied());
        let too_old = |segment: &Footprint, life: Span| segment.until + life <= now;
        // Old decisions may take up to half, so that neither they nor the observations crowd out the other.
        let of_thinned: i64 = footprints.iter().filter(|it| !it.is_whole()).map(|it| it.other_bytes).sum();
        match (detailed, thinned) {
            (_, Some(segment)) if too_old(&segment, self.decisions) => Some(Step::Expire(segment)),
            (Some(segment), _) if too_old(&segment, self.detail) => Some(Step::Thin(segment)),
            _ if bytes <= self.max_bytes => None,
            (Some(_), Some(segment)) if of_thinned > self.max_bytes / 2 => Some(Step::Expire(segment)),
            _ => detailed.map(Step::Thin).or(thinned.map(Step::Expire)),
        }
    }

    fn occupancy(&self, footprints: &[Footprint], bytes: i64, now: Time) -> Occupancy {
        let last = |test: fn(&&Footprint) -> bool| footprints.iter().rfind(test).map(|it| it.until);
        let (dropped_until, expired_until) = (last(|it| !it.is_whole()), last(|it| it.has_expired));
        let is_early = |until: Option<Time>, life: Span| until.is_some_and(|until| now < until + life);
        let is_cramped =
            bytes > self.max_bytes || is_early(dropped_until, self.detail) || is_early(expired_until, self.decisions);
        Occupancy { bytes, is_cramped }
    }
}

/// Drops the payloads of one stretch of the index, which bounds how long an append may have to wait.
async fn thin(connection: &mut Connection, mut segment: Footprint) -> Result<(), Trouble> {
    let stretch = index::reaching(connection, segment.detail_from).await?;
    let end = stretch.map_or(segment.last, |(_, last)| last.min(segment.last));
    // Setting the key makes SQLite delete and insert each row. An update in place would free no page of small rows.
    let update = sql("UPDATE batches SET payload = NULL, position = position WHERE position BETWEEN $1 AND $2");
    update.bind(segment.detail_from).bind(end).run(connection).await?;
    if let Some(stretch) = stretch.filter(|(first, last)| segment.first <= *first && *last <= segment.last) {
        index::thin(connection, stretch).await?;
    }
    segment.detail_from = end + 1;
    if !segment.has_detail() {
        segment.detail_bytes = 0;
    }
    segment.save(connection).await
}

/// Replaces a thinned segment with a stub, which also takes in the stubs on either side of it.
async fn expire(
    connection: &mut Connection,
    cluster: Uid,
    segment: Footprint,
    footprints: &[Footprint],
) -> Result<(), Trouble> {
    let stub_where = |test: &dyn Fn(&Footprint) -> bool| {
        footprints.iter().find(|it| it.has_expired && test(it)).copied().unwrap_or(segment)
    };
    let (start, end) = (stub_where(&|it| it.last + 1 == segment.first), stub_where(&|it| it.first == segment.last + 1));
    let (first, last): (Position, Position) = (start.first, end.last);
    let Head { hash, .. } = Head::at(connection, cluster, last).await?;
    for table in rows::TABLES.map(|table| table.name).into_iter().chain(["batches"]) {
        let delete = sql(format!("DELETE FROM {table} WHERE position BETWEEN $1 AND $2"));
        delete.bind(first).bind(last).run(connection).await?;
    }
    let delete = sql("DELETE FROM stretches WHERE last_position >= $1 AND last_position < $2 AND first_position >= $1");
    delete.bind(first).bind(last).run(connection).await?;
    facts::expire(connection, first..=last).await?;
    Batch::stub(first..=last, start.since..=end.until, hash).insert(connection).await?;
    let stub = Footprint { first, since: start.since, other_bytes: 0, has_expired: true, ..end };
    stub.save(connection).await
}
