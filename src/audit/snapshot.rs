//! The cluster at one moment, from the fold of one segment.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AuditError, Moment, Question,
    inquiry::{Found, Inquiry, Period, inquire},
    telling::{Telling, answer_by_sheet, lasted, stamp},
};
use crate::{
    event::Record,
    model::*,
    report::{self, Sheet, amount, count},
    state::{Census, GroupStanding, Readiness, State, World},
    store::{
        Position, Reader, Trouble, View,
        facts::{Capacity, Wait, WorkloadId},
    },
};

/// Say how the cluster and its groups stand, and what waits
#[derive(Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct Status {}

/// Show the cluster as it was at some time
#[derive(Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct StateAt {
    /// 2026-03-01T03:12:00Z, 03:12 (UTC), or 2h for that long ago [default: now]
    #[arg(long, value_name = "TIME")]
    pub at: Option<Moment>,
    /// Also list each node, and why it stays
    #[arg(long)]
    #[serde(default)]
    pub nodes: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Snapshot {
    pub at: Time,
    #[serde(flatten)]
    pub telling: Telling,
    /// The oldest time from which the log has every observation. Times that are held may come before it.
    pub replayable_from: Option<Time>,
    pub pauses: Vec<Pause>,
    pub groups: Vec<GroupState>,
    /// Those that have pods, but for finished ones.
    pub workloads: Vec<WorkloadState>,
    /// Empty unless asked for.
    pub nodes: Vec<NodeState>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct GroupState {
    pub name: Str,
    pub target: u32,
    #[serde(flatten)]
    pub bounds: Bounds,
    pub ready: u32,
    pub upcoming: u32,
    pub unneeded: u32,
    pub allocatable: Capacity,
    pub requested: Capacity,
    /// Why it cannot grow.
    pub trouble: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct WorkloadState {
    pub workload: WorkloadId,
    pub placed: u32,
    /// Refused by the scheduler.
    pub pending: u32,
    /// The pending pod that has waited longest, and the verdict on it.
    pub oldest: Option<Wait>,
    pub verdict: Option<PodVerdict>,
    /// The verdict in words.
    pub why: Option<String>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct NodeState {
    pub name: Str,
    pub uid: Uid,
    pub group: Option<Str>,
    pub readiness: &'static str,
    pub pods: i64,
    pub allocatable: Capacity,
    pub requested: Capacity,
    pub verdict: Option<NodeVerdict>,
    /// The verdict in words.
    pub why: Option<String>,
}

impl Question for Status {
    type Answer = Snapshot;

    async fn answer(&self, reader: &Reader, now: Time) -> Result<Snapshot, AuditError> {
        let mut snapshot = StateAt::default().answer(reader, now).await?;
        let reach = snapshot.replayable_from.map(|from| format!("The log can be replayed from {}.", stamp(from)));
        snapshot.telling.summary.extend(reach);
        Ok(snapshot)
    }
}

impl Question for StateAt {
    type Answer = Snapshot;

    async fn answer(&self, reader: &Reader, now: Time) -> Result<Snapshot, AuditError> {
        let take = async |inquiry: &mut Inquiry<'_>| Snapshot::take(inquiry, inquiry.moment(self.at)?).await;
        let snapshot = inquire(reader, now, take).await?;
        Ok(if self.nodes { snapshot } else { Snapshot { nodes: Vec::new(), ..snapshot } })
    }
}

/// The state at a time, from the records before a position.
pub(super) async fn fold(view: &mut View, at: Time, before: Position) -> Result<State, Trouble> {
    let mut state = State::default();
    let apply = |first, records: &[Record]| {
        records.iter().zip(first..before).for_each(|(record, _)| state.apply(record));
    };
    view.segment_until(at, apply).await?;
    Ok(state)
}

impl Snapshot {
    pub(super) async fn take(inquiry: &mut Inquiry<'_>, at: Time) -> Found<Self> {
        let mut state = fold(inquiry.view, at, Position::MAX).await?;
        let census = state.census(at);
        let nodes = nodes(&state, &census);
        let mut snapshot = Self {
            at,
            replayable_from: inquiry.view.replayable_from().await?,
            pauses: state.world.brake.pauses.clone(),
            telling: inquiry.telling(Period { since: at, until: at }).await?,
            groups: census.groups.iter().map(|group| group_state(&state, group, &nodes, at)).collect(),
            workloads: workloads(&state),
            nodes,
        };
        snapshot.tell(&state, &census);
        Ok(snapshot)
    }

    pub(super) fn pods(&self) -> (u32, u32) {
        self.workloads.iter().fold((0, 0), |(placed, pending), it| (placed + it.placed, pending + it.pending))
    }

    fn tell(&mut self, State { world, memory, .. }: &State, census: &Census) {
        let ((placed, pending), telling) = (self.pods(), &mut self.telling);
        let (nodes, ready, placed) = (count(self.nodes.len(), "node"), census.counts.ready, count(placed, "pod"));
        telling.say(format!(
            "At {} the cluster had {nodes} ({ready} ready) with {placed}, and {pending} pending.",
            stamp(self.at)
        ));
        let (mut has, mut asked) = (Capacity::default(), Capacity::default());
        for node in &self.nodes {
            has.add(node.allocatable, 1);
            asked.add(node.requested, 1);
        }
        let of = |resource, asked, has| format!("{} of {}", amount(resource, asked), amount(resource, has));
        let (cores, bytes) = (of(CPU, asked.millicores, has.millicores), of(MEMORY, asked.memory, has.memory));
        let gpus = if has.gpus > 0 { format!(", {} of {} GPUs", asked.gpus, has.gpus) } else { String::new() };
        telling.say(format!("Pods requested {cores} cores{gpus} and {bytes} of memory."));
        let upcoming: u32 = self.groups.iter().map(|group| group.upcoming).sum();
        let remarks = [
            (upcoming > 0).then(|| format!("On the way: {}.", count(upcoming, "node"))),
            (!memory.drains.is_empty()).then(|| format!("Being removed: {}.", report::list(memory.drains.keys()))),
            (!census.healthy).then(|| format!("Nothing was scaled, because {}.", NodeVerdict::ClusterUnhealthy)),
            world.grow_only.as_ref().map(|cause| format!("tidelog could remove no node: {cause}.")),
            world.run.shadow.then(|| "tidelog ran in shadow mode, and changed nothing.".into()),
        ];
        telling.summary.extend(remarks.into_iter().flatten());
        telling.summary.extend(report::restraints(world).map(|restraint| format!("Note: {restraint}.")));
        telling
            .summary
            .extend(self.groups.iter().filter_map(|it| Some(format!("Group {} {}.", it.name, it.trouble.as_ref()?))));
    }

    fn sheet(&self) -> Sheet {
        let share = |asked, has| if has > 0 { Ratio::of(asked, has).to_string() } else { "-".into() };
        let shares =
            |asked: Capacity, has: Capacity| [share(asked.millicores, has.millicores), share(asked.memory, has.memory)];
        let group = |it: &GroupState| {
            let [target, min, max, ready, upcoming, unneeded] =
                [it.target, it.bounds.min, it.bounds.max, it.ready, it.upcoming, it.unneeded].map(|n| n.to_string());
            let [cpu, memory] = shares(it.requested, it.allocatable);
            [it.name.to_string(), target, min, max, ready, upcoming, unneeded, cpu, memory]
        };
        let waiting = |it: &WorkloadState| {
            let (longest, why) = (it.oldest.as_ref()?.length(self.at), it.why.clone());
            let why = why.unwrap_or("no verdict yet".into());
            Some([it.workload.to_string(), it.pending.to_string(), lasted(longest).to_string(), why])
        };
        let node = |it: &NodeState| {
            let [cpu, memory] = shares(it.requested, it.allocatable);
            let (group, why) = (it.group.as_deref().unwrap_or("-"), it.why.clone());
            [
                it.name.to_string(),
                group.into(),
                it.readiness.into(),
                it.pods.to_string(),
                cpu,
                memory,
                why.unwrap_or_default(),
            ]
        };
        let head = ["Group", "Target", "Min", "Max", "Ready", "Coming", "Unneeded", "CPU", "Memory"];
        self.telling.sheet(|sheet| {
            sheet
                .table(None, head, self.groups.iter().map(group))
                .table(None, ["Workload", "Pending", "Longest", "Why"], self.workloads.iter().filter_map(waiting))
                .table(
                    None,
                    ["Node", "Group", "State", "Pods", "CPU", "Memory", "Why it stays"],
                    self.nodes.iter().map(node),
                )
        })
    }
}
answer_by_sheet!(Snapshot);

/// In the order of the census.
fn nodes(State { world, memory, .. }: &State, census: &Census) -> Vec<NodeState> {
    let mut requests = BTreeMap::<_, Resources>::new();
    for (node, pod) in world.pods_in_order().filter_map(|pod| Some((pod.status.occupies()?, pod))) {
        requests.entry(node).or_default().add(&world.template(pod).requests, 1);
    }
    let states = census.nodes.iter().map(|standing| {
        let (node, requested) = (&standing.node, requests.remove(&standing.node.name).unwrap_or_default());
        let verdict = memory.nodes.get(&node.name).map(|memory| memory.verdict.clone());
        NodeState {
            name: node.name.clone(),
            uid: node.uid,
            group: standing.group.map(|at| census.groups[at].id.clone()),
            readiness: match standing.readiness {
                Readiness::Ready => "ready",
                Readiness::NotStarted => "starting",
                Readiness::Unready => "unready",
                Readiness::Suspended => "suspended",
                Readiness::Deleted if standing.parked => "parked",
                Readiness::Deleted => "going",
            },
            pods: requested.pods,
            allocatable: Capacity::of(&node.machine.allocatable),
            requested: Capacity::of(&requested),
            why: verdict.as_ref().map(ToString::to_string),
            verdict,
        }
    });
    states.collect()
}

fn group_state(state: &State, group: &GroupStanding, nodes: &[NodeState], at: Time) -> GroupState {
    let (mut allocatable, mut requested, mut unneeded) = (Capacity::default(), Capacity::default(), 0);
    for node in group.nodes.iter().map(|at| &nodes[*at]) {
        allocatable.add(node.allocatable, 1);
        requested.add(node.requested, 1);
        unneeded += u32::from(matches!(node.verdict, Some(NodeVerdict::Unneeded { .. })));
    }
    let trouble = match (&state.world.groups[&group.id].last_read, report::backoff(state, &group.id, at)) {
        (Some(Err(fault)), _) => Some(format!("could not be read: {fault}")),
        (_, Some(Backoff { until, cause, .. })) => Some(format!("was in backoff until {}: {cause}", stamp(*until))),
        _ => (!group.healthy).then(|| "had too many unready nodes to grow".into()),
    };
    let GroupStanding { id, bounds, target, upcoming, counts, .. } = group;
    let (name, bounds, target, upcoming) = (id.clone(), *bounds, *target, *upcoming);
    GroupState { name, target, bounds, ready: counts.ready, upcoming, unneeded, allocatable, requested, trouble }
}

fn workloads(State { world, memory, .. }: &State) -> Vec<WorkloadState> {
    let (mut tops, mut states) = (BTreeMap::new(), BTreeMap::new());
    for pod in world.pods_in_order() {
        let pending = world.wants_node(pod);
        if !pending && pod.status.occupies().is_none() {
            continue;
        }
        let workload = tops.entry(pod.template).or_insert_with(|| top(world, world.template(pod)));
        let new = || WorkloadState {
            workload: workload.clone(),
            placed: 0,
            pending: 0,
            oldest: None,
            verdict: None,
            why: None,
        };
        let state = states.entry(workload.clone()).or_insert_with(new);
        *if pending { &mut state.pending } else { &mut state.placed } += 1;
        let since = world.log_time(pod.created);
        if pending && state.oldest.as_ref().is_none_or(|oldest| since < oldest.since) {
            state.oldest = Some(Wait { pod: world.pod_ref(pod), since, until: None });
            state.verdict = memory.pods.get(&pod.uid).map(|memory| memory.verdict.clone());
            state.why = state.verdict.as_ref().map(ToString::to_string);
        }
    }
    states.into_values().collect()
}

fn top(world: &World, template: &PodTemplate) -> WorkloadId {
    match world.workload(template).and_then(|workload| workload.controller.as_ref()) {
        Some(owner) => WorkloadId::new(&owner.kind, &template.namespace, &owner.name),
        None => WorkloadId::controller_of(template),
    }
}
