//! The API server, as the autoscaler calls it: lists, consistent reads, node writes and evictions.

use super::{Violation, cluster::Cluster};
use crate::{
    engine::{Command, Input, Inspection, NodeIdentity},
    model::*,
};

impl Cluster {
    /// What the watches deliver when they start.
    pub fn listing(&self) -> impl Iterator<Item = Input> {
        let objects = self.objects.iter().map(|(id, object)| Input::Object(id.clone(), object.clone()));
        let pods = self.pods.values().map(|live| Input::Pod(live.seen()));
        Source::ALL.map(Input::Listing).into_iter().chain(objects).chain(pods).chain(Source::ALL.map(Input::Listed))
    }

    pub fn inspect(&self, node: &Str) -> Inspection {
        let pods = self.pods_on(node).iter().map(|live| live.seen()).collect();
        Inspection { node: self.hosts.get(node).map(|host| host.node.clone()), pods }
    }

    pub fn identities(&self) -> Vec<NodeIdentity> {
        let identity = |node: &Node| NodeIdentity { name: node.name.clone(), provider_id: node.provider_id.clone() };
        self.hosts.values().map(|host| identity(&host.node)).collect()
    }

    /// Of the Node that a command writes to.
    pub fn node_version(&self, command: &Command) -> Option<u64> {
        let Command::Act(Intent { action, .. }) = command else { return None };
        let node = action.node().filter(|_| !matches!(action, Action::Evict { .. }))?;
        self.hosts.get(node).map(|host| host.version)
    }

    /// `now` is by the caller's clock.
    pub fn act(&mut self, action: &Action, now: Time) -> Result<(), Fault> {
        if let Action::Evict { pod, grace, .. } = action {
            return self.evict(pod.uid, *grace);
        }
        let Some(name) = action.node() else { return Ok(()) };
        let host = self.hosts.get(name).ok_or_else(|| Fault::other("NotFound", format!("nodes {name:?} not found")))?;
        if matches!(action, Action::Seal { .. }) && host.node.closure.is_none() {
            return Err(Fault::other("Conflict", format!("node {name} is not closed")));
        }
        self.update_node(name, |node| match *action {
            Action::Mark { candidate, .. } => {
                node.candidate_since = candidate.then_some(node.candidate_since.unwrap_or(now));
            }
            Action::Close { cordon, .. } => {
                let closure = node.closure.get_or_insert_default();
                closure.owns_cordon = Some(closure.owns_cordon == Some(true) || (cordon && !node.cordoned));
                node.cordoned |= cordon;
            }
            Action::Seal { .. } => node.closure.iter_mut().for_each(|closure| closure.deleting_since = Some(now)),
            Action::Open { uncordon, .. } => {
                let owns_cordon = node.closure.take().is_some_and(|closure| closure.owns_cordon != Some(false));
                node.cordoned &= !(uncordon && owns_cordon);
            }
            _ => {}
        });
        Ok(())
    }

    fn evict(&mut self, uid: Uid, grace: Span) -> Result<(), Fault> {
        let Some(live) = self.pods.get(&uid).filter(|live| live.pod.status.deleted.is_none()).cloned() else {
            return Ok(());
        };
        if live.pod.status.phase == Phase::Running {
            match &self.budgets.selecting(&live)[..] {
                [] => {}
                [budget] => {
                    let standing = self.standing(budget);
                    // An unready pod may go as long as the budget is met without it.
                    let spare = !live.pod.status.ready && standing.desired > 0 && standing.healthy >= standing.desired;
                    if standing.allowed() == 0 && !spare {
                        let message = "Cannot evict pod as it would violate the pod's disruption budget.";
                        return Err(Fault::other("TooManyRequests", message));
                    }
                }
                _ => {
                    let message = "This pod has more than one PodDisruptionBudget, \
                                   which the eviction subresource does not support.";
                    return Err(Fault::other("InternalError", message));
                }
            }
        }
        if !live.is_ordinary() {
            self.tally.daemon_evictions += 1;
        } else {
            self.tally.evictions += 1;
            if live.spec.template.eviction.safe_to_evict.is_some_and(|safe| safe != SafeToEvict::Yes) {
                self.tally.violations.push((self.agenda.now, Violation::ProtectedPodEvicted(live.key())));
            }
        }
        self.delete_pod(uid, Some(grace), Some("EvictionByEvictionAPI"));
        Ok(())
    }
}
