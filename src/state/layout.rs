//! The world as `fit` sees it, kept current event by event.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use regex::Regex;

use super::{
    new_node::NewNode,
    world::{Before, World},
};
use crate::{
    event::Event,
    fit::{Index, Storage},
    model::*,
};

#[derive(Default)]
pub struct Layout {
    /// Every node, and the pods that hold room on it.
    pub index: Index,
    pub storage: Storage,
    /// By node. They hold no room, and a drain must still know of them.
    expendable: BTreeSet<(Str, Uid)>,
    /// The pods that hold room, and are ending because the scheduler wants it for another.
    pub preempted: BTreeSet<Uid>,
    /// By group, with whether its sample was trusted.
    new_nodes: BTreeMap<Str, (bool, Option<Arc<NewNode>>)>,
    priorities: Option<BTreeMap<Str, i64>>,
    /// By pattern, whether it matches each group.
    chosen: BTreeMap<Str, Arc<[bool]>>,
}

impl Layout {
    pub(super) fn of(world: &World) -> Self {
        let mut layout = Self::default();
        for (id, object) in &world.objects {
            layout.insert(id, object);
        }
        world.nodes.values().for_each(|node| _ = layout.index.set_node(node));
        world.pods_in_order().for_each(|pod| layout.place(world, pod));
        layout
    }

    pub fn expendable_on<'a>(&'a self, node: &'a Str) -> impl Iterator<Item = Uid> + 'a {
        let from = self.expendable.range((node.clone(), Uid::default())..);
        from.take_while(move |(name, _)| name == node).map(|(_, uid)| *uid)
    }

    /// The node that growing the group would add, if anything tells.
    pub fn new_node(&mut self, world: &World, group: &Str, sample: Option<&Sample>) -> Option<Arc<NewNode>> {
        if let Some((_, node)) = self.new_nodes.get(group).filter(|(sampled, _)| *sampled == sample.is_some()) {
            return node.clone();
        }
        let node = NewNode::describe(world, &mut self.index, group, sample).map(Arc::new);
        self.new_nodes.insert(group.clone(), (sample.is_some(), node.clone()));
        node
    }

    /// The highest priority whose patterns match the group.
    pub fn priority(&mut self, world: &World, group: &str) -> Option<i64> {
        let by_group = self.priorities.get_or_insert_with(|| {
            let mut by_group = BTreeMap::new();
            for (priority, patterns) in world.priorities.iter().flat_map(|(_, table)| &table.0) {
                for pattern in patterns.iter().filter_map(|pattern| Regex::new(pattern).ok()) {
                    let matching = world.catalog.matching(&pattern, world.policy.scale_up.priority_by_name);
                    by_group.extend(matching.map(|id| (id.clone(), *priority)));
                }
            }
            by_group
        });
        by_group.get(group).copied()
    }

    /// For each group, in order of id, whether it is among `Catalog::chosen`.
    pub fn chosen_groups(&mut self, world: &World, pattern: &Str) -> Arc<[bool]> {
        let matches = || {
            let chosen = world.catalog.chosen(pattern);
            world.groups.keys().map(|id| chosen.contains(id)).collect()
        };
        self.chosen.entry(pattern.clone()).or_insert_with(matches).clone()
    }

    /// `world` already holds the event. Returns false if the layout must be built anew.
    pub(super) fn follow(&mut self, world: &World, event: &Event, before: &Before) -> bool {
        match event {
            Event::PolicySet(_) => return false,
            Event::PodSeen(pod) => self.replace(world, pod.uid, before),
            Event::PodChanged { uid, .. } | Event::PodGone { uid } => self.replace(world, *uid, before),
            Event::ObjectSeen { id, .. } | Event::ObjectGone { id } => {
                match id.source {
                    Source::DaemonSets => self.new_nodes.clear(),
                    Source::Priorities => self.priorities = None,
                    _ => {}
                }
                if let Before::Object(old) = before {
                    self.storage.remove(id, old);
                }
                match (event, id.source) {
                    (Event::ObjectSeen { object, .. }, _) => return self.insert(id, object),
                    (_, Source::Namespaces) => return self.index.set_namespace(&id.key.name, Labels::default()),
                    (_, Source::Nodes) => _ = self.index.find_node(&id.key.name).map(|it| self.index.remove_node(it)),
                    _ => {}
                }
            }
            Event::Started(_) | Event::ClockStepped { .. } => self.new_nodes.clear(),
            Event::CatalogRead(_) => (self.new_nodes, self.priorities, self.chosen) = Default::default(),
            Event::GroupDescribed { group, .. } | Event::Sampled { group, .. } => drop(self.new_nodes.remove(group)),
            _ => {}
        }
        true
    }

    fn insert(&mut self, id: &ObjectId, object: &Object) -> bool {
        match object {
            Object::Node(node) => _ = self.index.set_node(node),
            Object::Namespace(labels) => return self.index.set_namespace(&id.key.name, labels.clone()),
            _ => self.storage.insert(id, object),
        }
        true
    }

    fn replace(&mut self, world: &World, uid: Uid, before: &Before) {
        if let Before::Pod(old) = before
            && let Some(name) = old.status.occupies()
            && !self.expendable.remove(&(name.clone(), uid))
        {
            let node = self.index.node_id(name);
            self.index.unplace(node, uid);
            self.preempted.remove(&uid);
        }
        if let Some(pod) = world.pods.get(&uid) {
            self.place(world, pod);
        }
    }

    fn place(&mut self, world: &World, pod: &Arc<Pod>) {
        let Some(name) = pod.status.occupies() else { return };
        let template = world.template(pod);
        if world.policy.is_expendable(template) {
            self.expendable.insert((name.clone(), pod.uid));
        } else {
            let (node, tenant) = (self.index.node_id(name), self.index.tenant(pod.clone(), template));
            self.index.place(node, tenant);
            if pod.status.deleted.is_some() && pod.status.end_reason.as_deref() == Some(PREEMPTED) {
                self.preempted.insert(pod.uid);
            }
        }
    }
}
