//! Where a pod's claims let it run, and what they attach.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use crate::model::*;

/// The cluster's storage objects.
#[derive(Default)]
pub struct Storage {
    claims: FxHashMap<Key, Claim>,
    volumes: FxHashMap<Str, Volume>,
    /// The volumes that may still be claimed.
    offers: BTreeSet<Str>,
    classes: FxHashMap<Str, StorageClass>,
    attach_limits: FxHashMap<Str, AttachLimits>,
    capacity_tracked: BTreeSet<Str>,
    capacities: BTreeMap<Key, StorageCapacity>,
    /// By node, then by name.
    attachments: FxHashMap<Str, BTreeMap<Str, Attachment>>,
}

/// A pod's volumes, with their names left out so that replicas compare equal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct VolumeNeeds {
    /// Each must select the node.
    topology: Vec<NodeSelector>,
    /// The smallest first, as the scheduler serves them.
    unbound: Vec<Unbound>,
    /// The CSI driver of each volume that has one.
    pub drivers: Vec<Str>,
    /// Which of the pod's claims are `ReadWriteOncePod`.
    pub exclusive: Vec<usize>,
}

/// A claim that takes the first of its offers that the node can reach, or else has a volume made.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Unbound {
    bytes: i64,
    offers: Vec<Str>,
    provisioned: NodeSelector,
}

