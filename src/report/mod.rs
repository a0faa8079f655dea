//! Reasons, status and Events as text, for every front door.

mod narrate;
mod notice;
mod scrub;
mod sentence;
#[cfg(test)]
mod tests;
mod words;

pub use narrate::{Level, Line, narrate};
pub use notice::{About, Notice, notices};
pub use scrub::{printable, scrub};
pub use words::count;
