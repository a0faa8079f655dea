//! A record as lines that a person can follow.

use std::{collections::BTreeMap, fmt};

use Level::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    printable,
    words::{count, list},
};
use crate::{
    event::{Event, GroupRead, Record},
    model::*,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Warning,
    /// What tidelog does to the cluster, and what it cannot do for a pod.
    Info,
    /// Each group's and node's reason, and each call.
    Detail,
    /// Every observation.
    Trace,
}

impl Level {
    /// For the flag `--v`.
    pub fn of_verbosity(verbosity: u32) -> Self {
        match verbosity {
            0..4 => Self::Info,
            4 => Self::Detail,
            _ => Self::Trace,
        }
    }
}

/// Its text is safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Line {
    pub level: Level,
    pub text: String,
}

/// The record's lines up to the level `most`. For an outcome, `settles` is the action that it ends.
pub fn narrate(record: &Record, settles: Option<&Action>, most: Level) -> Vec<Line> {
    let mut story = Story { most, lines: Vec::new() };
    story.event(&record.event, settles);
    story.lines
}

struct Story {
    most: Level,
    lines: Vec<Line>,
}

/// Formats nothing unless the line is wanted.
macro_rules! say {
    ($story:expr, $level:expr, $($text:tt)+) => {{
        let level = $level;
        if level <= $story.most {
            $story.lines.push(Line { level, text: printable(&format!($($text)+)) });
        }
    }};
}

impl Story {
    fn brake(&mut self, Brake { pauses, clearance, unreadable }: &Brake) {
        pauses.iter().for_each(|pause| say!(self, Warning, "Brake: {pause}"));
        match unreadable {
            Some(cause) => say!(self, Warning, "Brake: no node is removed, because {cause}"),
            None if pauses.is_empty() => say!(self, Info, "Brake: nothing is paused"),
            None => {}
        }
        if let Some(Clearance { stamp, groups }) = clearance {
            let groups = if groups.is_empty() { "every group".into() } else { list(groups) };
            say!(self, Info, "Brake: the last request to clear backoffs is that of {stamp}, for {groups}");
        }
    }

    fn event(&mut self, event: &Event, settles: Option<&Action>) {
        match event {
            Event::SegmentOpened => say!(self, Trace, "A segment of the log opens"),
            Event::CheckpointEnded => say!(self, Trace, "The segment's checkpoint ends"),
            Event::Recalled(_) => say!(self, Trace, "The checkpoint restates a conclusion or an action under way"),
            Event::Started(run) => {
                let mode = if run.shadow { " in shadow mode, in which it changes nothing" } else { "" };
                say!(self, Info, "tidelog {} started{mode}, on Kubernetes {}", run.build, run.kubernetes_version);
            }
            Event::Stopped => say!(self, Info, "tidelog stopped"),
            Event::Gap { from, cause } => say!(self, Warning, "The log has a gap since {from}: {cause}"),
            Event::ClockStepped { offset } => say!(self, Info, "The wall clock is now {offset} ahead of log time"),
            Event::PolicySet(policy) => say!(self, Info, "Policy {} is in force", Digest::of(policy)),
            Event::GrowOnly { cause: Some(cause) } => say!(self, Warning, "Grow-only, so no node is removed: {cause}"),
            Event::GrowOnly { cause: None } => say!(self, Info, "The log can be used again, so grow-only mode ends"),
            Event::PolicyRefused { cause: Some(cause) } => {
                say!(self, Warning, "The last good policy stays in force: {cause}")
            }
            Event::PolicyRefused { cause: None } => say!(self, Info, "The policy file can be used again"),
            Event::Braked(brake) => self.brake(brake),
            Event::Advised(advice) => match (&advice.fault, &advice.preferred[..]) {
                (Some(fault), _) => say!(self, Warning, "The gRPC expander is passed over: {fault}"),
                (_, []) => say!(self, Detail, "The gRPC expander turns down {}", list(&advice.offered)),
                (_, preferred) => {
                    say!(self, Detail, "Of {}, the gRPC expander prefers {}", list(&advice.offered), list(preferred))
                }
            },
            Event::SourceSynced { source } => say!(self, Detail, "The {source} watch is in sync"),
            Event::SourceStale { source, cause } => say!(self, Warning, "The {source} watch is stale: {cause}"),

            Event::TemplateSeen { id, template } => {
                say!(self, Trace, "Pod template {id} is in use in namespace {}", template.namespace);
            }
            Event::PodSeen(pod) => say!(self, Trace, "Pod {} ({}) is {}", pod.name, pod.uid, pod_state(&pod.status)),
            Event::PodChanged { uid, status } => say!(self, Trace, "Pod {uid} is {}", pod_state(status)),
            Event::PodGone { uid } => say!(self, Trace, "Pod {uid} is gone"),
            Event::ObjectSeen { id, object } => self.object(id, object),
            Event::ObjectGone { id } => {
                say!(self, if id.source == Source::Nodes { Detail } else { Trace }, "{id} is gone");
            }

            Event::CatalogRead(catalog) => {
                let groups = catalog.groups.iter().map(|(id, Bounds { min, max })| format!("{id} ({min} to {max})"));
                match catalog.groups.len() {
                    0 => say!(self, Warning, "The provider has no node group"),
                    _ => say!(self, Info, "Node groups: {}", list(groups)),
                }
            }
            Event::GroupDescribed { group, .. } => say!(self, Trace, "The provider described group {group}"),
            Event::GroupRead(read) => self.group_read(read),
            Event::GroupUnreadable { group, fault } => {
                say!(self, Warning, "Group {group} cannot be read, so it neither grows nor shrinks: {fault}");
            }
            Event::Sampled { group, sample } => {
                say!(self, Detail, "New nodes of group {group} are taken to be like node {}", sample.node);
            }

            Event::Decided(decision) => {
                self.health(decision);
                self.growth(decision);
                self.pods(&decision.plan.pods);
                self.shrinkage(decision);
            }
            Event::Intended(intent) => match &intent.action {
                Action::Grow(Resize { group, to, .. }) => {
                    say!(self, Info, "Scale-up: setting group {group} size to {to}")
                }
                action => say!(self, Detail, "About to {action}"),
            },
            Event::Finished { action, outcome } => match settles {
                Some(action) => self.outcome(format_args!("The call to {action}"), outcome),
                None => self.outcome(format_args!("Action {action}"), outcome),
            },
            Event::Inspected { node, pods, .. } => {
                say!(self, Detail, "A fresh read finds {} to evict on node {node}", count(pods.len(), "pod"));
            }
            Event::RemovalEnded { removal, abandoned: None, .. } => {
                say!(self, Info, "Scale-down: node {} removed from group {}", removal.node, removal.group);
            }
            Event::RemovalEnded { removal, abandoned: Some(why), .. } => {
                let node = &removal.node;
                say!(
                    self,
                    if why.is_failure() { Warning } else { Info },
                    "Scale-down: gave up removing node {node}: {why}"
                );
            }
            Event::Spared { group, instance } => {
                say!(self, Info, "Instance {instance} of group {group} is kept, since it may have a node after all");
            }
        }
    }

