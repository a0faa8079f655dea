//! Deciding again from the log.

mod checker;
#[cfg(test)]
mod tests;
mod verification;

pub use verification::{Coverage, Extent, Gap, Verification, verify};
