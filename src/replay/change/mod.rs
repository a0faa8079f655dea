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
    sim::GroupSpec,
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
            Event::ObjectSeen { id, .. } | Event::ObjectGone { id }
                if id.source == Source::Priorities && self.priorities.is_some() =>
            {
                return;
            }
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

    pub(super) fn bounds(&self, group: &str, recorded: Bounds) -> Bounds {
        self.limits.get(group).copied().unwrap_or(recorded)
    }

    pub(super) fn price(&self, group: &str) -> Option<Price> {
        self.prices.get(group).copied()
    }

    pub(super) fn priorities(&self) -> Option<(ObjectId, Object)> {
        let table = self.priorities.clone()?;
        Some((ObjectId::new(Source::Priorities, "kube-system", PRIORITY_CONFIG_MAP), Object::Priorities(table)))
    }
}
