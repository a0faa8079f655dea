//! Turns what the watches deliver into events, leaving out all that is no news.

use std::collections::{BTreeMap, BTreeSet};

use super::{SeenPod, recorder::Recorder};
use crate::{event::Event, model::*, state::World};

#[derive(Default)]
pub(super) struct Mirror {
    /// For each source that is listing, the objects that it has not delivered yet.
    unlisted: BTreeMap<Source, BTreeSet<Key>>,
    unlisted_pods: BTreeSet<Uid>,
}

impl Mirror {
    pub fn listing(&mut self, log: &mut Recorder, source: Source) {
        self.lost(log, source, "listing again".into());
        let world = &log.state.world;
        let held = match source {
            Source::Pods => {
                self.unlisted_pods = world.pods_in_order().map(|pod| pod.uid).collect();
                BTreeSet::new()
            }
            Source::Nodes => world.nodes.keys().map(|name| Key::new(Str::default(), name.clone())).collect(),
            _ => world.objects_in(source, None).map(|(id, _)| id.key.clone()).collect(),
        };
        self.unlisted.insert(source, held);
    }

    pub fn listed(&mut self, log: &mut Recorder, source: Source) {
        if source == Source::Pods {
            std::mem::take(&mut self.unlisted_pods).into_iter().for_each(|uid| log.record(Event::PodGone { uid }));
        }
        for key in self.unlisted.remove(&source).unwrap_or_default() {
            log.record(Event::ObjectGone { id: ObjectId { source, key } });
        }
        if !log.state.world.is_synced(source) {
            log.record(Event::SourceSynced { source });
        }
    }

    pub fn lost(&self, log: &mut Recorder, source: Source, cause: Str) {
        if log.state.world.is_synced(source) {
            log.record(Event::SourceStale { source, cause });
        }
    }

    pub fn resumed(&self, log: &mut Recorder, source: Source) {
        let is_stale = matches!(log.state.world.sources.get(&source), Some(Some(_)));
        if is_stale && !self.unlisted.contains_key(&source) {
            log.record(Event::SourceSynced { source });
        }
    }

    pub fn pod(&mut self, log: &mut Recorder, SeenPod { pod, template }: SeenPod) {
        self.unlisted_pods.remove(&pod.uid);
        match log.state.world.pods.get(&pod.uid) {
            Some(old) if old.is_same_but_for_status(&pod) => {
                if old.status != pod.status {
                    log.record(Event::PodChanged { uid: pod.uid, status: Box::new(pod.status) });
                }
            }
            _ => {
                if log.state.world.find_template(pod.template).is_none() {
                    log.record(Event::TemplateSeen { id: pod.template, template: Box::new((*template).clone()) });
                }
                log.record(Event::PodSeen(Box::new(pod)));
            }
        }
    }

    pub fn pod_gone(&mut self, log: &mut Recorder, seen: SeenPod) {
        let uid = seen.pod.uid;
        if log.state.world.pods.contains_key(&uid) {
            self.pod(log, seen);
            log.record(Event::PodGone { uid });
        }
    }

    pub fn object(&mut self, log: &mut Recorder, id: ObjectId, object: Object) {
        self.unlisted.get_mut(&id.source).map(|keys| keys.remove(&id.key));
        let world = &log.state.world;
        let is_known = match &object {
            Object::Node(node) => world.nodes.get(&node.name).is_some_and(|old| **old == **node),
            _ => world.objects.get(&id) == Some(&object),
        };
        if !is_known {
            log.record(Event::ObjectSeen { id, object });
        }
    }

    pub fn object_gone(&mut self, log: &mut Recorder, id: ObjectId) {
        self.unlisted.get_mut(&id.source).map(|keys| keys.remove(&id.key));
        if holds(&log.state.world, &id) {
            log.record(Event::ObjectGone { id });
        }
    }
}

fn holds(world: &World, id: &ObjectId) -> bool {
    if id.source == Source::Nodes { world.nodes.contains_key(&id.key.name) } else { world.objects.contains_key(id) }
}
