//! A group's next node and its options, from what a cloud tells and what people write in tags.

use super::rest::fault;
use crate::{config, manifest, model::*};

pub const GIB: i64 = 1 << 30;
pub const MIB: i64 = 1 << 20;
pub const DISK: &str = "ephemeral-storage";
pub const NVIDIA_GPU: &str = GPU_RESOURCES[0];
/// The kubelet's default.
const MAX_PODS: i64 = 110;

#[derive(Clone, Debug, Default)]
pub struct Hardware {
    pub millicores: i64,
    pub memory: i64,
    pub gpus: i64,
    pub is_arm: bool,
}

pub struct Template {
    labels: Labels,
    taints: Vec<Taint>,
    pub capacity: Resources,
    /// What the kubelet keeps from pods. Where that is not known, the group's first node tells.
    pub reserved: Resources,
}

impl Template {
    pub fn new(hardware: &Hardware) -> Self {
        let (labels, taints, reserved) = Default::default();
        let capacity = Resources::new(hardware.millicores, hardware.memory, MAX_PODS);
        let mut template = Self { labels, taints, capacity, reserved };
        template.capacity.set(NVIDIA_GPU, hardware.gpus);
        template.system("os", "linux");
        template.system("arch", if hardware.is_arm { "arm64" } else { "amd64" });
        template
    }

    pub fn label(&mut self, key: &str, value: &str) {
        self.labels.insert(key.into(), value.into());
    }

    pub fn labels(&mut self, labels: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) {
        labels.into_iter().for_each(|(key, value)| self.label(key.as_ref(), value.as_ref()));
    }

    /// `os` or `arch`, under both of the names that kubelets give it.
    pub fn system(&mut self, key: &str, value: &str) {
        self.labels(["kubernetes.io", "beta.kubernetes.io"].map(|domain| (format!("{domain}/{key}"), value)));
    }

    /// Leaves out what is empty.
    pub fn identify(&mut self, instance_type: &str, region: &str, zone: &str) {
        let labels = [("node.kubernetes.io/instance-type", instance_type), (REGION_LABEL, region), (ZONE_LABEL, zone)];
        self.labels(labels.into_iter().filter(|(_, value)| !value.is_empty()));
    }

    /// Replaces a taint of the same key and effect.
    pub fn taint(&mut self, key: &str, value: &str, effect: &str) -> Result<(), Fault> {
        let effect = match effect.replace('_', "").to_lowercase().as_str() {
            "noschedule" => Effect::NoSchedule,
            "prefernoschedule" => Effect::PreferNoSchedule,
            "noexecute" => Effect::NoExecute,
            _ => {
                return Err(unusable(format!(
                    "the taint {key} needs the effect NoSchedule, PreferNoSchedule or NoExecute"
                )));
            }
        };
        self.taints.retain(|taint| taint.key != key || taint.effect != effect);
        self.taints.push(Taint { key: key.into(), value: value.into(), effect });
        Ok(())
    }

    /// `key=value:Effect` or `key:Effect`, between commas.
    pub fn taints(&mut self, list: &str) -> Result<(), Fault> {
        for text in list.split(',').map(str::trim).filter(|text| !text.is_empty()) {
            let (pair, effect) = text.rsplit_once(':').unwrap_or((text, ""));
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            self.taint(key, value, effect)?;
        }
        Ok(())
    }

    pub fn resource(&mut self, name: &str, quantity: &str) -> Result<(), Fault> {
        self.capacity.set(name, amount(name, quantity)?);
        Ok(())
    }

    /// One of Cluster Autoscaler's node-template tags, by the kind and the key that its name gives.
    pub fn tag(&mut self, kind: &str, key: &str, value: &str) -> Result<(), Fault> {
        match kind {
            "label" => self.label(key, value),
            "taint" => self.taints(&format!("{key}={value}"))?,
            "resources" => self.resource(key, value)?,
            _ => {}
        }
        Ok(())
    }