    fn object(&mut self, id: &ObjectId, object: &Object) {
        match object {
            Object::BadPriorities { error } => {
                say!(self, Warning, "The {id} cannot be used, so the last good one stays in force: {error}");
            }
            Object::Priorities(_) => say!(self, Info, "The {id} is in force"),
            Object::Node(node) => {
                let health = if node.healthy { "ready" } else { "unready" };
                let marks = [
                    (node.cordoned, ", cordoned"),
                    (node.candidate_since.is_some(), ", a candidate for deletion"),
                    (node.closure.is_some(), ", to be deleted"),
                ];
                let marks = marks.iter().filter(|(on, _)| *on).map(|(_, mark)| *mark);
                say!(self, Trace, "{id} is {health}{}", marks.collect::<String>());
            }
            Object::Workload(workload) if let Some(replicas) = workload.replicas => {
                say!(self, Trace, "{id} wants {}", count(replicas, "pod"));
            }
            Object::Budget(budget) => say!(self, Trace, "{id} allows {}", count(budget.allowed, "disruption")),
            _ => say!(self, Trace, "{id} is new or changed"),
        }
    }

    fn group_read(&mut self, GroupRead { group, target, changed, gone, .. }: &GroupRead) {
        let (changed, gone) = (count(changed.len(), "instance"), gone.len());
        say!(self, Detail, "Group {group} has a target of {target}; {changed} new or changed, {gone} gone");
    }

    fn outcome(&mut self, call: fmt::Arguments<'_>, outcome: &Outcome) {
        let level = match outcome {
            Outcome::Done => Level::Detail,
            Outcome::Landed => Level::Info,
            _ => Level::Warning,
        };
        say!(self, level, "{call}: {outcome}");
    }

    fn health(&mut self, Decision { plan, proposal, .. }: &Decision) {
        let [is, deleting, lowering] =
            if *proposal { ["would be", "Would delete", "Would lower"] } else { ["is", "Deleting", "Lowering"] };
        for Setback { group, cause, until, .. } in &plan.setbacks {
            say!(self, Warning, "Group {group} {is} in backoff until {until}: {cause}");
        }
        for launch in &plan.slow_launches {
            say!(self, Warning, "{launch}");
        }
        for Discard { group, instance, failed } in &plan.discards {
            let why = if *failed { "it could not be created" } else { "it has no node" };
            say!(self, Info, "{deleting} instance {instance} of group {group}: {why}");
        }
        for Resize { group, from, to } in &plan.cancellations {
            say!(self, Info, "{lowering} the target of group {group} from {from} to {to}: the instances never came");
        }
    }

