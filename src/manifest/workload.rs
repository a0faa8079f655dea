//! Controllers of pods, and disruption budgets.

use std::collections::BTreeMap;

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use super::{
    meta::{Manifest, Metadata},
    pod_spec::PodSpec,
    requests::Granted,
    selector::LabelSelector,
};
use crate::model::*;

/// The spec of a ReplicaSet, ReplicationController, StatefulSet or Job.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Replicated {
    #[serde(alias = "parallelism")]
    replicas: Option<u32>,
}

impl Manifest<Replicated, IgnoredAny> {
    pub fn workload(&self) -> Workload {
        Workload { replicas: Some(self.spec.replicas.unwrap_or(1)), ..bare_workload(&self.metadata) }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct DaemonSetSpec {
    template: TemplateSpec,
}

impl Manifest<DaemonSetSpec, IgnoredAny> {
    pub fn workload(self) -> Workload {
        let owner = Owner { api_group: "apps".into(), kind: "DaemonSet".into(), name: self.metadata.name.clone() };
        let daemon = self.spec.template.pod_template(self.metadata.namespace.clone(), Some(owner));
        Workload { daemon: Some(Box::new(daemon)), ..bare_workload(&self.metadata) }
    }
}

fn bare_workload(metadata: &Metadata) -> Workload {
    Workload { replicas: None, controller: metadata.controller(), daemon: None, created: metadata.created() }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct TemplateSpec {
    metadata: Metadata,
    spec: PodSpec,
}

impl TemplateSpec {
    pub fn pod_template(mut self, namespace: Str, controller: Option<Owner>) -> PodTemplate {
        self.metadata.namespace = namespace;
        let of_daemon_set = controller.as_ref().and_then(Owner::source) == Some(Source::DaemonSets);
        let host_network = self.spec.host_network;
        let mut template = self.spec.template(&self.metadata, controller, &Granted::default());
        for toleration in daemon_tolerations(host_network).filter(|_| of_daemon_set) {
            if !template.tolerations.contains(&toleration) {
                template.tolerations.push(toleration);
            }
        }
        template
    }
}

/// What the DaemonSet controller adds to its pods.
fn daemon_tolerations(host_network: bool) -> impl Iterator<Item = Toleration> {
    let always = [
        ("node.kubernetes.io/not-ready", Effect::NoExecute),
        ("node.kubernetes.io/unreachable", Effect::NoExecute),
        ("node.kubernetes.io/disk-pressure", Effect::NoSchedule),
        ("node.kubernetes.io/memory-pressure", Effect::NoSchedule),
        ("node.kubernetes.io/pid-pressure", Effect::NoSchedule),
        (UNSCHEDULABLE_TAINT, Effect::NoSchedule),
    ];
    let network = host_network.then_some(("node.kubernetes.io/network-unavailable", Effect::NoSchedule));
    always.into_iter().chain(network).map(|(key, effect)| Toleration {
        key: key.into(),
        value: None,
        effect: Some(effect),
    })
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BudgetSpec {
    selector: Option<LabelSelector>,
    min_available: Option<CountOrPercent>,
    max_unavailable: Option<CountOrPercent>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct BudgetStatus {
    observed_generation: i64,
    disruptions_allowed: u32,
    current_healthy: u32,
    expected_pods: u32,
    disrupted_pods: BTreeMap<String, IgnoredAny>,
}

impl Manifest<BudgetSpec, BudgetStatus> {
    pub fn budget(self) -> Budget {
        let Self { metadata, spec, status } = self;
        Budget {
            selector: spec.selector.map(|selector| selector.0),
            min_available: spec.min_available.map(|portion| portion.0),
            max_unavailable: spec.max_unavailable.map(|portion| portion.0),
            allowed: if status.observed_generation < metadata.generation { 0 } else { status.disruptions_allowed },
            healthy: status.current_healthy,
            expected: status.expected_pods,
            disrupted: status.disrupted_pods.len().try_into().unwrap_or(u32::MAX),
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "Value")]
struct CountOrPercent(Portion);

impl TryFrom<Value> for CountOrPercent {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let count = || Some(Portion::Count(value.as_u64()?.try_into().ok()?));
        let percent = || Some(Portion::Percent(value.as_str()?.strip_suffix('%')?.parse().ok()?));
        count().or_else(percent).map(Self).ok_or("expected a count such as 2, or a percentage such as \"50%\"")
    }
}
