//! The status of the cluster and its groups, in the shape of Cluster Autoscaler's status ConfigMap.

mod text;

use chrono::SecondsFormat;
use serde::Serialize;

use crate::{
    model::*,
    state::{Census, Counts, GroupStanding, State, World},
};

const MAX_ERROR_BYTES: usize = 500;
const TRUNCATED: &str = "<truncated>";

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    time: String,
    autoscaler_status: Word,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<String>,
    /// Absent until every watch has listed, since counts would be partial.
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster_wide: Option<Conditions>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    node_groups: Vec<Conditions>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
enum Word {
    Initializing,
    Running,
    Healthy,
    Unhealthy,
    InProgress,
    Backoff,
    NoActivity,
    CandidatesPresent,
    NoCandidates,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Conditions {
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<Str>,
    health: Condition,
    scale_up: Condition,
    scale_down: Condition,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Condition {
    status: Word,
    #[serde(flatten)]
    detail: Detail,
    #[serde(serialize_with = "whole_seconds")]
    last_probe_time: Time,
    #[serde(serialize_with = "whole_seconds")]
    last_transition_time: Time,
}

fn whole_seconds<S: serde::Serializer>(time: &Time, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&time.utc().to_rfc3339_opts(SecondsFormat::Secs, true))
}

/// As Go prints a time, which drops the fraction's trailing zeros.
pub fn go_time(time: Time) -> String {
    let exact = time.utc().format("%F %T%.3f").to_string();
    format!("{} +0000 UTC", exact.trim_end_matches('0').trim_end_matches('.'))
}

#[derive(Debug, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum Detail {
    None {},
    Cluster { node_counts: NodeCounts },
    Group { node_counts: NodeCounts, cloud_provider_target: u32, min_size: u32, max_size: u32 },
    Backoff { backoff_info: BackoffInfo },
    Candidates { candidates: usize },
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct NodeCounts {
    registered: Registered,
    long_unregistered: u32,
    unregistered: u32,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Registered {
    total: u32,
    ready: u32,
    not_started: u32,
    suspended: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    being_deleted: Option<u32>,
    unready: Unready,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct Unready {
    total: u32,
    resource_unready: u32,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
struct BackoffInfo {
    error_code: String,
    error_message: String,
}

impl Status {
    /// Conditions that are as in `previous` keep their transition times.
    pub fn of(state: &State, census: &Census, now: Time, previous: Option<&Self>) -> Self {
        let probe = Probe { state, census, now, stamp: now + state.world.wall_offset };
        let running = state.world.watching() || previous.is_some_and(Self::is_running);
        let mut status = Self {
            time: go_time(probe.stamp),
            autoscaler_status: if running { Word::Running } else { Word::Initializing },
            message: message(state),
            cluster_wide: running.then(|| probe.cluster()),
            node_groups: census.groups.iter().filter(|_| running).map(|group| probe.group(group)).collect(),
        };
        let before = previous.into_iter().flat_map(|status| status.cluster_wide.iter().chain(&status.node_groups));
        let before: std::collections::BTreeMap<_, _> =
            before.map(|conditions| (&conditions.name, conditions)).collect();
        for conditions in status.cluster_wide.iter_mut().chain(&mut status.node_groups) {
            if let Some(before) = before.get(&conditions.name) {
                conditions.health.follow(&before.health);
                conditions.scale_up.follow(&before.scale_up);
                conditions.scale_down.follow(&before.scale_down);
            }
        }
        status
    }

    pub fn is_running(&self) -> bool {
        self.autoscaler_status == Word::Running
    }

    pub fn yaml(&self) -> String {
        serde_saphyr::to_string(self).expect("a status is plain data")
    }
}

/// The code by which Cluster Autoscaler names the cause of a backoff.
pub fn error_code(cause: &SetbackCause) -> &str {
    match cause {
        SetbackCause::Refused { .. } => "cloudProviderError",
        SetbackCause::InstancesFailed { fault } => &fault.code,
        SetbackCause::TimedOut { .. } => "timeout",
    }
}

/// The group's backoff, while it lasts.
pub fn backoff<'a>(state: &'a State, group: &str, now: Time) -> Option<&'a Backoff> {
    state.memory.groups.get(group)?.backoff.as_ref().filter(|backoff| now < backoff.until)
}

fn message(State { world, .. }: &State) -> Option<String> {
    let grow_only = world.grow_only.as_ref().map(|cause| format!("grow-only, so no node is removed: {cause}"));
    let stale = world
        .sources
        .iter()
        .find_map(|(source, cause)| Some(format!("the {source} watch is stale: {}", cause.as_ref()?)));
    grow_only.into_iter().chain(stale).chain(restraints(world)).reduce(|first, second| format!("{first}; {second}"))
}

/// What operators have asked for that stops tidelog, or that it cannot follow.
pub fn restraints(world: &World) -> impl Iterator<Item = String> {
    let pause = |pause: &Pause| match pause.group.as_ref().filter(|id| !world.groups.contains_key(*id)) {
        Some(_) => format!("{pause}, but there is no such group"),
        None => pause.to_string(),
    };
    let unreadable = world.brake.unreadable.iter().map(|cause| format!("no node is removed, because {cause}"));
    let refused = world.policy_refused.iter().map(|cause| format!("the last good policy is in force: {cause}"));
    world.brake.pauses.iter().map(pause).chain(unreadable).chain(refused)
}

struct Probe<'a> {
    state: &'a State,
    census: &'a Census,
    now: Time,
    stamp: Time,
}

impl Probe<'_> {
    fn cluster(&self) -> Conditions {
        let Census { healthy, counts, groups, nodes, .. } = self.census;
        let growing = groups.iter().any(|group| group.upcoming > 0);
        Conditions {
            name: None,
            health: self.health(*healthy, Detail::Cluster { node_counts: counts.into() }),
            scale_up: self.condition(if growing { Word::InProgress } else { Word::NoActivity }, Detail::None {}),
            scale_down: self.scale_down(0..nodes.len()),
        }
    }