    fn growth(&mut self, Decision { plan, proposal, .. }: &Decision) {
        let grows = if *proposal { "would grow" } else { "grows" };
        for (rank, bid) in plan.rounds.iter().flat_map(|round| round.0.iter().enumerate()) {
            say!(self, Detail, "{} {bid}", if rank == 0 { "Chose" } else { "Passed over" });
        }
        for purchase in &plan.purchases {
            let Purchase { resize: Resize { group, from, to }, max, .. } = purchase;
            let pods = plan.causes(purchase).count();
            let pods = (pods > 0).then(|| format!("{}: {}", count(pods, "pod"), list(plan.causes(purchase))));
            let why = match (pods, super::motive(plan, group)) {
                (None, None) => "to reach the size that it must have".into(),
                (Some(one), None) | (None, Some(one)) => format!("for {one}"),
                (Some(pods), Some(motive)) => format!("for {pods}; and for {motive}"),
            };
            say!(self, Info, "Group {group} {grows} from {from} to {to} (max: {max}) {why}");
        }
    }

    fn pods(&mut self, findings: &[PodFinding]) {
        // Each new node has a finding of its own, which would make a line for each.
        let mut awaiting = BTreeMap::<_, (_, Vec<_>)>::new();
        for PodFinding { verdict, pods } in findings {
            match verdict {
                PodVerdict::Awaiting { group, .. } => awaiting.entry(group).or_insert((verdict, vec![])).1.extend(pods),
                PodVerdict::Blocked { groups } => {
                    say!(self, Info, "Pending {}: {verdict}", list(pods));
                    for GroupRefusal { group, reason } in groups {
                        say!(self, Detail, "Group {group} cannot help {}: {reason}", list(pods));
                    }
                }
                PodVerdict::Disputed { .. } | PodVerdict::Opaque { .. } | PodVerdict::ClusterUnhealthy => {
                    say!(self, Warning, "Pending {}: {verdict}", list(pods));
                }
                _ => say!(self, Detail, "Pending {}: {verdict}", list(pods)),
            }
        }
        for (verdict, pods) in awaiting.into_values() {
            say!(self, Detail, "Pending {}: {verdict}", list(pods));
        }
    }

    fn shrinkage(&mut self, Decision { plan, proposal, .. }: &Decision) {
        for NodeFinding { node, verdict } in &plan.nodes {
            say!(self, Detail, "Node {node}: {verdict}");
        }
        for removal in &plan.removals {
            say!(self, Info, "{}", if *proposal { would_remove(removal) } else { removing(removal) });
            for Move { pod, to } in &removal.moves {
                say!(self, Detail, "Pod {pod} has room on node {to}");
            }
        }
        for retraction @ Retraction { node, until, .. } in &plan.retractions {
            say!(self, Warning, "Gave up replacing node {node}, until {until}: {retraction}");
        }
        for Reprieve { node, why } in &plan.reprieves {
            say!(self, Detail, "Node {node} is to stay after all: {why}");
        }
    }
}

/// Begins as Cluster Autoscaler's line does.
pub(super) fn removing(removal: &Removal) -> String {
    format!("Scale-down: removing {}", removed(removal))
}

/// Unlike Cluster Autoscaler's line, so that no alert on that fires.
fn would_remove(removal: &Removal) -> String {
    format!("Would remove {}", removed(removal))
}

pub(super) fn idleness(removal: &Removal) -> String {
    match removal.kind {
        RemovalKind::Replaced => "replaced".into(),
        _ => format!("unneeded for {}", Span::seconds(removal.unneeded_for.0 / 1000)),
    }
}

fn removed(removal @ Removal { node, kind, utilisation, moves, .. }: &Removal) -> String {
    let unready = if *kind == RemovalKind::Unready { "unready and " } else { "" };
    let since = format!("{unready}{}", idleness(removal));
    if moves.is_empty() {
        return format!("empty node \"{node}\", {since}");
    }
    let pods = list(moves.iter().map(|moved| &moved.pod));
    format!("node {node}, utilization: {utilisation}, {since}, pods to reschedule: {pods}")
}

fn pod_state(status: &PodStatus) -> String {
    let state = match (status.phase, &status.unscheduled) {
        (Phase::Succeeded, _) => "complete",
        (Phase::Failed, _) => "failed",
        _ if status.deleted.is_some() => "terminating",
        (_, Some(Unscheduled::Gated)) => "gated",
        (_, Some(Unscheduled::Refused { .. })) => "unschedulable",
        _ if status.ready => "ready",
        (Phase::Running, _) => "running",
        (Phase::Pending, _) => "pending",
    };
    let node = status.node.iter().map(|node| format!(" on node {node}"));
    let why = status.refusal().into_iter().chain(&status.end_reason).map(|why| format!(": {why}"));
    std::iter::once(state.into()).chain(node).chain(why).collect()
}
