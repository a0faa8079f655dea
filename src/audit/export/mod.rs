//! Taking records out of a log: as rows, or as a log of their own.

mod anonymizer;
mod excerpt;
mod pseudonyms;
mod records;
mod row;

pub use excerpt::{Excerpt, write_excerpt};
pub use records::{Chunk, Records};
pub use row::Row;
