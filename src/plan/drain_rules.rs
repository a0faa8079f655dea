//! What a drain would do with a pod, and which pods forbid one.

use rustc_hash::FxHashMap;

use super::Clock;
use crate::{model::*, state::World};

const SYSTEM_NAMESPACE: &str = "kube-system";
/// A pod that is still there this long after its grace period is stuck, as on a node that is dead.
const TERMINATION_SLACK: Span = Span::seconds(30);

pub type NamedBudget<'a> = (&'a Key, &'a Budget);

#[derive(Debug)]
pub enum Fate<'a> {
    /// It goes down with the node: a mirror pod, or one that has ended or is stuck terminating.
    Ignored,
    Daemon,
    Leaves {
        /// False if it is expendable, or its replacement exists already.
        needs_room: bool,
        /// The budget that its eviction draws on.
        budget: Option<NamedBudget<'a>>,
    },
    Blocks(Blocker),
}

impl Fate<'_> {
    pub fn needs_draining(&self) -> bool {
        !matches!(self, Self::Ignored | Self::Daemon)
    }
}

pub struct DrainRules<'a> {
    world: &'a World,
    budgets: FxHashMap<(Digest, Labels), Vec<NamedBudget<'a>>>,
}

impl<'a> DrainRules<'a> {
    pub fn new(world: &'a World) -> Self {
        Self { world, budgets: FxHashMap::default() }
    }

    /// When to stop waiting for a terminating pod.
    pub fn stuck_at(world: &World, pod: &Pod) -> Option<Time> {
        pod.status.deleted.map(|grace_end| world.log_time(grace_end) + TERMINATION_SLACK)
    }

    pub fn fate(&mut self, clock: &mut Clock, pod: &Pod, template: &PodTemplate) -> Fate<'a> {
        let stuck = Self::stuck_at(self.world, pod).is_some_and(|time| !clock.is_before(time));
        if stuck || pod.status.finished() || template.role == Role::Mirror {
            return Fate::Ignored;
        }
        if template.role == Role::Daemon {
            return Fate::Daemon;
        }
        let expendable = self.world.policy.is_expendable(template);
        let (world, budgets) = (self.world, self.budgets_of(pod, template));
        let blocker = match template.eviction.safe_to_evict {
            Some(SafeToEvict::No) => Some(Blocker::NotSafeToEvict),
            _ if expendable => None,
            _ => blocker(world, clock, pod, template, !budgets.is_empty()),
        };
        if let Some(blocker) =
            blocker.or_else(|| would_return(&world.policy.drain, pod, template).then_some(Blocker::WouldReturn))
        {
            return Fate::Blocks(blocker);
        }
        // The Eviction API consults no budget for these.
        let terminating = pod.status.deleted.is_some();
        let budgets = if terminating || pod.status.phase == Phase::Pending { &[] } else { budgets };
        if budgets.len() > 1 {
            return Fate::Blocks(Blocker::SeveralBudgets { budgets: budgets.iter().map(|it| it.0.clone()).collect() });
        }
        let source = template.controller.as_ref().and_then(Owner::source);
        let replaced = terminating && matches!(source, Some(Source::ReplicaSets | Source::ReplicationControllers));
        Fate::Leaves { needs_room: !expendable && !replaced, budget: budgets.first().copied() }
    }

    fn budgets_of(&mut self, pod: &Pod, template: &PodTemplate) -> &[NamedBudget<'a>] {
        let world = self.world;
        self.budgets.entry((pod.template, pod.own_labels.clone())).or_insert_with(|| {
            let label = |key: &str| template.labels.get(key).or_else(|| pod.own_labels.get(key));
            let selects = |budget: &Budget| budget.selector.as_ref().is_some_and(|it| it.matches_with(label));
            let selecting = |(id, object): (&'a ObjectId, &'a Object)| match object {
                Object::Budget(budget) if selects(budget) => Some((&id.key, &**budget)),
                _ => None,
            };
            world.objects_in(Source::Budgets, Some(template.namespace.clone())).filter_map(selecting).collect()
        })
    }
}

/// The scheduler prefers the emptiest node, which the one being drained would be.
fn would_return(policy: &DrainPolicy, pod: &Pod, template: &PodTemplate) -> bool {
    let tolerates = |key| !Taint::no_schedule(key).repels(&template.tolerations);
    template.controller.is_some()
        && pod.status.deleted.is_none()
        && tolerates(TO_BE_DELETED_TAINT)
        && (!policy.cordon || tolerates(UNSCHEDULABLE_TAINT))
}

fn blocker(world: &World, clock: &mut Clock, pod: &Pod, template: &PodTemplate, budgeted: bool) -> Option<Blocker> {
    let policy = &world.policy.drain;
    if let Some(why) = template.opaque {
        return Some(Blocker::Opaque { why });
    }
    let source = template.controller.as_ref().and_then(Owner::source);
    if policy.skip_custom_controllers && source.is_some() {
        let Some(workload) = world.workload(template) else { return Some(Blocker::ControllerNotFound) };
        let counts_replicas = matches!(source, Some(Source::ReplicaSets | Source::ReplicationControllers));
        if counts_replicas && workload.replicas.is_some_and(|replicas| replicas < policy.min_replicas) {
            return Some(Blocker::MinReplicas { min: policy.min_replicas });
        }
    }
    match template.eviction.safe_to_evict {
        Some(SafeToEvict::Yes) => return None,
        Some(SafeToEvict::OnCompletion) => return Some(Blocker::OnCompletion),
        _ => {}
    }
    if template.controller.is_none() || (policy.skip_custom_controllers && source.is_none()) {
        return Some(Blocker::NotReplicated);
    }
    let unguarded_system_pod = policy.skip_system_pods && template.namespace == SYSTEM_NAMESPACE && !budgeted;
    if unguarded_system_pod && clock.is_before(world.log_time(pod.created) + policy.system_pod_timeout) {
        return Some(Blocker::SystemPod);
    }
    let volume = template.eviction.local_volume.clone().filter(|_| policy.skip_local_storage);
    volume.map(|volume| Blocker::LocalStorage { volume })
}
