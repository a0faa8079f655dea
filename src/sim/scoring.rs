//! Which of the feasible nodes a pod gets: kube-scheduler's default scores, in integers.

use std::{cmp::Reverse, collections::BTreeSet};

use rustc_hash::FxHashMap;

use super::cluster::{Cluster, Host, LivePod};
use crate::model::*;

const TOP: i64 = 100;

/// What a node's pods request. For scoring, a pod that asks for nothing is taken to use a little.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    cpu: i64,
    memory: i64,
}

/// How many live pods of each template a node or a zone holds.
#[derive(Default)]
pub(super) struct Replicas(FxHashMap<(Digest, Place), i64>);

#[derive(PartialEq, Eq, Hash)]
enum Place {
    Host(u64),
    Zone(Str),
}

impl Load {
    pub fn add(&mut self, pod: &PodTemplate, times: i64) {
        let or = |request: i64, least: i64| if request == 0 { least } else { request };
        self.cpu += times * or(pod.requests.cpu, 100);
        self.memory += times * or(pod.requests.memory, 200 << 20);
    }
}

impl Replicas {
    pub fn count(&mut self, live: &LivePod, host: &Host, times: i64) {
        if live.owner.is_none() || live.pod.status.deleted.is_some() {
            return;
        }
        for place in host.zone.clone().map(Place::Zone).into_iter().chain([Place::Host(host.serial)]) {
            let key = (live.pod.template, place);
            let pods = self.0.remove(&key).unwrap_or(0) + times;
            if pods > 0 {
                self.0.insert(key, pods);
            }
        }
    }

    pub fn on_host(&self, template: Digest, host: &Host) -> i64 {
        self.0.get(&(template, Place::Host(host.serial))).copied().unwrap_or(0)
    }

    fn in_zone(&self, template: Digest, zone: &Str) -> i64 {
        self.0.get(&(template, Place::Zone(zone.clone()))).copied().unwrap_or(0)
    }
}

impl Cluster {
    /// `feasible` are positions in `hosts`. The oldest node wins a tie.
    pub fn best_host(&self, live: &LivePod, feasible: &[usize]) -> Option<Str> {
        let hosts: Vec<&Host> = feasible.iter().map(|at| &self.hosts[*at]).collect();
        let template = &*live.spec.template;
        let dislikes = relative(hosts.iter().map(|host| soft_taints(template, &host.node)).collect());
        let likes = relative(hosts.iter().map(|host| preference(template, &host.node)).collect());
        let spread = self.spread_scores(live, &hosts);
        let score = |at: usize| 3 * (TOP - dislikes[at]) + 2 * likes[at] + 2 * spread[at] + room(template, hosts[at]);
        let best = (0..hosts.len()).max_by_key(|at| (score(*at), Reverse(hosts[*at].serial)))?;
        Some(hosts[best].node.name.clone())
    }

    /// The built-in constraints, which spread a workload's pods with a skew of 3 by node and 5 by zone.
    fn spread_scores(&self, live: &LivePod, hosts: &[&Host]) -> Vec<i64> {
        let zones: BTreeSet<&Str> = hosts.iter().filter_map(|host| host.zone.as_ref()).collect();
        // A thousand times ln(domains + 2).
        let weight = |domains: usize| i64::from((domains as u128 + 2).pow(8).ilog2()) * 87;
        let (by_host, by_zone, template) = (weight(hosts.len()), weight(zones.len()), live.pod.template);
        let crowding = |host: &&Host| {
            let zone = host.zone.as_ref().map_or(0, |zone| self.replicas.in_zone(template, zone) * by_zone + 4000);
            self.replicas.on_host(template, host) * by_host + 2000 + zone
        };
        let crowds: Vec<i64> = hosts.iter().map(crowding).collect();
        let (least, most) = (*crowds.iter().min().unwrap_or(&1), *crowds.iter().max().unwrap_or(&1));
        crowds.iter().map(|crowd| TOP * (most + least - crowd) / most).collect()
    }
}

/// Scales so that the largest is `TOP`.
fn relative(mut values: Vec<i64>) -> Vec<i64> {
    let most = values.iter().copied().fold(1, i64::max);
    values.iter_mut().for_each(|value| *value = *value * TOP / most);
    values
}

fn soft_taints(pod: &PodTemplate, node: &Node) -> i64 {
    let soft = |_| Taint { effect: Effect::PreferNoSchedule, ..Taint::no_schedule(DELETION_CANDIDATE_TAINT) };
    let candidate = node.candidate_since.map(soft);
    let taints = node.machine.taints.iter().chain(&candidate).filter(|taint| taint.effect == Effect::PreferNoSchedule);
    taints.filter(|taint| !pod.tolerations.iter().any(|toleration| toleration.tolerates(taint))).count() as i64
}

fn preference(pod: &PodTemplate, node: &Node) -> i64 {
    let met = pod.preferred_nodes.iter().filter(|(_, term)| term.matches(&node.name, &node.machine.labels));
    met.map(|(weight, _)| i64::from(*weight)).sum()
}

/// The scores for the least allocated node, and for the best balance of CPU and memory.
fn room(pod: &PodTemplate, host: &Host) -> i64 {
    let (mut load, allocatable) = (host.load, &host.node.machine.allocatable);
    load.add(pod, 1);
    let percent = |used: i64, all: i64| used.min(all) * TOP / all.max(1);
    let (cpu, memory) = (percent(load.cpu, allocatable.cpu), percent(load.memory, allocatable.memory));
    (TOP - (cpu + memory) / 2) + (TOP - (cpu - memory).abs() / 2)
}
