//! The cloud and its node groups, as a scenario file describes them.

use std::{
    collections::{BTreeMap, BTreeSet},
    convert::Infallible,
};

use serde::Deserialize;
use serde_json::Value;

use super::scalars::{Amounts, Count, Duration, Fraction, Money, TaintText, typed};
use crate::{
    manifest,
    model::*,
    sim::{CloudSpec, GroupSpec},
};

/// The kubelet's default.
const MAX_PODS: i64 = 110;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct CloudEntry {
    latency: Option<Duration>,
    gpu_label: Option<Str>,
    pod_prices: Option<PodPricesEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct PodPricesEntry {
    core: Money,
    gib: Money,
    gpu: Money,
}

impl From<CloudEntry> for CloudSpec {
    fn from(CloudEntry { latency, gpu_label, pod_prices }: CloudEntry) -> Self {
        let pod_prices = pod_prices.map(|it| PodPrices { core: it.core.0, gib: it.gib.0, gpu: it.gpu.0 });
        Self { latency: latency.map_or(Span::millis(200), |latency| latency.0), gpu_label, pod_prices }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct GroupEntry {
    name: Str,
    min: Count,
    max: Option<Count>,
    size: Option<Count>,
    capacity: Amounts,
    allocatable: Amounts,
    labels: BTreeMap<Str, Str>,
    taints: Vec<TaintText>,
    attach_limits: AttachLimits,
    price: Option<Money>,
    boot: Option<Duration>,
    shutdown: Option<Duration>,
    ready_after: Duration,
    gpus_after: Duration,
    startup_taint: Option<StartupTaint>,
    unmanaged: bool,
    no_template: bool,
    template_capacity: Amounts,
    options: Options,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StartupTaint {
    taint: TaintText,
    lasts: Duration,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Options {
    scale_down_utilization_threshold: Option<Fraction>,
    scale_down_gpu_utilization_threshold: Option<Fraction>,
    scale_down_unneeded_time: Option<Duration>,
    scale_down_unready_time: Option<Duration>,
    max_node_provision_time: Option<Duration>,
    max_node_startup_time: Option<Duration>,
    ignore_daemon_sets_utilization: Option<bool>,
    zero_or_max_node_scaling: Option<bool>,
}

impl GroupEntry {
    pub fn has_size(&self) -> bool {
        self.size.is_some()
    }

    /// With the number of nodes that it has from the start.
    pub fn spec(self) -> Result<(GroupSpec, u32), String> {
        let (name, min) = (self.name, self.min.0);
        if name.is_empty() {
            return Err("a group needs a `name`".into());
        }
        let max = self.max.map(|max| max.0).filter(|max| *max >= min);
        let max = max.ok_or_else(|| format!("group {name} needs a `max` of at least its `min`, {min}"))?;
        if self.capacity.0.cpu == 0 || self.capacity.0.memory == 0 {
            return Err(format!(
                "group {name} needs a `capacity` with cpu and memory, such as {{cpu: 4, memory: 16Gi}}"
            ));
        }
        let capacity = overlaid(Resources::new(0, 0, MAX_PODS), &self.capacity);
        let allocatable = overlaid(capacity.clone(), &self.allocatable);
        let taints = self.taints.into_iter().map(|taint| taint.0).collect();
        let machine = manifest::machine(self.labels.into_iter().collect(), taints, capacity, allocatable);
        let template = (!self.no_template).then(|| Machine {
            capacity: overlaid(machine.capacity.clone(), &self.template_capacity),
            allocatable: overlaid(machine.allocatable.clone(), &self.template_capacity),
            ..machine.clone()
        });
        let group = GroupSpec {
            name,
            bounds: Bounds { min, max },
            machine,
            details: GroupDetails { template, overrides: self.options.into(), price: self.price.map(|price| price.0) },
            attach_limits: self.attach_limits,
            boot: self.boot.map_or(Span::minutes(1), |boot| boot.0),
            shutdown: self.shutdown.map_or(Span::seconds(10), |shutdown| shutdown.0),
            ready_after: self.ready_after.0,
            gpus_after: self.gpus_after.0,
            startup_taint: self.startup_taint.map(|startup| (startup.taint.0, startup.lasts.0)),
            managed: !self.unmanaged,
        };
        Ok((group, self.size.map_or(min, |size| size.0)))
    }
}

/// The entries of a file that holds a group or a list of them, and nothing else, each with its line.
pub fn group_entries(text: &str) -> Result<Vec<(Value, u64)>, String> {
    let mut entries = Vec::new();
    let take = |entry, line| {
        entries.push((entry, line));
        Ok::<_, Infallible>(())
    };
    manifest::each_object(text, take).map_err(|error| error.to_string())?;
    if entries.is_empty() { Err("there is no group in the text".into()) } else { Ok(entries) }
}

pub fn group_specs(entries: &[(Value, u64)]) -> Result<Vec<GroupSpec>, String> {
    let mut names = BTreeSet::new();
    let mut spec = |entry| match typed::<GroupEntry>(entry)?.spec()? {
        (group, _) if !names.insert(group.name.clone()) => Err(format!("{} is named twice", group.name)),
        (group, _) => Ok(group),
    };
    entries.iter().map(|(entry, line)| spec(entry).map_err(|cause| format!("line {line}: {cause}"))).collect()
}

fn overlaid(mut resources: Resources, changes: &Amounts) -> Resources {
    changes.0.iter().for_each(|(name, amount)| resources.set(name, amount));
    resources
}

impl From<Options> for GroupOverrides {
    fn from(options: Options) -> Self {
        Self {
            utilisation_threshold: options.scale_down_utilization_threshold.map(|it| it.0),
            gpu_utilisation_threshold: options.scale_down_gpu_utilization_threshold.map(|it| it.0),
            unneeded_time: options.scale_down_unneeded_time.map(|it| it.0),
            unready_time: options.scale_down_unready_time.map(|it| it.0),
            provision_time: options.max_node_provision_time.map(|it| it.0),
            startup_time: options.max_node_startup_time.map(|it| it.0),
            ignore_daemon_utilisation: options.ignore_daemon_sets_utilization,
            zero_or_max: options.zero_or_max_node_scaling,
        }
    }
}
