//! Events as they are appended, as server-sent events. It reads the log, so the writer knows nothing of it.

use std::{convert::Infallible, time::Duration};

use axum::{
    extract::{RawQuery, State},
    response::{
        IntoResponse, Sse,
        sse::{Event, KeepAlive},
    },
};
use futures::{StreamExt, stream};
use http::{HeaderMap, StatusCode};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{operation::from_query, problem::Problem, readers::Readers, routes::Shared};
use crate::{
    audit::{self, Events, FOLLOW_INTERVAL, Filter, Query, Question},
    report::Level,
    store::{Order, Position, View},
};

pub const MAX_STREAMS: usize = 16;

#[derive(Deserialize, JsonSchema)]
pub struct Subscription {
    #[serde(flatten)]
    filter: Filter,
    /// Only what has a line at this level or a graver one
    level: Option<Level>,
    /// Start after this position, unless Last-Event-ID gives one. With no position and no `since`, only what is new
    cursor: Option<Position>,
}

pub async fn subscribe(
    State(Shared { readers, streams, .. }): State<Shared>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Problem> {
    let Subscription { filter, level, cursor } = from_query(query.unwrap_or_default().as_bytes())?;
    let resumed = headers.get("last-event-id").map(|id| String::from_utf8_lossy(id.as_bytes()).parse());
    let resumed = resumed.transpose().map_err(|_| Problem::bad_request("Last-Event-ID must be an event's position"))?;
    let place = streams.try_acquire_owned().map_err(|_| {
        Problem::new(StatusCode::TOO_MANY_REQUESTS, format!("{MAX_STREAMS} streams are open: close one"))
    })?;
    let head = readers.clone().read(async |reader| Ok(reader.read(async |view: &mut View| Ok(view.head())).await?));
    let head = head.await?.position;
    let cursor = resumed.or(cursor).or(filter.window.since.is_none().then_some(head));
    if cursor > Some(head) {
        let advice = format!("this log ends at position {head}, so that position is another log's: start afresh");
        return Err(Problem::new(StatusCode::CONFLICT, advice));
    }

    let query = Query { filter, level, order: Order::Oldest, cursor, limit: Some(Query::MAX_LIMIT) };
    // The first page is read now, so that a mistake gets a status and not a stream.
    let first = Step::take(readers.clone(), query, Duration::ZERO).await?;
    let rest = stream::unfold(first.next, move |next| {
        let (readers, _held) = (readers.clone(), &place);
        async move {
            let (query, pause) = next?;
            Some(match Step::take(readers, query, pause).await {
                Ok(step) => (step.events, step.next),
                Err(problem) => (Vec::from_iter(Event::default().event("problem").json_data(problem).ok()), None),
            })
        }
    });
    let events = stream::iter([first.events]).chain(rest).flat_map(stream::iter).map(Ok::<_, Infallible>);
    Ok(Sse::new(events).keep_alive(KeepAlive::default()))
}

struct Step {
    events: Vec<Event>,
    /// What to ask next, and after how long. `None` once the log has passed `until`.
    next: Option<(Query, Duration)>,
}

impl Step {
    async fn take(readers: Readers, query: Query, pause: Duration) -> Result<Self, Problem> {
        tokio::time::sleep(pause).await;
        let read = async move |reader| {
            let (now, question) = (audit::present(&reader).await?, Events { query });
            let page = question.answer(&reader, now).await?;
            let event =
                |item: &audit::EventAccount| Event::default().id(item.position.to_string()).json_data(item).ok();
            let mut events: Vec<_> = page.items.iter().filter_map(event).collect();
            let ended = page.next.is_none() && question.query.filter.window.resolve(now)?.end <= now;
            let pause = if page.next.is_some() { Duration::ZERO } else { FOLLOW_INTERVAL };
            let query = question.query.after(&page);
            // An id alone moves a client's place past what did not match.
            let passed = query.cursor.filter(|cursor| page.items.last().is_none_or(|last| last.position < *cursor));
            events.extend(passed.map(|cursor| Event::default().id(cursor.to_string())));
            Ok(Self { events, next: (!ended).then_some((query, pause)) })
        };
        readers.read(read).await
    }
}
