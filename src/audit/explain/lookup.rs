//! Finding a pod through the subject index.

use crate::{
    audit::inquiry::{EVER, Found},
    event::Event,
    model::*,
    store::{Entry, Position, Search, Subject, View, facts::WorkloadId},
};

/// A pod as some record or checkpoint had it.
pub struct Sighting {
    pub time: Time,
    pub pod: Pod,
    pub template: PodTemplate,
}

/// The newest pod up to `at` that has this name or uid.
pub async fn pod(view: &mut View, namespace: Option<&str>, name: &str, at: Time) -> Found<Option<Sighting>> {
    let subject = name.parse().map_or(Subject::PodName(name), Subject::Pod);
    let mut before = None;
    while let Some(Entry { position, record }) = last(view, &[Subject::Kind("pod_seen"), subject], at, before).await? {
        before = Some(position);
        let Event::PodSeen(pod) = record.event else { continue };
        let defined = last(view, &[Subject::Definition(pod.template)], record.time, before).await?;
        if let Some(Event::TemplateSeen { template, .. }) = defined.map(|entry| entry.record.event)
            && namespace.is_none_or(|namespace| template.namespace == namespace)
        {
            return Ok(Some(Sighting { time: record.time, pod: *pod, template: *template }));
        }
    }
    Ok(None)
}

/// What is above the pod's controller, or else that.
pub async fn workload(view: &mut View, sighting: &Sighting) -> Found<WorkloadId> {
    let (own, template) = (WorkloadId::controller_of(&sighting.template), &sighting.template);
    let Some(source) = template.controller.as_ref().and_then(Owner::source) else { return Ok(own) };
    // On a first start, a pod can be listed before its controller.
    let (named, until) = (Subject::Object(&own.namespace, &own.name), sighting.time + Span::minutes(1));
    let search = Search { subjects: vec![vec![Subject::Kind("object_seen")], vec![named]], ..backwards(until, None) };
    let mut top = None;
    let take = |entry: Entry| {
        if let Event::ObjectSeen { id, object: Object::Workload(workload) } = entry.record.event
            && (id.source, &id.key.name) == (source, &own.name)
        {
            top = Some(workload.controller.map(|owner| WorkloadId::new(&owner.kind, &own.namespace, &owner.name)));
        }
        top.is_none()
    };
    view.events(&search, take).await?;
    Ok(top.flatten().unwrap_or(own))
}

fn backwards<'a>(at: Time, before: Option<Position>) -> Search<'a> {
    Search { restated: true, times: EVER..at + Span::millis(1), after: before, ..Search::default() }
}

async fn last(view: &mut View, all: &[Subject<'_>], at: Time, before: Option<Position>) -> Found<Option<Entry>> {
    let search = Search { subjects: all.iter().map(|subject| vec![*subject]).collect(), ..backwards(at, before) };
    let mut found = None;
    view.events(&search, |entry| found.replace(entry).is_some()).await?;
    Ok(found)
}
