//! Scale-up: seat the waiting pods, then buy for those that are left, round by round, across all groups.

use super::{
    Pass,
    auction::Auction,
    consulting::Halt,
    headroom::Reserve,
    market::Market,
    mix,
    packing::{Packer, Packing, try_node},
    seating::{Berth, Seating},
    waiting::{self, Batch, Entitlement, Findings},
};
use crate::{fit::Tenant, model::*};

/// How long the scheduler may go on refusing a pod that seems to fit, before the two are taken to disagree.
const DISPUTE_TIME: Span = Span::minutes(1);

struct Growth<'p, 'a> {
    pass: &'p mut Pass<'a>,
    batches: Vec<Batch>,
    seating: Seating,
    packer: Packer,
    findings: Findings,
    auction: Auction,
}

/// Returns the question that must be answered first, if there is one. The plan is then of no use.
pub(super) fn grow(pass: &mut Pass) -> Option<Consultation> {
    let mut findings = Findings::default();
    let mut batches = waiting::batches(pass, &mut findings);
    let policy = &pass.world.policy;
    if batches.is_empty() && !policy.scale_up.enforce_min_size && policy.headroom.is_empty() {
        pass.plan.pods = findings.into_list();
        return None;
    }
    let market = Market::open(pass);
    let seating = Seating::resume(pass, &market, &mut batches);
    let mut growth =
        Growth { packer: Packer::new(pass, market), pass, batches, seating, findings, auction: Auction::default() };
    let ban = growth.ban();
    if ban.is_none() && growth.pass.world.policy.scale_up.enforce_min_size {
        growth.reach_minimums();
    }
    growth.seating.fill(growth.pass, &mut growth.batches);
    growth.seating.succeed_victims(growth.pass, &mut growth.batches);
    growth.seating.reclaim(growth.pass, &mut growth.batches);
    let served_all_it_can = ban.is_some() || growth.buy();
    if let Some(Halt::Asking(question)) = growth.auction.halt {
        return Some(question);
    }
    if ban.is_none() && served_all_it_can && growth.auction.halt.is_none() {
        growth.keep_headroom();
    }
    growth.packer.market.write_purchases(growth.pass, |group, bought| growth.seating.first_bought(group, bought));
    growth.judge_seated();
    if served_all_it_can {
        growth.judge_unseated(ban);
    }
    growth.pass.plan.pods = growth.findings.into_list();
    None
}

impl Growth<'_, '_> {
    /// Why nothing may be bought at all.
    fn ban(&self) -> Option<PodVerdict> {
        if !self.pass.census.healthy {
            Some(PodVerdict::ClusterUnhealthy)
        } else if self.pass.census.counts.ready == 0 && !self.pass.world.policy.scale_up.from_zero {
            Some(PodVerdict::NoReadyNode)
        } else {
            None
        }
    }

    fn reach_minimums(&mut self) {
        let mut packing = Packing::default();
        for (at, group) in self.pass.census.clone().groups.iter().enumerate() {
            self.packer.top_up(self.pass, &mut packing, at, group.bounds.min);
        }
        self.accept(&packing);
    }

    /// Returns false if it stopped at the most that one decision may add, leaving the rest to the next.
    fn buy(&mut self) -> bool {
        let most_failures = self.batches.iter().map(|batch| batch.failed_by.len()).max().unwrap_or(0);
        // A split passes over some choices, such as a GPU node for a plain pod. They are tried for the pods that it leaves.
        let series: &[bool] = if mix::is_wanted(&self.pass.world.policy) { &[true, false] } else { &[false] };
        for (retries, &splits) in (0..=most_failures).flat_map(|retries| series.iter().map(move |it| (retries, it))) {
            self.packer.retries = retries;
            self.auction.open(self.pass, &mut self.packer, &self.batches, splits);
            while let Some((packing, round)) = self.auction.round(self.pass, &mut self.packer, &self.batches) {
                self.accept(&packing);
                self.seating.fill(self.pass, &mut self.batches);
                let market = &self.packer.market;
                if packing.groups.iter().any(|group| !market.offers[*group].busy) {
                    self.pass.plan.rounds.push(round);
                }
                if packing.groups.iter().any(|group| market.is_step_full(self.pass, *group)) {
                    return false;
                }
            }
        }
        true
    }

    /// The pods that wait have their seats by now, so those do not count as spare.
    fn keep_headroom(&mut self) {
        for headroom in &self.pass.world.policy.headroom {
            let mut reserve = Reserve::measure(self.pass, headroom, self.seating.nodes(&self.pass.census));
            let mut packing = Packing::default();
            reserve.top_up(self.pass, &mut self.packer, &mut packing);
            self.accept(&packing);
        }
    }

