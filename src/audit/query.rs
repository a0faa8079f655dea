//! What to list, and one page of the answer.

use std::{fmt, time::Duration};

use schemars::JsonSchema;
use serde::{
    Deserialize, Serialize,
    de::{DeserializeOwned, value},
};

use super::{Answer, AuditError, Moment, Window};
use crate::{
    model::{Time, Uid},
    report::{Level, Line},
    store::{Entry, Order, Position, Search, Subject, View},
};

/// A page ends early once its records take this much when encoded, so that few large ones cost no more than many.
const PAGE_BYTES: usize = 1 << 20;

/// How often whoever follows a log looks for more.
pub const FOLLOW_INTERVAL: Duration = Duration::from_millis(500);

/// Every condition must hold.
#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct Filter {
    #[command(flatten)]
    #[serde(flatten)]
    pub window: Window,
    /// Only these kinds of event or decision, such as scale_up,scale_down,setback
    #[arg(long, value_name = "KINDS")]
    pub kind: Option<String>,
    /// Only what names this node group
    #[arg(long, value_name = "ID")]
    pub group: Option<String>,
    /// Only what names this node
    #[arg(long, value_name = "NAME")]
    pub node: Option<String>,
    /// Only what names this pod: a name, namespace/name or a uid
    #[arg(long, value_name = "[NAMESPACE/]NAME")]
    pub pod: Option<String>,
    /// Only what names a pod or another object of this namespace
    #[arg(long, value_name = "NAME")]
    pub namespace: Option<String>,
    /// Only what names this workload or one of its pods, such as deploy/web
    #[arg(long, value_name = "[KIND/]NAME")]
    pub workload: Option<String>,
}

impl Filter {
    /// Whether it asks for more than a time.
    pub fn is_narrow(&self) -> bool {
        let Self { window: _, kind, group, node, pod, namespace, workload } = self;
        [kind, group, node, pod, namespace, workload].iter().any(|condition| condition.is_some())
    }
}

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct Query {
    #[command(flatten)]
    #[serde(flatten)]
    pub filter: Filter,
    /// Only what has a line at this level or a graver one: warning, info, detail or trace
    #[arg(long, value_parser = variant::<Level>)]
    pub level: Option<Level>,
    /// Which come first: newest or oldest
    #[arg(long, value_parser = variant::<Order>, default_value = "newest")]
    #[serde(default)]
    pub order: Order,
    /// The `next` of the page before
    #[arg(long)]
    pub cursor: Option<Position>,
    /// The most items on a page, 100 unless given
    #[arg(short = 'n', long, value_name = "N")]
    #[schemars(range(min = 1, max = Query::MAX_LIMIT))]
    pub limit: Option<usize>,
}

fn variant<T: DeserializeOwned>(name: &str) -> Result<T, value::Error> {
    T::deserialize(value::StrDeserializer::new(name))
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The cursor of the next page, or null on the last. A page that is short or empty need not be the last.
    pub next: Option<Position>,
    /// The position at which the log ended when it was read.
    pub head: Position,
}

impl<T: fmt::Display> fmt::Display for Page<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.items.iter().try_for_each(|item| item.fmt(f))?;
        match self.next {
            Some(next) => writeln!(f, "There is more: add --cursor {next}"),
            None if self.items.is_empty() => writeln!(f, "Nothing in the log matches."),
            None => Ok(()),
        }
    }
}

impl<T: fmt::Display + Serialize + JsonSchema> Answer for Page<T> {}

/// An item's lines, each after its time and the start of its decision's id.
pub(super) fn write_lines(
    f: &mut impl fmt::Write,
    time: impl fmt::Display,
    decision: Option<Uid>,
    lines: &[Line],
) -> fmt::Result {
    let decision = decision.map(|id| id.to_string()).unwrap_or_default();
    lines.iter().try_for_each(|line| {
        let warning = if line.level == Level::Warning { "WARNING: " } else { "" };
        writeln!(f, "{time}  {decision:8.8}  {warning}{}", line.text)
    })
}

impl Query {
    pub const DEFAULT_LIMIT: usize = 100;
    pub const MAX_LIMIT: usize = 1000;

    /// What follows a page that was read oldest first, also once the log has grown.
    pub fn after<T>(mut self, page: &Page<T>) -> Self {
        // A bound such as 1s must not move on past what is still unread.
        let Window { since, until } = &mut self.filter.window;
        since.take_if(|since| until.is_none() && !matches!(since, Moment::At(_)));
        Self { cursor: page.next.or(Some(page.head)), ..self }
    }

    /// All but the subjects, which may take the log to resolve.
    pub(super) fn search(&self, now: Time, known_kinds: &[&str]) -> Result<Search<'_>, AuditError> {
        let times = self.filter.window.resolve(now)?;
        let kind = |kind| match known_kinds.contains(&kind) {
            true => Ok(Subject::Kind(kind)),
            false => {
                Err(AuditError::Invalid(format!("{kind:?} is not a kind: give any of {}", known_kinds.join(", "))))
            }
        };
        let kinds = self.filter.kind.iter().map(|kinds| kinds.split(',').map(str::trim).map(kind).collect());
        let subjects = kinds.collect::<Result<_, _>>()?;
        Ok(Search { subjects, times, order: self.order, after: self.cursor, restated: false })
    }
}

/// Collects the entries of one page.
pub(super) struct Pager {
    items: Vec<Entry>,
    is_cut: bool,
    limit: usize,
    bytes: usize,
}

impl Pager {
    pub fn new(query: &Query) -> Result<Self, AuditError> {
        match query.limit.unwrap_or(Query::DEFAULT_LIMIT) {
            limit @ 1..=Query::MAX_LIMIT => Ok(Self::up_to(limit)),
            _ => Err(AuditError::Invalid(format!("limit must be from 1 to {}", Query::MAX_LIMIT))),
        }
    }

    pub fn up_to(limit: usize) -> Self {
        Self { items: Vec::new(), is_cut: false, limit, bytes: 0 }
    }

    /// False once an entry is left for the next page.
    pub fn take(&mut self, entry: Entry) -> bool {
        self.is_cut = self.items.len() == self.limit || self.bytes >= PAGE_BYTES;
        if !self.is_cut {
            self.bytes += crate::event::encode(std::slice::from_ref(&entry.record)).len();
            self.items.push(entry);
        }
        !self.is_cut
    }

    /// `unsearched` is the cursor of what the search did not cover.
    pub fn finish(self, view: &View, unsearched: Option<Position>) -> Page<Entry> {
        let next = self.items.last().filter(|_| self.is_cut).map(|last| last.position).or(unsearched);
        Page { items: self.items, next, head: view.head().position }
    }
}