/// What makes two uses the same attachment.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Disk<'a> {
    Volume(&'a Str),
    Unbound(&'a Key),
    Inline(&'a Str),
}

impl Storage {
    /// Takes in any object, and keeps those that are about storage.
    pub fn insert(&mut self, id: &ObjectId, object: &Object) {
        let name = || id.key.name.clone();
        match object {
            Object::Claim(claim) => drop(self.claims.insert(id.key.clone(), (**claim).clone())),
            Object::Volume(volume) => {
                set_membership(&mut self.offers, name(), volume.offer.is_some());
                self.volumes.insert(name(), (**volume).clone());
            }
            Object::StorageClass(class) => drop(self.classes.insert(name(), (**class).clone())),
            Object::CsiNode(limits) => drop(self.attach_limits.insert(name(), limits.clone())),
            Object::CsiDriver { tracks_capacity } => {
                set_membership(&mut self.capacity_tracked, name(), *tracks_capacity)
            }
            Object::StorageCapacity(capacity) => drop(self.capacities.insert(id.key.clone(), (**capacity).clone())),
            Object::Attachment(attachment) => {
                self.attachments.entry(attachment.node.clone()).or_default().insert(name(), (**attachment).clone());
            }
            _ => {}
        }
    }

    /// `object` is the last one inserted under this id.
    pub fn remove(&mut self, id: &ObjectId, object: &Object) {
        let name = &id.key.name;
        match object {
            Object::Claim(_) => drop(self.claims.remove(&id.key)),
            Object::Volume(_) => {
                self.offers.remove(name);
                self.volumes.remove(name);
            }
            Object::StorageClass(_) => drop(self.classes.remove(name)),
            Object::CsiNode(_) => drop(self.attach_limits.remove(name)),
            Object::CsiDriver { .. } => drop(self.capacity_tracked.remove(name)),
            Object::StorageCapacity(_) => drop(self.capacities.remove(&id.key)),
            Object::Attachment(attachment) => {
                let on_node = self.attachments.entry(attachment.node.clone()).or_default();
                on_node.remove(name);
                if on_node.is_empty() {
                    self.attachments.remove(&attachment.node);
                }
            }
            _ => {}
        }
    }

    pub fn attach_limits(&self, node: &str) -> Option<&AttachLimits> {
        self.attach_limits.get(node)
    }

    /// Fails with the name of a claim that keeps the pod off every node.
    pub(super) fn needs(&self, pod: &Pod, template: &PodTemplate) -> Result<VolumeNeeds, Str> {
        let mut needs = VolumeNeeds::default();
        needs.drivers.extend(template.disks.iter().filter_map(|disk| disk.driver.clone()));
        for (at, name) in pod.claims.iter().enumerate() {
            let key = Key::new(template.namespace.clone(), name.clone());
            // An ephemeral volume's claim is named after its pod, and may be left from an earlier pod of that name.
            let is_leftover =
                |claim: &Claim| claim.owner.is_some_and(|it| it != pod.uid) && name.starts_with(&*pod.name);
            let claim =
                self.claims.get(&key).filter(|it| !it.unusable && !is_leftover(it)).ok_or_else(|| name.clone())?;
            self.locate(&key, claim, &mut needs).ok_or_else(|| name.clone())?;
            needs.drivers.extend(self.driver(claim).cloned());
            if claim.modes.contains(AccessModes::READ_WRITE_ONCE_POD) {
                needs.exclusive.push(at);
            }
        }
        needs.unbound.sort_by_key(|claim| claim.bytes);
        Ok(needs)
    }

    /// Whether a node can have a volume for each claim. No two claims share one.
    pub(super) fn serves(&self, needs: &VolumeNeeds, selects_node: impl Fn(&NodeSelector) -> bool) -> bool {
        let is_reachable = |name: &Str| self.volumes[name].offered_topology().iter().all(&selects_node);
        let mut taken = Vec::new();
        needs.topology.iter().all(&selects_node)
            && needs.unbound.iter().all(|claim| {
                let offer = claim.offers.iter().find(|name| !taken.contains(name) && is_reachable(name));
                taken.extend(offer);
                offer.is_some() || selects_node(&claim.provisioned)
            })
    }

    /// The disks of one driver that a pod uses.
    pub(super) fn mounted<'a>(
        &'a self,
        pod: &'a Pod,
        template: &'a PodTemplate,
        driver: &'a Str,
    ) -> impl Iterator<Item = Disk<'a>> {
        let keys = pod.claims.iter().map(|name| Key::new(template.namespace.clone(), name.clone()));
        let claims = keys.filter_map(|key| self.claims.get_key_value(&key));
        let claimed = claims.filter(move |(_, claim)| self.driver(claim) == Some(driver));
        let inline = template.disks.iter().filter(move |disk| disk.driver.as_ref() == Some(driver));
        (claimed.map(|(key, claim)| claim.volume.as_ref().map_or(Disk::Unbound(key), Disk::Volume)))
            .chain(inline.map(|disk| Disk::Inline(&disk.id)))
    }

    /// The scheduler leaves out an attachment whose volume is missing or in-tree.
    pub(super) fn attached<'a>(&'a self, node: &str, driver: &'a Str) -> impl Iterator<Item = Disk<'a>> {
        let attachments = self.attachments.get(node).into_iter().flat_map(BTreeMap::values);
        let volumes = attachments.filter(move |held| held.driver == *driver).filter_map(|held| held.volume.as_ref());
        volumes.filter(|name| self.volumes.get(*name).is_some_and(|volume| !volume.in_tree)).map(Disk::Volume)
    }

    fn driver(&self, claim: &Claim) -> Option<&Str> {
        match claim.volume.as_ref().and_then(|name| self.volumes.get(name)) {
            Some(volume) => volume.driver.as_ref(),
            None => self.classes.get(&claim.class)?.provisioner.as_ref(),
        }
    }

    /// Adds where a claim can be used. `None` if it is of no use anywhere.
    fn locate(&self, key: &Key, claim: &Claim, needs: &mut VolumeNeeds) -> Option<()> {
        if let Some(name) = &claim.volume {
            needs.topology.extend_from_slice(&self.volumes.get(name)?.topology);
            return Some(());
        }
        let class = self.classes.get(&claim.class).filter(|class| class.waits_for_consumer)?;
        let provisioned = self.provisionable(claim, class);
        if let Some(node) = &claim.selected_node {
            let name = vec![Requirement::equals("metadata.name", node.clone())];
            needs.topology.extend([provisioned, NodeSelector(vec![NodeTerm { name, ..NodeTerm::default() }])]);
        } else {
            let offers = self.offers_for(key, claim);
            // Its size matters only against the pod's other claims, for the same offers.
            let bytes = if offers.is_empty() { 0 } else { claim.bytes };
            needs.unbound.push(Unbound { bytes, offers, provisioned });
        }
        Some(())
    }

    /// The volume that is reserved for the claim, or else those that suit it, the smallest first.
    fn offers_for(&self, key: &Key, claim: &Claim) -> Vec<Str> {
        let offers = self.offers.iter().filter_map(|name| Some((name, self.volumes[name].offer.as_ref()?)));
        let mut offers: Vec<_> = offers
            .filter(|(_, offer)| offer.class == claim.class && offer.block == claim.block && offer.bytes >= claim.bytes)
            .collect();
        if let Some((name, _)) = offers.iter().find(|(_, offer)| offer.reserved_for.as_ref() == Some(key)) {
            return vec![(*name).clone()];
        }
        offers.retain(|(_, offer)| {
            offer.reserved_for.is_none() && offer.modes.contains(claim.modes) && claim.selector.matches(&offer.labels)
        });
        offers.sort_by_key(|(_, offer)| offer.bytes);
        offers.into_iter().map(|(name, _)| name.clone()).collect()
    }

    fn provisionable(&self, claim: &Claim, class: &StorageClass) -> NodeSelector {
        let Some(provisioner) = &class.provisioner else { return NodeSelector::default() };
        let with_room = self.capacity_tracked.contains(provisioner).then(|| {
            let pools = self.capacities.values();
            let pools = pools.filter(|pool| pool.class == claim.class && pool.largest_volume >= claim.bytes);
            NodeSelector(pools.filter_map(|pool| pool.nodes.clone().map(NodeTerm::from)).collect())
        });
        intersection(class.allowed_topologies.iter().chain(&with_room))
    }
}

/// The nodes that all of these select.
fn intersection<'a>(selectors: impl IntoIterator<Item = &'a NodeSelector>) -> NodeSelector {
    let both = |a: &NodeTerm, b: &NodeTerm| NodeTerm {
        labels: Selector([&a.labels.0[..], &b.labels.0].concat()),
        name: [&a.name[..], &b.name].concat(),
    };
    selectors.into_iter().fold(NodeSelector(vec![NodeTerm::default()]), |so_far, next| {
        NodeSelector(so_far.0.iter().flat_map(|a| next.0.iter().map(move |b| both(a, b))).collect())
    })
}

fn set_membership(set: &mut BTreeSet<Str>, name: Str, member: bool) {
    if member {
        set.insert(name);
    } else {
        set.remove(&name);
    }
}
