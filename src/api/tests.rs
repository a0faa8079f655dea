use std::{
    io::{Read, Write},
    net::TcpStream,
};

use serde_json::{Value, json};

use super::*;
use crate::store::tests::{Log, at, scale_up, uid};

async fn served() -> (Log, Server) {
    let log = Log::of(&[at(1000, scale_up(1, "a")), at(2000, scale_up(2, "b")), at(3000, scale_up(3, "a"))]).await;
    let server = serve("127.0.0.1:0", log.reader()).unwrap();
    (log, server)
}

/// Checks that whatever is not a success is a problem document.
fn send(server: &Server, request: &str, headers: &str) -> (u16, Value) {
    let mut stream = TcpStream::connect(server.address()).unwrap();
    write!(stream, "{request} HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\r\n").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    let (status, body): (u16, Value) = (head[9..12].parse().unwrap(), serde_json::from_str(body).unwrap());
    if status != 200 {
        assert!(head.contains("content-type: application/problem+json"), "{head}");
        assert!(body["status"] == status && body["detail"].is_string(), "{body}");
    }
    (status, body)
}

fn get(server: &Server, path: &str) -> (u16, Value) {
    send(server, &format!("GET {path}"), "Host: localhost:9000")
}

fn positions(server: &Server, path: &str) -> Vec<i64> {
    let (mut found, mut cursor) = (Vec::new(), String::new());
    loop {
        let (_, page) = get(server, &format!("{path}{cursor}"));
        found.extend(page["items"].as_array().unwrap().iter().map(|item| item["position"].as_i64().unwrap()));
        let Some(next) = page["next"].as_i64() else { return found };
        cursor = format!("&cursor={next}");
    }
}

#[tokio::test]
async fn pages_cover_each_match_once() {
    let (_log, server) = served().await;
    assert_eq!(positions(&server, "/v1/events?limit=2"), [9, 8, 7, 6, 5, 4, 3, 2, 1]);
    assert_eq!(positions(&server, "/v1/events?limit=3&order=oldest&group=a"), [1, 2, 7, 8]);
    assert_eq!(positions(&server, "/v1/decisions?limit=1&group=a&kind=scale_up"), [7, 1]);
    assert_eq!(positions(&server, "/v1/decisions?order=oldest&since=1970-01-01T00:00:02Z"), [4, 7]);
    assert!(positions(&server, "/v1/decisions?group=a'%20OR%20''='").is_empty());
}

#[tokio::test]
async fn a_decision_comes_with_reasons_actions_and_outcomes() {
    let (_log, server) = served().await;
    let (_, decision) = get(&server, &format!("/v1/decisions/{}", &uid(2).to_string()[..8]));
    assert_eq!(decision["id"], json!(uid(2)));
    assert_eq!(decision["lines"][0]["text"], "Group b grows from 1 to 2 (max: 5) for 1 pod: shop/web-2");
    assert_eq!(decision["plan"]["pods"][0]["verdict"]["type"], "awaiting");
    let time = "1970-01-01T00:00:02.000Z";
    let action = json!({
        "id": uid(!2), "position": 5, "time": time, "text": "grow group b from 1 to 2",
        "data": { "type": "grow", "group": "b", "from": 1, "to": 2 },
        "outcomes": [{ "position": 6, "time": time, "text": "done", "data": { "type": "done" } }],
    });
    assert_eq!(decision["actions"], json!([action]));
}

#[tokio::test]
async fn mistakes_are_problems() {
    let (log, server) = served().await;
    for query in ["limit=0", "limit=1001", "cursor=x", "since=soon", "since=1h&until=2h", "kind=x", "grup=a"] {
        assert_eq!(get(&server, &format!("/v1/events?{query}")).0, 400, "{query}");
    }
    assert_eq!(get(&server, "/v1/decisions/%ff").0, 400);
    assert_eq!(get(&server, "/v1/decisions/latest").0, 400);
    assert_eq!(get(&server, &format!("/v1/decisions/{}", uid(77))).0, 404);
    assert_eq!(get(&server, "/v2").0, 404);
    assert_eq!(send(&server, "DELETE /v1/events", "Host: localhost").0, 405);
    std::fs::remove_file(&log.path).unwrap();
    assert_eq!(get(&server, "/v1/events").0, 503);
}

#[tokio::test]
async fn only_local_names_and_the_same_origin_are_served() {
    let (_log, server) = served().await;
    for (headers, status) in [
        ("Host: [::1]:8086", 200),
        ("Host: 127.0.0.1:1\r\nOrigin: http://127.0.0.1:1", 200),
        ("Host: localhost.example", 403),
        ("Host: localhost:1\r\nOrigin: http://localhost:2", 403),
        ("Host: localhost\r\nOrigin: null", 403),
        ("Accept: */*", 403),
    ] {
        assert_eq!(send(&server, "GET /v1/events", headers).0, status, "{headers}");
    }
}

#[tokio::test]
async fn an_address_must_be_free_and_on_loopback() {
    for address in [":8086", "0.0.0.0:8086", "[::]:8086", "192.0.2.1:8086"] {
        assert!(matches!(server::loopback(address), Err(ServeError::NotLoopback(_))), "{address}");
    }
    assert!(matches!(server::loopback("8086"), Err(ServeError::Syntax(_))));
    assert_eq!(server::loopback("localhost:8086").unwrap().to_string(), DEFAULT_ADDRESS);
    let (log, server) = served().await;
    assert!(serve(&server.address().to_string(), log.reader()).is_err_and(|error| error.is_taken()));
}
