//! A scale set's next node, from its size, its profile, its tags and its pool in AKS.

use std::{collections::BTreeMap, sync::Arc};

use serde::Deserialize;

use super::{Azure, GPU_LABEL, aks::AgentPool, scale_set::ScaleSet};
use crate::{
    cloud::{
        rest::Request,
        template::{DISK, GIB, Hardware, NVIDIA_GPU, Template, overrides, unusable},
    },
    model::*,
};

const TAG_PREFIX: &str = "k8s.io_cluster-autoscaler_node-template_";
const SPOT: &str = "kubernetes.azure.com/scalesetpriority";
/// What the NP series counts as GPUs.
const FPGA: &str = "xilinx.com/fpga-xilinx_u250_gen3x16_xdma_shell_2_1-0";

/// By name in lower case.
pub type Sizes = Arc<BTreeMap<String, Hardware>>;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Sku {
    resource_type: String,
    name: String,
    capabilities: Vec<Capability>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Capability {
    name: String,
    value: String,
}

impl Sku {
    fn hardware(&self) -> Option<Hardware> {
        let text = |name| self.capabilities.iter().find(|it| it.name == name).map(|it| &*it.value);
        let number = |name| text(name)?.parse::<f64>().ok();
        Some(Hardware {
            // A constrained size has fewer than it is named for.
            millicores: (number("vCPUsAvailable").or(number("vCPUs"))? * 1e3) as i64,
            memory: (number("MemoryGB")? * GIB as f64) as i64,
            gpus: number("GPUs").unwrap_or(0.0) as i64,
            is_arm: text("CpuArchitectureType").is_some_and(|it| it.eq_ignore_ascii_case("arm64")),
        })
    }
}

/// Each as its kind, its key as the tag spells it, and its value.
fn tags(set: &ScaleSet) -> impl Iterator<Item = (&str, &str, &str)> {
    set.tags.iter().filter_map(|(name, value)| {
        let (kind, key) = name.strip_prefix(TAG_PREFIX)?.split_once('_')?;
        Some((kind, key, value.as_str()))
    })
}

pub fn options(set: &ScaleSet) -> Result<GroupOverrides, Fault> {
    overrides(tags(set).filter(|(kind, ..)| *kind == "autoscaling-options").map(|(_, key, value)| (key, value)))
}

impl Azure {
    pub(super) async fn template(&self, group: &str, set: &ScaleSet) -> Result<Machine, Fault> {
        let size = &set.sku.as_ref().ok_or_else(|| unusable("it has no size"))?.name;
        let location = set.location.to_lowercase().replace(' ', "");
        let hardware = self.hardware(&location, size).await?;
        let mut template = Template::new(&hardware);
        let zone = set.zones.iter().min().map(|zone| format!("{location}-{zone}"));
        template.identify(size, &location, zone.as_deref().unwrap_or("0"));
        template.label("topology.disk.csi.azure.com/zone", zone.as_deref().unwrap_or_default());
        if size.to_lowercase().starts_with("standard_np") {
            template.capacity.set(NVIDIA_GPU, 0);
            template.capacity.set(FPGA, hardware.gpus);
        } else if hardware.gpus > 0 {
            template.labels([(GPU_LABEL, "nvidia"), ("accelerator", "nvidia")]);
        }
        add_profile(&mut template, set)?;
        if let Some(AgentPool { node_labels, node_taints, max_pods, .. }) = self.agent_pool(set).await? {
            template.labels(node_labels);
            template.taints(&node_taints.join(","))?;
            template.capacity.pods = max_pods.map_or(template.capacity.pods, i64::from);
        }
        for (kind, key, value) in tags(set) {
            // A tag's name cannot hold a slash.
            template.tag(
                kind,
                &key.replace('_', "/").replace("~2", if kind == "resources" { "/" } else { "_" }),
                value,
            )?;
        }
        if let Some(named) = self.named(group) {
            template.labels(&named.labels);
            template.taints(&named.taints)?;
        }
        Ok(template.machine())
    }

    async fn hardware(&self, location: &str, size: &str) -> Result<Hardware, Fault> {
        let fetch = async {
            let url = self.arm.url(&self.group_id()[..2], &["providers", "Microsoft.Compute", "skus"], "2021-07-01");
            let request = Request::get("skus/read", url).query("$filter", &format!("location eq '{location}'"));
            let skus =
                self.arm.all::<Sku>(request).await?.into_iter().filter(|it| it.resource_type == "virtualMachines");
            Ok(Arc::new(skus.filter_map(|sku| Some((sku.name.to_lowercase(), sku.hardware()?))).collect()))
        };
        let (sizes, name) = (self.sizes.get(location, fetch).await?, size.to_lowercase());
        let hardware = sizes.get(&name).or(sizes.get(&name.replace("_promo", ""))).cloned();
        hardware.ok_or_else(|| unusable(format!("the size {size} is not listed for {location}")))
    }
}

fn add_profile(template: &mut Template, set: &ScaleSet) -> Result<(), Fault> {
    if set.profile()["osProfile"]["windowsConfiguration"].is_object() {
        template.system("os", "windows");
    }
    template.capacity.set(DISK, set.os_disk()["diskSizeGB"].as_i64().unwrap_or(0).saturating_mul(GIB));
    let storage = if set.has_ephemeral_disk() { "ephemeral" } else { "managed" };
    for (key, value) in [
        ("agentpool", set.aks_pool().or(set.tags.get("poolName")).map(String::as_str)),
        ("storageprofile", set.os_disk().is_object().then_some(storage)),
        ("storagetier", set.os_disk()["managedDisk"]["storageAccountType"].as_str()),
    ] {
        template.labels(
            value.iter().flat_map(|value| [(key.into(), value), (format!("kubernetes.azure.com/{key}"), value)]),
        );
    }
    if set.profile()["priority"] == "Spot" && set.aks_pool().is_some() {
        template.label(SPOT, "spot");
        template.taint(SPOT, "spot", "NoSchedule")?;
    }
    Ok(())
}
