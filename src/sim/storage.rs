//! The binding of claims, and the provisioning of volumes in the zone of their first consumer.

use super::cluster::{Cluster, LivePod};
use crate::model::*;

impl Cluster {
    /// Stores an object that someone applied, and binds whatever claims that allows.
    pub fn apply_object(&mut self, id: ObjectId, object: Object) {
        self.scheduler.retry_all();
        match object {
            Object::Claim(claim) => return self.create_claim(id, *claim),
            Object::Volume(ref volume) if volume.offer.is_some() => drop(self.offers.insert(id.key.name.clone())),
            _ => {}
        }
        let may_bind = matches!(id.source, Source::Volumes | Source::StorageClasses);
        self.put_object(id, object);
        if may_bind {
            let claims = self.objects.range(ObjectId::new(Source::Claims, "", "")..).map(|(id, _)| id);
            let claims: Vec<ObjectId> = claims.take_while(|id| id.source == Source::Claims).cloned().collect();
            claims.iter().for_each(|claim| self.bind_claim(claim, None));
        }
    }

    /// A claim whose `volume` is set asks for that one, and is unusable until it exists.
    pub fn create_claim(&mut self, id: ObjectId, claim: Claim) {
        self.put_object(id.clone(), Object::Claim(Box::new(Claim { unusable: claim.volume.is_some(), ..claim })));
        self.bind_claim(&id, None);
    }

    pub fn bind_claims(&mut self, live: &LivePod, node: &Str) {
        for name in &live.pod.claims {
            let id = ObjectId::new(Source::Claims, live.spec.template.namespace.clone(), name.clone());
            self.bind_claim(&id, Some(node));
        }
    }

    /// Binds a claim if it can be bound now. `consumer` is the node of a pod that mounts it.
    fn bind_claim(&mut self, id: &ObjectId, consumer: Option<&Str>) {
        let Some(Object::Claim(claim)) = self.objects.get(id) else { return };
        let class = match self.objects.get(&ObjectId::new(Source::StorageClasses, "", claim.class.clone())) {
            Some(Object::StorageClass(class)) => Some(&**class),
            _ => None,
        };
        let node = consumer.map(|name| &self.hosts[name].node);
        let chosen = match &claim.volume {
            Some(name) if claim.unusable => self.volume(name).map(|volume| (name.clone(), volume.clone())),
            Some(_) => None,
            None if node.is_none() && class.is_some_and(|class| class.waits_for_consumer) => None,
            None => self.best_offer(&id.key, claim, node).or_else(|| provision(&id.key, class?, node)),
        };
        let Some((name, volume)) = chosen else { return };
        let claim = Claim { volume: Some(name.clone()), unusable: false, ..Claim::clone(claim) };
        self.offers.remove(&name);
        let volume = Volume { offer: None, ..volume };
        self.put_object(ObjectId::new(Source::Volumes, "", name), Object::Volume(Box::new(volume)));
        self.put_object(id.clone(), Object::Claim(Box::new(claim)));
    }

    fn volume(&self, name: &Str) -> Option<&Volume> {
        match self.objects.get(&ObjectId::new(Source::Volumes, "", name.clone()))? {
            Object::Volume(volume) => Some(volume),
            _ => None,
        }
    }

    /// The volume reserved for this claim, or else the smallest that suits it.
    fn best_offer(&self, key: &Key, claim: &Claim, node: Option<&Node>) -> Option<(Str, Volume)> {
        let suitable = self.offers.iter().filter_map(|name| {
            let volume = self.volume(name)?;
            let offer = volume.offer.as_ref()?;
            let reaches =
                |node: &Node| volume.offered_topology().iter().all(|to| to.matches(&node.name, &node.machine.labels));
            let suits = (offer.class == claim.class && offer.block == claim.block && offer.bytes >= claim.bytes)
                && (offer.modes.contains(claim.modes) && claim.selector.matches(&offer.labels))
                && (offer.reserved_for.as_ref().is_none_or(|owner| owner == key) && node.is_none_or(reaches));
            suits.then_some(((offer.reserved_for.is_none(), offer.bytes), name, volume))
        });
        suitable.min_by_key(|(rank, ..)| *rank).map(|(_, name, volume)| (name.clone(), volume.clone()))
    }
}

fn provision(claim: &Key, class: &StorageClass, node: Option<&Node>) -> Option<(Str, Volume)> {
    let driver = Some(class.provisioner.clone()?);
    let in_zone = |zone: &Str| NodeSelector(vec![Selector(vec![Requirement::equals(ZONE_LABEL, zone.clone())]).into()]);
    let zone = node.and_then(|node| node.machine.labels.get(ZONE_LABEL));
    let topology = zone.map(in_zone).or_else(|| class.allowed_topologies.clone()).into_iter().collect();
    Some((format!("pvc-{}-{}", claim.namespace, claim.name).into(), Volume { driver, topology, ..Volume::default() }))
}
