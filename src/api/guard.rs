//! Who may use the API: on loopback whoever can reach it but web pages, and over TLS whoever Kubernetes allows.

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use http::{HeaderMap, HeaderValue, Method, StatusCode, header, request::Parts, uri::Authority};

use super::problem::Problem;
use crate::cluster::{Access, Reviewer};

pub const MAX_TARGET_BYTES: usize = 8 << 10;
const MAX_TOKEN_BYTES: usize = 16 << 10;

/// With a reviewer, requests come over TLS and need a token.
pub async fn admit(State(reviewer): State<Option<Arc<Reviewer>>>, request: Request, next: Next) -> Response {
    let (head, body) = request.into_parts();
    let verdict = match &reviewer {
        _ if head.uri.path_and_query().is_some_and(|target| target.as_str().len() > MAX_TARGET_BYTES) => {
            Err(Problem::new(StatusCode::URI_TOO_LONG, format!("a URL may have {MAX_TARGET_BYTES} bytes")))
        }
        Some(reviewer) => authorise(reviewer, &head).await,
        None => check(&head.headers).map_err(|why| Problem::new(StatusCode::FORBIDDEN, why)),
    };
    let mut response = match verdict {
        Ok(()) => next.run(Request::from_parts(head, body)).await,
        Err(problem) => problem.into_response(),
    };
    if response.status() == StatusCode::UNAUTHORIZED {
        response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
    }
    response.headers_mut().insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

async fn authorise(reviewer: &Reviewer, Parts { method, uri, headers, .. }: &Parts) -> Result<(), Problem> {
    let right = match *method {
        // The console's files hold nothing of the cluster, and it has to load before it can ask for a token.
        Method::GET | Method::HEAD
            if ["/", "/console"].contains(&uri.path()) || uri.path().starts_with("/console/") =>
        {
            return Ok(());
        }
        Method::GET | Method::HEAD => ("get", "history"),
        Method::DELETE => ("delete", "replays"),
        _ => ("create", "replays"),
    };
    let unknown = |why| Problem::new(StatusCode::UNAUTHORIZED, format!("{why}: send one from `kubectl create token`"));
    let credentials = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let token =
        credentials.filter(|(scheme, token)| scheme.eq_ignore_ascii_case("bearer") && token.len() <= MAX_TOKEN_BYTES);
    match reviewer.check(token.ok_or_else(|| unknown("a bearer token is needed"))?.1.trim(), right).await {
        Ok(Access::Granted) => Ok(()),
        Ok(Access::Unknown) => Err(unknown("Kubernetes does not know this token, or it has expired")),
        Ok(Access::Forbidden(why)) => Err(Problem::new(StatusCode::FORBIDDEN, why)),
        Err(fault) => {
            Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, format!("the token cannot be checked: {fault}")))
        }
    }
}

/// A page can point its own name at loopback, so only names that it cannot own pass. The port is whichever
/// `kubectl port-forward` was given.
fn check(headers: &HeaderMap) -> Result<(), &'static str> {
    let host = headers.get(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
    let host = host.filter(is_loopback).ok_or("the Host header must be localhost or a loopback address")?;
    if headers.get_all(header::ORIGIN).iter().all(|origin| *origin == format!("http://{host}")) {
        Ok(())
    } else {
        Err("requests from another origin are refused")
    }
}

fn is_loopback(authority: &Authority) -> bool {
    let host = authority.host();
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
