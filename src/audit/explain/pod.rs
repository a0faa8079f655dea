//! Why a pod is pending, or was.

use schemars::JsonSchema;
use serde::Serialize;

use super::{
    Explanation, lookup,
    waterfall::{self, Leg, WaitedFor},
};
use crate::{
    audit::{
        advice,
        inquiry::{Found, Inquiry, Period, not_found},
        supply,
        telling::{Evidence, Telling, lasted, short, stamp},
    },
    event::{Event, Record},
    model::*,
    report::list,
    store::{
        Entry, Order, Search, Subject, View,
        facts::{Fact, Wait, WorkloadId},
    },
};

/// The most by which the API server's clock is taken to be ahead of the log's.
const CLOCK_SKEW: Span = Span::minutes(10);
/// Of a pod's events, this many of the last are enough to tell how it ended.
const LAST_EVENTS: usize = 5;
const GROUPS_TOLD: usize = 10;
/// Of the evidence of a long wait, only this many of the first and of the last are kept.
const CITED_AT_EACH_END: usize = 6;

#[derive(Debug, Serialize, JsonSchema)]
pub struct PodStory {
    pub pod: PodRef,
    pub workload: WorkloadId,
    /// From its creation until it was bound or deleted, or else until the time asked about.
    pub wait: Period,
    pub pending: bool,
    pub node: Option<Str>,
    /// Empty if the log did not see it without a node.
    pub waterfall: Vec<Leg>,
    /// Each lifts a reason for its last blocked time.
    pub remedies: Vec<String>,
}

pub async fn explain(
    inquiry: &mut Inquiry<'_>,
    namespace: Option<&str>,
    name: &str,
    answer: &mut Explanation,
) -> Found<()> {
    let (at, telling) = (answer.at, &mut answer.telling);
    let sighting = lookup::pod(inquiry.view, namespace, name, at).await?;
    let sighting = sighting.ok_or_else(|| {
        let name = namespace.map_or(name.into(), |namespace| format!("{namespace}/{name}"));
        not_found(format!("the log has no pod {name} up to {}: check the name, or try deploy/NAME", stamp(at)))
    })?;
    let workload = lookup::workload(inquiry.view, &sighting).await?;
    let pod = PodRef { key: Key::new(workload.namespace.clone(), sighting.pod.name.clone()), uid: sighting.pod.uid };
    let wait = Wait { pod, since: sighting.pod.created.min(sighting.time), until: None };
    let story = story_of_wait(inquiry, &wait, workload, at, telling).await?;
    tell_end(inquiry.view, wait.pod.uid, sighting.time, at, telling).await?;
    telling.caveats = inquiry.caveats(story.wait).await?;
    answer.pod = Some(story);
    Ok(())
}

