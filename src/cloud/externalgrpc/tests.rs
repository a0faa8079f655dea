use std::sync::{Arc, Mutex};

use axum::{
    body::{Body, Bytes},
    http::{HeaderMap, Response, StatusCode, Uri},
};
use http_body_util::{BodyExt, Full};
use hyper::server::conn::http2;
use hyper_util::{
    rt::{TokioExecutor, TokioIo},
    service::TowerToHyperService,
};
use prost::Message;
use tokio::net::{TcpListener, TcpSocket};
use tonic::{Code, Status};

use super::*;

type Calls = Arc<Mutex<Vec<(String, Bytes)>>>;

fn open(config: &str) -> Result<ExternalGrpc, SetupError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, config).unwrap();
    ExternalGrpc::open(file.path())
}

fn serve(listener: TcpListener, router: axum::Router) {
    tokio::spawn(async move {
        let connection = TokioIo::new(listener.accept().await.unwrap().0);
        http2::Builder::new(TokioExecutor::new()).serve_connection(connection, TowerToHyperService::new(router)).await
    });
}

/// A provider that answers each method as told, and the calls that it got.
async fn provider(answer: impl Fn(&str) -> Response<Body> + Clone + Send + Sync + 'static) -> (ExternalGrpc, Calls) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let cloud = open(&format!("address: {}\ngrpc_timeout: 1m", listener.local_addr().unwrap())).unwrap();
    let calls = Calls::default();
    let seen = calls.clone();
    let router = axum::Router::new().fallback(move |uri: Uri, body: Bytes| async move {
        let method = uri.path().rsplit('/').next().unwrap();
        seen.lock().unwrap().push((method.to_owned(), body.slice(5..)));
        answer(method)
    });
    serve(listener, router);
    (cloud, calls)
}

fn reply(message: impl Message) -> Response<Body> {
    let frame = [&[0][..], &(message.encoded_len() as u32).to_be_bytes(), &message.encode_to_vec()].concat();
    let trailers = HeaderMap::from_iter([("grpc-status".parse().unwrap(), "0".parse().unwrap())]);
    Response::new(Body::new(Full::new(Bytes::from(frame)).with_trailers(std::future::ready(Some(Ok(trailers))))))
}

fn error(code: Code, message: &str) -> Response<Body> {
    Status::new(code, message).into_http()
}

fn resize(from: u32, to: u32) -> Resize {
    Resize { group: "pool".into(), from, to }
}

fn member(instance: &str, node: Option<&str>, failed: bool) -> Member {
    Member { instance: instance.into(), node: node.map(Str::from), labels: Labels::default(), failed, decision: None }
}

fn defaults() -> GroupOptions {
    Policy::default().groups
}

#[tokio::test]
async fn a_write_fails_only_when_the_server_refuses_it_and_is_sent_once() {
    let cases = [
        (Code::InvalidArgument, "too large", true),
        (Code::ResourceExhausted, "quota", true),
        (Code::Unknown, "size increase too large", true),
        (Code::Unknown, "Post \"https://cloud\": context deadline exceeded", false),
        (Code::DeadlineExceeded, "", false),
        (Code::Cancelled, "", false),
        (Code::Unavailable, "upstream reset", false),
        (Code::Internal, "panic", false),
    ];
    for (code, message, certain) in cases {
        let (cloud, calls) = provider(move |_| error(code, message)).await;
        let outcome = cloud.grow(Uid::default(), &resize(1, 3)).await;
        assert!(
            matches!((&outcome, certain), (Outcome::Failed(_), true) | (Outcome::Unknown(_), false)),
            "{outcome:?}"
        );
        assert_eq!(calls.lock().unwrap().len(), 1);
    }
}

