//! Finding the API server, waiting for it, and learning which cluster it serves.

use std::{fmt::Display, sync::Arc, time::Duration};

use http::header;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::Value;

use super::{
    Cluster, Complaint,
    api::{Api, CallError, collection, parse},
    limiter::Limiter,
};
use crate::{config::ClusterSettings, model::*, report::scrub};

/// The release whose scheduler `fit` follows.
const TESTED_RELEASE: &str = "v1.34";

/// One line, about something that waiting will not mend.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConnectError(String);

impl ConnectError {
    fn new(failure: &str, cause: impl Display, advice: &str) -> Self {
        // Further lines would quote the kubeconfig, credentials and all.
        let cause = scrub(cause.to_string().lines().next().unwrap_or_default());
        Self(format!("{failure} ({cause}): {advice}"))
    }
}

impl Cluster {
    /// Waits for as long as the API server is away.
    pub async fn connect(settings: &ClusterSettings) -> Result<Self, ConnectError> {
        let (client, server) = client(settings).await?;
        Self::meet(client, &server, settings).await
    }

    pub(super) async fn meet(
        client: kube::Client,
        server: &str,
        settings: &ClusterSettings,
    ) -> Result<Self, ConnectError> {
        let api = Api::new(client, Limiter::new(settings.qps, settings.burst));
        let api = if settings.read_only { api.read_only() } else { api };
        let mut complaint = Complaint::default();
        loop {
            match identify(&api).await {
                Ok((uid, version)) => {
                    if !version.starts_with(&format!("{TESTED_RELEASE}.")) {
                        tracing::warn!(
                            "Kubernetes {version} is untested: tidelog places pods as kube-scheduler {TESTED_RELEASE} does"
                        );
                    }
                    return Ok(Self { api, settings: Arc::new(settings.clone()), uid, version });
                }
                Err(error) if error.code == 401 || error.is_forbidden() => {
                    let advice = "give tidelog valid credentials with Cluster Autoscaler's RBAC rules";
                    return Err(ConnectError::new(&format!("the API server at {server} refused"), error, advice));
                }
                Err(error) => complaint.raise(
                    &error,
                    format_args!("Waiting for the API server at {server} ({error}); if it is up, check --kubeconfig"),
                ),
            }
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }
}

/// With the server's address, fit to print.
pub async fn client(settings: &ClusterSettings) -> Result<(kube::Client, Str), ConnectError> {
    let mut config = locate(settings).await?;
    let server = scrub(&config.cluster_url.to_string());
    let agent = settings.user_agent.parse();
    let agent = agent.map_err(|cause| ConnectError::new("cannot send --user-agent", cause, "give plain text"))?;
    config.headers.push((header::USER_AGENT, agent));
    // The client's own retries would repeat evictions, and hide a budget's refusal for minutes.
    config.default_retry = false;
    let client = kube::Client::try_from(config).map_err(|cause| {
        ConnectError::new(&format!("cannot make a client for {server}"), cause, "check its credentials")
    })?;
    Ok((client, server))
}

async fn locate(settings: &ClusterSettings) -> Result<kube::Config, ConnectError> {
    if let Some(path) = &settings.kubeconfig {
        let unusable = |cause| ConnectError::new(&format!("cannot use {path:?}"), cause, "check --kubeconfig");
        let file = Kubeconfig::read_from(path).map_err(unusable)?;
        kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default()).await.map_err(unusable)
    } else if settings.server.is_empty() {
        kube::Config::incluster().map_err(|cause| ConnectError::new("not running in a pod", cause, "give --kubeconfig"))
    } else {
        let url = settings.server.parse().ok().filter(|url: &http::Uri| url.scheme().is_some());
        let advice = "give one such as http://127.0.0.1:8001";
        url.map(kube::Config::new)
            .ok_or_else(|| ConnectError::new("--kubernetes is not a URL", &settings.server, advice))
    }
}

async fn identify(api: &Api) -> Result<(Uid, Str), CallError> {
    let version: Value = parse(&api.get_text("/version").await?)?;
    let system: Value = parse(&api.get_text(&format!("{}/kube-system", collection(Source::Namespaces, None))).await?)?;
    let uid = system["metadata"]["uid"].as_str().and_then(|uid| uid.parse().ok());
    let version = version["gitVersion"].as_str().map(scrub);
    uid.zip(version).ok_or_else(|| CallError::unreadable("it has no version, or kube-system has no uid"))
}
