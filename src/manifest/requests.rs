//! Resource lists, and a pod's total as kube-scheduler 1.34 works it out.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, de};

use super::{ManifestError, quantity};
use crate::model::*;

/// Reads pairs of a resource's name and its quantity.
pub fn resources(
    pairs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
) -> Result<Resources, ManifestError> {
    let mut resources = Resources::default();
    for (name, text) in pairs {
        resources.set(name.as_ref(), amount(name.as_ref(), text.as_ref())?);
    }
    Ok(resources)
}

pub fn amount(name: &str, text: &str) -> Result<i64, ManifestError> {
    match if name == CPU { quantity::millis(text) } else { quantity::units(text) } {
        Ok(amount @ 0..) => Ok(amount.min(MAX_AMOUNT)),
        Ok(_) => Err(ManifestError::new(format!("{name}: {text} must not be negative"))),
        Err(error) => Err(ManifestError::new(format!("{name}: {error}"))),
    }
}

/// The text of a quantity, which a file may give as a number.
pub struct Quantity(pub String);

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match serde_json::Value::deserialize(deserializer)? {
            serde_json::Value::String(text) => Ok(Self(text)),
            serde_json::Value::Number(number) => Ok(Self(number.to_string())),
            _ => Err(de::Error::custom("expected a quantity such as 2, 500m or 1.5Gi")),
        }
    }
}

/// Unlike `Resources`, it tells a zero from an absence.
#[derive(Default, Deserialize)]
#[serde(try_from = "BTreeMap<String, Quantity>")]
pub struct ResourceList(Vec<(String, i64)>);

impl TryFrom<BTreeMap<String, Quantity>> for ResourceList {
    type Error = ManifestError;

    fn try_from(quantities: BTreeMap<String, Quantity>) -> Result<Self, ManifestError> {
        let amounts = quantities.into_iter().map(|(name, text)| amount(&name, &text.0).map(|amount| (name, amount)));
        amounts.collect::<Result<_, _>>().map(Self)
    }
}

impl ResourceList {
    pub fn resources(&self) -> Resources {
        self.over(Resources::default())
    }

    fn over(&self, mut base: Resources) -> Resources {
        self.0.iter().for_each(|(name, amount)| base.set(name, *amount));
        base
    }

    fn names(&self, resource: &str) -> bool {
        self.0.iter().any(|(name, _)| name == resource)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Requirements {
    pub requests: ResourceList,
    limits: ResourceList,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Container {
    name: String,
    resources: Requirements,
    restart_policy: String,
    pub ports: Vec<Port>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Port {
    pub container_port: u16,
    pub host_port: u16,
    #[serde(rename = "hostIP")]
    pub host_ip: String,
    pub protocol: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerStatus {
    name: String,
    resources: Option<Actuated>,
    allocated_resources: ResourceList,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Actuated {
    requests: ResourceList,
}

/// What a kubelet has granted, which differs from the spec during a resize in place.
#[derive(Default)]
pub struct Granted<'a> {
    pub containers: [&'a [ContainerStatus]; 2],
    pub resize_infeasible: bool,
}

impl Container {
    /// Of an init container: whether it runs for the pod's whole life.
    pub fn is_sidecar(&self) -> bool {
        self.restart_policy == "Always"
    }

    /// A limit stands in for a missing request.
    fn asked(&self) -> Resources {
        self.resources.requests.over(self.resources.limits.resources())
    }

    fn held(&self, granted: &Granted) -> Resources {
        let status = granted.containers.into_iter().flatten().find(|status| status.name == self.name);
        let Some(ContainerStatus { resources: Some(actuated), allocated_resources, .. }) = status else {
            return self.asked();
        };
        let mut held = if granted.resize_infeasible { Resources::default() } else { self.asked() };
        held.raise_to(&actuated.requests.resources());
        held.raise_to(&allocated_resources.resources());
        held
    }
}

/// The parts of a pod's spec that ask for resources.
pub struct Demand<'a> {
    pub containers: &'a [Container],
    pub init_containers: &'a [Container],
    pub pod_level: &'a Requirements,
    pub overhead: &'a ResourceList,
}

impl Demand<'_> {
    pub fn total(&self, granted: &Granted) -> Resources {
        let mut total = self.of_containers(granted);
        let limits = self.pod_level.limits.0.iter().filter(|(name, _)| is_huge_pages(name) || !self.is_named(name));
        for (name, amount) in limits.chain(&self.pod_level.requests.0) {
            if name == CPU || name == MEMORY || is_huge_pages(name) {
                total.set(name, *amount);
            }
        }
        add_capped(&mut total, &self.overhead.resources());
        total.pods = 1;

        // TPUs of this kind are not on the node, so no node would ever seem to have them.
        let tpus = total.iter().map(|(name, _)| name).filter(|name| name.starts_with("cloud-tpus.google.com/"));
        tpus.map(str::to_owned).collect::<Vec<_>>().iter().for_each(|name| total.set(name, 0));
        total
    }

    fn of_containers(&self, granted: &Granted) -> Resources {
        let (mut running, mut starting) = (Resources::default(), Resources::default());
        for container in self.init_containers {
            if container.is_sidecar() {
                add_capped(&mut running, &container.held(granted));
            } else {
                let mut with_sidecars = container.asked();
                add_capped(&mut with_sidecars, &running);
                starting.raise_to(&with_sidecars);
            }
        }
        self.containers.iter().for_each(|container| add_capped(&mut running, &container.held(granted)));
        running.raise_to(&starting);
        running
    }

    fn is_named(&self, resource: &str) -> bool {
        let mut all = self.containers.iter().chain(self.init_containers).map(|container| &container.resources);
        all.any(|asked| asked.requests.names(resource) || asked.limits.names(resource))
    }
}

fn is_huge_pages(resource: &str) -> bool {
    resource.starts_with("hugepages-")
}

fn add_capped(total: &mut Resources, more: &Resources) {
    for (name, amount) in more.iter() {
        total.set(name, (total.get(name) + amount).min(MAX_AMOUNT));
    }
}
