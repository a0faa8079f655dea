//! Each test plays the API server's part, call by call.

mod election;
mod outputs;
mod watches;
mod writes;

use std::convert::Infallible;

use axum::body::Body;
use futures::channel::mpsc::{UnboundedSender, unbounded};
use http::{Request, Response};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use super::{limiter::Limiter, *};
use crate::config::{Config, ElectionSettings};

struct Server(mpsc::UnboundedReceiver<Call>);

struct Call {
    /// The method, path and query.
    line: String,
    body: Value,
    reply: oneshot::Sender<Response<Body>>,
}

fn client() -> (kube::Client, Server) {
    let (calls, server) = mpsc::unbounded_channel();
    let service = tower::service_fn(move |request: Request<kube::client::Body>| {
        let calls = calls.clone();
        async move {
            let line = format!("{} {}", request.method(), request.uri());
            let body = serde_json::from_slice(&request.into_body().collect_bytes().await?).unwrap_or_default();
            let (reply, response) = oneshot::channel();
            calls.send(Call { line, body, reply }).map_err(|_| "connection refused")?;
            Ok::<_, tower::BoxError>(response.await.map_err(|_| "connection reset")?)
        }
    });
    (kube::Client::new(service, "default"), Server(server))
}

fn cluster() -> (Cluster, Server) {
    let (client, server) = client();
    let api = Api::new(client, Limiter::new(1000.0, 1000));
    (Cluster { api, settings: Config::default().cluster.into(), uid: Uid::default(), version: Str::default() }, server)
}

async fn unopposed(cluster: &Cluster) -> Leadership {
    cluster.lead(&ElectionSettings { enabled: false, ..Config::default().election }).await
}

/// Turns a hang into a failure.
async fn eventually<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(std::time::Duration::from_secs(60), future).await.expect("it never happened")
}

impl Server {
    /// The next call, whose line must hold `expected`.
    async fn expect(&mut self, expected: &str) -> Call {
        let call = eventually(self.0.recv()).await.unwrap();
        assert!(call.line.contains(expected), "expected {expected}, got {}", call.line);
        call
    }
}

impl Call {
    /// Returns what was sent.
    fn answer(self, code: u16, body: impl Into<Body>) -> Value {
        self.reply.send(Response::builder().status(code).body(body.into()).unwrap()).ok();
        self.body
    }

    fn ok(self, object: &Value) -> Value {
        self.answer(200, object.to_string())
    }

    fn accept(self) -> Value {
        self.answer(200, "{}")
    }

    fn refuse(self, code: u16, reason: &str) -> Value {
        self.answer(code, json!({"kind": "Status", "code": code, "reason": reason, "message": "no"}).to_string())
    }

    fn page(self, items: &[Value], token: &str) {
        self.ok(&json!({"metadata": {"resourceVersion": "10", "continue": token}, "items": items}));
    }

    fn stream(self) -> UnboundedSender<Result<String, Infallible>> {
        let (parts, body) = unbounded();
        self.answer(200, Body::from_stream(body));
        parts
    }
}

#[tokio::test]
async fn a_server_that_is_away_is_waited_for() {
    let ((client, mut server), settings, uid) = (client(), Config::default().cluster, Uid::derive(&[]));
    let (cluster, ()) = tokio::join!(Cluster::meet(client, "here", &settings), async {
        drop(server.expect("GET /version").await);
        server.expect("GET /version").await.ok(&json!({"gitVersion": "v1.34.3"}));
        server.expect("GET /api/v1/namespaces/kube-system").await.ok(&json!({"metadata": {"uid": uid}}));
    });
    let cluster = cluster.unwrap();
    assert_eq!((cluster.uid(), &**cluster.version()), (uid, "v1.34.3"));
}

#[tokio::test]
async fn a_dry_run_sends_no_write_whoever_asks() {
    let (client, mut server) = client();
    let settings = crate::config::parse(["--dry-run"]).unwrap().cluster;
    let (cluster, ()) = tokio::join!(Cluster::meet(client, "here", &settings), async {
        server.expect("GET /version").await.ok(&json!({"gitVersion": "v1.34.3"}));
        server.expect("GET /api/v1/namespaces/kube-system").await.ok(&json!({"metadata": {"uid": Uid::derive(&[])}}));
    });
    let api = cluster.unwrap().api.apart(Limiter::new(1000.0, 1000));
    for method in [http::Method::POST, http::Method::PUT, http::Method::PATCH, http::Method::DELETE] {
        let error = eventually(api.write(method, "/api/v1/nodes/a", &json!({}), None)).await.unwrap_err();
        assert_eq!((&*error.reason, error.may_have_written), ("ReadOnly", false));
    }
    assert!(server.0.try_recv().is_err());
}

#[tokio::test]
async fn refused_credentials_are_not_waited_for() {
    let ((client, mut server), settings) = (client(), Config::default().cluster);
    let refusal = async { server.expect("GET /version").await.refuse(401, "Unauthorized") };
    let (cluster, _) = tokio::join!(eventually(Cluster::meet(client, "here", &settings)), refusal);
    assert!(cluster.err().unwrap().to_string().contains("valid credentials"));
}

#[tokio::test]
async fn a_bad_kubeconfig_gets_one_line_that_quotes_none_of_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "users:\n- name: a\n  user: {token: hunter2\nclusters: 5\n").unwrap();
    let settings = ClusterSettings { kubeconfig: Some(file.path().into()), ..Config::default().cluster };
    let error = Cluster::connect(&settings).await.err().unwrap().to_string();
    assert!(error.ends_with("check --kubeconfig") && !error.contains('\n') && !error.contains("hunter2"), "{error}");
}
