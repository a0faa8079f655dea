use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    time::Duration,
};

use serde_json::{Value, json};

use super::{
    jobs::{JobState, Jobs},
    *,
};
use crate::{
    audit::{Page, Progress},
    store::tests::{Log, at, scale_up, uid},
};

async fn served() -> (Log, Server) {
    let log = Log::of(&[at(1000, scale_up(1, "a")), at(2000, scale_up(2, "b")), at(3000, scale_up(3, "a"))]).await;
    let server = serve("127.0.0.1:0", log.reader()).unwrap();
    (log, server)
}

fn send(server: &Server, request: &str, headers: &str) -> (u16, Value) {
    send_body(server, request, headers, "")
}

/// Checks that whatever is not a success is a problem document.
fn send_body(server: &Server, request: &str, headers: &str, body: &str) -> (u16, Value) {
    let mut stream = TcpStream::connect(server.address()).unwrap();
    write!(stream, "{request} HTTP/1.1\r\n{headers}\r\nConnection: close\r\n\r\n{body}").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    let (status, body): (u16, Value) = (head[9..12].parse().unwrap(), serde_json::from_str(body).unwrap());
    if status >= 400 {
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
    log.destroy().await;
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

#[tokio::test]
async fn the_document_describes_every_operation_and_refers_only_to_what_it_holds() {
    let (_log, server) = served().await;
    let (_, document) = get(&server, "/openapi.json");
    for operation in CATALOG {
        let entry = &document["paths"][operation.path()][if operation.is_job { "post" } else { "get" }];
        assert!(entry["summary"].as_str().is_some_and(|summary| !summary.is_empty()), "{}", operation.name);
    }
    for reference in document.to_string().split(r##""$ref":"#"##).skip(1) {
        assert!(document.pointer(reference.split('"').next().unwrap()).is_some(), "{reference:.60}");
    }
    let parameters = document["paths"]["/v1/events"]["get"]["parameters"].as_array().unwrap();
    let schema = |name: &str| &parameters.iter().find(|parameter| parameter["name"] == name).unwrap()["schema"];
    assert_eq!((&schema("since")["type"], &schema("limit")["maximum"]), (&json!("string"), &json!(1000)));
}

#[tokio::test]
async fn a_stream_resumes_after_its_last_id_and_follows_the_writer() {
    let (log, server) = served().await;
    let mut writer = log.writer().await.unwrap();
    let open = |query: &str, header: &str| {
        let mut stream = TcpStream::connect(server.address()).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        write!(stream, "GET /v1/stream?{query} HTTP/1.0\r\nHost: localhost\r\n{header}\r\n").unwrap();
        let mut lines = BufReader::new(stream).lines().map(Result::unwrap);
        assert!(lines.next().unwrap().contains("200"));
        let data = |line: String| serde_json::from_str::<Value>(line.strip_prefix("data: ")?).ok();
        lines.filter_map(data).map(|event| event["position"].as_i64().unwrap())
    };
    let (resumed, fresh) = (open("kind=scale_up&cursor=0", "Last-Event-ID: 1\r\n"), open("group=b", ""));
    writer.append(&at(4000, scale_up(4, "b"))).await.unwrap();
    assert_eq!(Vec::from_iter(resumed.take(3)), [4, 7, 10]);
    assert_eq!(Vec::from_iter(fresh.take(2)), [10, 11]);
    assert_eq!(Vec::from_iter(open("since=2s&until=1s", "")), [4, 5, 6]);
    assert_eq!([get(&server, "/v1/stream?cursor=99").0, get(&server, "/v1/stream?kind=x").0], [409, 400]);
}

/// Its answer is about this long.
fn answering(bytes: usize) -> operation::Work {
    operation::work(async move |_, _| Ok(Page { items: vec!["x".repeat(bytes)], next: None, head: 0 }))
}

async fn until(condition: impl Fn() -> bool) {
    while !condition() {
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
}

#[tokio::test]
async fn jobs_take_turns_show_progress_and_end_when_deleted() {
    let jobs = Jobs::new(Log::absent().reader());
    let endless = operation::work::<Page<String>>(async |_, progress: Progress| {
        progress.begin("waiting", 10);
        progress.advance(3);
        loop {
            progress.check()?;
            std::thread::sleep(Duration::from_millis(1));
        }
    });
    let first = jobs.submit("endless", endless).unwrap().id;
    let queued: Vec<_> = (1..jobs::MAX_UNFINISHED).map(|_| jobs.submit("short", answering(1)).unwrap().id).collect();
    assert!(jobs.submit("one too many", answering(1)).is_err());
    until(|| jobs.status(first).unwrap().stage.done == 3).await;
    assert_eq!([first, queued[0]].map(|id| jobs.status(id).unwrap().state), [JobState::Running, JobState::Queued]);
    assert!(jobs.result(first, Format::Json).is_err());
    jobs.delete(first).unwrap();
    until(|| jobs.list().iter().all(|job| job.state == JobState::Done)).await;
    assert_eq!(jobs.result(queued[0], Format::Text).unwrap().body, "x\n");
    assert!(jobs.status(first).is_err());
}

#[tokio::test]
async fn old_results_make_way_by_count_and_by_size() {
    let jobs = Jobs::new(Log::absent().reader());
    let finish = async |bytes| {
        let id = jobs.submit("job", answering(bytes)).unwrap().id;
        until(|| matches!(jobs.status(id).unwrap().state, JobState::Done | JobState::Failed)).await;
        jobs.status(id).unwrap()
    };
    for _ in 0..jobs::MAX_FINISHED + 2 {
        finish(1).await;
    }
    assert_eq!(jobs.list().len(), jobs::MAX_FINISHED);
    finish(jobs::MAX_RESULT_BYTES / 5).await;
    finish(jobs::MAX_RESULT_BYTES / 5).await;
    assert_eq!(jobs.list().len(), 1);
    assert!(finish(jobs::MAX_RESULT_BYTES / 3).await.problem.unwrap().detail.contains("too large"));
}

#[tokio::test]
async fn what_is_too_long_or_too_wide_is_refused_at_once() {
    let day = |n: i64| crate::model::Span::hours(24 * n).0;
    let opening = [crate::event::Event::SegmentOpened, crate::event::Event::CheckpointEnded];
    let log = Log::of(&[at(0, opening), at(day(800), scale_up(1, "a"))]).await;
    let server = serve("127.0.0.1:0", log.reader()).unwrap();
    assert_eq!(get(&server, &format!("/v1/explain?subject={}", "a".repeat(guard::MAX_TARGET_BYTES))).0, 414);
    assert!(get(&server, "/v1/audit/groups").1["detail"].as_str().unwrap().contains("732 days at most"));
    assert_eq!(["/v1/audit/groups?since=700d", "/v1/decisions"].map(|path| get(&server, path).0), [200, 200]);
    let submit = |body: &str| {
        send_body(&server, "POST /v1/replay/diff", &format!("Host: localhost\r\nContent-Length: {}", body.len()), body)
    };
    assert!(submit(r#"{"since": "32d"}"#).1["detail"].as_str().unwrap().contains("31 days at most"));
    assert_eq!(submit(r#"{"since": "30d"}"#).0, 202);
}
