//! The parts of the replies of NKS that matter.

use serde::Deserialize;

use crate::{
    cloud::{
        native::Instance,
        rest::{fault, lenient},
    },
    model::InstanceState,
};

#[derive(Deserialize)]
pub struct Clusters {
    pub clusters: Vec<Cluster>,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cluster {
    pub uuid: String,
    pub name: String,
    pub hypervisor_code: Option<String>,
    pub zone_code: Option<String>,
    pub node_max_count: Option<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NodePools {
    pub node_pool: Vec<NodePool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NodePool {
    #[serde(deserialize_with = "lenient")]
    pub instance_no: u64,
    pub name: String,
    #[serde(deserialize_with = "lenient")]
    pub node_count: u32,
    pub status: String,
    pub autoscale: Autoscale,
    #[serde(default)]
    pub labels: Vec<Mark>,
    #[serde(default)]
    pub taints: Vec<Mark>,
    #[serde(default)]
    pub software_code: String,
    pub product_code: Option<String>,
    pub server_spec_code: Option<String>,
    /// In GB.
    #[serde(default)]
    pub storage_size: u32,
}

#[derive(Deserialize)]
pub struct Autoscale {
    pub enabled: bool,
}

/// A label or a taint.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Mark {
    pub key: String,
    pub value: String,
    pub effect: String,
}

#[derive(Deserialize)]
pub struct Workers {
    pub nodes: Vec<Worker>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Worker {
    /// Absent until it has a server.
    pub id: Option<u64>,
    #[serde(rename = "providerID")]
    provider_id: String,
    pub node_pool_name: String,
    status: String,
    status_code: String,
    pub return_protection_yn: String,
}

impl Worker {
    pub fn instance(&self) -> Option<Instance> {
        let (number, status) = (self.id?, format!("{} {}", self.status_code, self.status).to_lowercase());
        let says = |words: &[&str]| words.iter().any(|word| status.contains(word));
        let state = match () {
            _ if says(&["termt", "terminat", "delet"]) => InstanceState::Deleting,
            _ if says(&["fail", "error"]) => InstanceState::Failed(Box::new(fault(&self.status_code, &self.status))),
            _ if says(&["init", "creat", "boot", "setting"]) => InstanceState::Creating,
            _ => InstanceState::Running,
        };
        let id = if self.provider_id.is_empty() {
            format!("navercloudplatform://{number}")
        } else {
            self.provider_id.clone()
        };
        Some(Instance { id: id.into(), handle: number.to_string(), state })
    }
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Product {
    pub value: String,
    pub detail: ProductDetail,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ProductDetail {
    pub product_code: String,
    pub cpu_count: u32,
    pub memory_size_gb: u32,
    pub gpu_count: u32,
}
