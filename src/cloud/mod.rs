//! Node groups in a cloud: one trait, and a module for each provider.
//!
//! A native provider only translates, as a `native::Service`. `native` holds the rules that make its writes safe,
//! and `rest` the retries, rate limits, paging and token caches.

mod aws;
mod azure;
mod clusterapi;
mod description;
mod exoscale;
mod externalgrpc;
mod gce;
mod keys;
mod native;
mod nks;
mod oci;
mod prices;
mod read_only;
mod rest;
mod setup;
mod template;

use std::{path::PathBuf, sync::Arc};

use async_trait::async_trait;
pub use description::Description;
pub use externalgrpc::GrpcExpander;

use self::{externalgrpc::ExternalGrpc, native::Native, prices::Priced, read_only::ReadOnly, setup::Setup};
use crate::{
    config::{Config, Provider},
    engine::Input,
    model::*,
};

/// A provider of node groups. Every call ends in bounded time, and the text of every `Fault` has been scrubbed.
///
/// A write takes effect at most once. It ends in `Done`, in `Failed` if it certainly took no effect, or else in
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

    /// Must be shown all news from the cluster before the engine is. It respells provider ids as its reads do.
    fn see(&self, _news: &mut Input) {}

    /// What reads do not show, such as whether it may write. It changes nothing.
    async fn examine(&self, _catalog: &Catalog) -> Vec<Finding> {
        Vec::new()
    }
}

/// The result of one check. All but `Passed` say what to do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Finding {
    Passed(String),
    Warning(String),
    Failed(String),
}

/// Why a provider cannot be set up.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("no cloud provider is named: give --cloud-provider")]
    NoProvider,
    #[error("--cloud-provider=externalgrpc needs --cloud-config, a YAML file with the provider's `address: host:port`")]
    NoConfig,
    #[error("--cloud-config={}: {problem}", path.display())]
    BadConfig { path: PathBuf, problem: String },
    #[error("--prices-file={}: {problem}", path.display())]
    BadPrices { path: PathBuf, problem: String },
    #[error("--cloud-provider={provider}: {problem}")]
    Unusable { provider: Provider, problem: String },
}

pub struct Opened {
    pub cloud: Arc<dyn Cloud>,
    /// A line to log for each of Cluster Autoscaler's settings that was found, and has no effect.
    pub notes: Vec<String>,
}

/// Sets a provider up without calling its API, so that one that is away can be waited for. Only a setting that was
/// left to the machine's metadata service is asked for now.
pub async fn open(config: &Config) -> Result<Opened, SetupError> {
    open_with(Setup::new(config, Setup::environment())).await
}

async fn open_with(mut setup: Setup<'_>) -> Result<Opened, SetupError> {
    let config = setup.config;
    let provider = config.provider.ok_or(SetupError::NoProvider)?;
    let cloud = match provider {
        Provider::ExternalGrpc => {
            let path = config.cloud_config.as_deref().ok_or(SetupError::NoConfig)?;
            Ok(Arc::new(ExternalGrpc::open(path)?) as Arc<dyn Cloud>)
        }
        Provider::Aws => aws::Aws::open(&mut setup).await.map(|it| Native::over(it, &setup)),
        Provider::Azure => azure::Azure::open(&mut setup).await.map(|it| Native::over(it, &setup)),
        Provider::ClusterApi => clusterapi::ClusterApi::open(&setup).await.map(|it| Native::over(it, &setup)),
        Provider::Exoscale => exoscale::Exoscale::open(&setup).map(|it| Native::over(it, &setup)),
        Provider::Gce => gce::Gce::open(&mut setup).await.map(|it| Native::over(it, &setup)),
        Provider::Nks => nks::Nks::open(&setup).map(|it| Native::over(it, &setup)),
        Provider::Oci => oci::Oci::open(&mut setup).await.map(|it| Native::over(it, &setup)),
    };
    let cloud = cloud.map_err(|problem| SetupError::Unusable { provider, problem })?;
    let cloud = Priced::over(cloud, config)?;
    let cloud = if config.cluster.read_only { Arc::new(ReadOnly(cloud)) } else { cloud };
    Ok(Opened { cloud, notes: setup.notes })
}

#[cfg(test)]
mod tests;
