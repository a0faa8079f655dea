use tokio::time::Instant;

use super::*;

const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/cluster-autoscaler";

fn settings(renew_deadline: Span, retry_period: Span) -> ElectionSettings {
    ElectionSettings { lease_duration: renew_deadline * 2, renew_deadline, retry_period, ..Config::default().election }
}

fn rivals(renewed: &str) -> Value {
    let spec = json!({"holderIdentity": "rival", "leaseDurationSeconds": 1, "renewTime": renewed});
    json!({"metadata": {"resourceVersion": "7"}, "spec": spec})
}

/// Wins a Lease that did not exist, and returns it too.
async fn elected(cluster: &Cluster, server: &mut Server, settings: ElectionSettings) -> (Leadership, Value) {
    tokio::join!(cluster.lead(&settings), async {
        server.expect(LEASE).await.refuse(404, "NotFound");
        server.expect("POST").await.accept()
    })
}

#[tokio::test]
async fn a_rivals_lease_is_taken_only_after_its_whole_duration_without_a_renewal() {
    let (cluster, mut server) = cluster();
    let lead = settings(Span::minutes(1), Span::millis(50));
    let (leadership, taken) = tokio::join!(cluster.lead(&lead), async {
        server.expect("GET").await.ok(&rivals("2001-01-01T00:00:00.000000Z"));
        let (mut call, renewed) = (server.expect("GET").await, Instant::now());
        while call.line.starts_with("GET") {
            call.ok(&rivals("2001-01-01T00:00:02.000000Z"));
            call = server.expect(LEASE).await;
        }
        assert!(renewed.elapsed().as_secs() >= 1);
        call.accept()
    });
    assert!(leadership.may_act());
    assert_eq!(taken["metadata"]["resourceVersion"], "7");
    assert_eq!((&taken["spec"]["leaseTransitions"], &taken["spec"]["leaseDurationSeconds"]), (&json!(1), &json!(120)));
}

#[tokio::test]
async fn a_leader_renews_until_it_is_deposed_and_then_writes_nothing() {
    let (cluster, mut server) = cluster();
    let (leadership, lease) = elected(&cluster, &mut server, settings(Span::hours(1), Span::millis(1))).await;
    server.expect("GET").await.refuse(500, "InternalError");
    server.expect("GET").await.ok(&lease);
    assert_eq!(server.expect("PUT").await.accept()["spec"]["holderIdentity"], lease["spec"]["holderIdentity"]);
    let next = server.expect("GET").await;
    assert!(leadership.may_act());
    next.ok(&rivals("2001-01-01T00:00:00.000000Z"));
    eventually(leadership.lost()).await;

    let action = Action::Evict { node: "n".into(), pod: PodRef::default(), grace: Span::ZERO };
    let reply = cluster.answer(&Command::Act(Intent { id: Uid::default(), decision: None, action }), &leadership).await;
    assert!(matches!(&reply, Some(Input::Finished(_, Outcome::Failed(fault))) if fault.code == "NotLeader"));
    assert!(server.0.is_empty());
}

#[tokio::test]
async fn a_leader_that_cannot_renew_stops_by_itself() {
    let (cluster, mut server) = cluster();
    let (leadership, _) = elected(&cluster, &mut server, settings(Span::seconds(1), Span::millis(100))).await;
    eventually(leadership.lost()).await;
    assert!(!leadership.may_act());
}

#[tokio::test]
async fn a_leader_stops_acting_before_it_releases_the_lease() {
    let (cluster, mut server) = cluster();
    let (leadership, lease) = elected(&cluster, &mut server, settings(Span::hours(2), Span::hours(1))).await;
    tokio::join!(leadership.release(), async {
        server.expect("GET").await.ok(&lease);
        assert!(!leadership.may_act());
        assert_eq!(server.expect("PUT").await.accept()["spec"]["holderIdentity"], "");
    });
}
