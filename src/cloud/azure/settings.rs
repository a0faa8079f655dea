//! `azure.json`, and the environment, which outranks it.

use std::collections::BTreeMap;

use reqwest::Url;
use serde_json::Value;

use crate::{
    cloud::setup::{Checked, Setup, read_file, url},
    config,
};

/// Each cloud's name, its Resource Manager and its token service.
const CLOUDS: [(&str, &str, &str); 3] = [
    ("AzurePublicCloud", "https://management.azure.com", "https://login.microsoftonline.com"),
    ("AzureChinaCloud", "https://management.chinacloudapi.cn", "https://login.chinacloudapi.cn"),
    ("AzureUSGovernmentCloud", "https://management.usgovcloudapi.net", "https://login.microsoftonline.us"),
];

/// Cluster Autoscaler's keys and variables that change nothing here, by reason.
const IDLE: [(&str, &[&str], &[&str]); 5] = [
    (
        "scale sets are read each --scan-interval",
        &["vmssCacheTTL", "vmssCacheTTLInSeconds", "vmssVmsCacheTTL", "vmssVirtualMachinesCacheTTLInSeconds"],
        &[
            "AZURE_VMSS_CACHE_TTL",
            "AZURE_VMSS_CACHE_TTL_IN_SECONDS",
            "AZURE_VMSS_VMS_CACHE_TTL",
            "AZURE_VMSS_VMS_CACHE_TTL_IN_SECONDS",
        ],
    ),
    (
        "tidelog keeps no cache of sizes",
        &["vmssVmsCacheJitter", "getVmssSizeRefreshPeriod", "strictCacheUpdates"],
        &["AZURE_VMSS_VMS_CACHE_JITTER", "AZURE_GET_VMSS_SIZE_REFRESH_PERIOD", "AZURE_STRICT_CACHE_UPDATES"],
    ),
    (
        "calls are paced by --cloud-client-qps and Retry-After",
        &["cloudProviderBackoff", "cloudProviderRateLimit"],
        &["ENABLE_BACKOFF", "CLOUD_PROVIDER_RATE_LIMIT"],
    ),
    (
        "tidelog always does what it turns on",
        &[
            "enableDynamicInstanceList",
            "enableVmssFlex",
            "enableVmssFlexNodes",
            "enableFastDeleteOnFailedProvisioning",
            "enableLabelPredictionsOnTemplate",
        ],
        &[
            "AZURE_ENABLE_DYNAMIC_INSTANCE_LIST",
            "AZURE_ENABLE_VMSS_FLEX",
            "AZURE_ENABLE_VMSS_FLEX_NODES",
            "AZURE_ENABLE_FAST_DELETE_ON_FAILED_PROVISIONING",
            "AZURE_ENABLE_LABEL_PREDICTIONS_ON_TEMPLATE",
        ],
    ),
    (
        "a machine that runs and never joins is given up after --max-node-provision-time",
        &["enableDetailedCSEMessage"],
        &["AZURE_ENABLE_DETAILED_CSE_MESSAGE"],
    ),
];

pub struct Settings<'a> {
    pub setup: &'a Setup<'a>,
    /// By key in lower case, as Go reads JSON.
    file: BTreeMap<String, Value>,
}

pub struct Endpoints {
    pub manager: Url,
    /// What tokens are asked for.
    pub audience: &'static str,
    pub authority: Url,
    pub metadata: Url,
}

impl<'a> Settings<'a> {
    pub fn read(setup: &'a Setup<'a>) -> Checked<Self> {
        let text =
            setup.config.cloud_config.as_deref().map_or(Ok("{}".into()), |path| read_file("--cloud-config", path))?;
        let file: BTreeMap<String, Value> = serde_json::from_str(&text)
            .map_err(|error| format!("--cloud-config is not a JSON object: see its line {}", error.line()))?;
        let settings = Self { setup, file: file.into_iter().map(|(key, value)| (key.to_lowercase(), value)).collect() };
        settings.refuse_the_unsupported()?;
        Ok(settings)
    }

    /// The first of the variables that is set, or else the key.
    pub fn text(&self, key: &str, variables: &[&str]) -> Option<String> {
        let in_file = || match self.file.get(&key.to_lowercase())? {
            Value::Null => None,
            Value::String(text) => Some(text.trim().to_owned()).filter(|text| !text.is_empty()),
            other => Some(other.to_string()),
        };
        self.setup.first_of(variables).or_else(in_file)
    }

    pub fn required(&self, key: &str, variables: &[&str]) -> Checked<String> {
        self.text(key, variables).ok_or_else(|| format!("set {}, or `{key}` in --cloud-config", variables.join(" or ")))
    }

    pub fn switch(&self, key: &str, variables: &[&str]) -> Checked<Option<bool>> {
        let value = self.text(key, variables).map(|text| config::switch(&text));
        value.transpose().map_err(|cause| format!("{}: {cause}", [variables, &[key]].concat().join(" or ")))
    }

    pub fn endpoints(&self) -> Checked<Endpoints> {
        let cloud = self.text("cloud", &["ARM_CLOUD"]).unwrap_or(CLOUDS[0].0.into());
        let (_, audience, authority) = CLOUDS
            .into_iter()
            .find(|(name, ..)| name.eq_ignore_ascii_case(&cloud))
            .ok_or_else(|| format!("ARM_CLOUD or `cloud` must be one of {}", CLOUDS.map(|it| it.0).join(", ")))?;
        let manager = self.text("hostedResourceProxyURL", &["HOSTED_RESOURCE_PROXY_URL"]);
        let manager = manager.or(self.text("resourceManagerEndpoint", &[])).unwrap_or(audience.into());
        Ok(Endpoints {
            manager: url("HOSTED_RESOURCE_PROXY_URL or `resourceManagerEndpoint`", &manager)?,
            audience,
            authority: self.setup.endpoint("AZURE_AUTHORITY_HOST", authority)?,
            metadata: self.setup.endpoint("AZURE_POD_IDENTITY_AUTHORITY_HOST", "http://169.254.169.254")?,
        })
    }

    /// Each setting that was given in vain, with the reason.
    pub fn idle(&self) -> Vec<(&'static str, &'static str)> {
        let mut idle = Vec::new();
        for (why, keys, variables) in IDLE {
            let keys = keys.iter().filter(|key| self.text(key, &[]).is_some());
            let variables = variables.iter().filter(|name| self.setup.variable(name).is_some());
            idle.extend(keys.chain(variables).map(|name| (*name, why)));
        }
        idle
    }

    fn refuse_the_unsupported(&self) -> Checked<()> {
        if self.text("vmType", &["ARM_VM_TYPE"]).is_some_and(|kind| !kind.eq_ignore_ascii_case("vmss")) {
            Err("ARM_VM_TYPE or `vmType` must be vmss: availability sets are not supported".into())
        } else if self.switch("enableVMsAgentPool", &["AZURE_ENABLE_VMS_AGENT_POOLS"])? == Some(true) {
            Err("AKS pools of the type VirtualMachines are not supported: unset AZURE_ENABLE_VMS_AGENT_POOLS".into())
        } else if self.text("authMethod", &[]).is_some_and(|method| method != "principal") {
            Err("`authMethod` must be principal: tidelog does not run the Azure CLI".into())
        } else {
            Ok(())
        }
    }
}
