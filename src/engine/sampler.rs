//! Learns what a group's new nodes look like from the ones that it has.

use std::collections::BTreeMap;

use super::recorder::Recorder;
use crate::{
    event::Event,
    model::*,
    state::{Gate, GroupStanding, NodeStanding, Readiness, View, sanitised},
};

/// By then a ready node has its DaemonSets' pods, and the labels and resources that those add.
const MATURING_TIME: Span = Span::minutes(1);

pub(super) fn sample(log: &mut Recorder) {
    let view = log.state.view(log.now);
    let news = |group: &GroupStanding| {
        let sample = describe(&view, choose(&view, group)?);
        let known = view.memory.groups[&group.id].sample.as_ref();
        let is_news = known.is_none_or(|it| *it != Sample { node: it.node.clone(), taken: it.taken, ..sample.clone() });
        is_news.then(|| Event::Sampled { group: group.id.clone(), sample: Box::new(sample) })
    };
    let events: Vec<_> = view.census.groups.iter().filter_map(news).collect();
    events.into_iter().for_each(|event| log.record(event));
}

/// A mature node of the commonest kind, so that a label or taint that one node was given by hand does not spread.
fn choose<'a>(view: &'a View, group: &GroupStanding) -> Option<&'a NodeStanding> {
    let (world, memory) = (view.world, &view.memory.groups[&group.id]);
    let nodes = || group.nodes.iter().map(|at| &view.census.nodes[*at]).filter(|it| it.readiness != Readiness::Deleted);
    let is_mature = |NodeStanding { node, readiness, gate, .. }: &&NodeStanding| {
        (*readiness == Readiness::Ready && *gate == Gate::Open && !node.cordoned)
            && world.log_time(node.health_changed.max(node.created)) + MATURING_TIME <= view.now
            && memory.template_changed.is_none_or(|changed| world.log_time(node.created) >= changed)
    };
    let mut kinds: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for standing in nodes().filter(is_mature) {
        let machine = sanitised(&world.policy.templates, &standing.node.machine);
        kinds.entry((machine.allocatable.cpu, machine.labels, machine.taints)).or_default().push(standing);
    }
    // Staying with the last sample's node keeps small differences between nodes out of the log.
    let is_sampled = |standing: &NodeStanding| memory.sample.as_ref().is_some_and(|it| it.node == standing.node.name);
    let ranked =
        kinds.values().flat_map(|kind| kind.iter().map(|it| ((kind.len(), is_sampled(it), it.node.created), *it)));
    let mature = ranked.max_by_key(|(rank, _)| *rank).map(|(_, standing)| standing);
    let details = world.groups[&group.id].details.as_ref();
    let has_nothing_better = memory.sample.is_none() && details.is_none_or(|details| details.template.is_none());
    mature.or_else(|| nodes().filter(|_| has_nothing_better).max_by_key(|it| it.readiness == Readiness::Ready))
}

fn describe(view: &View, NodeStanding { node, id, .. }: &NodeStanding) -> Sample {
    let index = &view.layout.index;
    let is_resident = |it: &&_| index.template(it).role != Role::Ordinary && it.pod.status.deleted.is_none();
    let mut residents: Vec<_> = index.tenants(*id).iter().filter(is_resident).collect();
    residents.sort_by_key(|tenant| tenant.pod.template);
    Sample {
        node: node.name.clone(),
        machine: sanitised(&view.world.policy.templates, &node.machine),
        residents: residents.into_iter().map(|tenant| (**index.template(tenant)).clone()).collect(),
        attach_limits: view.layout.storage.attach_limits(&node.name).cloned().unwrap_or_default(),
        taken: view.now,
    }
}