#[tokio::test]
async fn a_proxys_error_page_and_a_half_done_delete_are_unknown() {
    let page = |_: &str| Response::builder().status(StatusCode::INTERNAL_SERVER_ERROR).body(Body::empty()).unwrap();
    let outcome = provider(page).await.0.grow(Uid::default(), &resize(1, 3)).await;
    assert!(matches!(outcome, Outcome::Unknown(_)), "{outcome:?}");

    let (cloud, _) = provider(|_| error(Code::Unknown, "b is protected")).await;
    let members = [member("a", Some("a"), false), member("b", Some("b"), false)];
    assert!(matches!(cloud.delete(Uid::default(), &resize(3, 1), &members).await, Outcome::Unknown(_)));
    assert!(matches!(cloud.delete(Uid::default(), &resize(3, 2), &members[1..]).await, Outcome::Failed(_)));
}

#[tokio::test]
async fn a_write_that_never_connected_failed_and_one_without_an_answer_is_unknown() {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let config = format!("address: {}", socket.local_addr().unwrap());
    let outcome = open(&config).unwrap().grow(Uid::default(), &resize(1, 3)).await;
    assert!(matches!(&outcome, Outcome::Failed(fault) if fault.code == "Unreachable"), "{outcome:?}");

    let silent = axum::Router::new().fallback(std::future::pending::<()>);
    serve(socket.listen(1).unwrap(), silent);
    let outcome = open(&format!("{config}\ngrpc_timeout: 500ms")).unwrap().grow(Uid::default(), &resize(1, 3)).await;
    assert!(matches!(&outcome, Outcome::Unknown(fault) if fault.kind == FaultKind::Other), "{outcome:?}");
}

#[tokio::test]
async fn a_provider_that_goes_away_during_a_write_is_not_the_groups_fault() {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let dying = open(&format!("address: {}", listener.local_addr().unwrap())).unwrap();
    tokio::spawn(async move {
        let (stream, _) = listener.accept().await.unwrap();
        let (called, mut calls) = tokio::sync::mpsc::unbounded_channel();
        let service = hyper::service::service_fn(move |_| {
            called.send(()).unwrap();
            std::future::pending::<Result<Response<Body>, std::convert::Infallible>>()
        });
        let server = hyper::server::conn::http2::Builder::new(hyper_util::rt::TokioExecutor::new());
        tokio::select! {
            _ = server.serve_connection(hyper_util::rt::TokioIo::new(stream), service) => {}
            _ = calls.recv() => {}
        }
    });
    let (stopping, _) = provider(|_| error(Code::Unavailable, "shutting down")).await;
    let page = |_: &str| Response::builder().status(StatusCode::BAD_GATEWAY).body(Body::empty()).unwrap();
    for cloud in [dying, stopping, provider(page).await.0] {
        let outcome = cloud.grow(Uid::default(), &resize(1, 3)).await;
        assert!(matches!(&outcome, Outcome::Unknown(fault) if fault.kind == FaultKind::Unreachable), "{outcome:?}");
    }
}

#[tokio::test]
async fn writes_carry_deltas_and_stand_in_nodes() {
    let (cloud, calls) = provider(|_| reply(())).await;
    assert_eq!(cloud.cancel(Uid::default(), &resize(5, 3)).await, Outcome::Done);
    let members = [member("id-1", Some("one"), false), member("id-2", None, false), member("id-3", None, true)];
    assert_eq!(cloud.delete(Uid::default(), &resize(3, 0), &members).await, Outcome::Done);

    let calls = calls.lock().unwrap();
    assert_eq!(calls[0].0, "NodeGroupDecreaseTargetSize");
    assert_eq!(wire::Delta::decode(calls[0].1.clone()), Ok(wire::Delta { delta: -2, id: "pool".into() }));
    let nodes = wire::DeleteNodes::decode(calls[1].1.clone()).unwrap().nodes;
    let sent: Vec<_> = nodes.iter().map(|n| (&*n.name, n.annotations.values().next().map(String::as_str))).collect();
    assert_eq!(sent, [("one", None), ("id-2", Some("unregistered")), ("id-3", Some("create-error"))]);
}

