//! The pods that want a node, in batches of those that the planner need not tell apart.

use std::{cmp::Reverse, sync::Arc};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::Pass;
use crate::{
    fit::{NodeId, Shape, Tenant},
    model::*,
    state::Readiness,
};

/// How long the scheduler is given to fill a node that has just joined, before its pods are planned for again.
const BINDING_TIME: Span = Span::seconds(2);

#[derive(Clone)]
pub(super) struct Batch {
    pub shape: Shape,
    pub template: Arc<PodTemplate>,
    pub digest: Digest,
    /// Those without a seat. The oldest is last, and is seated first.
    pub pods: Vec<Tenant>,
    pub failed_by: Vec<Str>,
    pub entitlement: Entitlement,
    /// For `first_fit`, over the nodes of the `Seating`.
    pub cursor: usize,
}

/// What a pod may ask for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Entitlement {
    NewNode,
    /// Room that there is, but no purchase until it is this old.
    Young(Span),
    /// The same while the scheduler fills the node that it awaited. Its verdict stands meanwhile.
    Binding,
    /// The room that the scheduler is making for it.
    Nominated(NodeId),
}

/// The verdicts of a pass that are news.
#[derive(Default)]
pub(super) struct Findings(IndexMap<PodVerdict, Vec<PodRef>, FxBuildHasher>);

impl Findings {
    pub fn add<'p>(&mut self, pass: &Pass, verdict: PodVerdict, pods: impl IntoIterator<Item = &'p Pod>) {
        let known = |pod: &&Pod| pass.memory.pods.get(&pod.uid).is_some_and(|it| it.verdict.same_cause(&verdict));
        let news: Vec<_> = pods.into_iter().filter(|pod| !known(pod)).map(|pod| pass.world.pod_ref(pod)).collect();
        self.state(verdict, news);
    }

    /// Whether or not it is news.
    pub fn state(&mut self, verdict: PodVerdict, pods: Vec<PodRef>) {
        if !pods.is_empty() {
            self.0.entry(verdict).or_default().extend(pods);
        }
    }

    pub fn into_list(self) -> Vec<PodFinding> {
        let sorted = |mut pods: Vec<PodRef>| {
            pods.sort();
            pods
        };
        self.0.into_iter().map(|(verdict, pods)| PodFinding { verdict, pods: sorted(pods) }).collect()
    }
}

/// The highest priority first, then the largest.
pub(super) fn batches(pass: &mut Pass, findings: &mut Findings) -> Vec<Batch> {
    let (world, memory, census) = (pass.world, pass.memory, pass.census.clone());
    let mut pods: Vec<_> = world.waiting().collect();
    pods.sort_by_key(|pod| (pod.created, &pod.name));
    let mut by_key: IndexMap<_, Vec<Tenant>, FxBuildHasher> = IndexMap::default();
    for pod in pods {
        let template = world.template(pod);
        if let Some(verdict) = dismissal(&world.policy, template) {
            findings.add(pass, verdict, [&**pod]);
            continue;
        }
        let failed_by = memory.pods.get(&pod.uid).map_or(&[][..], |it| &it.failed_by);
        let nominated = pod.status.nominated.as_ref().and_then(|name| census.node(name));
        // On a dead node the victims never end, so no room comes of it.
        let nominated = nominated.filter(|it| !matches!(it.readiness, Readiness::Unready | Readiness::Deleted));
        let delay = world.policy.scale_up.new_pod_delay.max(template.scale_up_delay.unwrap_or_default());
        let entitlement = match nominated {
            Some(standing) => {
                findings.add(pass, PodVerdict::Nominated { node: standing.node.name.clone() }, [&**pod]);
                Entitlement::Nominated(standing.id)
            }
            _ if is_binding(pass, pod) => Entitlement::Binding,
            _ if delay > Span::ZERO && pass.clock.is_before(world.log_time(pod.created) + delay) => {
                Entitlement::Young(delay)
            }
            _ => Entitlement::NewNode,
        };
        let tenant = pass.layout.index.tenant(pod.clone(), template);
        let shape = pass.layout.index.shape(&pass.layout.storage, &tenant);
        by_key.entry((shape, failed_by, entitlement)).or_default().push(tenant);
    }
    let batch = |((shape, failed_by, entitlement), mut pods): ((Shape, &[Str], Entitlement), Vec<Tenant>)| {
        pods.reverse();
        let (template, digest) = (world.template(&pods[0].pod).clone(), pods[0].pod.template);
        Batch { shape, template, digest, pods, failed_by: failed_by.to_vec(), entitlement, cursor: 0 }
    };
    let mut batches: Vec<_> = by_key.into_iter().map(batch).collect();
    batches.sort_by_key(|batch| {
        let is_nominated = matches!(batch.entitlement, Entitlement::Nominated(_));
        Reverse((batch.template.priority.unwrap_or(0), is_nominated, batch.template.requests.bulk()))
    });
    batches
}

/// Why no room is sought for such a pod.
pub(super) fn dismissal(policy: &Policy, template: &PodTemplate) -> Option<PodVerdict> {
    let allowed = &policy.scale_up.allowed_schedulers;
    if !allowed.is_empty() && !allowed.contains(&template.scheduler) {
        Some(PodVerdict::OtherScheduler { scheduler: template.scheduler.clone() })
    } else if policy.is_expendable(template) {
        Some(PodVerdict::Expendable)
    } else if template.role != Role::Ordinary {
        Some(PodVerdict::Daemon)
    } else {
        template.opaque.map(|why| PodVerdict::Opaque { why })
    }
}

/// Whether a node has just joined the group that the pod awaits.
pub(super) fn is_binding(pass: &mut Pass, pod: &Pod) -> bool {
    let Some(PodMemory { verdict: PodVerdict::Awaiting { group, .. }, failed_by, .. }) = pass.memory.pods.get(&pod.uid)
    else {
        return false;
    };
    let last_join = pass.memory.groups.get(group).and_then(|memory| memory.last_join);
    failed_by.last() != Some(group) && last_join.is_some_and(|time| pass.clock.is_before(time + BINDING_TIME))
}
