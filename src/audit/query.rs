//! What to list, and one page of the answer.

use serde::{Deserialize, Serialize};

use super::{AuditError, moment};
use crate::{
    model::Time,
    report::Level,
    store::{Entry, Order, Position, Search, Subject},
};

/// A page ends early once its records take this much when encoded, so that few large ones cost no more than many.
const PAGE_BYTES: usize = 1 << 20;

/// As the user gave it. Every condition must hold.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Query {
    pub since: Option<String>,
    pub until: Option<String>,
    /// Any of these, with commas between them.
    pub kind: Option<String>,
    pub group: Option<String>,
    pub node: Option<String>,
    /// A name, `namespace/name` or a uid.
    pub pod: Option<String>,
    /// Only what has a line at this level or a graver one.
    pub level: Option<Level>,
    pub order: Order,
    /// The `next` of the page before.
    pub cursor: Option<Position>,
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// `None` on the last page.
    pub next: Option<Position>,
}

impl Query {
    pub const DEFAULT_LIMIT: usize = 100;
    pub const MAX_LIMIT: usize = 1000;

    /// All but the subjects, which may take the log to resolve.
    pub(super) fn search(&self, now: Time, known_kinds: &[&str]) -> Result<Search<'_>, AuditError> {
        let bound = |text: &Option<String>, open| text.as_ref().map_or(Ok(Time(open)), |text| moment::parse(text, now));
        let times = bound(&self.since, i64::MIN)?..bound(&self.until, i64::MAX)?;
        if times.start > times.end {
            return Err(AuditError::Invalid(format!("since ({}) is after until ({})", times.start, times.end)));
        }
        let kind = |kind| match known_kinds.contains(&kind) {
            true => Ok(Subject::Kind(kind)),
            false => {
                Err(AuditError::Invalid(format!("{kind:?} is not a kind: give any of {}", known_kinds.join(", "))))
            }
        };
        let kinds = self.kind.iter().map(|kinds| kinds.split(',').map(str::trim).map(kind).collect());
        let subjects = kinds.collect::<Result<_, _>>()?;
        Ok(Search { subjects, times, order: self.order, after: self.cursor, restated: false })
    }
}

/// Collects the entries of one page.
pub(super) struct Pager {
    page: Page<Entry>,
    limit: usize,
    bytes: usize,
}

impl Pager {
    pub fn new(query: &Query) -> Result<Self, AuditError> {
        match query.limit.unwrap_or(Query::DEFAULT_LIMIT) {
            limit @ 1..=Query::MAX_LIMIT => Ok(Self { page: Page { items: Vec::new(), next: None }, limit, bytes: 0 }),
            _ => Err(AuditError::Invalid(format!("limit must be from 1 to {}", Query::MAX_LIMIT))),
        }
    }

    /// False once an entry is left for the next page.
    pub fn take(&mut self, entry: Entry) -> bool {
        if self.page.items.len() == self.limit || self.bytes >= PAGE_BYTES {
            self.page.next = self.page.items.last().map(|last| last.position);
            return false;
        }
        self.bytes += crate::event::encode(std::slice::from_ref(&entry.record)).len();
        self.page.items.push(entry);
        true
    }

    pub fn finish(self) -> Page<Entry> {
        self.page
    }
}
