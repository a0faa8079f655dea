//! A pod's metadata and spec, as the template that its replicas share.

use std::collections::BTreeMap;

use serde::{Deserialize, de::IgnoredAny};

use super::{
    meta::{Metadata, non_empty},
    node::EffectName,
    requests::{Container, Demand, Granted, Requirements, ResourceList},
    selector::{LabelSelector, NodeTerms, Term, equalities},
    topology::{EBS, GCE_PD},
};
use crate::model::*;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub node_name: String,
    pub scheduling_gates: Vec<IgnoredAny>,
    pub host_network: bool,
    containers: Option<Vec<Container>>,
    init_containers: Vec<Container>,
    resources: Requirements,
    overhead: ResourceList,
    priority: Option<i32>,
    priority_class_name: String,
    preemption_policy: String,
    scheduler_name: String,
    node_selector: BTreeMap<Str, Str>,
    affinity: Affinity,
    tolerations: Vec<TolerationSpec>,
    topology_spread_constraints: Vec<SpreadSpec>,
    volumes: Vec<VolumeSpec>,
    termination_grace_period_seconds: Option<i64>,
    resource_claims: Vec<IgnoredAny>,
}

impl PodSpec {
    pub fn template(self, metadata: &Metadata, controller: Option<Owner>, granted: &Granted) -> PodTemplate {
        let role = role(metadata, controller.as_ref());
        let demand = Demand {
            containers: self.containers(),
            init_containers: &self.init_containers,
            pod_level: &self.resources,
            overhead: &self.overhead,
        };
        let requests = demand.total(granted);
        let (host_ports, eviction, opaque) = (self.host_ports(), self.eviction(metadata), self.opaque(metadata));
        let delay = metadata.annotation("cluster-autoscaler.kubernetes.io/pod-scale-up-delay");
        let Affinity { node_affinity, pod_affinity, pod_anti_affinity } = self.affinity;
        let spread = self.topology_spread_constraints.into_iter();
        let preferred = node_affinity.preferred.iter().filter(|term| term.weight != 0);
        PodTemplate {
            namespace: metadata.namespace.clone(),
            labels: metadata.labels().filtered(|key| !PER_POD_LABELS.contains(&key)),
            // A mirror pod's controller is its node, which would give each one a template of its own.
            controller: controller.filter(|owner| role != Role::Mirror || owner.kind != "Node"),
            role,
            requests,
            priority: self.priority.or(match &*self.priority_class_name {
                "system-cluster-critical" => Some(2_000_000_000),
                "system-node-critical" => Some(2_000_001_000),
                _ => None,
            }),
            never_preempts: self.preemption_policy == "Never",
            scheduler: non_empty(&self.scheduler_name).unwrap_or("default-scheduler").into(),
            node_selector: equalities(self.node_selector),
            node_affinity: node_affinity.required.as_ref().map(NodeTerms::selector),
            tolerations: self.tolerations.into_iter().filter_map(TolerationSpec::parsed).collect(),
            host_ports,
            affinity: pod_affinity.required.into_iter().map(|term| term.parsed(metadata)).collect(),
            anti_affinity: pod_anti_affinity.required.into_iter().map(|term| term.parsed(metadata)).collect(),
            spread: spread.filter_map(|constraint| constraint.parsed(metadata)).collect(),
            disks: self.volumes.iter().filter_map(VolumeSpec::disk).collect(),
            eviction,
            scale_up_delay: delay.and_then(|text| super::duration(text).ok()),
            preferred_nodes: preferred.filter_map(|term| Some((term.weight, term.preference.parsed()?))).collect(),
            opaque,
        }
    }

    pub fn claims(&self, pod: &str) -> Vec<Str> {
        let claim = |volume: &VolumeSpec| match &volume.persistent_volume_claim {
            Some(source) => Some(source.claim_name.clone()),
            None => volume.ephemeral.map(|_| format!("{pod}-{}", volume.name).into()),
        };
        let mut claims: Vec<_> = self.volumes.iter().filter_map(claim).collect();
        claims.sort();
        claims.dedup();
        claims.shrink_to_fit();
        claims
    }

