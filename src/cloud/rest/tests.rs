use std::sync::atomic::{AtomicU32, Ordering};

use axum::{Router, response::IntoResponse};
use http::{Method, StatusCode};
use reqwest::Url;

use super::*;
use crate::model::{FaultKind, Outcome};

const SIGNS: Signs = Signs { later: &["Busy"], quota: &["quota"], stock_out: &["sold out"] };

/// Gives each reply in turn, and the last from then on. Counts the calls.
async fn server(replies: &'static [(u16, &'static str, &'static str)]) -> (Client, Url, Arc<AtomicU32>) {
    let (calls, listener) = (Arc::new(AtomicU32::new(0)), tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (url, counter) = (format!("http://{}", listener.local_addr().unwrap()).parse().unwrap(), calls.clone());
    let answer = move || {
        let (status, retry_after, body) =
            replies[(counter.fetch_add(1, Ordering::Relaxed) as usize).min(replies.len() - 1)];
        let headers = [("retry-after", retry_after), ("location", "/elsewhere")];
        std::future::ready((StatusCode::from_u16(status).unwrap(), headers, body).into_response())
    };
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    (Client::new(Transport::link_local().unwrap(), &SIGNS, 1000.0), url, calls)
}

async fn outcome(replies: &'static [(u16, &str, &str)], edit: fn(Request) -> Request) -> (Outcome, u32) {
    let (client, url, calls) = server(replies).await;
    let sent = client.send(edit(Request::write("Grow", Method::PUT, url))).await;
    (sent.map_or_else(Outcome::from, |_| Outcome::Done), calls.load(Ordering::Relaxed))
}

#[tokio::test]
async fn a_write_is_repeated_only_with_a_token() {
    const FAILS_ONCE: &[(u16, &str, &str)] = &[(500, "", ""), (200, "", "")];
    assert!(matches!(outcome(FAILS_ONCE, |it| it).await, (Outcome::Unknown(_), 1)));
    assert_eq!(outcome(FAILS_ONCE, Request::repeatable).await, (Outcome::Done, 2));
    assert!(matches!(outcome(&[(307, "", ""), (200, "", "")], |it| it).await, (Outcome::Failed(_), 1)));
}

#[tokio::test]
async fn a_refusal_after_an_unanswered_attempt_proves_nothing() {
    assert!(matches!(outcome(&[(503, "", ""), (400, "", "")], Request::repeatable).await, (Outcome::Unknown(_), 2)));
}

#[tokio::test]
async fn a_read_waits_as_long_as_it_is_asked_to() {
    let (client, url, calls) = server(&[(429, "1", ""), (200, "", "7")]).await;
    let start = Instant::now();
    assert_eq!(client.json::<u32>(Request::get("Get", url)).await.unwrap(), 7);
    assert!(start.elapsed() >= Duration::from_secs(1) && calls.load(Ordering::Relaxed) == 2);
}

#[tokio::test]
async fn a_long_pause_holds_back_that_call_and_no_other() {
    let (client, url, calls) = server(&[(429, "600", ""), (200, "", "")]).await;
    let get = async |group| {
        client.send(Request::get("Get", under(&url, &[group]))).await.map(drop).map_err(|it| it.fault.kind)
    };
    let throttled = Err(FaultKind::Unreachable);
    assert_eq!([get("a").await, get("b").await, get("a").await], [throttled, Ok(()), throttled]);
    assert_eq!(calls.load(Ordering::Relaxed), 2);
}

#[tokio::test]
async fn a_list_with_a_bad_page_is_no_list() {
    let (client, url, _) = server(&[(200, "", "[1]"), (200, "", r#"["swordfish"]"#)]).await;
    let list = client.pages::<u32>(Request::get("List", url), |reply, first| Ok((reply.json()?, Some(first)))).await;
    assert_eq!(list.unwrap_err().fault.message, "List: the reply cannot be read, as `[0]` is not of the expected kind");
}

#[tokio::test]
async fn refusals_are_typed_and_echo_no_secret() {
    const REPLIES: [(u16, &str, &str); 3] = [
        (409, "", r#"{"error": {"code": "NotAllowed", "message": "Quota of swordfish"}}"#),
        (400, "", "<Error><Code>Launch</Code><Message>swordfish is sold out</Message></Error>"),
        (409, "", r#"{"code": "Busy", "message": "swordfish"}"#),
    ];
    let (client, url, _) = server(&REPLIES).await;
    for (kind, code) in
        [(FaultKind::Quota, "NotAllowed"), (FaultKind::OutOfResources, "Launch"), (FaultKind::Unreachable, "Busy")]
    {
        let Err(error) = client.send(Request::write("Grow", Method::PUT, url.clone()).bearer("swordfish")).await else {
            panic!()
        };
        assert_eq!((error.fault.kind, &*error.fault.code), (kind, code));
        assert!(error.fault.message.contains("[redacted]"), "{error:?}");
    }
}

#[test]
fn text_stays_text_in_a_url() {
    let request = Request::get("", under(&"http://host/v2/".parse().unwrap(), &["a/../b?c#d"])).query("q", "a&b=c +");
    assert_eq!(request.target(), "/v2/a%2F..%2Fb%3Fc%23d?q=a%26b%3Dc%20%2B");
}

#[tokio::test]
async fn a_token_is_renewed_half_way_and_serves_on_if_that_fails() {
    let (token, life) = (Expiring::default(), Duration::from_secs(2));
    let get = async |fetched: Option<u32>| token.get(async { Ok((fetched.ok_or(Fault::default())?, life)) }).await.ok();
    assert_eq!([get(Some(1)).await, get(Some(2)).await], [Some(1); 2]);
    sleep(life / 2).await;
    assert_eq!(get(None).await, Some(1));
    token.revoke();
    assert_eq!(get(Some(3)).await, Some(3));
    sleep(life / 2).await;
    assert_eq!(get(Some(4)).await, Some(4));
    token.revoke();
    assert_eq!(get(None).await, None);
}