/// Follows a pod until it had a node, and tells of that.
pub async fn story_of_wait(
    inquiry: &mut Inquiry<'_>,
    wait: &Wait,
    workload: WorkloadId,
    at: Time,
    telling: &mut Telling,
) -> Found<PodStory> {
    let mut trail = Trail { wait, legs: Vec::new(), evidence: Vec::new(), seen: false, end: None, node: None };
    // A checkpoint may be all that the log has of its beginning.
    let (subjects, times) = (vec![vec![Subject::Pod(wait.pod.uid)]], wait.since - CLOCK_SKEW..at + Span::millis(1));
    let mut search = Search { subjects, times, order: Order::Oldest, restated: true, after: None };
    let mut first = None;
    inquiry.view.events(&search, |entry| first.replace(entry).is_some()).await?;
    (search.restated, search.after) = (false, first.as_ref().map(|entry| entry.position));
    if first.is_some_and(|entry| trail.follow(entry)) {
        inquiry.view.events(&search, |entry| trail.follow(entry)).await?;
    }
    let Trail { legs, mut evidence, end, node, .. } = trail;
    let period = Period { since: wait.since, until: end.unwrap_or(at).max(wait.since) };
    let last_verdict = legs.last().and_then(|leg| leg.verdict.clone());
    let (waterfall, news) = waterfall::complete(inquiry.view, legs, period.until, node.as_ref()).await?;
    let blocked = waterfall.iter().rfind(|leg| leg.waited_for == WaitedFor::Blocked).cloned();
    let remedies = blocked.as_ref().map_or(Vec::new(), |leg| match &leg.verdict {
        Some(verdict) => advice::for_pod(verdict),
        None => vec!["lift its scheduling gates".into()],
    });
    let story =
        PodStory { pod: wait.pod.clone(), workload, wait: period, pending: end.is_none(), node, waterfall, remedies };

    telling.say(story.headline());
    if !story.waterfall.is_empty() {
        telling.say(format!("The wait: {}.", story.split()));
    }
    let setbacks = news.iter().filter_map(|noted| match &noted.fact {
        Fact::SetBack(_, setback) => Some((&setback.group, &setback.cause)),
        _ => None,
    });
    for (group, cause) in indexmap::IndexMap::<_, _>::from_iter(setbacks) {
        telling.say(format!("Group {group} failed to supply its node: {cause}."));
    }
    if let Some(Fact::Slow(_, launch)) = news.iter().map(|it| &it.fact).rfind(|it| matches!(it, Fact::Slow(..))) {
        telling.say(format!("{launch}."));
    }
    let is_blocked_now = blocked.as_ref().is_some_and(|leg| story.pending && leg.period.until == period.until);
    if let Some(leg) = &blocked {
        story.tell_block(leg, is_blocked_now, telling);
    }
    if let (true, false, Some(verdict)) = (story.pending, is_blocked_now, last_verdict) {
        telling.say(format!("Now {verdict}."));
    }
    evidence.extend(news.iter().filter_map(supply::evidence));
    evidence.sort_by_key(|it| it.position);
    if evidence.len() > 2 * CITED_AT_EACH_END {
        evidence.drain(CITED_AT_EACH_END..evidence.len() - CITED_AT_EACH_END);
    }
    evidence.into_iter().for_each(|it| telling.cite(it));
    Ok(story)
}

impl PodStory {
    pub(in crate::audit) fn split(&self) -> String {
        waterfall::split(&self.waterfall)
    }

    fn headline(&self) -> String {
        let Self { pod, workload, wait, .. } = self;
        let pod = if workload.name.is_empty() { format!("Pod {pod}") } else { format!("Pod {pod} of {workload}") };
        let (length, since) = (lasted(wait.length()), stamp(wait.since));
        match &self.node {
            _ if self.pending => format!("{pod} has been pending for {length}, since {since}."),
            Some(node) if self.waterfall.is_empty() => format!("{pod} was on node {node} when the log first saw it."),
            Some(node) => format!("{pod} waited {length} from {since}, and was then bound to node {node}."),
            None => format!("{pod} waited {length} from {since}, and was deleted before it had a node."),
        }
    }

    fn tell_block(&self, leg: &Leg, goes_on: bool, telling: &mut Telling) {
        let blocked =
            if goes_on { "It is blocked".into() } else { format!("It was blocked until {}", stamp(leg.period.until)) };
        match &leg.verdict {
            Some(PodVerdict::Blocked { groups }) if !groups.is_empty() => {
                telling.say(format!("{blocked}, since no group could help."));
                for GroupRefusal { group, reason } in groups.iter().take(GROUPS_TOLD) {
                    telling.say(format!("Group {group}: {reason}."));
                }
                if let Some(rest @ [_, ..]) = groups.get(GROUPS_TOLD..) {
                    telling.say(format!("-o json has the reasons of {}.", list(rest.iter().map(|it| &it.group))));
                }
            }
            Some(verdict) => telling.say(format!("{blocked}: {verdict}.")),
            None => telling.say(format!("{blocked}: it has a scheduling gate.")),
        }
        if !self.remedies.is_empty() {
            let aim = if goes_on { "To unblock it" } else { "To avoid that" };
            telling.say(format!("{aim}: {}.", self.remedies[..self.remedies.len().min(GROUPS_TOLD)].join("; or ")));
        }
    }
}

/// A pod's events, up to the end of its wait.
struct Trail<'a> {
    wait: &'a Wait,
    legs: Vec<Leg>,
    evidence: Vec<Evidence>,
    seen: bool,
    end: Option<Time>,
    node: Option<Str>,
}

