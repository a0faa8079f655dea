//! A Kubernetes node autoscaler that remembers. `docs/architecture.md` maps these modules.

pub mod engine;
pub mod event;
pub mod fit;
pub mod model;

/// Names this build in the log.
pub const BUILD: &str = env!("CARGO_PKG_VERSION");
