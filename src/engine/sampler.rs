//! Learns what a group's new nodes look like from the ones that it has.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::recorder::Recorder;
use crate::{
    event::Event,
    model::*,
    state::{Gate, GroupStanding, NodeStanding, Readiness, View, sanitised},
};

/// By then a ready node has its DaemonSets' pods, and the labels and resources that those add.
const MATURING_TIME: Span = Span::minutes(1);

/// With `unsampled_only`, it looks only at the groups of which nothing has been learnt yet.
pub(super) fn sample(log: &mut Recorder, unsampled_only: bool) {
    let view = log.state.view(log.now);
    let news = |group: &GroupStanding| {
        let known = view.memory.groups[&group.id].sample.as_ref();
        let sample = match known {
            Some(_) if unsampled_only => return None,
            Some(Sample { provisional: false, .. }) => describe(&view, mature_node(&view, group)?),
            _ => mature_node(&view, group).map(|it| describe(&view, it)).or_else(|| first_impression(&view, group))?,
        };
        let is_news = known.is_none_or(|it| *it != Sample { node: it.node.clone(), taken: it.taken, ..sample.clone() });
        is_news.then(|| Event::Sampled { group: group.id.clone(), sample: Box::new(sample) })
    };
    let events: Vec<_> = view.census.groups.iter().filter_map(news).collect();
    events.into_iter().for_each(|event| log.record(event));
}

/// The group's nodes that say something about its next one.
fn witnesses<'a>(view: &'a View, group: &'a GroupStanding) -> impl Iterator<Item = &'a NodeStanding> {
    let changed = view.memory.groups[&group.id].template_changed;
    group.nodes.iter().map(|at| &view.census.nodes[*at]).filter(move |standing| {
        standing.readiness != Readiness::Deleted
            && changed.is_none_or(|time| view.world.log_time(standing.node.created) >= time)
    })
}

/// A young node may lack labels and have passing taints, but it knows its own size better than the provider does.
fn first_impression(view: &View, group: &GroupStanding) -> Option<Sample> {
    let standing = witnesses(view, group).min_by_key(|it| (it.readiness != Readiness::Ready, it.node.created))?;
    let mut sample = Sample { residents: Vec::new(), provisional: true, ..describe(view, standing) };
    let details = view.world.groups[&group.id].details.as_ref();
    let Some(template) = details.and_then(|details| details.template.as_ref()) else { return Some(sample) };
    let seen = std::mem::replace(&mut sample.machine, template.clone());
    seen.capacity.iter().for_each(|(name, amount)| sample.machine.capacity.set(name, amount));
    seen.allocatable.iter().for_each(|(name, amount)| sample.machine.allocatable.set(name, amount));
    let tells_more = sample.machine != *template || !sample.attach_limits.is_empty();
    (standing.readiness == Readiness::Ready && tells_more).then_some(sample)
}

/// One of the commonest kind, so that a label or taint that one node was given by hand does not spread.
fn mature_node<'a>(view: &'a View, group: &'a GroupStanding) -> Option<&'a NodeStanding> {
    let (world, memory) = (view.world, &view.memory.groups[&group.id]);

    let is_mature = |NodeStanding { node, readiness, gate, .. }: &&NodeStanding| {
        (*readiness == Readiness::Ready && *gate == Gate::Open && !node.cordoned)
            && world.log_time(node.health_changed.max(node.created)) + MATURING_TIME <= view.now
    };
    let (mut kinds, mut by_class, mut members) = (BTreeMap::new(), FxHashMap::default(), Vec::new());
    for standing in witnesses(view, group).filter(is_mature) {
        let cpu = standing.node.machine.allocatable.cpu;
        let kind = *by_class.entry((view.layout.index.class(standing.id), cpu)).or_insert_with(|| {
            let Machine { labels, taints, .. } = sanitised(&world.policy.templates, &standing.node.machine);
            *kinds.entry((cpu, labels, taints)).or_insert_with(|| {
                members.push(Vec::new());
                members.len() - 1
            })
        });
        members[kind].push(standing);
    }
    // Staying with the last sample's node keeps small differences between nodes out of the log.
    let is_sampled = |standing: &NodeStanding| memory.sample.as_ref().is_some_and(|it| it.node == standing.node.name);
    let kinds = kinds.values().map(|kind| &members[*kind]);
    let ranked = kinds.flat_map(|kind| kind.iter().map(|it| ((kind.len(), is_sampled(it), it.node.created), *it)));
    ranked.max_by_key(|(rank, _)| *rank).map(|(_, standing)| standing)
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
        provisional: false,
    }
}