impl Trail<'_> {
    /// False once the wait is over.
    fn follow(&mut self, Entry { position, record: Record { time, event } }: Entry) -> bool {
        let (decision, text) = match &event {
            Event::PodSeen(pod) => (None, self.status(&pod.status, time)),
            Event::PodChanged { status, .. } => (None, self.status(status, time)),
            Event::PodGone { .. } => {
                self.end = Some(time);
                (None, Some("The pod is gone".into()))
            }
            Event::Decided(decision) => {
                let finding =
                    decision.plan.pods.iter().find(|it| it.pods.iter().any(|pod| pod.uid == self.wait.pod.uid));
                let leg = finding.map(|finding| Leg::judged(time, decision.id, &finding.verdict));
                // Its purchase tells of a node that is on its way.
                let text = finding.filter(|it| !matches!(it.verdict, PodVerdict::Awaiting { .. }));
                self.legs.extend(leg);
                (Some(decision.id), text.map(|finding| format!("Verdict: {}", finding.verdict)))
            }
            _ => (None, None),
        };
        self.evidence.extend(text.map(|text| Evidence { position, time, decision, text }));
        self.end.is_none()
    }

    fn status(&mut self, status: &PodStatus, time: Time) -> Option<String> {
        let is_first = !std::mem::replace(&mut self.seen, true);
        if !status.unbound() {
            (self.end, self.node) = (Some(if is_first { self.wait.since } else { time }), status.node.clone());
            return Some(
                status.node.as_ref().map_or("The pod is deleted".into(), |node| format!("The pod is on {node}")),
            );
        }
        let (waited_for, text) = match &status.unscheduled {
            None => (WaitedFor::Scheduler, "The pod awaits the scheduler".into()),
            Some(Unscheduled::Gated) => (WaitedFor::Blocked, "The pod is gated".into()),
            Some(Unscheduled::Refused { message }) => {
                (WaitedFor::Decision, format!("The scheduler refuses it: {message}"))
            }
        };
        let is_news = self.legs.last().is_none_or(|leg| leg.verdict.is_none() && leg.waited_for != waited_for);
        is_news.then(|| {
            self.legs.push(Leg::begin(waited_for, if is_first { self.wait.since } else { time }));
            text
        })
    }
}

async fn tell_end(view: &mut View, uid: Uid, seen: Time, at: Time, telling: &mut Telling) -> Found<()> {
    let kinds = ["pod_changed", "pod_gone", "intended"].map(Subject::Kind).into();
    // Had it outlived the segment in which it was last seen, the next checkpoint would have it.
    let segment = view.segments().await?.into_iter().rfind(|segment| segment.times.start <= seen);
    let times = seen..segment.map_or(Time::NEVER, |segment| segment.times.end).min(at + Span::millis(1));
    let search = Search { subjects: vec![vec![Subject::Pod(uid)], kinds], times, ..Search::default() };
    let mut last = Vec::new();
    let take = |entry| {
        last.push(entry);
        last.len() < LAST_EVENTS
    };
    view.events(&search, take).await?;
    let ending = |entry: &Entry| match &entry.record.event {
        Event::PodChanged { status, .. } if status.phase == Phase::Succeeded => Some("It completed".into()),
        Event::PodChanged { status, .. } if status.deleted.is_some() || status.finished() => {
            let how = if status.deleted.is_some() { "It was deleted" } else { "It failed" };
            Some(status.end_reason.as_ref().map_or(how.into(), |reason| format!("{how} ({reason})")))
        }
        Event::PodGone { .. } => Some("It was gone".to_owned()),
        _ => None,
    };
    let Some((entry, mut text)) = last.iter().rev().find_map(|entry| Some((entry, ending(entry)?))) else {
        return Ok(());
    };
    let eviction = last.iter().find_map(|entry| match &entry.record.event {
        Event::Intended(intent) => intent.decision.zip(intent.action.node()),
        _ => None,
    });
    if let Some((decision, node)) = eviction.filter(|_| text.contains("EvictionByEvictionAPI")) {
        text = format!("tidelog evicted it, to remove node {node} (decision {}),", short(decision));
    }
    let (position, time, decision) = (entry.position, entry.record.time, eviction.map(|(decision, _)| decision));
    if telling.evidence.last().is_none_or(|cited| cited.position < position) {
        telling.say(format!("{text} at {}.", stamp(time)));
        telling.cite(Evidence { position, time, decision, text: "The pod ends".into() });
    }
    Ok(())
}
