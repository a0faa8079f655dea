//! Whether a pod fits on a group's next node, by the plainest reading of the rules that generated pods use.

use tidelog::model::*;
use tidelog::sim::GroupSpec;

use super::truth::{TruePod, Truth};

pub fn selects(selector: &Selector, labels: &Labels) -> bool {
    selector.0.iter().all(|requirement| {
        assert_eq!(requirement.operator, Operator::In);
        labels.get(&requirement.key).is_some_and(|value| requirement.values.contains(value))
    })
}

/// With nothing else on the node, and leaving aside volumes and other pods.
pub fn fits_bare(pod: &PodTemplate, group: &GroupSpec) -> bool {
    let tolerates = |taint: &Taint| pod.tolerations.iter().any(|it| it.key.is_empty() || it.key == taint.key);
    selects(&pod.node_selector, &group.machine.labels)
        && group.machine.taints.iter().all(tolerates)
        && has_room(&[pod], group)
}

/// Beside the DaemonSets' pods, which go to every node.
pub fn fits_beside_daemons(truth: &Truth, pod: &PodTemplate, group: &GroupSpec) -> bool {
    let daemons = truth.objects.values().filter_map(|object| match object {
        Object::Workload(workload) => workload.daemon.as_deref(),
        _ => None,
    });
    fits_bare(pod, group) && has_room(&daemons.chain([pod]).collect::<Vec<_>>(), group)
}

pub fn fits_new_node(truth: &Truth, pod: &TruePod, group: &GroupSpec) -> bool {
    let (template, labels) = (&*pod.template, &group.machine.labels);
    let zone = labels.get(ZONE_LABEL).unwrap();
    // A new node is a domain of its own by hostname, with no pod in it.
    let has_neighbour = |term: &PodTerm| {
        term.topology_key == ZONE_LABEL && placed(truth, &term.selector).any(|(_, theirs)| theirs == zone)
    };
    let is_first_of_its_kind = |term: &PodTerm| {
        selects(term.selector.as_ref().unwrap(), &template.labels) && placed(truth, &term.selector).next().is_none()
    };
    let keeps_spread = |spread: &Spread| {
        let count = |zone: &Str| {
            placed(truth, &spread.selector).filter(|(it, theirs)| !it.is_terminating() && *theirs == zone).count()
        };
        let zones = truth.nodes.values().map(|it| it.node.machine.labels.get(ZONE_LABEL).unwrap()).chain([zone]);
        spread.topology_key == HOSTNAME_LABEL
            || count(zone) < zones.map(count).min().unwrap() + spread.max_skew as usize
    };
    fits_beside_daemons(truth, template, group)
        && pod.pod.claims.iter().all(|claim| reaches_volume(truth, &template.namespace, claim, labels))
        && !template.anti_affinity.iter().any(has_neighbour)
        && template.affinity.iter().all(|term| has_neighbour(term) || is_first_of_its_kind(term))
        && template.spread.iter().all(keeps_spread)
}

fn has_room(pods: &[&PodTemplate], group: &GroupSpec) -> bool {
    pods.iter().flat_map(|pod| pod.requests.iter()).all(|(resource, _)| {
        pods.iter().map(|pod| pod.requests.get(resource)).sum::<i64>() <= group.machine.allocatable.get(resource)
    })
}

/// The pods on nodes that the selector picks, each with its zone.
fn placed<'t>(truth: &'t Truth, selector: &'t Option<Selector>) -> impl Iterator<Item = (&'t TruePod, &'t Str)> {
    truth.pods.values().filter(|it| selects(selector.as_ref().unwrap(), &it.template.labels)).filter_map(|it| {
        Some((it, truth.nodes.get(it.pod.status.node.as_ref()?)?.node.machine.labels.get(ZONE_LABEL)?))
    })
}

fn reaches_volume(truth: &Truth, namespace: &Str, claim: &Str, labels: &Labels) -> bool {
    let Object::Claim(claim) = &truth.objects[&ObjectId::new(Source::Claims, namespace.clone(), claim.clone())] else {
        unreachable!()
    };
    let Some(name) = claim.volume.clone() else { return true };
    let Object::Volume(volume) = &truth.objects[&ObjectId::new(Source::Volumes, "", name)] else { unreachable!() };
    volume.topology.iter().all(|terms| terms.0.iter().any(|term| selects(&term.labels, labels)))
}
