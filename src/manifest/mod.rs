//! Kubernetes objects to `model`, for watches, providers and files alike.
//!
//! The serde types here name only what tidelog uses, so env, args and images are skipped unread. Every field has a
//! default, and the API server's own defaulting is repeated, which changes nothing on an object that it has served.

pub mod brake;
mod decoder;
mod duration;
mod file;
mod kind;
mod meta;
mod node;
mod pod;
mod pod_spec;
mod priorities;
pub mod protobuf;
pub mod quantity;
mod re2;
mod requests;
mod selector;
mod storage;
mod syntax;
#[cfg(test)]
mod tests;
mod text;
mod topology;
mod workload;

pub use decoder::{Decoded, Decoder};
pub use duration::duration;
pub use file::{kind_of, pod_template, read};
pub use kind::Kind;
pub use node::machine;
pub use priorities::{PRIORITY_CONFIG_MAP, priorities};
pub use requests::resources;
pub use syntax::{Repeats, documents, each_object, opened, single_document};
pub use text::SizeLimit;

/// One line that says what cannot be read, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ManifestError(String);

impl ManifestError {
    fn new(cause: impl std::fmt::Display) -> Self {
        Self(bounded(&cause.to_string()).to_owned())
    }

    fn at(line: u64, cause: impl std::fmt::Display) -> Self {
        Self::new(format_args!("line {line}: {cause}"))
    }
}

/// Cuts text that someone else wrote to a length that the log can afford.
fn bounded(text: &str) -> &str {
    &text[..text.floor_char_boundary(1024)]
}
