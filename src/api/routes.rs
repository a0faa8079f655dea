//! The endpoints.

use std::sync::Arc;

use axum::{
    Json, Router,
    body::Bytes,
    extract::{
        DefaultBodyLimit, Path, RawQuery, State,
        rejection::{BytesRejection, PathRejection},
    },
    response::IntoResponse,
    routing::{MethodRouter, get, post},
};
use http::{HeaderMap, StatusCode, header};
use tokio::sync::Semaphore;
use uuid::Uuid;

use super::{
    CATALOG, Format, Operation, Reply, console, guard, jobs::Jobs, openapi, problem::Problem, range, readers::Readers,
    stream,
};
use crate::{audit::Progress, cluster::Reviewer};

const MAX_BODY_BYTES: usize = 4 << 20;

#[derive(Clone)]
pub struct Shared {
    pub readers: Readers,
    pub jobs: Arc<Jobs>,
    pub streams: Arc<Semaphore>,
}

type InPath<T> = Result<Path<T>, PathRejection>;

pub fn router(shared: Shared, reviewer: Option<Arc<Reviewer>>) -> Router {
    let add = |router: Router<Shared>, operation: &'static Operation| {
        router.route(&operation.path(), if operation.is_job { submit(operation) } else { ask(operation) })
    };
    CATALOG
        .iter()
        .fold(console::routes(), add)
        .route("/openapi.json", get(async || Json(openapi::document())))
        .route("/v1/stream", get(stream::subscribe))
        .route("/v1/jobs", get(async |State(shared): State<Shared>| Json(shared.jobs.list())))
        .route("/v1/jobs/{id}", get(job_status).delete(delete_job))
        .route("/v1/jobs/{id}/result", get(job_result))
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "there is no such endpoint: /openapi.json lists them"))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this endpoint takes only the methods in the Allow header")
        })
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(axum::middleware::from_fn_with_state(reviewer, guard::admit))
        .with_state(shared)
}

fn ask(operation: &'static Operation) -> MethodRouter<Shared> {
    let is_ranged = operation.covers_a_period();
    get(
        async move |State(shared): State<Shared>,
                    path: InPath<Vec<(String, String)>>,
                    RawQuery(query): RawQuery,
                    headers: HeaderMap| {
            let Path(in_path) = path.map_err(Problem::bad_request)?;
            let query =
                form_urlencoded::Serializer::for_suffix(query.unwrap_or_default(), 0).extend_pairs(in_path).finish();
            let (work, format) = ((operation.decode)(query.as_bytes())?, Format::accepted(&headers));
            let window = serde_urlencoded::from_str(&query).ok().filter(|_| is_ranged);
            let answer = async move |reader| {
                if let Some(window) = window {
                    range::check(&reader, window, false).await?;
                }
                Ok(work(reader, Progress::default()).await?.render(format))
            };
            shared.readers.read(answer).await
        },
    )
}

fn submit(operation: &'static Operation) -> MethodRouter<Shared> {
    let is_ranged = operation.covers_a_period();
    post(async move |State(shared): State<Shared>, RawQuery(query): RawQuery, body: Result<Bytes, BytesRejection>| {
        if query.is_some_and(|query| !query.is_empty()) {
            return Err(Problem::bad_request("a job takes its parameters as a JSON body, not in the URL"));
        }
        let body = body.map_err(|rejection| Problem::new(rejection.status(), rejection))?;
        let work = (operation.decode)(&body)?;
        if is_ranged {
            let window = serde_json::from_slice(&body).unwrap_or_default();
            shared.readers.read(async move |reader| range::check(&reader, window, true).await).await?;
        }
        let job = shared.jobs.submit(operation.name, work)?;
        Ok((StatusCode::ACCEPTED, [(header::LOCATION, format!("/v1/jobs/{}", job.id))], Json(job)))
    })
}

async fn job_status(State(shared): State<Shared>, id: InPath<Uuid>) -> Result<impl IntoResponse, Problem> {
    shared.jobs.status(*id.map_err(Problem::bad_request)?).map(Json)
}

async fn delete_job(State(shared): State<Shared>, id: InPath<Uuid>) -> Result<StatusCode, Problem> {
    shared.jobs.delete(*id.map_err(Problem::bad_request)?).map(|()| StatusCode::NO_CONTENT)
}

async fn job_result(State(shared): State<Shared>, id: InPath<Uuid>, headers: HeaderMap) -> Result<Reply, Problem> {
    shared.jobs.result(*id.map_err(Problem::bad_request)?, Format::accepted(&headers))
}