    fn containers(&self) -> &[Container] {
        self.containers.as_deref().unwrap_or_default()
    }

    fn host_ports(&self) -> Vec<HostPort> {
        let running = self.init_containers.iter().filter(|container| container.is_sidecar()).chain(self.containers());
        let ports = running.flat_map(|container| &container.ports).filter_map(|port| {
            let number = if port.host_port == 0 && self.host_network { port.container_port } else { port.host_port };
            (number > 0).then(|| HostPort {
                port: number,
                protocol: non_empty(&port.protocol).unwrap_or("TCP").into(),
                ip: non_empty(&port.host_ip).filter(|ip| *ip != "0.0.0.0").map(Str::from),
            })
        });
        ports.collect()
    }

    fn eviction(&self, metadata: &Metadata) -> EvictionTerms {
        let excused = metadata.annotation("cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes");
        let blocks = |volume: &&VolumeSpec| {
            volume.is_local() && !excused.is_some_and(|names| names.split(',').any(|name| name == volume.name))
        };
        EvictionTerms {
            grace: Span::seconds(self.termination_grace_period_seconds.unwrap_or(30)),
            safe_to_evict: match metadata.annotation("cluster-autoscaler.kubernetes.io/safe-to-evict") {
                Some("true") => Some(SafeToEvict::Yes),
                Some("false") => Some(SafeToEvict::No),
                Some("on-completion") => Some(SafeToEvict::OnCompletion),
                _ => None,
            },
            local_volume: self.volumes.iter().find(blocks).map(|volume| volume.name.as_str().into()),
            evict_daemon: metadata
                .annotation("cluster-autoscaler.kubernetes.io/enable-ds-eviction")
                .map(|value| value == "true"),
        }
    }

    fn opaque(&self, metadata: &Metadata) -> Option<Opaque> {
        const CONSUMES_REQUEST: [&str; 2] = [
            "autoscaling.x-k8s.io/consume-provisioning-request",
            "cluster-autoscaler.kubernetes.io/consume-provisioning-request",
        ];
        if !self.resource_claims.is_empty() {
            return Some(Opaque::ResourceClaims);
        }
        CONSUMES_REQUEST.iter().any(|key| metadata.annotation(key).is_some()).then_some(Opaque::ProvisioningRequest)
    }
}

