//! Which workload has which pods on which node, in a few bytes a pod, and what they have used in this segment.

use std::collections::{BTreeMap, VecDeque};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::fact::*;
use crate::model::*;

/// A workload's new pod is taken to replace one that it lost at most this long before.
const REPLACEMENT_TIME: Span = Span::minutes(10);

/// Nothing but pods is forgotten before the segment ends, since a pod can outlive its node and its controller.
#[derive(Default)]
pub struct Tenancy {
    tenants: IndexMap<Uid, Tenant, FxBuildHasher>,
    shapes: IndexMap<Digest, Shape, FxBuildHasher>,
    hosts: IndexMap<Str, Host, FxBuildHasher>,
    all_charged: Time,
    /// The Deployment above a ReplicaSet, and the like.
    pub parents: BTreeMap<WorkloadId, WorkloadId>,
}

/// With positions in `shapes` and `hosts`.
#[derive(Clone, Copy)]
struct Tenant {
    shape: u32,
    host: Option<u32>,
    charged_until: Time,
    ending: bool,
}

struct Shape {
    controller: WorkloadId,
    is_daemon: bool,
    requests: Capacity,
    usage: Usage,
    /// Its pods that are still to be replaced, oldest first.
    losses: VecDeque<Loss>,
}

#[derive(Clone)]
pub struct Loss {
    time: Time,
    host: u32,
    how: Displacement,
}

#[derive(Default)]
pub struct Host {
    pub group: Option<Str>,
    pub price: Option<Price>,
    pub allocatable: Capacity,
    pub ready: bool,
    /// `Time::NEVER` while its Node exists.
    pub until: Time,
    /// tidelog has asked the cloud to delete it.
    pub deleted: bool,
    requested: Capacity,
    /// The shape of the last pod for which the scheduler preempted here.
    nominee: Option<(Time, u32)>,
}

impl Tenancy {
    pub fn see_template(&mut self, id: Digest, template: &PodTemplate) {
        self.shapes.entry(id).or_insert_with(|| Shape {
            controller: WorkloadId::controller_of(template),
            is_daemon: template.role != Role::Ordinary,
            requests: Capacity::of(&template.requests),
            usage: Usage::default(),
            losses: VecDeque::new(),
        });
    }

    /// Takes in a pod's template. If the pod is new, returns the loss that it makes up for.
    pub fn see_pod(&mut self, pod: &Pod, time: Time) -> Option<Loss> {
        let shape = self.shapes.get_index_of(&pod.template)?;
        let old = self.remove(pod.uid, time);
        let ending = old.is_some_and(|old| old.ending);
        self.tenants.insert(pod.uid, Tenant { shape: shape as u32, host: None, charged_until: time, ending });
        let losses = &mut self.shapes[shape].losses;
        while losses.pop_front_if(|loss| time - loss.time > REPLACEMENT_TIME).is_some() {}
        losses.pop_front_if(|_| old.is_none())
    }

    pub fn see_status(&mut self, uid: Uid, status: &PodStatus, time: Time) {
        let Some(mut tenant) = self.tenants.get(&uid).copied() else { return };
        if let Some(node) = &status.nominated {
            self.host(node).nominee = Some((time, tenant.shape));
        }
        if status.deleted.is_some() || status.finished() {
            self.end(&mut tenant, status.end_reason.as_deref(), time);
        }
        match (tenant.host, status.occupies()) {
            (None, Some(node)) => {
                let entry = self.hosts.entry(node.clone());
                (tenant.host, tenant.charged_until) = (Some(entry.index() as u32), time);
                entry.or_default().requested.add(self.shapes[tenant.shape as usize].requests, 1);
            }
            (Some(_), None) => self.vacate(&mut tenant, time),
            _ => {}
        }
        self.tenants.insert(uid, tenant);
    }

    pub fn lose_pod(&mut self, uid: Uid, time: Time) {
        if let Some(mut tenant) = self.tenants.get(&uid).copied() {
            self.end(&mut tenant, None, time);
            self.remove(uid, time);
        }
    }

    pub fn host(&mut self, name: &Str) -> &mut Host {
        self.hosts.entry(name.clone()).or_default()
    }

    /// A pod's own controller, unless it is a daemon or a mirror.
    pub fn controller(&self, pod: Uid) -> Option<&WorkloadId> {
        let shape = &self.shapes[self.tenants.get(&pod)?.shape as usize];
        (!shape.is_daemon).then_some(&shape.controller)
    }

    pub fn workload(&self, pod: Uid) -> Option<WorkloadId> {
        Some(self.top(&self.shapes[self.tenants.get(&pod)?.shape as usize].controller))
    }

    pub fn top(&self, controller: &WorkloadId) -> WorkloadId {
        self.parents.get(controller).unwrap_or(controller).clone()
    }

