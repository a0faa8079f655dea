//! The records that are also kept as rows, for SQL and for lookup.
//!
//! A batch's `rows_digest` covers its rows as they are stored. So an edit shows whatever build checks them, and
//! also after the batch's payload is gone.

use std::{collections::BTreeSet, ops::RangeInclusive};

use blake3::Hash;
use futures::TryStreamExt;
use serde::Serialize;
use sqlx::{AssertSqlSafe, QueryBuilder, Row as _, TypeInfo, ValueRef};

use super::{Connection, Db, DbRow, Position, Subject, Trouble, batch, subject};
use crate::event::{self, Event, Record};

struct Table {
    name: &'static str,
    /// The first is `position`.
    columns: &'static str,
}

const SEGMENTS: Table = Table { name: "segments", columns: "position, time" };
const CHECKPOINT_ENDS: Table = Table { name: "checkpoint_ends", columns: "position, time" };
const DECISIONS: Table = Table { name: "decisions", columns: "position, time, id, build, policy, record, detail" };
const ACTIONS: Table =
    Table { name: "actions", columns: "position, time, id, decision, kind, node_group, node, record, detail" };
const OUTCOMES: Table = Table { name: "outcomes", columns: "position, time, action, kind, record, detail" };
const REMOVALS: Table =
    Table { name: "removals", columns: "position, time, decision, kind, node_group, node, record, detail" };
const MENTIONS: Table = Table { name: "mentions", columns: "position, what, name" };
const TABLES: [Table; 7] = [SEGMENTS, CHECKPOINT_ENDS, DECISIONS, ACTIONS, OUTCOMES, REMOVALS, MENTIONS];

const ROWS_PER_INSERT: usize = 256;

enum Value {
    Integer(i64),
    Text(Option<String>),
    Blob(Vec<u8>),
}