    fn group(&self, group: &GroupStanding) -> Conditions {
        let (healthy, Bounds { min: min_size, max: max_size }) = (group.healthy && group.readable, group.bounds);
        let size = Detail::Group {
            node_counts: (&group.counts).into(),
            cloud_provider_target: group.target,
            min_size,
            max_size,
        };
        let (scale_up, detail) = match backoff(self.state, &group.id, self.now) {
            _ if group.upcoming > 0 => (Word::InProgress, Detail::None {}),
            _ if !healthy => (Word::Unhealthy, Detail::None {}),
            Some(backoff) => (Word::Backoff, Detail::Backoff { backoff_info: (&backoff.cause).into() }),
            None => (Word::NoActivity, Detail::None {}),
        };
        Conditions {
            name: Some(group.id.clone()),
            health: self.health(healthy, size),
            scale_up: self.condition(scale_up, detail),
            scale_down: self.scale_down(group.nodes.iter().copied()),
        }
    }

    fn health(&self, healthy: bool, detail: Detail) -> Condition {
        self.condition(if healthy { Word::Healthy } else { Word::Unhealthy }, detail)
    }

    /// `nodes` are positions in the census.
    fn scale_down(&self, nodes: impl Iterator<Item = usize>) -> Condition {
        let known = nodes.filter_map(|at| self.state.memory.nodes.get(&self.census.nodes[at].node.name));
        match known.filter(|node| matches!(node.verdict, NodeVerdict::Unneeded { .. })).count() {
            0 => self.condition(Word::NoCandidates, Detail::None {}),
            candidates => self.condition(Word::CandidatesPresent, Detail::Candidates { candidates }),
        }
    }

    fn condition(&self, status: Word, detail: Detail) -> Condition {
        Condition { status, detail, last_probe_time: self.stamp, last_transition_time: self.stamp }
    }
}

impl Condition {
    fn follow(&mut self, before: &Self) {
        if self.status == before.status {
            self.last_transition_time = before.last_transition_time;
        }
    }
}

impl From<&Counts> for NodeCounts {
    fn from(counts: &Counts) -> Self {
        let registered = Registered {
            total: counts.registered(),
            ready: counts.ready,
            not_started: counts.not_started,
            suspended: counts.suspended,
            being_deleted: Some(counts.being_deleted).filter(|count| *count > 0),
            unready: Unready { total: counts.unready, resource_unready: counts.resource_unready },
        };
        Self { registered, long_unregistered: counts.long_unregistered, unregistered: counts.unregistered }
    }
}

