//! The subject index: for each stretch of batches, a sorted list of three-byte fingerprints of its subjects.
//!
//! A subject costs three bytes in each stretch that names it, however often. The index only ever rules
//! stretches out, so what it does not cover, such as the newest batches, is simply read.

use std::{collections::BTreeSet, ops::RangeInclusive};

use rustc_hash::FxHashSet;

use super::{
    Batch, Connection, Order, Position, Search, Subject, Trouble, rows,
    search::without,
    sql::{Sql, Value, sql},
    subject,
};
use crate::{event::Record, model::Time};

/// A stretch ends with the batch that brings it to either of these.
const STRETCH_RECORDS: i64 = 4096;
const STRETCH_BATCHES: u32 = 256;
/// How many fingerprints the database looks at for a subject, and for how many subjects.
const WINDOW: u32 = 256;
const MOST_SIFTED: usize = 4;
pub const COLUMNS: &str = "first_position, last_position, first_time, last_time, subjects";

#[derive(Clone, Debug, Default)]
pub struct Stretch {
    positions: (Position, Position),
    times: (Time, Time),
    batches: u32,
    fingerprints: Vec<[u8; 3]>,
}

impl Stretch {
    /// Takes in the next batch. If that completes the stretch, returns it and starts another.
    pub fn add(&mut self, batch: &Batch, records: &[Record]) -> Option<Self> {
        if self.batches == 0 {
            (self.positions.0, self.times) = (batch.position, (batch.first_time, batch.last_time));
        }
        self.positions.1 = batch.head().position;
        self.times = (self.times.0.min(batch.first_time), self.times.1.max(batch.last_time));
        self.batches += 1;
        let mut subjects = FxHashSet::default();
        for record in records {
            subject::visit(&record.event, &mut |subject| _ = subjects.insert(subject));
        }
        self.fingerprints.extend(subjects.into_iter().map(Subject::fingerprint));
        (self.positions.1 - self.positions.0 + 1 >= STRETCH_RECORDS || self.batches >= STRETCH_BATCHES).then(|| {
            self.fingerprints.sort_unstable();
            self.fingerprints.dedup();
            std::mem::take(self)
        })
    }

    pub async fn insert(&self, connection: &mut Connection) -> Result<(), Trouble> {
        let numbers = [self.positions.0, self.positions.1, self.times.0.0, self.times.1.0].map(Value::from);
        let row = numbers.into_iter().chain([self.fingerprints.as_flattened().into()]);
        Sql::insert(connection, "stretches", COLUMNS, [row]).run(connection).await.map(drop)
    }

    /// The stored stretches that end within `ends`.
    pub async fn stored(connection: &mut Connection, ends: RangeInclusive<Position>) -> Result<Vec<Self>, Trouble> {
        let query = sql(format!("SELECT {COLUMNS} FROM stretches WHERE last_position BETWEEN $1 AND $2"));
        let rows = query.bind(*ends.start()).bind(*ends.end()).all(connection).await?;
        let stretch = |(first, last, from, until, subjects): (_, _, _, _, Vec<u8>)| Self {
            positions: (first, last),
            times: (Time(from), Time(until)),
            batches: 0,
            fingerprints: subjects.as_chunks().0.to_vec(),
        };
        Ok(rows.into_iter().map(stretch).collect())
    }

    pub fn end(&self) -> Position {
        self.positions.1
    }

    /// Whether a search that goes by this stretch finds all that is in `other`.
    pub fn covers(&self, other: &Self) -> bool {
        (self.positions, self.times) == (other.positions, other.times)
            && self.fingerprints.is_sorted()
            && other.fingerprints.iter().all(|wanted| self.fingerprints.binary_search(wanted).is_ok())
    }
}

/// The last position that the index covers.
pub async fn end(connection: &mut Connection) -> Result<Position, Trouble> {
    sql("SELECT coalesce(max(last_position), 0) FROM stretches").number(connection).await
}

/// The first and last position of the first stretch that ends at `position` or later.
pub async fn reaching(
    connection: &mut Connection,
    position: Position,
) -> Result<Option<(Position, Position)>, Trouble> {
    let query = "SELECT first_position, last_position FROM stretches WHERE last_position >= $1 \
                 ORDER BY last_position LIMIT 1";
    sql(query).bind(position).optional(connection).await
}

