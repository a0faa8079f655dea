//! The endpoints, and the bounds on what they may cost.

use std::{sync::Arc, time::Duration};

use axum::{
    Json, Router,
    extract::{
        Path, Query, State,
        rejection::{PathRejection, QueryRejection},
    },
    response::{IntoResponse, Response},
    routing::get,
};
use http::StatusCode;
use serde::Serialize;
use tokio::{runtime::Handle, sync::Semaphore};

use super::{guard, problem::Problem};
use crate::{
    audit::{self, AuditError},
    store::Reader,
};

const CONCURRENT_READS: usize = 2;
/// How long a request may wait for its turn, and then how long it may read.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Clone)]
struct Readers {
    reader: Reader,
    turns: Arc<Semaphore>,
}

type Answer = Result<Response, Problem>;
type Parameters = Result<Query<audit::Query>, QueryRejection>;

pub fn router(reader: Reader) -> Router {
    let readers = Readers { reader: reader.giving_up_after(PATIENCE), turns: Semaphore::new(CONCURRENT_READS).into() };
    Router::new()
        .route("/", get(index))
        .route("/v1/events", get(events))
        .route("/v1/decisions", get(decisions))
        .route("/v1/decisions/{id}", get(decision))
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "there is no such endpoint: / lists them"))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "the API only reads: use GET")
        })
        .layer(axum::middleware::from_fn(guard::local_only))
        .with_state(readers)
}

async fn index() -> impl IntoResponse {
    let endpoints = ["/v1/events", "/v1/decisions", "/v1/decisions/{id}"];
    Json(serde_json::json!({ "build": crate::BUILD, "endpoints": endpoints }))
}

async fn events(State(readers): State<Readers>, query: Parameters) -> Answer {
    let Query(query) = query.map_err(bad_request)?;
    readers.answer(async move |reader| audit::events(reader, &query, audit::now()).await).await
}

async fn decisions(State(readers): State<Readers>, query: Parameters) -> Answer {
    let Query(query) = query.map_err(bad_request)?;
    readers.answer(async move |reader| audit::decisions(reader, &query, audit::now()).await).await
}

async fn decision(State(readers): State<Readers>, id: Result<Path<String>, PathRejection>) -> Answer {
    let Path(id) = id.map_err(bad_request)?;
    readers.answer(async move |reader| audit::decision(reader, &id).await).await
}

fn bad_request(rejection: impl ToString) -> Problem {
    Problem::new(StatusCode::BAD_REQUEST, rejection)
}

impl Readers {
    /// The read has a thread of its own, and keeps its turn until it ends, even if the client has left.
    async fn answer<T: Serialize>(
        self,
        read: impl AsyncFnOnce(&Reader) -> Result<T, AuditError> + Send + 'static,
    ) -> Answer {
        let Ok(Ok(turn)) = tokio::time::timeout(PATIENCE, self.turns.acquire_owned()).await else {
            return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "too many reads are under way: try again"));
        };
        let answer = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            Ok(Json(Handle::current().block_on(read(&self.reader))?).into_response())
        });
        answer.await.map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error))?
    }
}
