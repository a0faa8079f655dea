//! Nodes from their joining to their end.

use super::{
    inquiry::Period,
    supply,
    telling::{Evidence, stamp},
};
use crate::{
    model::*,
    report::{count, list},
    store::facts::{Departure, Fact, NodeFact, Noted},
};

/// A Node and its instance that go within this of each other went together.
pub(super) const TOGETHER: Span = Span::minutes(2);

/// One Node object. A name can have several lives.
pub(super) struct Life<'a> {
    pub name: &'a Str,
    /// As last seen.
    pub node: &'a NodeFact,
    pub group: Option<&'a Str>,
    pub joined: &'a Noted,
    pub ready: Option<&'a Noted>,
    /// The last decision to remove it, and why that was given up.
    pub removal: Option<Uid>,
    pub reprieve: Option<(&'a Noted, &'a Abandonment)>,
    pub end: Option<&'a Noted>,
}

/// From the facts of `Topic::Node`.
pub(super) fn lives(facts: &[Noted]) -> Vec<Life<'_>> {
    let mut lives: Vec<Life> = Vec::new();
    for noted in facts {
        let living = lives.last_mut().filter(|life| *life.name == noted.subject && life.end.is_none());
        match (&noted.fact, living) {
            (Fact::Node(node), Some(life)) if life.node.uid == node.uid => {
                (life.node, life.group) = (node, node.group.as_ref().or(life.group));
                life.ready = life.ready.or(node.ready.then_some(noted));
            }
            (Fact::Node(node), namesake) => {
                namesake.into_iter().for_each(|life| life.end = Some(noted));
                let (name, group, ready) = (&noted.subject, node.group.as_ref(), node.ready.then_some(noted));
                lives.push(Life { name, node, group, joined: noted, ready, removal: None, reprieve: None, end: None });
            }
            (Fact::Removing(decision), Some(life)) => (life.removal, life.reprieve) = (Some(*decision), None),
            (Fact::Reprieved(why), Some(life)) => life.reprieve = Some((noted, why)),
            (Fact::Departed(_) | Fact::Ended, Some(life)) => life.end = Some(noted),
            _ => {}
        }
    }
    lives
}

impl<'a> Life<'a> {
    /// `None` also if it went during a gap.
    pub fn departure(&self) -> Option<&'a Departure> {
        match &self.end?.fact {
            Fact::Departed(departure) => Some(departure),
            _ => None,
        }
    }

    pub fn was_removed_by_us(&self) -> bool {
        self.departure().is_some_and(|departure| departure.ours)
    }

    pub fn within(&self, period: Period) -> Option<Period> {
        period.clip(self.joined.time, self.end.map_or(Time::NEVER, |end| end.time))
    }

    pub fn ended_in(&self, period: Period) -> Option<&'a Noted> {
        self.end.filter(|end| period.times().contains(&end.time))
    }

    /// What the signs say of a removal that was not tidelog's. `left` is when its instance left its group.
    pub fn signs(&self, left: Option<Time>) -> String {
        let Some((end, departure)) = self.end.zip(self.departure()) else {
            return "it went while events were not being recorded".into();
        };
        let signs = match left.filter(|left| *left <= end.time + TOGETHER) {
            _ if departure.closed_by_other => "another autoscaler had tainted it for deletion".into(),
            _ if departure.cordoned => "someone had cordoned it, as a person or an upgrade does".into(),
            Some(left) => {
                format!(
                    "the cloud took its instance (seen at {}), as in a spot reclaim or a resize by hand",
                    stamp(left)
                )
            }
            None if self.group.is_some() => "someone deleted the Node while its instance was still listed".into(),
            None => "it was in no node group".into(),
        };
        if departure.taints.is_empty() { signs } else { format!("{signs}; it was tainted {}", list(&departure.taints)) }
    }

    /// Its last removal, if that was given up because something failed.
    pub fn failed_removal(&self) -> Option<Evidence> {
        let (noted, why) = self.reprieve.filter(|(_, why)| why.is_failure())?;
        Some(Evidence::of(noted, self.removal, format!("Gave up removing node {}: {why}", self.name)))
    }

    /// An `end` that was not tidelog's doing. `supply` holds the facts of `Topic::Supply` around then.
    pub fn loss(&self, end: &Noted, supply: &[Noted]) -> Evidence {
        let signs = self.signs(supply::left(supply, &self.node.instance, self.joined.time));
        let pods = self.lost_pods().map(|pods| format!("; it held {pods}")).unwrap_or_default();
        Evidence::of(end, None, format!("Node {} is gone: {signs}{pods}", self.name))
    }

    pub fn lost_pods(&self) -> Option<String> {
        let pods = &self.departure().filter(|departure| !departure.pods.is_empty())?.pods;
        Some(list(pods.iter().map(|(workload, pods)| format!("{} of {workload}", count(*pods, "pod")))))
    }
}
