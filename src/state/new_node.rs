//! What a group's next node will look like.

use super::world::World;
use crate::{
    fit::{Blueprint, Index},
    model::*,
};

/// The priority of `system-node-critical`. Such a pod makes room for itself on any node.
const NODE_CRITICAL: i32 = 2_000_001_000;
/// A DaemonSet made this shortly before a sample may not have had its pod on the node yet.
const ROLLOUT_TIME: Span = Span::minutes(1);
/// Taints that tell of one node's condition.
const CONDITION_TAINT_PREFIXES: [&str; 2] = ["node.kubernetes.io/", "node.cloudprovider.kubernetes.io/"];
const CONDITION_TAINTS: [&str; 2] = ["cloud.google.com/impending-node-termination", "NodeWithImpairedVolumes"];
/// Providers' templates often lack the older names, which kubelets still set.
const LABEL_ALIASES: [(&str, &str); 3] = [
    ("node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"),
    (ZONE_LABEL, BETA_ZONE_LABEL),
    (REGION_LABEL, BETA_REGION_LABEL),
];

#[derive(Debug)]
pub struct NewNode {
    pub machine: Machine,
    /// Allocatable, less its DaemonSet and mirror pods.
    pub free: Resources,
    pub blueprint: Blueprint,
}

impl NewNode {
    /// From the sample if there is one, else from the provider's template.
    pub(super) fn describe(world: &World, index: &mut Index, group: &Str, sample: Option<&Sample>) -> Option<Self> {
        let machine = match sample {
            Some(sample) => &sample.machine,
            None => world.groups.get(group)?.details.as_ref()?.template.as_ref()?,
        };
        let observed = sample.filter(|sample| !sample.provisional);
        let machine = sanitised(&world.policy.templates, machine);
        let machine = if observed.is_some() { machine } else { with_aliases(machine) };
        let residents = residents(world, &machine, observed);
        let mut free = machine.allocatable.clone();
        residents.iter().for_each(|pod| free.add(&pod.requests, -1));
        let attach_limits = sample.map(|sample| sample.attach_limits.clone()).unwrap_or_default();
        Some(Self { blueprint: index.blueprint(&machine, &residents, attach_limits), machine, free })
    }
}

/// Without what is true of one node alone, or only while it starts.
pub fn sanitised(policy: &TemplatePolicy, machine: &Machine) -> Machine {
    let passing = |key: &Str| {
        CONDITION_TAINT_PREFIXES.iter().any(|prefix| key.starts_with(prefix))
            || CONDITION_TAINTS.contains(&&**key)
            || policy.is_startup_taint(key)
            || policy.is_status_taint(key)
    };
    Machine {
        labels: machine.labels.filtered(|key| key != HOSTNAME_LABEL),
        taints: machine.taints.iter().filter(|taint| !passing(&taint.key)).cloned().collect(),
        capacity: machine.capacity.clone(),
        allocatable: machine.allocatable.clone(),
    }
}

fn with_aliases(mut machine: Machine) -> Machine {
    for (label, alias) in LABEL_ALIASES {
        if let (Some(value), None) = (machine.labels.get(label).cloned(), machine.labels.get(alias)) {
            machine.labels.insert(alias.into(), value);
        }
    }
    machine
}

fn residents(world: &World, machine: &Machine, sample: Option<&Sample>) -> Vec<PodTemplate> {
    let daemon_set = |pod: &PodTemplate| {
        let owner = pod.controller.as_ref().filter(|owner| owner.source() == Some(Source::DaemonSets))?;
        Some(Key::new(pod.namespace.clone(), owner.name.clone()))
    };
    let outlived = |pod: &PodTemplate| daemon_set(pod).is_some() && world.workload(pod).is_none();
    let mut pods: Vec<_> = sample.iter().flat_map(|it| &it.residents).filter(|pod| !outlived(pod)).cloned().collect();
    let sampled: Vec<_> = pods.iter().filter_map(daemon_set).collect();
    for (id, object) in world.objects_in(Source::DaemonSets, None) {
        let Object::Workload(workload) = object else { continue };
        let Some(pod) = workload.daemon.as_deref().filter(|_| !sampled.contains(&id.key)) else { continue };
        // A sample that lacks the pod is believed, unless the DaemonSet is newer or will force its way in.
        let expected = sample.is_none_or(|sample| world.log_time(workload.created) + ROLLOUT_TIME > sample.taken)
            || world.policy.templates.force_daemon_sets
            || (pod.priority >= Some(NODE_CRITICAL) && !pod.never_preempts);
        let admitted = pod.selects(&Str::default(), &machine.labels)
            && !machine.taints.iter().any(|taint| taint.repels(&pod.tolerations));
        if expected && admitted {
            pods.push(pod.clone());
        }
    }
    pods.retain(|pod| !world.policy.is_expendable(pod));
    pods
}
