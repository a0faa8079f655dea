//! The scheduler's view of the cluster: a `fit` index, kept current.

use std::sync::Arc;

use super::cluster::LivePod;
use crate::{
    fit::{Index, NodeId, Shape, Storage, Tenant},
    model::*,
};

#[derive(Default)]
pub(super) struct Placement {
    pub index: Index,
    storage: Storage,
}

/// A pod that is being tried on nodes.
pub(super) struct Applicant {
    pub live: Arc<LivePod>,
    pub shape: Shape,
}

impl Placement {
    /// Returns false if the index must be built anew.
    #[must_use]
    pub fn insert(&mut self, id: &ObjectId, object: &Object) -> bool {
        match object {
            Object::Node(node) => drop(self.index.set_node(node)),
            Object::Namespace(labels) => return self.index.set_namespace(&id.key.name, labels.clone()),
            _ => self.storage.insert(id, object),
        }
        true
    }

    pub fn remove(&mut self, id: &ObjectId, object: &Object) {
        match object {
            Object::Node(node) => {
                let node = self.index.node_id(&node.name);
                self.index.remove_node(node);
            }
            _ => self.storage.remove(id, object),
        }
    }

    pub fn place(&mut self, live: &LivePod, node: NodeId) {
        let tenant = self.tenant(live);
        self.index.place(node, tenant);
    }

    pub fn lift(&mut self, live: &LivePod, node: NodeId) {
        self.index.unplace(node, live.pod.uid);
    }

    pub fn applicant(&mut self, live: Arc<LivePod>) -> Applicant {
        let tenant = self.tenant(&live);
        Applicant { shape: self.index.shape(&self.storage, &tenant), live }
    }

    pub fn fits(&mut self, applicant: &Applicant, node: NodeId) -> bool {
        self.index.fits(&self.storage, &applicant.shape, &applicant.live.pod, node)
    }

    pub fn check(&mut self, applicant: &Applicant, node: NodeId) -> Result<(), Misfit> {
        self.index.check(&self.storage, &applicant.shape, &applicant.live.pod, node)
    }

    fn tenant(&mut self, live: &LivePod) -> Tenant {
        self.index.tenant(Arc::new(live.pod.clone()), &live.spec.template)
    }
}
