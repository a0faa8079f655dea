//! Deciding again from the log.

mod checker;
#[cfg(test)]
mod tests;
mod verification;
mod verify_job;

pub use verification::{Coverage, Extent, Gap, Verification, verify};
pub use verify_job::Verify;