impl From<&SetbackCause> for BackoffInfo {
    fn from(cause: &SetbackCause) -> Self {
        let mut message = cause.to_string();
        if message.len() > MAX_ERROR_BYTES {
            message.replace_range(message.floor_char_boundary(MAX_ERROR_BYTES - TRUNCATED.len()).., TRUNCATED);
        }
        Self { error_code: error_code(cause).into(), error_message: message }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::event::{Event, GroupRead, Record};

    /// A group whose name YAML would take for a boolean.
    fn state(more: impl IntoIterator<Item = Event>) -> State {
        let catalog = Catalog { groups: [("no".into(), Bounds { min: 1, max: 5 })].into(), ..Default::default() };
        let events = [
            Event::CatalogRead(Box::new(catalog)),
            Event::GroupDescribed { group: "no".into(), details: Box::default() },
            Event::GroupRead(Box::new(GroupRead { group: "no".into(), ..Default::default() })),
        ];
        let mut state = State::default();
        events.into_iter().chain(more).for_each(|event| state.apply(&Record { time: Time(0), event }));
        state
    }

    fn status(state: &mut State, now: Time, previous: Option<&Status>) -> (Status, Value) {
        let census = state.census(now);
        let status = Status::of(state, &census, now, previous);
        let read = serde_saphyr::from_str(&status.yaml()).unwrap();
        (status, read)
    }

    #[test]
    fn has_no_counts_before_the_watches_have_listed() {
        let (_, read) = status(&mut state([Event::GrowOnly { cause: Some("full".into()) }]), Time(0), None);
        let message = "grow-only, so no node is removed: full";
        assert_eq!(
            read,
            json!({"time": "1970-01-01 00:00:00 +0000 UTC", "autoscalerStatus": "Initializing", "message": message})
        );
    }

    #[test]
    fn the_text_form_has_the_lines_that_runbooks_search_for() {
        let (status, _) =
            status(&mut state(Source::ALL.map(|source| Event::SourceSynced { source })), Time(1500), None);
        let (text, at) = (status.text(), "1970-01-01 00:00:01.5 +0000 UTC");
        let counts =
            "ready=0 unready=0 (resourceUnready=0) notStarted=0 longNotStarted=0 registered=0 longUnregistered=0";
        let lines: Vec<_> = text.lines().filter(|line| !line.contains("Time: ")).collect();
        let expected = [
            &format!("Cluster-autoscaler status at {at}:"),
            "Cluster-wide:",
            &format!("  Health:      Healthy ({counts})"),
            "  ScaleUp:     NoActivity (ready=0 registered=0)",
            "  ScaleDown:   NoCandidates (candidates=0)",
            "",
            "NodeGroups:",
            "  Name:        no",
            &format!("  Health:      Healthy ({counts} cloudProviderTarget=0 (minSize=1, maxSize=5))"),
            "  ScaleUp:     NoActivity (ready=0 cloudProviderTarget=0)",
            "  ScaleDown:   NoCandidates (candidates=0)",
            "",
        ];
        assert_eq!(lines, expected);
        assert_eq!(text.matches(&format!("LastTransitionTime: {at}\n")).count(), 6);
        assert_eq!([text, status.yaml()].map(|form| Status::groups_in(&form)), [["no"], ["no"]]);
    }

    #[test]
    fn a_transition_time_moves_only_with_its_status() {
        let mut state = state(Source::ALL.map(|source| Event::SourceSynced { source }));
        let (first, _) = status(&mut state, Time(0), None);
        let cause = SetbackCause::InstancesFailed { fault: Fault::other("STOCKOUT", "é".repeat(500)) };
        state.memory.groups.get_mut("no").unwrap().backoff =
            Some(Backoff { since: Time(0), until: Time(90_000), cause });
        let (_, read) = status(&mut state, Time(60_000), Some(&first));

        let (group, start, later) = (&read["nodeGroups"][0], "1970-01-01T00:00:00Z", "1970-01-01T00:01:00Z");
        assert_eq!((&group["name"], &group["health"]["maxSize"]), (&json!("no"), &json!(5)));
        assert_eq!(
            group["scaleDown"],
            json!({"status": "NoCandidates", "lastProbeTime": later, "lastTransitionTime": start})
        );
        assert_eq!(
            (&group["scaleUp"]["status"], &group["scaleUp"]["lastTransitionTime"]),
            (&json!("Backoff"), &json!(later))
        );
        let error = group["scaleUp"]["backoffInfo"]["errorMessage"].as_str().unwrap();
        assert!(error.len() <= MAX_ERROR_BYTES && error.ends_with(TRUNCATED), "{error}");
    }
}
