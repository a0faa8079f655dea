//! A run of records, compressed and chained to the run before it.

use std::{cell::RefCell, ops::RangeInclusive};

use blake3::Hash;

use super::{
    Connection, Head, Order, Position, Trouble,
    rows::Rows,
    sql::{Sql, Value, sql},
};
use crate::{
    event::{self, Event, Record},
    model::Time,
};

pub const MAX_RECORDS: usize = 4096;
/// A run that encodes to more than this is halved, unless it is one record.
const SPLIT_BYTES: usize = 4 << 20;
/// The most that is ever decompressed, whatever a payload claims.
const MAX_BYTES: usize = 256 << 20;
const COMPRESSION_LEVEL: i32 = 3;
/// How many batches or decisions a reader holds at a time.
pub const PAGE: usize = 64;
/// The digest of a stub.
pub const EXPIRED: [u8; 32] = [0; 32];
pub const COLUMNS: &str = "position, count, first_time, last_time, digest, rows_digest, hash, payload";

type Row = (Position, i64, i64, i64, Vec<u8>, Option<Vec<u8>>, Vec<u8>, Option<Vec<u8>>);

#[derive(Clone, Debug)]
pub struct Batch {
    /// That of its first record.
    pub position: Position,
    pub count: i64,
    pub first_time: Time,
    pub last_time: Time,
    digest: Hash,
    pub(super) rows_digest: Option<Hash>,
    hash: Hash,
    /// `None` once it has been dropped.
    payload: Option<Vec<u8>>,
}

/// A batch that is ready to be written, with what derives from it.
pub struct Sealed<'a> {
    pub batch: Batch,
    pub records: &'a [Record],
    pub rows: Rows,
}

/// Splits `records` into the batches that follow `head`.
pub fn seal(mut head: Head, records: &[Record]) -> Result<Vec<Sealed<'_>>, Trouble> {
    let segments = records.chunk_by(|_, next| !matches!(next.event, Event::SegmentOpened));
    let mut runs: Vec<_> = segments.flat_map(|segment| segment.chunks(MAX_RECORDS)).collect();
    runs.reverse();
    let mut sealed = Vec::new();
    while let Some(records) = runs.pop() {
        let bytes = event::encode(records);
        if bytes.len() > SPLIT_BYTES && records.len() > 1 {
            let (front, back) = records.split_at(records.len() / 2);
            runs.extend([back, front]);
            continue;
        }
        let rows = Rows::of(head.position + 1, records)?;
        let times = || records.iter().map(|record| record.time);
        let mut batch = Batch {
            position: head.position + 1,
            count: records.len() as i64,
            first_time: times().min().unwrap_or_default(),
            last_time: times().max().unwrap_or_default(),
            digest: blake3::hash(&bytes),
            rows_digest: rows.digest(),
            hash: head.hash,
            payload: Some(compress(&bytes)?),
        };
        batch.hash = batch.hash_after(head);
        head = batch.head();
        sealed.push(Sealed { batch, records, rows });
    }
    Ok(sealed)
}

impl Batch {
    pub fn positions(&self) -> RangeInclusive<Position> {
        self.position..=last_position(self.position, self.count)
    }

    pub fn head(&self) -> Head {
        Head { position: *self.positions().end(), hash: self.hash }
    }

    /// Its records, checked against its digest; `None` if its payload was dropped.
    pub fn records(&self) -> Result<Option<Vec<Record>>, Trouble> {
        let mut records = Vec::with_capacity(MAX_RECORDS.min(self.count as usize));
        self.each_record(|_| true, |_, record| records.push(record))?;
        Ok(self.has_payload().then_some(records))
    }

    /// As `event::decode_each`, with positions. What `take` was given counts only if this succeeds.
    pub(super) fn each_record(
        &self,
        is_wanted: impl Fn(&str) -> bool,
        mut take: impl FnMut(Position, Record),
    ) -> Result<(), Trouble> {
        let Some(bytes) = self.bytes()? else { return Ok(()) };
        match event::decode_each(&bytes, is_wanted, |at, record| take(self.position.saturating_add(at as i64), record))
        {
            Ok(count) if count as i64 == self.count => Ok(()),
            Ok(count) => Err(self.bad(format_args!("holds {count} records, not {}", self.count))),
            Err(error) => Err(self.bad(format_args!("is not in this build's format: {error}"))),
        }
    }

    pub(super) fn bytes(&self) -> Result<Option<Vec<u8>>, Trouble> {
        let check = |payload: &Vec<u8>| match decompress(payload) {
            Some(bytes) if blake3::hash(&bytes) == self.digest => Ok(bytes),
            Some(_) => Err(self.bad("does not match its digest")),
            None => Err(self.bad("cannot be decompressed")),
        };
        self.payload.as_ref().map(check).transpose()
    }

