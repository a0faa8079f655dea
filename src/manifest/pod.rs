//! Pods, with what they have in common held once.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::{
    bounded,
    meta::{Conditions, Manifest, non_empty},
    pod_spec::PodSpec,
    requests::{ContainerStatus, Granted},
    selector::take_pin,
};
use crate::{engine::SeenPod, model::*};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    phase: String,
    reason: String,
    conditions: Conditions,
    nominated_node_name: String,
    container_statuses: Vec<ContainerStatus>,
    init_container_statuses: Vec<ContainerStatus>,
}

impl Manifest<PodSpec, Status> {
    pub fn pod(self, shared: &mut Shared) -> SeenPod {
        let status = self.pod_status(shared);
        let Self { metadata, spec, status: reported } = self;
        let claims = spec.claims(&metadata.name);
        let granted = Granted {
            containers: [&reported.container_statuses, &reported.init_container_statuses],
            resize_infeasible: reported.conditions.get("PodResizePending").is_some_and(|it| it.reason == "Infeasible"),
        };
        let mut template = spec.template(&metadata, metadata.controller(), &granted);
        let pinned_to = take_pin(&mut template.node_affinity).map(|node| shared.text(&node));
        let (template, digest) = shared.template(template);
        let own_labels: Vec<_> = (PER_POD_LABELS.into_iter())
            .filter_map(|key| metadata.labels.get(key).map(|value| (shared.text(key), value.clone())))
            .collect();
        let pod = Pod {
            uid: metadata.uid("Pod"),
            created: metadata.created(),
            name: metadata.name,
            template: digest,
            status,
            own_labels: own_labels.into_iter().collect(),
            claims,
            pinned_to,
        };
        SeenPod { pod, template }
    }

    fn pod_status(&self, shared: &mut Shared) -> PodStatus {
        let Status { phase, reason, conditions, nominated_node_name, .. } = &self.status;
        let mut text = |text: &str| non_empty(text).map(|text| shared.text(bounded(text)));
        let node = text(&self.spec.node_name);
        let refusal = conditions.get("PodScheduled").filter(|it| it.status == "False" && it.reason == "Unschedulable");
        let unscheduled = match refusal {
            _ if node.is_some() => None,
            _ if !self.spec.scheduling_gates.is_empty() => Some(Unscheduled::Gated),
            refusal => refusal.map(|it| Unscheduled::Refused { message: text(&it.message).unwrap_or_default() }),
        };
        let disruption = conditions.get("DisruptionTarget").filter(|it| it.status == "True");
        PodStatus {
            phase: match &**phase {
                "" | "Pending" => Phase::Pending,
                "Succeeded" => Phase::Succeeded,
                "Failed" => Phase::Failed,
                _ => Phase::Running,
            },
            ready: conditions.holds("Ready"),
            node,
            unscheduled,
            deleted: self.metadata.deleted(),
            end_reason: disruption.and_then(|it| text(&it.reason)).or_else(|| text(reason)),
            nominated: text(nominated_node_name),
        }
    }
}

/// Recent templates, node names and messages. Each cache is emptied when full, which only costs some sharing.
#[derive(Default)]
pub struct Shared {
    templates: FxHashMap<Arc<PodTemplate>, Digest>,
    texts: FxHashSet<Str>,
}

impl Shared {
    /// Lists come in name order, which keeps replicas together.
    const MAX_TEMPLATES: usize = 1024;
    /// Well over the number of nodes in the largest cluster.
    const MAX_TEXTS: usize = 16_384;

    fn template(&mut self, template: PodTemplate) -> (Arc<PodTemplate>, Digest) {
        if let Some((held, digest)) = self.templates.get_key_value(&template) {
            return (held.clone(), *digest);
        }
        if self.templates.len() >= Self::MAX_TEMPLATES {
            self.templates.clear();
        }
        let (digest, template) = (Digest::of(&template), Arc::new(template));
        self.templates.insert(template.clone(), digest);
        (template, digest)
    }

    fn text(&mut self, text: &str) -> Str {
        if let Some(held) = self.texts.get(text) {
            return held.clone();
        }
        if self.texts.len() >= Self::MAX_TEXTS {
            self.texts.clear();
        }
        let text = Str::from(text);
        self.texts.insert(text.clone());
        text
    }
}
