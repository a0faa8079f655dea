//! Reasons, status and Events as text, for every front door.

pub mod markdown;
mod narrate;
mod notice;
mod priorities;
mod savings;
mod scrub;
mod sentence;
mod sheet;
mod status;
#[cfg(test)]
mod tests;
mod words;

pub use narrate::{Level, Line, narrate};
pub use notice::{About, Notice, notices};
pub use priorities::idle_patterns;
pub use savings::{WEEKDAYS, idle_rules, motive};
pub use scrub::{printable, scrub, without_logins};
pub use sentence::score;
pub use sheet::Sheet;
pub use status::{Status, backoff, error_code, go_time, restraints};
pub use words::{amount, count, decimal, list};