    pub(super) fn check_follows(&self, head: Head) -> Result<(), Trouble> {
        if head.position.checked_add(1) != Some(self.position) {
            Err(self.bad(format_args!("does not follow the one before, which ends at {}", head.position)))
        } else if self.hash != self.hash_after(head) && !self.has_expired() {
            Err(self.bad("does not match its chain hash"))
        } else {
            Ok(())
        }
    }

    pub(super) fn bad(&self, why: impl std::fmt::Display) -> Trouble {
        Trouble::bad_batch(self.position, why)
    }

    fn hash_after(&self, head: Head) -> Hash {
        let mut hasher = blake3::Hasher::new();
        hasher.update(head.hash.as_bytes());
        for field in [self.position, self.count, self.first_time.0, self.last_time.0] {
            hasher.update(&field.to_be_bytes());
        }
        for digest in std::iter::once(&self.digest).chain(&self.rows_digest) {
            hasher.update(digest.as_bytes());
        }
        hasher.finalize()
    }

    /// What stands in the chain for a run of batches that has expired. Only its place and its last hash are left.
    pub(super) fn stub(positions: RangeInclusive<Position>, times: RangeInclusive<Time>, hash: Hash) -> Self {
        let ((position, last), (first_time, last_time)) = (positions.into_inner(), times.into_inner());
        let (count, digest) = (last - position + 1, EXPIRED.into());
        Self { position, count, first_time, last_time, digest, rows_digest: None, hash, payload: None }
    }

    pub(super) fn has_payload(&self) -> bool {
        self.payload.is_some()
    }

    pub fn has_expired(&self) -> bool {
        self.digest == EXPIRED && self.payload.is_none()
    }

    pub(super) async fn insert(&self, connection: &mut Connection) -> Result<(), Trouble> {
        let row = [
            self.position.into(),
            self.count.into(),
            self.first_time.0.into(),
            self.last_time.0.into(),
            self.digest.as_slice().into(),
            Value::Blob(self.rows_digest.map(|hash| hash.as_slice().into())),
            self.hash.as_slice().into(),
            Value::Blob(self.payload.clone()),
        ];
        Sql::insert(connection, "batches", COLUMNS, [row]).run(connection).await.map(drop)
    }

    /// The first few of the batches that start within `starts`.
    pub(super) async fn page(
        connection: &mut Connection,
        starts: RangeInclusive<Position>,
        order: Order,
    ) -> Result<Vec<Self>, Trouble> {
        let direction = order.sql();
        // Never `*`: sqlx panics on a column name that damage has made invalid UTF-8.
        let query = format!(
            "SELECT {COLUMNS} FROM batches WHERE position BETWEEN $1 AND $2 ORDER BY position {direction} LIMIT {PAGE}"
        );
        let rows = sql(query).bind(*starts.start()).bind(*starts.end()).all(connection).await?;
        rows.into_iter().map(Self::from_row).collect()
    }

    fn from_row((position, count, first, last, digest, rows_digest, hash, payload): Row) -> Result<Self, Trouble> {
        Ok(Self {
            position,
            count,
            first_time: Time(first),
            last_time: Time(last),
            digest: stored_hash(position, &digest)?,
            rows_digest: rows_digest.map(|bytes| stored_hash(position, &bytes)).transpose()?,
            hash: stored_hash(position, &hash)?,
            payload,
        })
    }
}

pub fn last_position(first: Position, count: i64) -> Position {
    first.saturating_add(count.max(1) - 1)
}

pub fn stored_hash(position: Position, bytes: &[u8]) -> Result<Hash, Trouble> {
    Hash::from_slice(bytes).map_err(|_| Trouble::bad_batch(position, "has a hash of the wrong length"))
}

thread_local! {
    // Setting up a context costs more than a small batch does.
    static COMPRESSOR: RefCell<zstd::bulk::Compressor<'static>> =
        RefCell::new(zstd::bulk::Compressor::new(COMPRESSION_LEVEL).expect("the level is valid"));
    static DECOMPRESSOR: RefCell<zstd::bulk::Decompressor<'static>> = RefCell::default();
}

pub fn compress(bytes: &[u8]) -> Result<Vec<u8>, Trouble> {
    if bytes.len() > MAX_BYTES {
        return Err(Trouble::TooLarge(bytes.len()));
    }
    let mut compressed = COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(bytes))?;
    compressed.shrink_to_fit();
    Ok(compressed)
}

pub fn decompress(payload: &[u8]) -> Option<Vec<u8>> {
    let size = zstd::zstd_safe::get_frame_content_size(payload).ok()??;
    let size = usize::try_from(size).ok().filter(|size| *size <= MAX_BYTES)?;
    DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(payload, size)).ok()
}