#[tokio::test]
async fn reads_a_group_whose_reply_is_above_four_mebibytes() {
    let instance = |n| wire::Instance { id: format!("{n:01000}"), status: None };
    let (cloud, _) = provider(move |method| match method {
        "NodeGroupTargetSize" => reply(wire::TargetSize { size: 5000 }),
        _ => reply(wire::Instances { instances: (0..5000).map(instance).collect() }),
    })
    .await;
    let size = cloud.read("pool").await.unwrap();
    assert_eq!((size.target, size.instances.len()), (5000, 5000));
}

#[tokio::test]
async fn what_is_unimplemented_is_absent_and_what_fails_is_not() {
    let (cloud, _) = provider(|_| error(Code::Unimplemented, "")).await;
    let absent = Description { template: Ok(None), overrides: Ok(GroupOverrides::default()), price: Ok(None) };
    assert_eq!(cloud.describe("pool", defaults(), Some(&Node::default())).await, absent);

    let (cloud, _) = provider(|method| match method {
        "NodeGroupTemplateNodeInfo" => reply(wire::Template { old_node: Some(Default::default()), node: None }),
        _ => error(Code::Unknown, "throttled"),
    })
    .await;
    let description = cloud.describe("pool", defaults(), None).await;
    assert!(matches!(description, Description { template: Ok(Some(_)), overrides: Err(_), price: Err(_) }));
}

#[tokio::test]
async fn pod_prices_are_probed_once() {
    let (cloud, calls) = provider(|method| match method {
        "PricingPodPrice" => reply(wire::PriceReply { price: 0.25 }),
        _ => reply(()),
    })
    .await;
    let quarter = Price(250_000);
    for _ in 0..2 {
        assert_eq!(
            cloud.catalog().await.unwrap().pod_prices,
            Some(PodPrices { core: quarter, gib: quarter, gpu: quarter })
        );
    }
    assert_eq!(calls.lock().unwrap().iter().filter(|(method, _)| method == "PricingPodPrice").count(), 3);
}

#[test]
fn options_are_overrides_only_where_they_differ() {
    let defaults = GroupOptions { ignore_daemon_utilisation: true, ..defaults() };
    let echo = convert::options(defaults);
    assert_eq!(convert::overrides(&echo, defaults), GroupOverrides::default());

    let thresholds = wire::Options { utilisation_threshold: 0.5, gpu_utilisation_threshold: 0.5, ..Default::default() };
    let slower = GroupOverrides { unneeded_time: Some(Span::millis(1500)), ..Default::default() };
    let old = wire::Options { old_unneeded_time: Some(wire::Nanoseconds { nanos: 1_500_000_000 }), ..thresholds };
    assert_eq!(convert::overrides(&old, defaults), slower);
    let new = wire::Options { unneeded_time: Some(wire::Seconds { seconds: 1, nanos: 500_000_000 }), ..thresholds };
    assert_eq!(convert::overrides(&new, defaults), GroupOverrides { ignore_daemon_utilisation: Some(false), ..slower });
}

#[tokio::test]
async fn a_config_may_have_a_byte_order_mark_and_windows_line_ends() {
    let cloud = open("\u{feff}address: provider:8086\r\ngrpc_timeout: 2s\r\n").unwrap();
    assert_eq!(cloud.client.address, "provider:8086");
}

#[test]
fn a_bad_config_names_its_fault() {
    for (config, named) in [
        ("{}", "`address` must be host:port"),
        ("address: http://provider:8086", "`address` must be host:port"),
        ("address: [", "not valid YAML"),
        ("address: provider:8086\ngrpc_timeout: soon", "`grpc_timeout`"),
        ("address: provider:8086\ncert: missing.pem", "`cert: missing.pem` cannot be read"),
    ] {
        let error = open(config).err().unwrap().to_string();
        assert!(error.contains(named) && !error.contains('\n'), "{error}");
    }
}
