//! Tells of each new record in log lines, Events and counters.

use std::sync::Arc;

use super::{logging, metrics::Metrics};
use crate::{
    cluster::Events,
    event::{Event, Record},
    model::{Object, Source},
    report::{self, Level},
    state::{State, World},
};

pub fn observer(level: Level, events: Option<Events>, metrics: Arc<Metrics>) -> impl FnMut(&Record, &State) + Send {
    let (mut in_checkpoint, mut idle) = (false, Vec::new());
    move |record, State { world, memory, .. }| match record.event {
        Event::SegmentOpened => in_checkpoint = true,
        Event::CheckpointEnded => in_checkpoint = false,
        _ if in_checkpoint => {}
        ref event => {
            let intent = match event {
                Event::Finished { action, .. } => memory.unsettled.get(action).map(|open| &open.intent),
                _ => None,
            };
            let settles = intent.map(|intent| &intent.action);
            if level >= Level::Detail || !repeats_an_outage(world, event) {
                report::narrate(record, settles, level).into_iter().for_each(logging::print);
            }
            if ends_an_outage(world, event) {
                tracing::info!("Every watch is in sync again");
            }
            if let Some(found) = idle_patterns(world, event) {
                found.iter().filter(|it| !idle.contains(*it)).for_each(|it| tracing::warn!("{it}"));
                idle = found;
            }
            if let Some(events) = &events {
                report::notices(record, intent).into_iter().for_each(|notice| events.publish(notice));
            }
            metrics.count(event, settles);
        }
    }
}

/// `None` unless the event can change which patterns match no group.
fn idle_patterns(world: &World, event: &Event) -> Option<Vec<String>> {
    let known = world.priorities.as_ref().map(|(_, table)| table);
    let (policy, table, catalog) = match event {
        Event::ObjectSeen { object: Object::Priorities(table), .. } => (&world.policy, Some(table), &world.catalog),
        Event::CatalogRead(catalog) => (&world.policy, known, &**catalog),
        Event::PolicySet(policy) => (&**policy, known, &world.catalog),
        Event::SourceSynced { source: Source::Priorities } => (&world.policy, known, &world.catalog),
        _ => return None,
    };
    let of_priorities = table.into_iter().flat_map(|table| report::idle_patterns(policy, table, catalog));
    Some(of_priorities.chain(report::idle_rules(policy, catalog)).collect())
}

/// An API server that goes away breaks every watch alike.
fn repeats_an_outage(world: &World, event: &Event) -> bool {
    matches!(event, Event::SourceStale { cause, .. } if world.sources.values().flatten().any(|known| known == cause))
}

fn ends_an_outage(world: &World, event: &Event) -> bool {
    let stale = world.sources.iter().filter(|(_, cause)| cause.is_some()).map(|(source, _)| source);
    matches!(event, Event::SourceSynced { source } if stale.eq([source]))
}
