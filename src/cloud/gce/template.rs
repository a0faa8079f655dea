//! A group's next node, from its instance template and the `kube-env` in that.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Gce, Mig};
use crate::{
    cloud::{
        native::Traits,
        rest::{Request, under},
        setup::pairs,
        template::{DISK, GIB, Hardware, MIB, NVIDIA_GPU, Template, amount, overrides, unusable},
    },
    manifest::{Repeats, single_document},
    model::*,
};

/// It holds the node's credentials too, so no error quotes it.
struct KubeEnv(BTreeMap<String, Value>);

impl KubeEnv {
    fn of(properties: &Value) -> Result<Self, Fault> {
        let text = items(&properties["metadata"]["items"]).find(|item| item["key"] == "kube-env");
        let parsed =
            single_document(text.and_then(|item| item["value"].as_str()).unwrap_or_default(), Repeats::LastWins);
        Ok(Self(parsed.map_err(|_| unusable("its kube-env is not a YAML map"))?.unwrap_or_default()))
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.0.get(key)?.as_str()
    }

    /// One of those that are there for the autoscaler.
    fn variable(&self, name: &str) -> Option<&str> {
        let mut variables = self.text("AUTOSCALER_ENV_VARS")?.split(';').filter_map(|it| it.split_once('='));
        variables.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim_matches([' ', '"', '\'']))
    }

    fn list(&self, name: &str, otherwise: Option<&str>) -> Result<BTreeMap<String, String>, Fault> {
        pairs(self.variable(name).or(otherwise).unwrap_or_default(), ',', '=')
            .map_err(|_| unusable(format!("{name} in its kube-env is not a list of KEY=VALUE")))
    }

    fn apply(&self, template: &mut Template) -> Result<(), Fault> {
        ["os", "arch"]
            .into_iter()
            .for_each(|key| self.variable(key).into_iter().for_each(|it| template.system(key, it)));
        let labels = self.list("node_labels", self.text("NODE_LABELS"))?;
        let labelled = labels
            .iter()
            .filter_map(|(key, it)| Some((key.strip_prefix("clusterautoscaler-nodetemplate-resources.")?, it)));
        let extended = self.list("extended_resources", None)?;
        let mut resources = extended.iter().map(|(name, it)| (name.as_str(), it)).chain(labelled);
        resources.try_for_each(|(name, quantity)| template.resource(name, quantity))?;
        template.labels(&labels);
        template.taints(self.variable("node_taints").or(self.text("NODE_TAINTS")).unwrap_or_default())?;
        let arguments = self.text("KUBELET_TEST_ARGS").unwrap_or_default();
        let flag = arguments.split(' ').find_map(|it| it.strip_prefix("--kube-reserved="));
        for (name, quantity) in self.list("kube_reserved", flag)? {
            template.reserved.set(&name, amount(&name, &quantity)?);
        }
        let threshold = self.list("evictionHard", None)?.get("memory.available").and_then(|it| amount(MEMORY, it).ok());
        template.reserved.memory += threshold.unwrap_or(100 * MIB);
        Ok(())
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A 64-bit number comes as a string.
fn number(value: &Value) -> i64 {
    value.as_i64().or(value.as_str().and_then(|text| text.parse().ok())).unwrap_or(0).clamp(0, i32::MAX.into())
}

impl Gce {
    pub(super) async fn traits(&self, mig: &Mig, link: &str) -> Result<Traits, Fault> {
        let path: Vec<_> = link.split('/').skip_while(|segment| *segment != "projects").collect();
        let template: Value = self.client.json(Request::get("instanceTemplates.get", under(&self.base, &path))).await?;
        let environment = KubeEnv::of(&template["properties"])?;
        let options = environment.list("autoscaling_options", None);
        Ok(Traits {
            template: self.machine(mig, &template["properties"], &environment).await.map(Some),
            overrides: options.and_then(|it| overrides(it.iter().map(|(name, value)| (&**name, &**value)))),
        })
    }

    async fn machine(&self, mig: &Mig, properties: &Value, environment: &KubeEnv) -> Result<Machine, Fault> {
        let kind = properties["machineType"].as_str().and_then(|it| it.rsplit('/').next());
        let kind = kind.ok_or_else(|| unusable("it names no machine type"))?;
        let mut template = Template::new(&self.hardware(mig, kind).await?);
        let attached = items(&properties["guestAccelerators"]).map(|it| number(&it["acceleratorCount"])).sum();
        template.capacity.set(NVIDIA_GPU, template.capacity.get(NVIDIA_GPU).max(attached));
        let boot = items(&properties["disks"]).find(|disk| disk["boot"] == true);
        template.capacity.set(DISK, boot.map_or(0, |disk| number(&disk["initializeParams"]["diskSizeGb"])) * GIB);
        environment.apply(&mut template)?;
        template.identify(kind, mig.region(), &mig.zone);
        template.label("topology.gke.io/zone", &mig.zone);
        Ok(template.machine())
    }

    async fn hardware(&self, mig: &Mig, kind: &str) -> Result<Hardware, Fault> {
        let fetch = async {
            let kind: Value =
                self.client.json(Request::get("machineTypes.get", self.in_zone(mig, &["machineTypes", kind]))).await?;
            let (cores, memory) = (number(&kind["guestCpus"]), number(&kind["memoryMb"]) * MIB);
            let gpus = items(&kind["accelerators"]).map(|it| number(&it["guestAcceleratorCount"])).sum();
            // The kernel keeps about this much from the kubelet.
            let memory = memory - memory / 64 - 80 * MIB;
            let hardware = Hardware { millicores: cores * 1000, memory, gpus, is_arm: kind["architecture"] == "ARM64" };
            if cores > 0 && memory > 0 { Ok(hardware) } else { Err(unusable("its machine type has no size")) }
        };
        self.types.get(kind, fetch).await
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn machine(kube_env: &str) -> Result<Machine, Fault> {
        let mut template = Template::new(&Hardware { millicores: 2000, memory: 8 * GIB, ..Hardware::default() });
        KubeEnv::of(&json!({"metadata": {"items": [{"key": "kube-env", "value": kube_env}]}}))?.apply(&mut template)?;
        Ok(template.machine())
    }

    #[test]
    fn the_autoscalers_variables_outrank_the_kubelets() {
        let older =
            "NODE_LABELS: a=old\nNODE_TAINTS: t=v:NoSchedule\nKUBELET_TEST_ARGS: -v=2 --kube-reserved=cpu=100m\n";
        let newer =
            format!("{older}AUTOSCALER_ENV_VARS: node_labels=a=new;kube_reserved=cpu=70m,memory=924Mi;arch=arm64");
        let (older, newer) = (machine(older).unwrap(), machine(&newer).unwrap());
        assert_eq!((&**older.labels.get("a").unwrap(), older.allocatable.cpu, older.taints.len()), ("old", 1900, 1));
        assert_eq!((&**newer.labels.get("a").unwrap(), newer.allocatable), ("new", Resources::new(1930, 7 * GIB, 110)));
        assert_eq!(*newer.labels.get("kubernetes.io/arch").unwrap(), "arm64");
    }

    #[test]
    fn an_error_quotes_nothing_of_it() {
        assert!(!machine("KUBELET_KEY: [swordfish").unwrap_err().message.contains("swordfish"));
    }
}
