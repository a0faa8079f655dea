//! The steps of a timeline.

use std::{collections::BTreeMap, ops::RangeInclusive};

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{
    expectation::Expectation,
    groups::GroupEntry,
    objects::{Manifests, reference},
    scalars::{Count, Duration, TaintText, text, typed},
};
use crate::{
    manifest::Kind,
    model::*,
    sim::{Call, Change, GroupFault, NodeEdit, Snag, WatchTurn},
};

#[derive(Clone, Debug)]
pub struct Step {
    /// From the start.
    pub at: Span,
    pub line: u64,
    /// How a transcript tells of it.
    pub text: String,
    pub deed: Deed,
}

#[derive(Clone, Debug)]
pub enum Deed {
    Change(Vec<Change>),
    Expect(Expectation),
}

#[derive(Deserialize)]
#[serde(transparent)]
pub(super) struct StepEntry(Map<String, Value>);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Verb {
    Apply(Value),
    Delete(String),
    Scale(BTreeMap<String, Count>),
    Ungate(String),
    Node(NodeEntry),
    Group(Box<GroupEntry>),
    Resize(BTreeMap<Str, Count>),
    Reclaim(BTreeMap<Str, Count>),
    Fail(BTreeMap<Str, GroupFault>),
    Recover(Str),
    Flags(Vec<String>),
    Pause(PauseEntry),
    Resume {},
    ClearBackoff(Vec<Str>),
    Favour(Vec<Str>),
    Autoscaler(Signal),
    RewindLog(Duration),
    Disk(Disk),
    Clock(Skew),
    Watch(BTreeMap<String, WatchTurn>),
    Snag(SnagEntry),
    Expect(Expectation),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct PauseEntry {
    r#for: Duration,
    group: Option<Str>,
    #[serde(default)]
    scale_down: bool,
    #[serde(default)]
    reason: Str,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Disk {
    Full,
    Overflowing,
    Free,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Skew {
    Ahead(Duration),
    Behind(Duration),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SnagEntry {
    call: Call,
    is: SnagKind,
    times: Option<Count>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum SnagKind {
    Refused,
    Unreachable,
    Broken,
    Lost,
    LostReply,
    Late(Duration),
    Slow(Duration),
    Stale(Duration),
    CrashBeforeAppend,
    CrashAfterAppend,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Signal {
    Start,
    Stop,
    Kill,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct NodeEntry {
    name: Str,
    cordon: Option<bool>,
    scale_down_disabled: Option<bool>,
    delay_deletion: Option<bool>,
    reachable: Option<bool>,
    #[serde(default)]
    labels: BTreeMap<Str, Str>,
    taint: Option<TaintText>,
    untaint: Option<Str>,
}

impl StepEntry {
    /// `open` is from the step before until the end of the scenario.
    pub fn step(mut self, line: u64, open: RangeInclusive<Span>, manifests: &mut Manifests) -> Result<Step, String> {
        let at = self.0.remove("at").ok_or("a step needs a time, such as `at: 5m`")?;
        let Duration(at) = typed(&at).map_err(|cause| format!("at: {cause}"))?;
        if at < *open.start() {
            return Err(format!(
                "this step is at {at}, before the one above it at {}; keep them in order",
                open.start()
            ));
        }
        if at > *open.end() {
            return Err(format!("this step is at {at}, after the end; raise `duration` from {}", open.end()));
        }
        if self.0.len() != 1 {
            return Err("a step has `at` and one thing to do, such as `apply`, `scale` or `expect`".into());
        }
        let told = self.0.iter().map(|(verb, details)| format!("{verb} {}", brief(details))).collect();
        let changes = match typed(&self.0.into())? {
            Verb::Apply(entry) => return apply(&entry, manifests).map(|(text, deed)| Step { at, line, text, deed }),
            Verb::Expect(expectation) => return Ok(Step { at, line, text: told, deed: Deed::Expect(expectation) }),
            Verb::Delete(name) => vec![Change::Delete(reference(&name)?)],
            Verb::Ungate(name) => vec![Change::Ungate(reference(&name)?)],
            Verb::Scale(workloads) => {
                let scale = |(name, Count(replicas)): (String, _)| Ok(Change::Scale(reference(&name)?, replicas));
                workloads.into_iter().map(scale).collect::<Result<_, String>>()?
            }
            Verb::Node(entry) => entry.changes(),
            Verb::Group(entry) if entry.has_size() => return Err("`size` is for the start; use a `resize` step".into()),
            Verb::Group(entry) => vec![Change::Group(Box::new(entry.spec()?.0))],
            Verb::Resize(groups) => groups.into_iter().map(|(name, size)| Change::Resize(name, size.0)).collect(),
            Verb::Reclaim(groups) => groups.into_iter().map(|(name, count)| Change::Reclaim(name, count.0)).collect(),
            Verb::Fail(groups) => groups.into_iter().map(|(name, fault)| Change::FailGroup(name, fault)).collect(),
            Verb::Recover(name) => vec![Change::RecoverGroup(name)],
            Verb::Flags(flags) => vec![Change::Policy(Box::new(super::policy(&flags)?))],
            Verb::Pause(PauseEntry { r#for, group, scale_down: scale_down_only, reason }) => {
                vec![Change::Pause(r#for.0, Box::new(Pause { until: Time::NEVER, scale_down_only, group, reason }))]
            }
            Verb::Resume {} => vec![Change::Resume],
            Verb::ClearBackoff(groups) => vec![Change::ClearBackoff(groups)],
            Verb::Favour(groups) => vec![Change::Favour(groups)],
            Verb::Autoscaler(Signal::Start) => vec![Change::Start],
            Verb::Autoscaler(Signal::Stop) => vec![Change::Stop],
            Verb::Autoscaler(Signal::Kill) => vec![Change::Kill],
            Verb::RewindLog(Duration(by)) => vec![Change::RewindLog(by)],
            Verb::Disk(Disk::Full) => vec![Change::FillDisk(usize::MAX)],
            Verb::Disk(Disk::Overflowing) => vec![Change::FillDisk(0)],
            Verb::Disk(Disk::Free) => vec![Change::FreeDisk],
            Verb::Clock(Skew::Ahead(Duration(span))) => vec![Change::Skew(span)],
            Verb::Clock(Skew::Behind(Duration(span))) => vec![Change::Skew(span * -1)],
            Verb::Watch(watches) => {
                let turn = |(kind, turn): (String, _)| Ok(Change::Watch(watched(&kind)?, turn));
                watches.into_iter().map(turn).collect::<Result<_, String>>()?
            }
            Verb::Snag(entry) => vec![entry.change()?],
        };
        Ok(Step { at, line, text: told, deed: Deed::Change(changes) })
    }
}

pub(super) fn apply(entry: &Value, manifests: &mut Manifests) -> Result<(String, Deed), String> {
    let mut names = Vec::new();
    let changes = manifests.changes(entry, &mut names)?;
    Ok((format!("apply {}", names.join(", ")), Deed::Change(changes)))
}

fn watched(plural: &str) -> Result<Source, String> {
    let source = Source::ALL.into_iter().find(|source| Kind::of(*source).plural == plural);
    source.ok_or_else(|| format!("{plural} are not watched; name a kind in the plural, such as pods or nodes"))
}

impl SnagEntry {
    fn change(self) -> Result<Change, String> {
        let snag = match self.is {
            SnagKind::Refused => Snag::Refused,
            SnagKind::Unreachable => Snag::Unreachable,
            SnagKind::Broken => Snag::Broken,
            SnagKind::Lost => Snag::Lost,
            SnagKind::LostReply => Snag::LostReply,
            SnagKind::Late(Duration(span)) => Snag::Late(span),
            SnagKind::Slow(Duration(span)) => Snag::Slow(span),
            SnagKind::Stale(Duration(span)) if span <= Snag::MOST_STALE => Snag::Stale(span),
            SnagKind::Stale(_) => return Err(format!("a read is stale by at most {}", Snag::MOST_STALE)),
            SnagKind::CrashBeforeAppend => Snag::CrashBeforeAppend,
            SnagKind::CrashAfterAppend => Snag::CrashAfterAppend,
        };
        if !self.call.can_meet(snag) {
            return Err("only `read-group` can be stale, and `append` can only crash".into());
        }
        Ok(Change::Snag(self.call, snag, self.times.map_or(1, |times| times.0)))
    }
}

impl NodeEntry {
    fn changes(self) -> Vec<Change> {
        let edits = [
            self.cordon.map(NodeEdit::Cordon),
            self.scale_down_disabled.map(NodeEdit::DisableScaleDown),
            self.delay_deletion.map(NodeEdit::DelayDeletion),
            self.reachable.map(NodeEdit::Reachable),
            self.taint.map(|taint| NodeEdit::Taint(taint.0)),
            self.untaint.map(NodeEdit::Untaint),
        ];
        let labels = self.labels.into_iter().map(|(key, value)| NodeEdit::Label(key, value));
        edits.into_iter().flatten().chain(labels).map(|edit| Change::Node(self.name.clone(), edit)).collect()
    }
}

/// In YAML's flow style, without quotes.
pub(super) fn brief(value: &Value) -> String {
    match value {
        Value::Array(items) => format!("[{}]", items.iter().map(brief).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) => {
            let fields: Vec<_> = fields.iter().map(|(name, value)| format!("{name}: {}", brief(value))).collect();
            format!("{{{}}}", fields.join(", "))
        }
        scalar => text(scalar),
    }
}