    /// The scheduler names the preemptor's node only after it has deleted the victims, so this is looked up late.
    pub fn displacement(&self, loss: &Loss) -> Displacement {
        let nominee = self.hosts[loss.host as usize].nominee.filter(|(time, _)| loss.time - *time < Span::minutes(1));
        let by = nominee.map(|(_, shape)| self.top(&self.shapes[shape as usize].controller));
        if matches!(loss.how, Displacement::Preempted { .. }) {
            Displacement::Preempted { by }
        } else {
            loss.how.clone()
        }
    }

    pub fn pods_on(&self, node: &str) -> BTreeMap<WorkloadId, u32> {
        let host = self.hosts.get_index_of(node).map(|at| at as u32);
        let mut pods = BTreeMap::new();
        for tenant in self.tenants.values().filter(|tenant| host.is_some() && tenant.host == host) {
            let shape = &self.shapes[tenant.shape as usize];
            if !shape.is_daemon {
                *pods.entry(self.top(&shape.controller)).or_default() += 1;
            }
        }
        pods
    }

    pub fn groups(&self) -> BTreeMap<Str, GroupLoad> {
        let mut groups = BTreeMap::<_, GroupLoad>::new();
        for host in self.hosts.values().filter(|host| host.until == Time::NEVER) {
            let load = groups.entry(host.group.as_deref().unwrap_or_default()).or_default();
            load.nodes += 1;
            load.ready += u32::from(host.ready);
            load.allocatable.add(host.allocatable, 1);
            load.requested.add(host.requested, 1);
        }
        groups.into_iter().map(|(group, load)| (group.into(), load)).collect()
    }

    pub fn charge_all(&mut self, time: Time) {
        // A new price reaches all of a group's nodes at one time.
        if std::mem::replace(&mut self.all_charged, time) == time {
            return;
        }
        for tenant in self.tenants.values_mut() {
            tenant.charge(&mut self.shapes, &self.hosts, time);
        }
    }

    pub fn usage(&mut self, time: Time) -> BTreeMap<WorkloadId, Usage> {
        self.charge_all(time);
        let mut usage = BTreeMap::<_, Usage>::new();
        for shape in self.shapes.values().filter(|shape| shape.usage != Usage::default()) {
            usage.entry(self.top(&shape.controller)).or_default().add(&shape.usage, 1.0);
        }
        usage
    }

    fn remove(&mut self, uid: Uid, time: Time) -> Option<Tenant> {
        let mut tenant = self.tenants.swap_remove(&uid)?;
        self.vacate(&mut tenant, time);
        Some(tenant)
    }

    fn vacate(&mut self, tenant: &mut Tenant, time: Time) {
        tenant.charge(&mut self.shapes, &self.hosts, time);
        if let Some(host) = tenant.host.take() {
            self.hosts[host as usize].requested.add(self.shapes[tenant.shape as usize].requests, -1);
        }
    }

    fn end(&mut self, tenant: &mut Tenant, reason: Option<&str>, time: Time) {
        let (false, Some(host)) = (std::mem::replace(&mut tenant.ending, true), tenant.host) else { return };
        let how = match reason {
            Some(PREEMPTED) => Displacement::Preempted { by: None },
            Some("EvictionByEvictionAPI") => Displacement::Evicted,
            _ if !self.hosts[host as usize].ready => Displacement::NodeLost,
            _ => return,
        };
        self.shapes[tenant.shape as usize].losses.push_back(Loss { time, host, how });
    }
}

impl Tenant {
    fn charge(
        &mut self,
        shapes: &mut IndexMap<Digest, Shape, FxBuildHasher>,
        hosts: &IndexMap<Str, Host, FxBuildHasher>,
        time: Time,
    ) {
        let Some(host) = self.host.map(|at| &hosts[at as usize]) else { return };
        let hours = (time.min(host.until) - std::mem::replace(&mut self.charged_until, time)).0.max(0) as f64 / 3.6e6;
        let Shape { requests: asked, usage, .. } = &mut shapes[self.shape as usize];
        let has = host.allocatable;
        let pairs = [(asked.millicores, has.millicores), (asked.memory, has.memory), (asked.gpus, has.gpus)];
        let shares = || pairs.iter().filter(|(_, has)| *has > 0).map(|(asked, has)| *asked as f64 / *has as f64);
        let share = shares().sum::<f64>() / shares().count().max(1) as f64;
        let hourly = Usage {
            core_hours: asked.millicores as f64 / 1e3,
            gib_hours: asked.memory as f64 / f64::from(1 << 30),
            gpu_hours: asked.gpus as f64,
            node_hours: share,
            priced_hours: host.price.map_or(0.0, |_| share),
            cost: host.price.map_or(0.0, |price| share * price.0 as f64 / 1e6),
        };
        usage.add(&hourly, hours);
    }
}