    pub fn machine(self) -> Machine {
        let mut allocatable = self.capacity.clone();
        self.reserved.iter().for_each(|(name, kept)| allocatable.set(name, (allocatable.get(name) - kept).max(0)));
        manifest::machine(self.labels.filtered(|key| key != HOSTNAME_LABEL), self.taints, self.capacity, allocatable)
    }
}

pub fn amount(name: &str, quantity: &str) -> Result<i64, Fault> {
    Ok(manifest::resources([(name, quantity.replace(' ', ""))]).map_err(unusable)?.get(name))
}

/// From Cluster Autoscaler's names for a group's options.
pub fn overrides<'a>(options: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<GroupOverrides, Fault> {
    let mut it = GroupOverrides::default();
    for (name, text) in options {
        let bad = |expected: &str| unusable(format!("the option {name} must be {expected}"));
        let share = text.parse().ok().filter(|share| (0.0..=1e6).contains(share));
        let ratio = || share.map(Ratio::from_f64).ok_or_else(|| bad("a fraction, such as 0.5"));
        let duration = manifest::duration(&text.to_lowercase()).ok();
        let span = |least| duration.filter(|span| *span >= least).ok_or_else(|| bad("a duration, such as 10m"));
        match name.to_lowercase().as_str() {
            "scaledownutilizationthreshold" => it.utilisation_threshold = Some(ratio()?),
            "scaledowngpuutilizationthreshold" => it.gpu_utilisation_threshold = Some(ratio()?),
            "scaledownunneededtime" => it.unneeded_time = Some(span(Span::ZERO)?),
            "scaledownunreadytime" => it.unready_time = Some(span(Span::ZERO)?),
            "maxnodeprovisiontime" => it.provision_time = Some(span(Span::millis(1))?),
            "maxnodestartuptime" => it.startup_time = Some(span(Span::millis(1))?),
            "ignoredaemonsetsutilization" => {
                it.ignore_daemon_utilisation = Some(config::switch(text).map_err(|_| bad("true or false"))?)
            }
            _ => {}
        }
    }
    Ok(it)
}

pub fn unusable(cause: impl std::fmt::Display) -> Fault {
    fault("BadTemplate", cause)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_amend_the_hardware() {
        let mut template = Template::new(&Hardware { millicores: 4000, memory: 16 * GIB, gpus: 0, is_arm: true });
        for (kind, key, value) in [("label", "a/b", "c"), ("taint", "t", ":NO_EXECUTE"), ("resources", CPU, "3500m")] {
            template.tag(kind, key, value).unwrap();
        }
        template.reserved = Resources::new(100, 20 * GIB, 0);
        let Machine { labels, taints, capacity, allocatable } = template.machine();
        assert_eq!([labels.get("a/b").unwrap(), labels.get("kubernetes.io/arch").unwrap()], [&"c", &"arm64"]);
        assert_eq!(taints, [Taint { key: "t".into(), value: "".into(), effect: Effect::NoExecute }]);
        assert_eq!((capacity, allocatable), (Resources::new(3500, 16 * GIB, 110), Resources::new(3400, 0, 110)));
    }

    #[test]
    fn a_tag_that_cannot_be_read_is_named() {
        let mut template = Template::new(&Hardware::default());
        assert!(template.tag("taint", "gpu", "true").unwrap_err().message.contains("the taint gpu needs"));
        assert!(template.tag("resources", MEMORY, "lots").unwrap_err().message.contains(MEMORY));
        assert!(overrides([("scaledownunneededtime", "10")]).unwrap_err().message.contains("scaledownunneededtime"));
    }

    #[test]
    fn options_are_read_in_any_case() {
        let read = overrides([("ScaleDownUnneededTime", "1M"), ("scaledownutilizationthreshold", "0.25")]).unwrap();
        assert_eq!((read.unneeded_time, read.utilisation_threshold), (Some(Span::minutes(1)), Some(Ratio(250_000))));
    }
}
