//! A group's next node, from its infrastructure template and the annotations that outrank that.

use super::{ClusterApi, api::Resource};
use crate::{
    cloud::{
        rest::Request,
        setup::pairs,
        template::{DISK, Hardware, Template, unusable},
    },
    model::*,
};

const PREFIX: &str = "capacity.cluster-autoscaler.kubernetes.io/";

impl ClusterApi {
    /// `None` if nothing gives both CPU and memory.
    pub(super) async fn template(&self, group: &Resource) -> Result<Option<Machine>, Fault> {
        let annotation = |name: &str| group.annotation(&format!("{PREFIX}{name}")).filter(|value| !value.is_empty());
        let mut template = Template::new(&Hardware::default());
        template.system("arch", &self.default_arch);
        match self.infrastructure(group).await {
            Ok(infrastructure) => {
                infrastructure.map("/status/capacity").iter().try_for_each(|(name, it)| template.resource(name, it))?;
                let system = infrastructure.map("/status/nodeInfo");
                for (key, field) in [("arch", "architecture"), ("os", "operatingSystem")] {
                    system.get(field).into_iter().for_each(|value| template.system(key, value));
                }
            }
            Err(_) if annotation(CPU).is_some() && annotation(MEMORY).is_some() => {}
            Err(fault) => return Err(fault),
        }
        let gpu = annotation("gpu-type").map(|resource| (resource, "gpu-count"));
        for (resource, name) in
            [(CPU, CPU), (MEMORY, MEMORY), (DISK, "ephemeral-disk"), (PODS, "maxPods")].into_iter().chain(gpu)
        {
            annotation(name).into_iter().try_for_each(|quantity| template.resource(resource, quantity))?;
        }
        for pointer in ["/spec/template/metadata/labels", "/spec/template/spec/metadata/labels"] {
            template.labels(group.map(pointer).into_iter().filter(|(key, _)| reaches_nodes(key)));
        }
        template.labels(pairs(annotation("labels").unwrap_or_default(), ',', '=').map_err(unusable)?);
        for taint in group.items("/spec/template/spec/taints") {
            let part = |name: &str| taint[name].as_str().unwrap_or_default();
            template.taint(part("key"), part("value"), part("effect"))?;
        }
        template.taints(annotation("taints").unwrap_or_default())?;
        Ok((template.capacity.cpu > 0 && template.capacity.memory > 0).then(|| template.machine()))
    }

    async fn infrastructure(&self, group: &Resource) -> Result<Resource, Fault> {
        let reference = group.map("/spec/template/spec/infrastructureRef");
        let part = |name| reference.get(name).copied().unwrap_or_default();
        let (api_group, version) = match part("apiVersion").split_once('/') {
            Some((api_group, version)) => (api_group, version.to_owned()),
            None if part("apiGroup").is_empty() => return Ok(Resource(serde_json::Value::Null)),
            None => (part("apiGroup"), self.api.version(part("apiGroup")).await?),
        };
        let url = self.api.url_in(api_group, &version, part("kind"), group.namespace(), &[part("name")]);
        Ok(self.api.client.json(Request::get("get", url)).await?)
    }
}

/// Cluster API passes only these labels on.
fn reaches_nodes(key: &str) -> bool {
    let domain = format!(".{}", key.split('/').next().unwrap_or_default());
    domain == ".node-role.kubernetes.io"
        || [".node-restriction.kubernetes.io", ".node.cluster.x-k8s.io"].iter().any(|end| domain.ends_with(end))
}
