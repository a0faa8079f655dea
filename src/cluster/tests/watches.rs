use super::*;

fn object(name: &str, version: &str) -> Value {
    json!({"metadata": {"name": name, "resourceVersion": version}})
}

fn event(change: &str, object: Value) -> String {
    format!("{}\n", json!({"type": change, "object": object}))
}

struct Heard(mpsc::Receiver<Input>);

impl Heard {
    async fn expect(&mut self, expected: &[&str]) {
        for expected in expected {
            let heard = match eventually(self.0.recv()).await.unwrap() {
                Input::Pod(seen) => seen.pod.name.to_string(),
                Input::PodGone(seen) => format!("{} gone", seen.pod.name),
                other => format!("{other:?}").split('(').next().unwrap().to_owned(),
            };
            assert_eq!(heard, *expected);
        }
    }
}

fn watch(source: Source) -> (Server, Heard) {
    let ((cluster, server), (inputs, heard)) = (cluster(), mpsc::channel(16));
    tokio::spawn(cluster.watch_one(source, inputs));
    (server, Heard(heard))
}

#[tokio::test]
async fn a_watch_lists_by_page_and_resumes_from_its_last_bookmark() {
    let (mut server, mut heard) = watch(Source::Pods);
    server.expect("GET /api/v1/pods?").await.page(&[object("a", "1")], "more");
    server.expect("limit=500&continue=more").await.page(&[object("b", "2")], "");
    let stream = server.expect("resourceVersion=10").await.stream();
    let events = event("DELETED", object("a", "11")) + &event("BOOKMARK", object("", "15")) + r#"{"type": "ADD"#;
    let (start, rest) = events.split_at(9);
    stream.unbounded_send(Ok(start.into())).unwrap();
    stream.unbounded_send(Ok(rest.into())).unwrap();
    drop(stream);
    server.expect("resourceVersion=15").await.refuse(503, "ServiceUnavailable");
    let stream = server.expect("resourceVersion=15").await.stream();
    heard.expect(&["Listing", "a", "b", "Listed", "a gone", "Lost", "Resumed"]).await;
    stream.unbounded_send(Ok(event("ADDED", object("c", "16")))).unwrap();
    heard.expect(&["c"]).await;
}

#[tokio::test]
async fn a_watch_that_may_have_missed_something_lists_again() {
    for trouble in [event("ERROR", json!({"code": 410, "reason": "Expired"})), "<html>\n".into()] {
        let (mut server, mut heard) = watch(Source::Pods);
        server.expect("limit=").await.page(&[], "");
        server.expect("watch=true").await.answer(200, trouble);
        server.expect("limit=").await.page(&[], "");
        server.expect("watch=true").await.refuse(410, "Gone");
        server.expect("limit=").await.page(&[object("a", "1")], "");
        heard.expect(&["Listing", "Listed", "Lost", "Listing", "Listed", "Lost", "Listing", "a", "Listed"]).await;
    }
}

#[tokio::test]
async fn a_partial_or_foreign_list_is_never_taken_for_whole() {
    let (mut server, mut heard) = watch(Source::Pods);
    server.expect("limit=").await.page(&[], "more");
    server.expect("continue=more").await.refuse(410, "Expired");
    server.expect("limit=").await.ok(&object("not-a-list", "1"));
    heard.expect(&["Listing", "Lost", "Listing", "Listing"]).await;
}

#[tokio::test]
async fn only_an_optional_source_counts_as_empty_when_forbidden() {
    for (source, path, then) in [
        (Source::Attachments, "/apis/storage.k8s.io/v1/volumeattachments?", "Listed"),
        (Source::Priorities, "/namespaces/kube-system/configmaps?fieldSelector=metadata.name%3Dcluster-", "Listed"),
        (Source::Budgets, "/apis/policy/v1/poddisruptionbudgets?", "Lost"),
    ] {
        let (mut server, mut heard) = watch(source);
        server.expect(path).await.refuse(403, "Forbidden");
        heard.expect(&["Listing", then]).await;
    }
}

#[tokio::test]
async fn an_inspection_reads_the_node_and_then_all_its_pods() {
    let (cluster, mut server) = cluster();
    let (command, leadership) = (Command::Inspect("n".into()), unopposed(&cluster).await);
    let (reply, ()) = tokio::join!(cluster.answer(&command, &leadership), async {
        server.expect("GET /api/v1/nodes/n").await.refuse(404, "NotFound");
        let call = server.expect("GET /api/v1/pods?fieldSelector=spec.nodeName%3Dn&").await;
        assert!(!call.line.contains("resourceVersion"));
        call.page(&[object("a", "1")], "more");
        server.expect("continue=more").await.page(&[json!({"metadata": {"name": "b"}, "spec": {"priority": "x"}})], "");
    });
    let Some(Input::Inspection(_, Ok(inspection))) = reply else { panic!("{reply:?}") };
    assert_eq!((inspection.node, inspection.pods.len()), (None, 2));

    let proxy = async { server.expect("GET /api/v1/nodes/n").await.answer(404, "no such route") };
    let (reply, _) = tokio::join!(cluster.answer(&command, &leadership), proxy);
    assert!(matches!(reply, Some(Input::Inspection(_, Err(_)))), "{reply:?}");
}

#[tokio::test]
async fn a_call_that_hangs_ends_at_its_deadline() {
    let (mut cluster, _silent) = cluster();
    cluster.api.deadline = std::time::Duration::from_millis(1);
    let reply = eventually(cluster.answer(&Command::ListNodes, &unopposed(&cluster).await)).await;
    assert!(matches!(&reply, Some(Input::Nodes(Err(fault))) if fault.code == "Timeout"), "{reply:?}");
}
