//! A Kubernetes node autoscaler that remembers. `docs/architecture.md` maps these modules.

#![deny(clippy::iter_over_hash_type)]

pub mod api;
pub mod audit;
pub mod cli;
pub mod cloud;
pub mod cluster;
pub mod config;
pub mod daemon;
pub mod doctor;
pub mod engine;
pub mod event;
pub mod fit;
pub mod manifest;
pub mod model;
pub mod plan;
pub mod replay;
pub mod report;
pub mod scenario;
pub mod sim;
pub mod state;
pub mod store;

/// Names this build in the log: the version, and a digest of the planner's source.
pub const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("TIDELOG_PLANNER"));

/// glibc's allocator keeps what each reader's thread has freed, so a server under questions needs thrice the memory.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
