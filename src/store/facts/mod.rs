//! The fact index: what changed for each node, group and workload, so that a question need not fold the log.
//!
//! Facts derive from the records alone and are written with them. A fact about a standing thing, such as a node's
//! verdict, holds until the next one of its topic and subject, so successive facts are the ends of an interval.

mod distiller;
mod fact;
mod standing;
mod table;
mod tenancy;
mod waiting;

pub(super) use distiller::Distiller;
pub use fact::*;
pub(super) use table::{COLUMNS, expire, insert, is_empty, stored_within};
