//! Which purchase became which instance. Clouds do not say, so a group's new instances fill its orders in turn.

use std::collections::{BTreeMap, VecDeque};

use super::telling::{Evidence, stamp};
use crate::{
    model::*,
    report::{count, list},
    store::facts::{Bought, Displacement, Fact, Noted},
};

/// No order stays open for longer in practice, so reading from this much earlier finds those that matter.
pub(super) const LEAD_TIME: Span = Span::hours(3);

pub(super) type Order<'a> = (&'a Noted, &'a Bought);

/// An instance that appeared, or one that was asked for and never did.
pub(super) struct Launch<'a> {
    pub time: Time,
    pub instance: Option<&'a Str>,
    /// `None` if someone else asked for it.
    pub order: Option<Order<'a>>,
    pub failed: bool,
}

/// From the facts of `Topic::Supply`.
pub(super) fn launches(facts: &[Noted]) -> Vec<Launch<'_>> {
    let mut launches: Vec<Launch> = Vec::new();
    for of_group in facts.chunk_by(|a, b| a.subject == b.subject) {
        let (mut open, mut places) = (VecDeque::<Order>::new(), BTreeMap::<&Str, usize>::new());
        for noted @ Noted { time, fact, .. } in of_group {
            let launch =
                |instance: Option<_>, order| Launch { time: *time, instance, order, failed: instance.is_none() };
            match fact {
                Fact::Bought(bought) => open.extend((0..bought.nodes).map(|_| (noted, bought))),
                Fact::Launched(instances) => {
                    for instance in instances {
                        places.insert(instance, launches.len());
                        launches.push(launch(Some(instance), open.pop_front()));
                    }
                }
                Fact::Unfilled(decision) => {
                    let (unfilled, rest) = open.drain(..).partition(|(_, bought)| bought.decision == *decision);
                    open = rest;
                    launches.extend(VecDeque::into_iter(unfilled).map(|order| launch(None, Some(order))));
                }
                Fact::SetBack(_, Setback { instances, .. }) if instances.is_empty() => {
                    launches.extend(open.drain(..).map(|order| launch(None, Some(order))));
                }
                Fact::Failed(instances) | Fact::SetBack(_, Setback { instances, .. }) => {
                    instances.iter().filter_map(|it| places.get(it)).for_each(|at| launches[*at].failed = true);
                }
                _ => {}
            }
        }
    }
    launches
}

/// When the instance first left its group, among these facts, at or after `since`.
pub(super) fn left(facts: &[Noted], instance: &Str, since: Time) -> Option<Time> {
    let names = |noted: &&Noted| matches!(&noted.fact, Fact::Left(instances) if instances.contains(instance));
    facts.iter().filter(|noted| noted.time >= since).find(names).map(|noted| noted.time)
}

/// Follows "for".
pub(super) fn purpose(bought: &Bought) -> String {
    let causes = bought.causes.iter().map(|cause| {
        let replacing = match &cause.replacing {
            None => String::new(),
            Some(Displacement::Preempted { by: Some(preemptor) }) => format!(" (preempted by {preemptor})"),
            Some(Displacement::Preempted { by: None }) => " (preempted)".into(),
            Some(Displacement::Evicted) => " (evicted)".into(),
            Some(Displacement::NodeLost) => " (lost with a node)".into(),
        };
        format!("{} of {}{replacing}", count(cause.pods, "pod"), cause.workload)
    });
    match (&bought.causes[..], &bought.motive) {
        ([], None) => "the size that the group must have".into(),
        ([], Some(motive)) => motive.to_string(),
        (_, None) => list(causes),
        (_, Some(motive)) => format!("{}, and {motive}", list(causes)),
    }
}

/// Purchases, slow launches and setbacks.
pub(super) fn evidence(noted: &Noted) -> Option<Evidence> {
    let group = &noted.subject;
    let (decision, text) = match &noted.fact {
        Fact::Bought(bought) => {
            (bought.decision, format!("Asked {group} for {}, for {}", count(bought.nodes, "node"), purpose(bought)))
        }
        Fact::SetBack(decision, Setback { cause, until, .. }) => {
            (*decision, format!("Group {group} is in backoff until {}: {cause}", stamp(*until)))
        }
        Fact::Slow(decision, launch) => (*decision, launch.to_string()),
        _ => return None,
    };
    Some(Evidence::of(noted, Some(decision), text))
}
