//! The change under which a log is replayed.

mod chart;
mod opening;
mod request;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

pub use opening::{Difference, Opening};
pub use request::ChangeRequest;

use crate::{
    audit::AuditError,
    config::Amendment,
    event::{Event, GroupRead},
    manifest::PRIORITY_CONFIG_MAP,
    model::*,
    sim::{self, GroupSpec},
};

/// The default changes nothing.
#[derive(Clone, Debug, Default)]
pub struct Change {
    /// A chart states every flag, so nothing is left of the recorded ones.
    chart: Option<Amendment>,
    flags: Amendment,
    limits: BTreeMap<Str, Bounds>,
    prices: BTreeMap<Str, Price>,
    priorities: Option<Priorities>,
    added: Vec<GroupSpec>,
    removed: BTreeSet<Str>,
}

/// One line that names the cause, and says what to do.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ChangeError(String);

impl From<ChangeError> for AuditError {
    fn from(ChangeError(cause): ChangeError) -> Self {
        Self::Invalid(cause)
    }
}

impl Change {
    pub fn policy(&self, recorded: &Policy) -> Policy {
        self.flags.apply(self.chart.as_ref().map_or_else(|| recorded.clone(), |chart| chart.apply(Policy::default())))
    }

    /// Emits what would have been recorded in place of an observation. Other events pass unchanged.
    pub fn rewrite(&self, mut event: Event, mut emit: impl FnMut(Event)) {
        let forgets_groups = matches!(event, Event::Started(_) | Event::CatalogRead(_));
        let opens = event == Event::SegmentOpened;
        match &mut event {
            Event::PolicySet(policy) => **policy = self.policy(policy),
            Event::CatalogRead(catalog) => {
                catalog.groups.retain(|group, _| !self.removed.contains(group));
                catalog.groups.extend(self.added.iter().map(|group| (group.name.clone(), group.bounds)));
                catalog.groups.iter_mut().for_each(|(group, bounds)| *bounds = self.bounds(group, *bounds));
            }
            Event::GroupDescribed { group, details } => details.price = self.price(group).or(details.price),
            Event::ObjectSeen { id, .. } | Event::ObjectGone { id } if self.replaces(id) => return,
            _ => {}
        }
        emit(event);
        if let Some((id, object)) = self.priorities().filter(|_| opens) {
            emit(Event::ObjectSeen { id, object });
        }
        for GroupSpec { name, details, .. } in self.added.iter().filter(|_| forgets_groups) {
            emit(Event::GroupDescribed { group: name.clone(), details: Box::new(details.clone()) });
            emit(Event::GroupRead(Box::new(GroupRead { group: name.clone(), ..GroupRead::default() })));
        }
    }

    /// What a simulator does in place of a step that restages the record.
    pub(super) fn restage(&self, mut step: sim::Change) -> Option<sim::Change> {
        match &mut step {
            sim::Change::Policy(policy) => **policy = self.policy(policy),
            sim::Change::Group(group) if self.removed.contains(&group.name) => return None,
            sim::Change::Group(group) => {
                group.bounds = self.bounds(&group.name, group.bounds);
                group.details.price = self.price(&group.name).or(group.details.price);
            }
            sim::Change::AtLeast(group, size) if let Some(bounds) = self.limits.get(group) => *size = bounds.min,
            sim::Change::Object(id, _) | sim::Change::Delete(id) if self.replaces(id) => return None,
            _ => {}
        }
        Some(step)
    }

    /// What a simulator gets beyond the record.
    pub(super) fn additions(&self) -> impl Iterator<Item = sim::Change> {
        let groups = self.added.iter().flat_map(|group| {
            [sim::Change::Group(Box::new(group.clone())), sim::Change::AtLeast(group.name.clone(), group.bounds.min)]
        });
        groups.chain(self.priorities().map(|(id, table)| sim::Change::Object(id, table)))
    }

    pub(super) fn added(&self) -> impl Iterator<Item = &Str> {
        self.added.iter().map(|group| &group.name)
    }

    pub(super) fn removed(&self) -> impl Iterator<Item = &Str> {
        self.removed.iter()
    }

    pub(super) fn prices(&self) -> BTreeMap<Str, Price> {
        self.prices.clone()
    }

    /// The flags that were given and change no decision.
    pub(super) fn idle_flags(&self) -> impl Iterator<Item = &'static str> {
        self.flags.idle.iter().copied()
    }

    fn replaces(&self, object: &ObjectId) -> bool {
        object.source == Source::Priorities && self.priorities.is_some()
    }

    fn bounds(&self, group: &str, recorded: Bounds) -> Bounds {
        self.limits.get(group).copied().unwrap_or(recorded)
    }

    fn price(&self, group: &str) -> Option<Price> {
        self.prices.get(group).copied()
    }

    fn priorities(&self) -> Option<(ObjectId, Object)> {
        let table = self.priorities.clone()?;
        Some((ObjectId::new(Source::Priorities, "kube-system", PRIORITY_CONFIG_MAP), Object::Priorities(table)))
    }
}
