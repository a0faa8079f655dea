use std::time::Duration;

use tokio::time::Instant;

use super::*;
use crate::report::{About, Notice};

fn notice(about: About, message: &str) -> Notice {
    Notice { about, warning: false, reason: "ScaleDown", message: message.into() }
}

#[tokio::test]
async fn the_status_is_created_and_then_updated_around_what_others_wrote() {
    let (cluster, mut server) = cluster();
    let leadership = unopposed(&cluster).await;
    let status = StatusMap { status: "fine".into(), annotations: [("head".into(), "1".into())].into() };
    let (written, mut map) = tokio::join!(cluster.write_status(&status, &leadership), async {
        server.expect("GET").await.refuse(404, "NotFound");
        server.expect("POST /api/v1/namespaces/kube-system/configmaps?").await.accept()
    });
    assert_eq!((written, &map["metadata"]["name"]), (Ok(()), &json!("cluster-autoscaler-status")));

    map["metadata"]["annotations"] = json!({"theirs": "kept", "head": "0"});
    let (_, read) = tokio::join!(cluster.write_status(&status, &leadership), async {
        server.expect("GET").await.ok(&map);
        let updated = server.expect("PUT").await.accept();
        tokio::join!(cluster.read_status(), async { server.expect("GET").await.ok(&updated) }).0.unwrap().unwrap()
    });
    assert_eq!([&read.status, &read.annotations["head"], &read.annotations["theirs"]], ["fine", "1", "kept"]);
    assert!(read.annotations["cluster-autoscaler.kubernetes.io/last-updated"].ends_with(" +0000 UTC"));
}

#[test]
fn like_events_are_sent_once_in_five_minutes() {
    let (mut recent, start) = (events::Recent::default(), Instant::now());
    let node = || About::Node("n".into());
    for (seconds, notice, sent) in [
        (0, notice(node(), "a"), true),
        (1, notice(About::Status, "a"), true),
        (2, notice(About::Status, "b"), true),
        (299, notice(node(), "b"), false),
        (300, notice(node(), "b"), true),
        (300, notice(About::Status, "a"), false),
    ] {
        assert_eq!(recent.admit(&notice, start + Duration::from_secs(seconds)), sent, "{seconds} {notice:?}");
    }
}

#[tokio::test]
async fn a_flood_of_pod_events_holds_up_nothing_else() {
    let (cluster, mut server) = cluster();
    let events = cluster.events();
    for pod in 0..5000 {
        events.publish(notice(About::Pod(PodRef { key: Key::new("shop", pod.to_string()), uid: Uid::default() }), ""));
    }
    events.publish(notice(About::Status, "first"));
    server.expect("GET").await.ok(&json!({"metadata": {"uid": "u"}}));
    let event = server.expect("POST /api/v1/namespaces/kube-system/events").await.accept();
    assert_eq!((&event["message"], &event["involvedObject"]["uid"]), (&json!("first"), &json!("u")));

    let _hanging = server.expect("POST /api/v1/namespaces/shop/events").await;
    let (status, _) = tokio::join!(cluster.read_status(), async { server.expect("GET").await.refuse(404, "NotFound") });
    assert_eq!(status, Ok(None));
}
