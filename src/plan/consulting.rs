//! The gRPC expander's place in the chain. The planner cannot call it, so a pass that lacks its advice ends in a question.

use super::{Pass, market::Market, packing::Packing, waiting::Batch};
use crate::model::*;

/// A group's position in the census, its bid, and what that would pack.
pub(super) type Entry = (usize, Bid, Packing);

/// Why a round has no winner.
#[derive(Clone)]
pub(super) enum Halt {
    Asking(Consultation),
    Vetoed,
}

/// Scores the bids that the expanders before it leave tied. They are in the order of the census.
pub(super) fn score(
    pass: &mut Pass,
    round: u32,
    entries: &mut [Entry],
    market: &Market,
    batches: &[Batch],
) -> Result<(), Halt> {
    let world = pass.world;
    let Some(place) = world.policy.scale_up.expanders.iter().position(|it| *it == Expander::Grpc) else {
        return Ok(());
    };
    let so_far = |(_, bid, _): &Entry| super::ranking::order(&bid.scores[..place]);
    let best = entries.iter().map(so_far).min();
    let tied: Vec<_> = entries.iter_mut().filter(|entry| Some(so_far(entry)) == best).collect();
    // As in Cluster Autoscaler, a chain ends once one option is left.
    if tied.is_empty() || (place > 0 && tied.len() == 1) {
        return Ok(());
    }
    let last = world.advice.last().filter(|last| pass.clock.now < last.until);
    let answers =
        |advice: &&Advice| last.is_some() && advice.offered.iter().eq(tied.iter().map(|(_, bid, _)| &bid.group));
    match world.advice.get(round as usize).filter(answers).filter(|advice| advice.fault.is_none()) {
        Some(advice) if advice.preferred.is_empty() => {
            pass.clock.is_before(advice.until);
            Err(Halt::Vetoed)
        }
        Some(advice) => {
            tied.into_iter()
                .for_each(|(_, bid, _)| bid.scores[place].1 = Some((!advice.preferred.contains(&bid.group)).into()));
            Ok(())
        }
        None if last.is_some_and(|last| last.fault.is_some()) => Ok(()),
        None => {
            let options = tied.into_iter().map(|entry| option(pass, entry, market, batches)).collect();
            Err(Halt::Asking(Consultation { round, options }))
        }
    }
}

fn option(pass: &Pass, (group, bid, packing): &Entry, market: &Market, batches: &[Batch]) -> GrowthOption {
    let mut unpacked: Vec<_> = batches.iter().map(|batch| batch.pods.iter().rev()).collect();
    let pods = packing.pods.iter().filter_map(|(batch, _)| unpacked[*batch].next());
    GrowthOption {
        group: bid.group.clone(),
        nodes: bid.nodes,
        machine: market.offers[*group].node.as_ref().expect("it made a bid").machine.clone(),
        pods: pods.map(|tenant| (pass.world.pod_ref(&tenant.pod), pass.world.template(&tenant.pod).clone())).collect(),
    }
}
