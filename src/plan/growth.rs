//! Scale-up: seat the waiting pods, then buy for those that are left, round by round, across all groups.

use super::{
    Pass,
    basket::Basket,
    consulting::Halt,
    headroom::Reserve,
    market::Market,
    packing::{Packer, Packing, try_node},
    seating::{Berth, Seating},
    waiting::{self, Batch, Entitlement, Findings},
};
use crate::{fit::Tenant, model::*};

/// How long the scheduler may go on refusing a pod that seems to fit, before the two are taken to disagree.
const DISPUTE_TIME: Span = Span::minutes(1);

/// Gives each waiting pod its verdict, once the buying is done.
struct Judge<'p, 'a> {
    pass: &'p mut Pass<'a>,
    market: Market,
    findings: Findings,
    is_vetoed: bool,
}

/// Returns the question that must be answered first, if there is one. The plan is then of no use.
pub(super) fn grow(pass: &mut Pass) -> Option<Consultation> {
    let (mut findings, policy) = (Findings::default(), &pass.world.policy);
    let mut batches = waiting::batches(pass, &mut findings);
    if batches.is_empty() && !policy.scale_up.enforce_min_size && policy.headroom.is_empty() {
        pass.plan.pods = findings.into_list();
        return None;
    }
    let market = Market::open(pass);
    let seating = Seating::resume(pass, &market, &mut batches);
    let (mut basket, ban) = (Basket::new(batches, seating, Packer::new(pass, market)), ban(pass));
    if ban.is_none() && policy.scale_up.enforce_min_size {
        reach_minimums(pass, &mut basket);
    }
    basket.seating.fill(pass, &mut basket.batches);
    basket.seating.succeed_victims(pass, &mut basket.batches);
    basket.seating.reclaim(pass, &mut basket.batches);
    if ban.is_none() {
        basket.buy(pass);
    }
    let is_vetoed = match basket.auction.halt.take() {
        Some(Halt::Asking(question)) => return Some(question),
        halt => halt.is_some(),
    };
    if ban.is_none() && !basket.is_full && !is_vetoed {
        keep_headroom(pass, &mut basket);
    }
    let Basket { batches, seating, packer: Packer { market, .. }, rounds, is_full, .. } = basket;
    market.write_purchases(pass, |group, bought| seating.first_bought(group, bought));
    pass.plan.rounds = rounds;
    let mut judge = Judge { pass, market, findings, is_vetoed };
    judge.judge_seated(seating.seated);
    if !is_full {
        judge.judge_unseated(batches, ban);
    }
    pass.plan.pods = judge.findings.into_list();
    None
}

/// Why nothing may be bought at all.
fn ban(pass: &Pass) -> Option<PodVerdict> {
    if !pass.census.healthy {
        Some(PodVerdict::ClusterUnhealthy)
    } else if pass.census.counts.ready == 0 && !pass.world.policy.scale_up.from_zero {
        Some(PodVerdict::NoReadyNode)
    } else {
        None
    }
}

fn reach_minimums(pass: &mut Pass, basket: &mut Basket) {
    let mut packing = Packing::default();
    for (at, group) in pass.census.clone().groups.iter().enumerate() {
        basket.packer.top_up(pass, &mut packing, at, group.bounds.min);
    }
    basket.accept(&packing);
}

/// The pods that wait have their seats by now, so those do not count as spare.
fn keep_headroom(pass: &mut Pass, basket: &mut Basket) {
    for headroom in &pass.world.policy.headroom {
        let (nodes, mut packing) = (basket.seating.nodes(&pass.census), Packing::default());
        Reserve::measure(pass, headroom, nodes).top_up(pass, &mut basket.packer, &mut packing);
        basket.accept(&packing);
    }
}

impl Judge<'_, '_> {
    fn judge_seated(&mut self, seated: Vec<(Tenant, Berth)>) {
        let census = self.pass.census.clone();
        let is_growing =
            census.groups.iter().zip(&self.market.offers).any(|(it, offer)| it.upcoming + offer.bought > 0);
        let last_join = self.pass.memory.groups.values().filter_map(|group| group.last_join).max().unwrap_or_default();
        let steady_since = if is_growing { Time::NEVER } else { last_join };
        for (tenant, berth) in seated {
            let verdict = match berth {
                _ if waiting::is_binding(self.pass, &tenant.pod) => continue,
                Berth::Seat { group, bought: true, .. } if self.market.offers[group].busy => continue,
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

    fn judge_unseated(&mut self, batches: Vec<Batch>, ban: Option<PodVerdict>) {
        for batch in batches {
            let verdict = match batch.entitlement {
                _ if batch.pods.is_empty() => continue,
                Entitlement::Binding | Entitlement::Nominated(_) => continue,
                Entitlement::Young(delay) => PodVerdict::TooYoung { delay },
                Entitlement::NewNode => ban.clone().unwrap_or_else(|| {
                    let groups = 0..self.market.offers.len();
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
        let node = self.market.offers[group].node.as_ref();
        let misfit = node.and_then(|node| try_node(self.pass, node, batch, tenant).err());
        self.pass.layout.index.revert(fork);
        let reason = misfit.map(|misfit| Refusal::Misfit { misfit }).or(self.market.room(self.pass, group).err());
        // A group that fits and has room would have won a round, but for a veto or the cap on a disputed shape.
        let otherwise = if self.is_vetoed { Refusal::Vetoed } else { Refusal::Disputed };
        GroupRefusal { group: self.pass.census.groups[group].id.clone(), reason: reason.unwrap_or(otherwise) }
    }
}
