//! A scale set and its machines, as Resource Manager describes them.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::arm::SIGNS;
use crate::model::*;

#[derive(Deserialize)]
pub struct ScaleSet {
    pub name: String,
    pub location: String,
    pub sku: Option<Sku>,
    pub etag: Option<String>,
    #[serde(default)]
    pub zones: Vec<String>,
    #[serde(default)]
    pub tags: BTreeMap<String, String>,
    #[serde(default)]
    properties: Value,
}

#[derive(Deserialize)]
pub struct Sku {
    pub name: String,
    pub capacity: Option<u32>,
}

impl ScaleSet {
    pub fn profile(&self) -> &Value {
        &self.properties["virtualMachineProfile"]
    }

    pub fn os_disk(&self) -> &Value {
        &self.profile()["storageProfile"]["osDisk"]
    }

    pub fn has_ephemeral_disk(&self) -> bool {
        self.os_disk()["diffDiskSettings"]["option"] == "Local"
    }

    pub fn is_flexible(&self) -> bool {
        self.properties["orchestrationMode"] == "Flexible"
    }

    /// The pool of AKS that it is.
    pub fn aks_pool(&self) -> Option<&String> {
        self.tags.get("aks-managed-poolName")
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Vm {
    /// It may be empty while the machine is being deleted.
    pub id: String,
    pub name: String,
    /// A flexible set's machines have none, and go by their names.
    pub instance_id: Option<String>,
    properties: VmProperties,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct VmProperties {
    provisioning_state: String,
    instance_view: InstanceView,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct InstanceView {
    statuses: Vec<Status>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    code: String,
    message: String,
}

impl Vm {
    pub fn power(&self) -> &str {
        let mut codes = self.properties.instance_view.statuses.iter().map(|status| &status.code);
        codes.find_map(|code| code.strip_prefix("PowerState/")).unwrap_or_default()
    }

    pub fn state(&self) -> InstanceState {
        match (&*self.properties.provisioning_state, self.power()) {
            ("Deleting", _) => InstanceState::Deleting,
            ("Creating", _) | (_, "starting") => InstanceState::Creating,
            // So is a running machine whose last update failed.
            ("Failed", power) if power != "running" => InstanceState::Failed(Box::new(self.failure())),
            _ => InstanceState::Running,
        }
    }

    fn failure(&self) -> Fault {
        let mut statuses = self.properties.instance_view.statuses.iter();
        let cause = statuses.find_map(|it| Some((it.code.strip_prefix("ProvisioningState/failed/")?, &*it.message)));
        let (code, message) = cause.unwrap_or(("ProvisioningFailed", "Azure could not make the machine"));
        SIGNS.fault(code, message)
    }
}
