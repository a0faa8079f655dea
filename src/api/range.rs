//! The longest period that a server takes on. A command with `--store` has no such limit.

use crate::{
    audit::{self, AuditError, Window},
    model::{Span, Time},
    store::{Reader, View},
};

pub const QUESTION_DAYS: i64 = 732;
pub const REPLAY_DAYS: i64 = 31;

/// Only what the log holds of the window counts: for a replay, what it holds in full.
pub async fn check(reader: &Reader, window: Window, is_replay: bool) -> Result<(), AuditError> {
    let days = if is_replay { REPLAY_DAYS } else { QUESTION_DAYS };
    let now = audit::present(reader).await?;
    let asked = window.resolve(now)?;
    let oldest =
        async |view: &mut View| if is_replay { view.replayable_from().await } else { view.first_moment().await };
    let oldest = reader.read(oldest).await?.unwrap_or(Time::NEVER);
    if asked.end.min(now) - asked.start.max(oldest) <= Span::hours(24 * days) {
        return Ok(());
    }
    Err(AuditError::Invalid(format!(
        "a server takes on {days} days at most: narrow since and until, or run it with --store"
    )))
}
