//! Shadow mode: nothing carries a plan out, so each pass would find it again. Only what is new of it is kept.

use std::collections::BTreeMap;

use super::Pass;
use crate::model::*;

/// The purchases are stated whole, with all their pods, or not at all.
pub(super) fn propose_growth(pass: &mut Pass) {
    let Pass { plan, memory, .. } = pass;
    let mut causes: BTreeMap<Str, Vec<PodRef>> = BTreeMap::new();
    for purchase in &plan.purchases {
        causes.insert(purchase.resize.group.clone(), plan.causes(purchase).cloned().collect());
    }
    plan.pods.retain(|finding| !plan.purchases.iter().any(|purchase| purchase.serves(&finding.verdict)));
    let is_known = |pod: &PodRef, group: &Str| {
        memory.pods.get(&pod.uid).is_some_and(|it| it.verdict == PodVerdict::Proposed { group: group.clone() })
    };
    let stands = |Purchase { resize, .. }: &Purchase| {
        let pods = &causes[&resize.group];
        memory.groups[&resize.group].proposed_growth.as_ref() == Some(resize)
            && (pods.is_empty() || pods.iter().any(|pod| is_known(pod, &resize.group)))
    };
    if plan.purchases.iter().all(stands) {
        (plan.purchases, plan.rounds, plan.top_ups) = Default::default();
        causes.iter_mut().for_each(|(group, pods)| pods.retain(|pod| !is_known(pod, group)));
    }
    for (group, mut pods) in causes.into_iter().filter(|(_, pods)| !pods.is_empty()) {
        pods.sort();
        plan.pods.push(PodFinding { verdict: PodVerdict::Proposed { group }, pods });
    }
}

pub(super) fn propose_removals(pass: &mut Pass) {
    pass.plan.removals.retain(|removal| !pass.memory.proposes_removal(&removal.node));
}
