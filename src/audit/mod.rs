//! Questions put to the log. The answers serve the command line and the API alike.

mod advice;
mod bill;
mod blockers;
mod changes;
mod decisions;
mod difference;
mod drivers;
mod events;
mod explain;
mod export;
mod fleet;
mod focus;
mod groups;
mod incident;
mod inquiry;
mod kinds;
#[cfg(test)]
mod known_answers;
mod load;
mod marks;
mod members;
mod moment;
mod progress;
mod query;
mod question;
mod reasoning;
mod settings;
pub mod shadow;
mod snapshot;
mod supply;
mod telling;
#[cfg(test)]
mod tests;
mod timeline;

pub use blockers::Blockers;
pub use changes::Changes;
pub use decisions::{DecisionAccount, DecisionSummary, Decisions, OneDecision};
pub use difference::Compare;
pub use drivers::Drivers;
pub use events::{EventAccount, Events};
pub use explain::{Explain, Explanation, Find, WaitedFor};
pub use export::{Chunk, Excerpt, Records, Row, write_excerpt};
pub use groups::Groups;
pub use incident::Incident;
pub use load::LoadOverTime;
pub use moment::{Moment, Window, present};
pub use progress::{Progress, Stage};
pub use query::{FOLLOW_INTERVAL, Filter, Page, Query};
pub use question::{Answer, Failure, Job, Question, Upload};
pub use reasoning::Why;
pub use settings::Settings;
pub use snapshot::{StateAt, Status};
pub use timeline::Timeline;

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