fn role(metadata: &Metadata, controller: Option<&Owner>) -> Role {
    if metadata.annotation("kubernetes.io/config.mirror").is_some() {
        Role::Mirror
    } else if controller.is_some_and(|owner| owner.kind == "DaemonSet")
        || metadata.annotation("cluster-autoscaler.kubernetes.io/daemonset-pod") == Some("true")
    {
        Role::Daemon
    } else {
        Role::Ordinary
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Affinity {
    node_affinity: NodeAffinity,
    pod_affinity: PodAffinity,
    pod_anti_affinity: PodAffinity,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct NodeAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: Option<NodeTerms>,
    #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
    preferred: Vec<PreferredTerm>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PreferredTerm {
    weight: i32,
    preference: Term,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PodAffinity {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    required: Vec<PodTermSpec>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodTermSpec {
    topology_key: Str,
    label_selector: Option<LabelSelector>,
    namespaces: Vec<Str>,
    namespace_selector: Option<LabelSelector>,
    match_label_keys: Vec<Str>,
    mismatch_label_keys: Vec<Str>,
}

impl PodTermSpec {
    fn parsed(mut self, pod: &Metadata) -> PodTerm {
        if self.namespaces.is_empty() && self.namespace_selector.is_none() {
            self.namespaces.push(pod.namespace.clone());
        }
        let selector = self.label_selector.map(|LabelSelector(selector)| {
            let selector = with_own_values(selector, &self.match_label_keys, Operator::In, pod);
            with_own_values(selector, &self.mismatch_label_keys, Operator::NotIn, pod)
        });
        PodTerm {
            topology_key: self.topology_key,
            selector,
            namespaces: self.namespaces,
            namespace_selector: self.namespace_selector.map(|selector| selector.0),
        }
    }
}

/// Merges in `matchLabelKeys` or `mismatchLabelKeys`, unless the API server did so when it created the pod.
fn with_own_values(mut selector: Selector, keys: &[Str], operator: Operator, pod: &Metadata) -> Selector {
    for (key, value) in keys.iter().filter_map(|key| pod.labels.get_key_value(key)) {
        if !selector.0.iter().any(|held| held.key == *key && held.operator == operator && held.values.len() == 1) {
            selector.0.push(Requirement { key: key.clone(), operator, values: vec![value.clone()] });
        }
    }
    selector.0.sort();
    selector
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SpreadSpec {
    topology_key: Str,
    when_unsatisfiable: String,
    label_selector: Option<LabelSelector>,
    match_label_keys: Vec<Str>,
    max_skew: u32,
    min_domains: Option<u32>,
    node_affinity_policy: String,
    node_taints_policy: String,
}

impl SpreadSpec {
    fn parsed(self, pod: &Metadata) -> Option<Spread> {
        (self.when_unsatisfiable != "ScheduleAnyway").then(|| Spread {
            topology_key: self.topology_key,
            selector: self.label_selector.map(|it| with_own_values(it.0, &self.match_label_keys, Operator::In, pod)),
            max_skew: self.max_skew.max(1),
            min_domains: self.min_domains.unwrap_or(1),
            honours_node_affinity: self.node_affinity_policy != "Ignore",
            honours_taints: self.node_taints_policy == "Honor",
        })
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TolerationSpec {
    key: Str,
    operator: String,
    value: Str,
    effect: EffectName,
}

impl TolerationSpec {
    /// As in kube-scheduler 1.34, any other operator tolerates nothing.
    fn parsed(self) -> Option<Toleration> {
        let value = match &*self.operator {
            "" | "Equal" => Some(self.value),
            "Exists" => None,
            _ => return None,
        };
        Some(Toleration { key: self.key, value, effect: self.effect.parsed() })
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct VolumeSpec {
    name: String,
    persistent_volume_claim: Option<ClaimSource>,
    ephemeral: Option<IgnoredAny>,
    host_path: Option<IgnoredAny>,
    empty_dir: Option<EmptyDir>,
    aws_elastic_block_store: Option<DiskSource>,
    gce_persistent_disk: Option<DiskSource>,
    iscsi: Option<DiskSource>,
    rbd: Option<DiskSource>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSource {
    claim_name: Str,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct EmptyDir {
    medium: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DiskSource {
    #[serde(rename = "volumeID", alias = "pdName", alias = "iqn", alias = "image")]
    id: String,
    pool: String,
    read_only: bool,
}

impl VolumeSpec {
    fn is_local(&self) -> bool {
        self.host_path.is_some() || self.empty_dir.as_ref().is_some_and(|dir| dir.medium != "Memory")
    }

    fn disk(&self) -> Option<InlineDisk> {
        let (id, shareable, driver) = if let Some(disk) = &self.aws_elastic_block_store {
            (format!("ebs:{}", disk.id), false, Some(EBS.driver))
        } else if let Some(disk) = &self.gce_persistent_disk {
            (format!("gce:{}", disk.id), disk.read_only, Some(GCE_PD.driver))
        } else if let Some(disk) = &self.iscsi {
            (format!("iscsi:{}", disk.id), disk.read_only, None)
        } else {
            // Monitors are not compared, so like-named images of two Ceph clusters count as one.
            let disk = self.rbd.as_ref()?;
            (format!("rbd:{}/{}", non_empty(&disk.pool).unwrap_or("rbd"), disk.id), disk.read_only, None)
        };
        Some(InlineDisk { id: id.into(), shareable, driver: driver.map(Str::from) })
    }
}
