use super::*;

/// Runs an action against a server that follows `script`, and then takes no more calls.
async fn act(action: Action, script: impl AsyncFnOnce(&mut Server)) -> Outcome {
    let (cluster, mut server) = cluster();
    let command = Command::Act(Intent { id: Uid::default(), decision: None, action });
    let leadership = unopposed(&cluster).await;
    let (reply, ()) = tokio::join!(cluster.answer(&command, &leadership), async move { script(&mut server).await });
    let Some(Input::Finished(_, outcome)) = reply else { panic!("{reply:?}") };
    outcome
}

async fn rewritten(node: &Value, action: Action) -> Value {
    let mut written = Value::Null;
    let outcome = act(action, async |server| {
        server.expect("GET /api/v1/nodes/n").await.ok(node);
        written = server.expect("PUT /api/v1/nodes/n").await.accept();
    });
    assert_eq!(outcome.await, Outcome::Done);
    written
}

async fn without_a_write(node: &Value, action: Action) -> Outcome {
    act(action, async |server| drop(server.expect("GET").await.ok(node))).await
}

fn node(cordoned: bool) -> Value {
    json!({
        "metadata": {"name": "n", "resourceVersion": "1", "annotations": {"theirs": "kept"}},
        "spec": {"unschedulable": cordoned, "taints": [{"key": "theirs", "effect": "NoSchedule"}], "novel": 1},
        "status": {"phase": "Running"},
    })
}

fn as_read(node: &Value) -> Node {
    let input = crate::manifest::Decoder::new(Source::Nodes).decode(&node.to_string()).unwrap().input;
    let Input::Object(_, Object::Node(node)) = input else { panic!("{input:?}") };
    *node
}

fn close() -> Action {
    Action::Close { node: "n".into(), cordon: true }
}

fn open() -> Action {
    Action::Open { node: "n".into(), uncordon: true }
}

fn failed_with(outcome: &Outcome, code: &str) -> bool {
    matches!(outcome, Outcome::Failed(fault) if fault.code == code)
}

#[tokio::test]
async fn opening_leaves_a_node_as_it_was_before_it_was_closed() {
    for cordoned_by_a_person in [false, true] {
        let before = node(cordoned_by_a_person);
        let closed = rewritten(&before, close()).await;
        assert!(as_read(&closed).cordoned);
        assert_eq!(as_read(&closed).closure.unwrap().owns_cordon, Some(!cordoned_by_a_person));
        assert_eq!(without_a_write(&closed, close()).await, Outcome::Done);
        let sealed = rewritten(&closed, Action::Seal { node: "n".into() }).await;
        assert!(as_read(&sealed).closure.unwrap().deleting_since.is_some());
        assert_eq!(rewritten(&sealed, open()).await, before);
        assert_eq!(without_a_write(&before, open()).await, Outcome::Done);
    }
}

#[tokio::test]
async fn leftover_annotations_claim_nothing() {
    let mut node = node(true);
    node["metadata"]["annotations"] = json!({CORDONED_ANNOTATION: "true", DELETING_SINCE_ANNOTATION: "long ago"});
    assert!(failed_with(&without_a_write(&node, Action::Seal { node: "n".into() }).await, "Conflict"));
    let closure = as_read(&rewritten(&node, close()).await).closure;
    assert_eq!(closure, Some(Closure { owns_cordon: Some(false), deleting_since: None, lifted: false }));
}

#[tokio::test]
async fn a_candidate_taint_comes_and_goes() {
    let mark = |candidate| Action::Mark { node: "n".into(), candidate };
    let marked = rewritten(&node(false), mark(true)).await;
    assert!(as_read(&marked).candidate_since.is_some());
    assert_eq!(marked["spec"]["taints"][1]["effect"], "PreferNoSchedule");
    assert_eq!(rewritten(&marked, mark(false)).await, node(false));
}

#[tokio::test]
async fn after_a_conflict_the_node_is_judged_afresh() {
    let outcome = act(close(), async |server| {
        server.expect("GET").await.ok(&node(false));
        server.expect("PUT").await.refuse(409, "Conflict");
        server.expect("GET").await.ok(&node(true));
        assert_eq!(server.expect("PUT").await.accept()["metadata"]["annotations"][CORDONED_ANNOTATION], "false");
    });
    assert_eq!(outcome.await, Outcome::Done);
}

#[tokio::test]
async fn only_a_write_that_was_sent_can_be_in_doubt() {
    assert!(failed_with(&act(close(), async |_| {}).await, "Unreachable"));
    let unanswered = act(close(), async |server| {
        server.expect("GET").await.ok(&node(false));
        drop(server.expect("PUT").await);
    });
    assert!(matches!(unanswered.await, Outcome::Unknown(_)));
    let gone = async |server: &mut Server| drop(server.expect("GET").await.refuse(404, "NotFound"));
    assert!(failed_with(&act(close(), gone).await, "NotFound"));
    assert_eq!(act(open(), gone).await, Outcome::Done);
}

#[tokio::test]
async fn an_eviction_names_its_pod_and_is_tried_once() {
    let pod = PodRef { key: Key::new("shop", "web"), uid: Uid::derive(&[]) };
    let evict = || Action::Evict { node: "n".into(), pod: pod.clone(), grace: Span::millis(1500) };
    let answered = |code, reason: &'static str| {
        let options = json!({"gracePeriodSeconds": 2, "preconditions": {"uid": pod.uid}});
        act(evict(), async move |server| {
            let call = server.expect("POST /api/v1/namespaces/shop/pods/web/eviction").await;
            assert_eq!(call.refuse(code, reason)["deleteOptions"], options);
        })
    };
    assert_eq!(answered(201, "").await, Outcome::Done);
    assert_eq!(answered(404, "NotFound").await, Outcome::Done);
    assert!(failed_with(&answered(429, "TooManyRequests").await, "TooManyRequests"));
    assert!(matches!(answered(504, "Timeout").await, Outcome::Unknown(_)));

    for (now_named, gone) in [(Uid::default(), true), (pod.uid, false)] {
        let outcome = act(evict(), async |server| {
            server.expect("POST").await.refuse(409, "Conflict");
            server.expect("GET /api/v1/namespaces/shop/pods/web").await.ok(&json!({"metadata": {"uid": now_named}}));
        });
        assert_eq!(outcome.await == Outcome::Done, gone);
    }
}
