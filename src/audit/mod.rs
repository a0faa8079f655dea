//! Questions put to the log. The answers serve the command line and the API alike.

mod decisions;
mod events;
mod focus;
mod moment;
mod progress;
mod query;
mod question;
pub mod shadow;
#[cfg(test)]
mod tests;

pub use decisions::{DecisionAccount, DecisionSummary, Decisions, OneDecision};
pub use events::{EventAccount, Events};
pub use moment::{Moment, Window, present};
pub use progress::{Progress, Stage};
pub use query::{Filter, Page, Query};
pub use question::{Answer, Failure, Job, Question, Upload};

use crate::store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    /// The question cannot be understood.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    #[error("it was cancelled")]
    Cancelled,
    #[error(transparent)]
    Store(#[from] StoreError),
}