/// The rows of one batch, each with the name of its table.
#[derive(Default)]
pub struct Rows(Vec<(&'static str, Vec<Value>)>);

impl Rows {
    pub fn of(first: Position, records: &[Record]) -> Result<Self, Trouble> {
        let mut rows = Self::default();
        for (position, record) in (first..).zip(records) {
            rows.add(position, record)?;
        }
        Ok(rows)
    }

    fn add(&mut self, position: Position, record: &Record) -> Result<(), Trouble> {
        let mut values = vec![];
        let (table, detail) = match &record.event {
            Event::SegmentOpened | Event::CheckpointEnded => {
                let table = if record.event == Event::SegmentOpened { SEGMENTS } else { CHECKPOINT_ENDS };
                self.0.push((table.name, vec![Value::Integer(position), Value::Integer(record.time.0)]));
                return Ok(());
            }
            Event::Decided(decision) => {
                values.extend([text(decision.id), text(&decision.build), text(decision.policy)]);
                (DECISIONS, json(decision))
            }
            Event::Intended(intent) => {
                let action = &intent.action;
                let group = action.resize().map(|resize| &resize.group);
                values.extend([
                    text(intent.id),
                    maybe(intent.decision),
                    tag(action),
                    maybe(group),
                    maybe(action.node()),
                ]);
                (ACTIONS, json(action))
            }
            Event::Finished { action, outcome } => {
                values.extend([text(action), tag(outcome)]);
                (OUTCOMES, json(outcome))
            }
            Event::RemovalEnded { removal, decision, abandoned } => {
                let kind = if abandoned.is_some() { "abandoned" } else { "removed" };
                values.extend([text(decision), text(kind), text(&removal.group), text(&removal.node)]);
                (REMOVALS, json(&serde_json::json!({ "removal": removal, "abandoned": abandoned })))
            }
            _ => return Ok(()),
        };
        let encoded = batch::compress(&event::encode(std::slice::from_ref(record)))?;
        values.splice(..0, [Value::Integer(position), Value::Integer(record.time.0)]);
        values.extend([Value::Blob(encoded), Value::Text(Some(detail))]);
        self.0.push((table.name, values));
        self.add_mentions(position, &record.event);
        Ok(())
    }

    fn add_mentions(&mut self, position: Position, event: &Event) {
        let mut mentions = BTreeSet::new();
        subject::visit(event, &mut |subject| match subject {
            Subject::Kind(kind) if kind == event.kind() => {}
            _ => mentions.extend(subject.mention()),
        });
        let row = |(what, name)| (MENTIONS.name, vec![Value::Integer(position), text(what), text(name)]);
        self.0.extend(mentions.into_iter().map(row));
    }

    pub fn digest(&self) -> Option<Hash> {
        digest(self.0.iter().map(|(table, values)| hash_row(table, values)).collect())
    }

    pub async fn insert(&self, connection: &mut Connection) -> Result<(), Trouble> {
        for Table { name, columns } in TABLES {
            let rows: Vec<&Vec<Value>> = self.0.iter().filter(|row| row.0 == name).map(|row| &row.1).collect();
            for rows in rows.chunks(ROWS_PER_INSERT) {
                let mut insert = QueryBuilder::<Db>::new(format!("INSERT INTO {name} ({columns}) "));
                insert.push_values(rows, |mut tuple, values| {
                    for value in *values {
                        match value {
                            Value::Integer(integer) => tuple.push_bind(integer),
                            Value::Text(text) => tuple.push_bind(text),
                            Value::Blob(bytes) => tuple.push_bind(bytes),
                        };
                    }
                });
                // Each length is another statement, and keeping them all would cost megabytes.
                insert.build().persistent(rows.len() == 1).execute(&mut *connection).await?;
            }
        }
        Ok(())
    }
}

/// The position and hash of each row that is stored within `positions`, in order of position.
pub async fn stored_hashes(
    connection: &mut Connection,
    positions: RangeInclusive<Position>,
) -> Result<Vec<(Position, Hash)>, Trouble> {
    let mut hashes = Vec::new();
    for Table { name, columns } in TABLES {
        let query = AssertSqlSafe(format!("SELECT {columns} FROM {name} WHERE position BETWEEN $1 AND $2"));
        let mut rows = sqlx::query(query).bind(positions.start()).bind(positions.end()).fetch(&mut *connection);
        while let Some(row) = rows.try_next().await? {
            let values = (0..row.len()).map(|column| stored_value(&row, column)).collect::<Result<Vec<_>, _>>()?;
            hashes.push((row.try_get(0)?, hash_row(name, &values)));
        }
    }
    hashes.sort_by_key(|(position, _)| *position);
    Ok(hashes)
}

/// Fails if a row lies before the first batch or after the last.
pub async fn check_no_strays(connection: &mut Connection) -> Result<(), Trouble> {
    for name in TABLES.iter().map(|table| table.name).chain(["facts"]) {
        // One statement, so that an append under way is seen whole or not at all.
        let query = format!(
            "SELECT position FROM {name} WHERE position < 1 OR position >= \
             coalesce((SELECT position + count FROM batches ORDER BY position DESC LIMIT 1), 1) LIMIT 1"
        );
        let stray: Option<Position> = sqlx::query_scalar(AssertSqlSafe(query)).fetch_optional(&mut *connection).await?;
        if let Some(position) = stray {
            return Err(Trouble::Damaged(format!("the row of {name} at position {position} belongs to no batch")));
        }
    }
    Ok(())
}

/// The same for the same rows in any order.
pub fn digest(mut hashes: Vec<Hash>) -> Option<Hash> {
    hashes.sort_unstable_by_key(|hash| *hash.as_bytes());
    let mut hasher = blake3::Hasher::new();
    for hash in &hashes {
        hasher.update(hash.as_bytes());
    }
    (!hashes.is_empty()).then(|| hasher.finalize())
}

/// Reads a row's `record` column.
pub fn decode(position: Position, stored: &[u8]) -> Result<Record, Trouble> {
    let record = batch::decompress(stored).and_then(|bytes| event::decode(&bytes).ok()?.pop());
    record.ok_or_else(|| Trouble::Damaged(format!("the row at position {position} cannot be decoded")))
}

fn hash_row(table: &str, values: &[Value]) -> Hash {
    let mut hasher = blake3::Hasher::new();
    let mut field = |kind: u8, bytes: &[u8]| {
        hasher.update(&[kind]).update(&(bytes.len() as u64).to_be_bytes()).update(bytes);
    };
    field(b't', table.as_bytes());
    for value in values {
        match value {
            Value::Integer(integer) => field(b'i', &integer.to_be_bytes()),
            Value::Text(Some(text)) => field(b't', text.as_bytes()),
            Value::Text(None) => field(b'n', &[]),
            Value::Blob(bytes) => field(b'b', bytes),
        }
    }
    hasher.finalize()
}

fn stored_value(row: &DbRow, column: usize) -> Result<Value, sqlx::Error> {
    Ok(match row.try_get_raw(column)?.type_info().name() {
        "INTEGER" => Value::Integer(row.try_get(column)?),
        "BLOB" => Value::Blob(row.try_get(column)?),
        _ => Value::Text(row.try_get(column)?),
    })
}

fn text(value: impl ToString) -> Value {
    Value::Text(Some(value.to_string()))
}

fn maybe(value: Option<impl ToString>) -> Value {
    Value::Text(value.map(|value| value.to_string()))
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("events have only text and numbers as keys")
}

/// The `type` of an enum's JSON form.
fn tag(value: &impl Serialize) -> Value {
    maybe(serde_json::json!(value)["type"].as_str())
}
