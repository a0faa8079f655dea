//! The stored log: append, read and index. `docs/log.md` describes the format.

mod batch;
mod chain;
mod copy;
mod error;
pub mod facts;
mod footprint;
mod holds;
mod index;
mod location;
mod postgres;
mod reader;
mod retention;
mod rows;
mod search;
mod sql;
mod sqlite;
mod stream;
mod subject;
#[cfg(test)]
pub(crate) mod tests;
mod walk;
mod writer;

pub use batch::Batch;
pub use chain::{Head, HeadCheck, HeadSyntaxError};
pub use copy::copy;
pub use error::{StoreError, Trouble};
pub use footprint::Lapse;
pub use holds::{Kept, hold, release};
pub use location::Location;
pub use reader::{Reader, View};
pub use retention::Occupancy;
pub use search::{Entry, Order, Search, Segment};
pub use stream::Stream;
pub use subject::{DECISION_KINDS, Subject, decision_kinds, plan_names_any, visit as visit_subjects};
pub use walk::Walk;
pub use writer::Writer;

use self::sql::{Connection, sql};

/// A record's place in the log, counted from 1.
pub type Position = i64;
