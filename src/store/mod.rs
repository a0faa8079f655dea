//! The log on disk: append, read and index. `docs/log.md` describes the format.

mod batch;
mod chain;
mod error;
pub mod facts;
mod index;
mod reader;
mod rows;
mod search;
mod sqlite;
mod stream;
mod subject;
#[cfg(test)]
pub(crate) mod tests;
mod writer;

pub use batch::Batch;
pub use chain::{Head, HeadCheck, HeadSyntaxError};
pub use error::{StoreError, Trouble};
pub use reader::{Reader, View, Walk};
pub use search::{Entry, Order, Search, Segment};
pub use stream::Stream;
pub use subject::{DECISION_KINDS, Subject, decision_kinds, plan_names_any, visit as visit_subjects};
pub use writer::Writer;

type Db = sqlx::Sqlite;
type Connection = sqlx::SqliteConnection;
type DbRow = sqlx::sqlite::SqliteRow;

/// A record's place in the log, counted from 1.
pub type Position = i64;
