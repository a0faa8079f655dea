//! Deciding again from the log.

mod change;
mod checker;
mod diff;
mod dump;
#[cfg(test)]
mod tests;
mod verification;
mod verify_job;
mod what_if;

pub use change::{Change, ChangeError, ChangeRequest, Difference, Opening};
pub use diff::Diff;
pub use dump::decide;
pub use verification::{Coverage, Extent, Gap, Verification, verify};
pub use verify_job::Verify;
pub use what_if::{Frontier, Prediction, Tune, WhatIf};
