//! Node groups in a cloud: one trait, and a module for each provider.

mod description;
mod externalgrpc;
mod read_only;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use async_trait::async_trait;
pub use description::Description;
pub use externalgrpc::GrpcExpander;
pub use read_only::ReadOnly;

use crate::{config::Provider, model::*};

/// A provider of node groups. Every call ends in bounded time, and the text of every `Fault` has been scrubbed.
///
/// A write is sent at most once. It ends in `Done`, in `Failed` if it certainly took no effect, or else in
/// `Unknown`. A call that never reached the provider has the kind `Unreachable`. `token` is the id of its
/// intent, for providers that take an idempotency key.
#[async_trait]
pub trait Cloud: Send + Sync {
    /// Refreshes whatever the provider caches, and lists its groups.
    async fn catalog(&self) -> Result<Catalog, Fault>;

    /// Reads the target and then the instances. A partial read is an error.
    async fn read(&self, group: &str) -> Result<GroupSize, Fault>;

    /// `node` is one of the group's, to price if there is no template.
    async fn describe(&self, group: &str, defaults: GroupOptions, node: Option<&Node>) -> Description;

    async fn grow(&self, token: Uid, resize: &Resize) -> Outcome;

    /// Lowers a target that was never filled, without deleting an instance.
    async fn cancel(&self, token: Uid, resize: &Resize) -> Outcome;

    /// Deletes the named instances, and lowers the target by their number.
    async fn delete(&self, token: Uid, resize: &Resize, members: &[Member]) -> Outcome;

    /// What to look at when it does not answer, as the end of a sentence.
    fn advice(&self) -> String;
}

/// Why a provider cannot be set up. Trying again does not help.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("--cloud-provider=externalgrpc needs --cloud-config, a YAML file with the provider's `address: host:port`")]
    NoConfig,
    #[error("--cloud-config={}: {problem}", path.display())]
    BadConfig { path: PathBuf, problem: String },
}

/// Sets a provider up without calling it, so that one that is away can be waited for. Needs a tokio runtime.
pub fn open(provider: Provider, config: Option<&Path>) -> Result<Arc<dyn Cloud>, SetupError> {
    match provider {
        Provider::ExternalGrpc => Ok(Arc::new(externalgrpc::ExternalGrpc::open(config.ok_or(SetupError::NoConfig)?)?)),
    }
}
