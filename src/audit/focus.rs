//! The group, node, pod, namespace and workload that a question is about.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::RangeInclusive,
};

use super::{
    Filter,
    members::{Family, Members},
};
use crate::{
    event::{Event, Record},
    model::*,
    report::{self, Level, Line},
    store::{Entry, Order, Position, Search, Segment, Subject, Trouble, View, plan_names_any},
};

/// Of the pods that have had one name, how many of the newest are followed.
const MAX_NAMESAKES: usize = 1000;

#[derive(Default)]
pub struct Focus<'a> {
    /// The subjects that may stand for the group, the node and the pod.
    named: Option<Vec<Subject<'a>>>,
    /// A family is looked for in one segment at a time: its members there, and the segment's positions.
    members: Option<(Members, RangeInclusive<Position>)>,
    /// The cursor of the segments that are left.
    pub unsearched: Option<Position>,
}

impl<'a> Focus<'a> {
    /// Also narrows the search, as far as the store can follow. `admits` does the rest.
    pub async fn of(
        filter: &'a Filter,
        family: Option<Family<'_>>,
        search: &mut Search<'a>,
        view: &mut View,
    ) -> Result<Self, Trouble> {
        let named = [filter.group.as_deref().map(Subject::Group), filter.node.as_deref().map(Subject::Node)];
        let mut lists: Vec<_> = named.into_iter().flatten().map(|subject| vec![subject]).collect();
        if let Some(pod) = &filter.pod {
            lists.push(pod_uids(view, pod).await?.into_iter().map(Subject::Pod).collect());
        }
        let mut focus = Self { named: (!lists.is_empty()).then(|| lists.concat()), ..Self::default() };
        search.subjects.extend(lists);
        let Some(family) = family else { return Ok(focus) };

        let mut segments = view.segments().await?;
        segments.retain(|Segment { positions, times }| {
            let is_ahead = |cursor| match search.order {
                Order::Newest => *positions.start() < cursor,
                Order::Oldest => *positions.end() > cursor,
            };
            search.after.is_none_or(is_ahead) && times.start < search.times.end && search.times.start < times.end
        });
        let nearest = match search.order {
            Order::Newest => segments.last().map(|segment| (segment, *segment.positions.start())),
            Order::Oldest => segments.first().map(|segment| (segment, *segment.positions.end())),
        };
        let Some((segment, far_end)) = nearest else {
            search.times.end = search.times.start;
            return Ok(focus);
        };
        search.times = search.times.start.max(segment.times.start)..search.times.end.min(segment.times.end);
        focus.members = Some((family.members(view, segment).await?, segment.positions.clone()));
        focus.unsearched = (segments.len() > 1).then_some(far_end);
        Ok(focus)
    }

    pub fn is_narrow(&self) -> bool {
        self.named.is_some() || self.members.is_some()
    }

    pub fn admits(&self, Entry { position, record }: &Entry) -> bool {
        let mut members = self.members.iter();
        members.all(|(members, within)| within.contains(position) && !members.named_by(&record.event).is_empty())
    }

    /// The record's lines, without the parts of a decision that concern only others.
    pub fn narrate(&self, record: &Record, settles: Option<&Action>, most: Level) -> Vec<Line> {
        match &record.event {
            Event::Decided(decision) if self.is_narrow() => {
                let members = self.members.iter().flat_map(|(members, _)| members.named_by(&record.event));
                let subjects: Vec<_> = members.chain(self.named.iter().flatten().copied()).collect();
                let plan = narrow(&decision.plan, &subjects);
                let event = Event::Decided(Box::new(Decision { plan, build: decision.build.clone(), ..**decision }));
                report::narrate(&Record { time: record.time, event }, None, most)
            }
            _ => report::narrate(record, settles, most),
        }
    }
}

async fn pod_uids(view: &mut View, pod: &str) -> Result<BTreeSet<Uid>, Trouble> {
    if let Ok(uid) = pod.parse() {
        return Ok([uid].into());
    }
    let (namespace, name) = pod.split_once('/').map_or((None, pod), |(namespace, name)| (Some(namespace), name));
    let about = |subjects: &[_]| Search {
        subjects: subjects.iter().map(|subject| vec![*subject]).collect(),
        restated: true,
        ..Search::default()
    };
    let mut templates = BTreeMap::new();
    let take = |entry: Entry| {
        if let Event::PodSeen(pod) = entry.record.event {
            templates.insert(pod.uid, pod.template);
        }
        templates.len() < MAX_NAMESAKES
    };
    view.events(&about(&[Subject::PodName(name)]), take).await?;
    let Some(namespace) = namespace else { return Ok(templates.into_keys().collect()) };
    for id in BTreeSet::from_iter(templates.values().copied()) {
        let mut inside = false;
        let take = |entry: Entry| {
            inside =
                matches!(entry.record.event, Event::TemplateSeen { template, .. } if template.namespace == namespace);
            false
        };
        view.events(&about(&[Subject::Definition(id)]), take).await?;
        templates.retain(|_, template| inside || *template != id);
    }
    Ok(templates.into_keys().collect())
}

fn narrow(plan: &Plan, subjects: &[Subject<'_>]) -> Plan {
    macro_rules! naming {
        ($field:ident, |$item:ident| $also:expr) => {{
            let alone = |item: &_| Plan { $field: vec![Clone::clone(item)], ..Plan::default() };
            plan.$field.iter().filter(|$item| $also || plan_names_any(&alone(*$item), subjects)).cloned().collect()
        }};
        ($field:ident) => {
            naming!($field, |item| false)
        };
    }
    let replacements: Vec<Replacement> = naming!(replacements);
    let purchases: Vec<Purchase> = naming!(purchases, |purchase| {
        plan.causes(purchase).any(|pod| subjects.contains(&Subject::Pod(pod.uid)))
            || replacements.iter().any(|it| it.group == purchase.resize.group)
    });
    let grown = |group: &Str| purchases.iter().any(|purchase| purchase.resize.group == *group);
    Plan {
        // A purchase is told with its rivals and with all the pods that it is for.
        rounds: naming!(rounds, |round| round.0.first().is_some_and(|winner| grown(&winner.group))),
        pods: naming!(
            pods,
            |finding| matches!(&finding.verdict, PodVerdict::Awaiting { group, .. } | PodVerdict::Proposed { group } if grown(group))
        ),
        setbacks: naming!(setbacks),
        discards: naming!(discards),
        cancellations: naming!(cancellations),
        nodes: naming!(nodes),
        removals: naming!(removals),
        reprieves: naming!(reprieves),
        top_ups: naming!(top_ups),
        replacements,
        retractions: naming!(retractions),
        slow_launches: naming!(slow_launches),
        purchases,
    }
}