    fn accept(&mut self, packing: &Packing) {
        let nodes = packing.groups.iter().zip(&packing.nodes);
        let seats: Vec<_> = nodes.map(|(group, node)| self.seating.add_seat(*group, *node, true)).collect();
        for &(batch, node) in &packing.pods {
            self.seating.note(self.batches[batch].pods.pop().expect("it was packed"), seats[node]);
        }
    }

    fn judge_seated(&mut self) {
        let census = self.pass.census.clone();
        let is_growing =
            census.groups.iter().zip(&self.packer.market.offers).any(|(it, offer)| it.upcoming + offer.bought > 0);
        let last_join = self.pass.memory.groups.values().filter_map(|group| group.last_join).max().unwrap_or_default();
        let steady_since = if is_growing { Time::NEVER } else { last_join };
        for (tenant, berth) in std::mem::take(&mut self.seating.seated) {
            let verdict = match berth {
                _ if waiting::is_binding(self.pass, &tenant.pod) => continue,
                Berth::Seat { group, bought: true, .. } if self.packer.market.offers[group].busy => continue,
                Berth::Seat { group, seat, .. } => {
                    PodVerdict::Awaiting { group: census.groups[group].id.clone(), seat }
                }
                Berth::Node(at) => self.fits_or_disputed(&tenant, census.nodes[at].node.name.clone(), steady_since),
            };
            match berth {
                // A purchase names its causes, even a pod that had the same seat on a node that has come and gone.
                Berth::Seat { bought: true, .. } => {
                    self.findings.state(verdict, vec![self.pass.world.pod_ref(&tenant.pod)])
                }
                _ => self.findings.add(self.pass, verdict, [&*tenant.pod]),
            }
        }
    }

    fn fits_or_disputed(&mut self, Tenant { pod, .. }: &Tenant, node: Str, steady_since: Time) -> PodVerdict {
        let memory = self.pass.memory;
        let fitting = memory.pods.get(&pod.uid).filter(|it| matches!(it.verdict, PodVerdict::Fits { .. }));
        let was_disputed = memory.disputes.contains_key(&pod.template)
            && memory.pods.get(&pod.uid).is_some_and(|it| matches!(it.verdict, PodVerdict::Disputed { .. }));
        let mut since = fitting.map_or(self.pass.clock.now, |it| it.since);
        // Its room may depend on pods that wait for new nodes.
        if self.pass.world.template(pod).has_topology_rules() {
            since = since.max(steady_since);
        }
        match pod.status.refusal() {
            Some(says)
                if memory.is_disputed(pod.template)
                    || was_disputed
                    || !self.pass.clock.is_before(since + DISPUTE_TIME) =>
            {
                PodVerdict::Disputed { node, scheduler_says: says.clone() }
            }
            _ => PodVerdict::Fits { node },
        }
    }

    fn judge_unseated(&mut self, ban: Option<PodVerdict>) {
        for batch in std::mem::take(&mut self.batches) {
            let verdict = match batch.entitlement {
                _ if batch.pods.is_empty() => continue,
                Entitlement::Binding | Entitlement::Nominated(_) => continue,
                Entitlement::Young(delay) => PodVerdict::TooYoung { delay },
                Entitlement::NewNode => ban.clone().unwrap_or_else(|| {
                    let groups = 0..self.packer.market.offers.len();
                    PodVerdict::Blocked { groups: groups.map(|group| self.refusal(&batch, group)).collect() }
                }),
            };
            // These were kept off the nodes that exist, and the dispute is still the better account of them.
            let memory = self.pass.memory;
            let stays_disputed = |pod: &&Pod| {
                memory.disputes.get(&batch.digest) == Some(&Dispute::Untried)
                    && memory.pods.get(&pod.uid).is_some_and(|it| matches!(it.verdict, PodVerdict::Disputed { .. }))
            };
            let pods = batch.pods.iter().map(|tenant| &*tenant.pod).filter(|pod| !stays_disputed(pod));
            self.findings.add(self.pass, verdict, pods);
        }
    }

    /// A misfit comes first, since it would still stand once the group's other troubles have passed.
    fn refusal(&mut self, batch: &Batch, group: usize) -> GroupRefusal {
        let tenant = batch.pods.last().expect("the batch has pods");
        let fork = self.pass.layout.index.fork();
        let node = self.packer.market.offers[group].node.as_ref();
        let misfit = node.and_then(|node| try_node(self.pass, node, batch, tenant).err());
        self.pass.layout.index.revert(fork);
        let reason =
            misfit.map(|misfit| Refusal::Misfit { misfit }).or(self.packer.market.room(self.pass, group).err());
        // A group that fits and has room would have won a round, but for a veto or the cap on a disputed shape.
        let otherwise = if self.auction.halt.is_some() { Refusal::Vetoed } else { Refusal::Disputed };
        GroupRefusal { group: self.pass.census.groups[group].id.clone(), reason: reason.unwrap_or(otherwise) }
    }
}
