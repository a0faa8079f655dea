//! Kubernetes objects to `model`, for watches, providers and files alike.
//!
//! The serde types here name only what tidelog uses, so env, args and images are skipped unread. Every field has a
//! default, and the API server's own defaulting is repeated, which changes nothing on an object that it has served.

mod decoder;
mod file;
mod kind;
mod meta;
mod node;
mod pod;
mod pod_spec;
mod priorities;
pub mod quantity;
mod re2;
mod requests;
mod selector;
mod storage;
#[cfg(test)]
mod tests;
mod topology;
mod workload;

pub use decoder::{Decoded, Decoder};
pub use file::{documents, pod_template, read};
pub use kind::Kind;
pub use node::machine;
pub use priorities::{PRIORITY_CONFIG_MAP, priorities};
pub use requests::resources;

use crate::model::Span;

/// One line that says what cannot be read, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ManifestError(String);

impl ManifestError {
    fn new(cause: impl std::fmt::Display) -> Self {
        Self(bounded(&cause.to_string()).to_owned())
    }
}

/// A Go duration, such as `90s` or `1h30m`, to the millisecond.
pub fn duration(text: &str) -> Result<Span, ManifestError> {
    let parsed = text.parse::<kube::core::Duration>().ok().filter(|_| text.contains(|c: char| c.is_ascii_digit()));
    let parsed = parsed.ok_or_else(|| ManifestError::new("expected a duration such as 90s, 10m or 1h30m"))?;
    let millis = i64::try_from(std::time::Duration::from(parsed).as_millis()).unwrap_or(i64::MAX);
    Ok(Span::millis(if parsed.is_negative() { -millis } else { millis }))
}

/// Cuts text that someone else wrote to a length that the log can afford.
fn bounded(text: &str) -> &str {
    &text[..text.floor_char_boundary(1024)]
}
