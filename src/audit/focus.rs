//! The group, node and pod that a question is about.

use std::collections::{BTreeMap, BTreeSet};

use super::Filter;
use crate::{
    event::{Event, Record},
    model::*,
    report::{self, Level, Line},
    store::{Entry, Search, Subject, Trouble, View, plan_names_any},
};

/// Of the pods that have had one name, how many of the newest are followed.
const MAX_NAMESAKES: usize = 1000;

/// One list for each thing named, of the subjects that may stand for it.
pub struct Focus<'a>(pub Vec<Vec<Subject<'a>>>);

impl<'a> Focus<'a> {
    pub async fn of(filter: &'a Filter, view: &mut View) -> Result<Self, Trouble> {
        let named = [filter.group.as_deref().map(Subject::Group), filter.node.as_deref().map(Subject::Node)];
        let mut lists: Vec<_> = named.into_iter().flatten().map(|subject| vec![subject]).collect();
        if let Some(pod) = &filter.pod {
            lists.push(pod_uids(view, pod).await?.into_iter().map(Subject::Pod).collect());
        }
        Ok(Self(lists))
    }

    /// The record's lines, without the parts of a decision that concern only others.
    pub fn narrate(&self, record: &Record, settles: Option<&Action>, most: Level) -> Vec<Line> {
        match &record.event {
            Event::Decided(decision) if !self.0.is_empty() => {
                let plan = narrow(&decision.plan, &self.0.concat());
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
    let purchases: Vec<Purchase> =
        naming!(purchases, |purchase| plan.causes(purchase).any(|pod| subjects.contains(&Subject::Pod(pod.uid))));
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
        purchases,
    }
}
