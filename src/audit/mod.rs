//! Questions put to the log. The answers serve the command line and the API alike.

mod decisions;
mod events;
mod focus;
mod moment;
mod query;
#[cfg(test)]
mod tests;

pub use decisions::{DecisionAccount, DecisionSummary, decision, decisions};
pub use events::{EventAccount, events};
pub use moment::now;
pub use query::{Page, Query};

use crate::store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum AuditError {
    /// The question cannot be understood.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}
