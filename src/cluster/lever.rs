//! The operator's end of the brake. It acts with their own rights, and finds the cluster as kubectl does.

use std::path::PathBuf;

use anyhow::{Context, anyhow};
use k8s_openapi::api::core::v1::{ConfigMap, Namespace};
use kube::{
    Api,
    api::{Patch, PatchParams},
    config::{KubeConfigOptions, Kubeconfig},
};
use serde_json::json;

use super::{
    api::{CallError, within},
    status::{HEAD_ANNOTATION, STATUS_KEY},
};
use crate::{
    manifest::brake::brake,
    model::Brake,
    report::{Status, scrub},
};

const PATIENCE: std::time::Duration = std::time::Duration::from_secs(20);
const MAX_ATTEMPTS: u32 = 5;

#[derive(clap::Args)]
pub struct Whereabouts {
    /// tidelog's --namespace
    #[arg(short, long, default_value = "kube-system", value_parser = crate::config::object_name)]
    pub namespace: String,
    /// As for kubectl [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "PATH")]
    kubeconfig: Option<PathBuf>,
    /// As for kubectl
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// tidelog's --status-config-map-name, by which the groups' names are checked
    #[arg(long, value_name = "NAME", default_value = "cluster-autoscaler-status", value_parser = crate::config::object_name)]
    status_config_map_name: String,
}

pub struct Lever {
    client: kube::Client,
    place: Whereabouts,
}

impl Lever {
    pub async fn reach(place: Whereabouts) -> anyhow::Result<Self> {
        // Further lines would quote the kubeconfig, credentials and all.
        let unusable = |cause: String| {
            anyhow!("cannot find the cluster ({}): give --kubeconfig", scrub(cause.lines().next().unwrap_or_default()))
        };
        let options = KubeConfigOptions { context: place.context.clone(), ..Default::default() };
        let config = match (&place.kubeconfig, &place.context) {
            (Some(path), _) => {
                let file = Kubeconfig::read_from(path).map_err(|error| unusable(error.to_string()))?;
                kube::Config::from_custom_kubeconfig(file, &options).await.map_err(|error| error.to_string())
            }
            (None, Some(_)) => kube::Config::from_kubeconfig(&options).await.map_err(|error| error.to_string()),
            (None, None) => kube::Config::infer().await.map_err(|error| error.to_string()),
        };
        let client = kube::Client::try_from(config.map_err(unusable)?).map_err(|error| unusable(error.to_string()))?;
        Ok(Self { client, place })
    }

    /// The groups in tidelog's status; `None` if there is no such status that this user may read.
    pub async fn groups(&self) -> Option<Vec<String>> {
        let maps: Api<ConfigMap> = Api::namespaced(self.client.clone(), &self.place.namespace);
        let map = bounded(maps.get(&self.place.status_config_map_name)).await.ok()?;
        map.metadata.annotations?.get(HEAD_ANNOTATION)?;
        Some(Status::groups_in(map.data?.get(STATUS_KEY)?))
    }

    pub async fn brake(&self) -> anyhow::Result<Brake> {
        let (namespaces, name) = (Api::<Namespace>::all(self.client.clone()), &self.place.namespace);
        let read = bounded(namespaces.get(name)).await;
        Ok(brake_of(&read.with_context(|| format!("cannot read namespace {name}, which takes get and patch on it"))?))
    }

    /// Sets the annotation to what `change` makes of the brake as it is, or removes it. Returns the brake after that.
    pub async fn pull(&self, annotation: &str, change: impl Fn(Brake) -> Option<String>) -> anyhow::Result<Brake> {
        let (namespaces, name) = (Api::<Namespace>::all(self.client.clone()), &self.place.namespace);
        let attempt = async || {
            let read = bounded(namespaces.get(name)).await?;
            let (version, value) = (&read.metadata.resource_version, change(brake_of(&read)));
            let patch = json!({"metadata": {"resourceVersion": version, "annotations": {annotation: value}}});
            bounded(namespaces.patch(name, &PatchParams::default(), &Patch::Merge(patch))).await
        };
        let mut written = attempt().await;
        for _ in 1..MAX_ATTEMPTS {
            if written.as_ref().is_err_and(CallError::is_conflict) {
                written = attempt().await;
            }
        }
        Ok(brake_of(
            &written.with_context(|| format!("cannot annotate namespace {name}, which takes get and patch on it"))?,
        ))
    }
}

fn brake_of(namespace: &Namespace) -> Brake {
    brake(&namespace.metadata.annotations.clone().unwrap_or_default())
}

async fn bounded<T>(call: impl Future<Output = kube::Result<T>>) -> Result<T, CallError> {
    let answered = async {
        call.await.map_err(|error| match error {
            kube::Error::Api(status) => {
                CallError { code: status.code, ..CallError::new(&status.reason, &status.message) }
            }
            other => CallError::broken(other),
        })
    };
    within(PATIENCE, answered).await
}
