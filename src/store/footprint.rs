//! What each closed segment takes up, and how much of it retention has left.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Connection, Position, Trouble,
    reader::Meta,
    sql::{Sql, Value, sql},
};
use crate::model::Time;

pub const COLUMNS: &str =
    "position, last_position, first_time, last_time, detail_bytes, other_bytes, detail_from, expired";

/// For each table, about how many bytes a row takes beside a payload, with its indexes.
const ROW_BYTES: [(&str, &str); 7] = [
    ("batches", "170"),
    ("decisions", "220 + octet_length(record) + octet_length(detail)"),
    ("actions", "340 + octet_length(record) + octet_length(detail)"),
    ("outcomes", "180 + octet_length(record) + octet_length(detail)"),
    ("removals", "220 + octet_length(record) + octet_length(detail)"),
    ("mentions", "100 + 3 * octet_length(name)"),
    ("facts", "120 + 2 * octet_length(subject) + octet_length(body)"),
];

#[derive(Clone, Copy, Debug)]
pub struct Footprint {
    pub first: Position,
    pub last: Position,
    /// From its checkpoint to the next.
    pub since: Time,
    pub until: Time,
    pub detail_bytes: i64,
    pub other_bytes: i64,
    /// Its payloads before this position are gone.
    pub detail_from: Position,
    /// So is all else, but for a stub in the chain.
    pub has_expired: bool,
}

/// A run of segments whose observations were dropped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Lapse {
    #[serde(skip)]
    pub positions: RangeInclusive<Position>,
    pub since: Time,
    pub until: Time,
    /// Its decisions are gone too.
    pub has_expired: bool,
}

impl Footprint {
    pub fn is_whole(&self) -> bool {
        self.detail_from == self.first
    }

    pub fn has_detail(&self) -> bool {
        self.detail_from <= self.last
    }

    /// Oldest first.
    pub async fn all(connection: &mut Connection) -> Result<Vec<Self>, Trouble> {
        let rows = sql(format!("SELECT {COLUMNS} FROM footprints ORDER BY position")).all(connection).await?;
        let footprint = |(first, last, since, until, detail_bytes, other_bytes, detail_from, expired)| {
            let (since, until, has_expired) = (Time(since), Time(until), i64::is_positive(expired));
            Self { first, last, since, until, detail_bytes, other_bytes, detail_from, has_expired }
        };
        Ok(rows.into_iter().map(footprint).collect())
    }

    /// The first segment after `position` that a restart no longer needs.
    pub async fn measure_after(connection: &mut Connection, position: Position) -> Result<Option<Self>, Trouble> {
        let query = "SELECT position, time FROM segments \
                     WHERE position > $1 AND position <= (SELECT max(position) FROM checkpoint_ends) \
                     ORDER BY position LIMIT 2";
        let [(first, since), (next, until)] = sql(query).bind(position).all::<(i64, i64)>(connection).await?[..] else {
            return Ok(None);
        };
        let sum = |table: &str, bytes: &str| {
            let query = format!("SELECT CAST(coalesce(sum({bytes}), 0) AS BIGINT) FROM {table}");
            sql(query + " WHERE position BETWEEN $1 AND $2").bind(first).bind(next - 1)
        };
        let (detail_bytes, mut other_bytes) = (sum("batches", "octet_length(payload)").number(connection).await?, 0);
        for (table, bytes) in ROW_BYTES {
            other_bytes += sum(table, bytes).number(connection).await?;
        }
        let (last, since, until) = (next - 1, Time(since), Time(until));
        Ok(Some(Self { first, last, since, until, detail_bytes, other_bytes, detail_from: first, has_expired: false }))
    }

    /// It replaces the rows of the positions that it covers.
    pub async fn save(&self, connection: &mut Connection) -> Result<(), Trouble> {
        let Self { first, last, since, until, detail_bytes, other_bytes, detail_from, has_expired } = *self;
        sql("DELETE FROM footprints WHERE position BETWEEN $1 AND $2").bind(first).bind(last).run(connection).await?;
        let row = [first, last, since.0, until.0, detail_bytes, other_bytes, detail_from, has_expired.into()];
        Sql::insert(connection, "footprints", COLUMNS, [row.map(Value::from)]).run(connection).await.map(drop)
    }
}

impl Lapse {
    /// Oldest first.
    pub(super) async fn all(connection: &mut Connection, meta: &Meta) -> Result<Vec<Self>, Trouble> {
        if !meta.has_retention() {
            return Ok(Vec::new());
        }
        let mut footprints = Footprint::all(connection).await?;
        footprints.retain(|footprint| !footprint.is_whole());
        let runs = footprints.chunk_by(|a, b| a.last + 1 == b.first && a.has_expired == b.has_expired);
        let lapse = |run: &[Footprint]| {
            let (start, end) = (run[0], run[run.len() - 1]);
            Self {
                positions: start.first..=end.last,
                since: start.since,
                until: end.until,
                has_expired: end.has_expired,
            }
        };
        Ok(runs.map(lapse).collect())
    }
}