/// Indexes a stretch anew, by the records that outlive its payloads.
pub async fn thin(connection: &mut Connection, (mut from, last): (Position, Position)) -> Result<(), Trouble> {
    let mut fingerprints = BTreeSet::new();
    while let page @ [.., end] = &rows::page(connection, from..=last, Order::Oldest).await?[..] {
        from = end.position + 1;
        for entry in page {
            subject::visit(&entry.record.event, &mut |subject| _ = fingerprints.insert(subject.fingerprint()));
        }
    }
    let update = sql("UPDATE stretches SET subjects = $1 WHERE last_position = $2");
    update.bind(Vec::from_iter(fingerprints).as_flattened()).bind(last).run(connection).await.map(drop)
}

/// The first and last position of each run of stretches in `within` that cannot hold a match.
pub async fn ruled_out(
    connection: &mut Connection,
    search: &Search<'_>,
    within: &RangeInclusive<Position>,
) -> Result<Vec<(Position, Position)>, Trouble> {
    let touching = "FROM stretches WHERE last_position >= $1 AND first_position <= $2 AND last_position <= \
                    coalesce((SELECT min(last_position) FROM stretches WHERE last_position >= $2), $2)";
    let subjects = if search.subjects.is_empty() { "CASE WHEN FALSE THEN subjects END" } else { "subjects" };
    // One row spans all that are looked at, unless some are missing among them. The others may hold a match.
    let mut query = sql(format!(
        "SELECT min(first_position), max(last_position), NULL, TRUE {touching} \
         HAVING sum(last_position - first_position + 1) = max(last_position) - min(first_position) + 1 \
         UNION ALL SELECT first_position, last_position, {subjects}, FALSE {touching} \
         AND last_time >= $3 AND first_time < $4"
    ));
    query =
        [*within.start(), *within.end(), search.times.start.0, search.times.end.0].into_iter().fold(query, Sql::bind);
    let is_rare =
        |any: &&Vec<Subject>| any.len() <= MOST_SIFTED && !any.iter().any(|it| matches!(it, Subject::Kind(_)));
    if let Some(any) = search.subjects.iter().find(is_rare) {
        query.push(" AND (FALSE");
        any.iter().for_each(|subject| sift(query.push(" OR "), subject.fingerprint(), connection.is_sqlite()));
        query.push(")");
    }
    let wanted: Vec<Vec<_>> =
        search.subjects.iter().map(|any| any.iter().map(|subject| subject.fingerprint()).collect()).collect();
    let (mut span, mut candidates) = (None, Vec::new());
    for (first, last, held, is_span) in query.all::<(Position, Position, Option<Vec<u8>>, bool)>(connection).await? {
        let held = held.as_deref().unwrap_or_default().as_chunks().0;
        if is_span {
            span = Some(first..=last);
        } else if wanted.iter().all(|any| any.iter().any(|wanted| held.binary_search(wanted).is_ok())) {
            candidates.push((first, last));
        }
    }
    Ok(span.map(|span| without(span, candidates)).into_iter().flatten().map(RangeInclusive::into_inner).collect())
}

/// Adds a condition that fails only for a stretch that lacks the fingerprint, so that few leave the database.
///
/// Fingerprints are evenly spread, so its value tells about where it would be. It is lacking if it belongs within
/// the window around that place, and is not there.
fn sift(query: &mut Sql, fingerprint: [u8; 3], is_sqlite: bool) {
    let place = query.number_of(i64::from(u16::from_be_bytes([fingerprint[0], fingerprint[1]])));
    let wanted = query.number_of(&fingerprint[..]);
    let greatest = if is_sqlite { "max" } else { "greatest" };
    let start = format!("{greatest}(length(subjects) / 3 * ${place} / 65536 - {WINDOW} / 2, 0)");
    let window = format!("substr(subjects, CAST(1 + 3 * {start} AS INTEGER), 3 * {WINDOW})");
    let found =
        if is_sqlite { format!("instr({window}, ${wanted})") } else { format!("position(${wanted} IN {window})") };
    query.push(format_args!(
        "({found} > 0 OR {window} > ${wanted} OR substr({window}, length({window}) - 2) < ${wanted})"
    ));
}
