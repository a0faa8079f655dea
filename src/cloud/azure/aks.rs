//! What AKS says of a scale set that is one of its pools.

use std::{collections::BTreeMap, time::Duration};

use serde::Deserialize;
use serde_json::Value;

use super::{Azure, scale_set::ScaleSet, settings::Settings};
use crate::{
    cloud::{
        rest::{Memo, Request, fault},
        setup::Checked,
    },
    model::*,
};

const UNCHECKED: &str = "TIDELOG_AKS_AUTOSCALER_IS_OFF";
const POOL_PERIOD: Duration = Duration::from_secs(15);

pub struct Aks {
    /// The operator vouches for what tidelog may not read.
    is_unchecked: bool,
    /// The cluster's resource group and name.
    given: Option<(String, String)>,
    cluster_id: Memo<String>,
    pools: Memo<AgentPool>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AgentPool {
    enable_auto_scaling: bool,
    provisioning_state: String,
    pub scale_down_mode: String,
    pub max_pods: Option<u32>,
    pub node_labels: BTreeMap<String, String>,
    pub node_taints: Vec<String>,
}

impl Aks {
    pub fn open(settings: &Settings) -> Checked<Self> {
        let group = settings.text("clusterResourceGroup", &["ARM_CLUSTER_RESOURCE_GROUP"]);
        Ok(Self {
            is_unchecked: settings.setup.is_on(UNCHECKED)?,
            given: group.zip(settings.text("clusterName", &["CLUSTER_NAME"])),
            cluster_id: Memo::hourly(),
            pools: Memo::every(POOL_PERIOD),
        })
    }
}

impl AgentPool {
    /// During an operation of its own, AKS sets the capacity from its own count.
    pub fn bar(&self) -> Option<Fault> {
        if self.enable_auto_scaling {
            let advice = "az aks nodepool update --disable-cluster-autoscaler";
            Some(fault(
                "ManagedAutoscaler",
                format!("AKS's own autoscaler is on for it: turn that off with `{advice}`"),
            ))
        } else if !["Succeeded", "Failed", "Canceled", ""].contains(&&*self.provisioning_state) {
            Some(fault(
                "AksOperation",
                format!("AKS is at work on it ({}), and may reset its capacity", self.provisioning_state),
            ))
        } else {
            None
        }
    }
}

impl Azure {
    /// `None` if the set is not one of AKS's.
    pub(super) async fn agent_pool(&self, set: &ScaleSet) -> Result<Option<AgentPool>, Fault> {
        #[derive(Deserialize)]
        struct Resource {
            properties: AgentPool,
        }
        let Some(name) = set.aks_pool().filter(|_| !self.aks.is_unchecked) else { return Ok(None) };
        let fetch = async {
            let cluster = self.aks.cluster_id.get("", self.cluster_id()).await?;
            let url =
                self.arm.url(&cluster.split('/').skip(1).collect::<Vec<_>>(), &["agentPools", name], "2024-09-01");
            Ok(self.arm.client.json::<Resource>(Request::get("agentPools/read", url)).await?.properties)
        };
        self.aks.pools.get(name, fetch).await.map(Some).map_err(|Fault { code, message, .. }| {
            let advice = format!("grant agentPools/read on the cluster, or set {UNCHECKED}=true");
            fault(&code, format!("whether AKS's own autoscaler is on cannot be told, so {advice}: {message}"))
        })
    }

    /// The resource group of a cluster's nodes names the cluster as its manager.
    async fn cluster_id(&self) -> Result<String, Fault> {
        if let Some((group, name)) = &self.aks.given {
            let subscription = &self.subscription;
            let provider = "Microsoft.ContainerService/managedClusters";
            return Ok(format!("/subscriptions/{subscription}/resourceGroups/{group}/providers/{provider}/{name}"));
        }
        let request = Request::get("resourceGroups/read", self.arm.url(&self.group_id(), &[], "2021-04-01"));
        let group: Value = self.arm.client.json(request).await?;
        let unmanaged = || fault("NoCluster", "set CLUSTER_NAME and ARM_CLUSTER_RESOURCE_GROUP");
        group["managedBy"].as_str().filter(|id| id.starts_with('/')).map(str::to_owned).ok_or_else(unmanaged)
    }
}
