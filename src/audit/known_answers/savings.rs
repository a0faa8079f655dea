//! Consolidation, headroom and slow launches.

use super::*;

const LARGE: &str = "{name: large, max: 1, size: 1, capacity: {cpu: 16, memory: 64Gi}, price: 2.4}";

#[tokio::test]
async fn a_replacement_is_told_from_both_nodes_with_the_try_that_failed() {
    let head = "duration: 1h\nflags: [--consolidate, --expander=cheapest, --max-node-provision-time=5m]";
    let steps = ["0s, fail: {pool: never-joins}", "16m, recover: pool"];
    let played = play(head, &[LARGE, POOL], &[plain("web", 1, 3)], &steps).await;
    says(&played.explain("node/large-1", "00:05").await, &["group pool could replace it, at 75% less in price"]);
    says(&played.explain("node/large-1", "00:12").await, &["once its replacement from group pool is ready"]);
    says(
        &played.explain("node/large-1", "").await,
        &["never became ready", "had bought better nodes", "evicted 1 pod"],
    );
    says(&played.explain("node/pool-2", "").await, &["for the replacement of large-1, at 75% less in price"]);
}

#[tokio::test]
async fn a_spare_node_names_its_headroom() {
    let played = play("duration: 30m\nflags: [--headroom=1]", &[POOL], &[plain("web", 1, 3)], &[]).await;
    let story = played.explain("node/pool-2", "").await;
    says(&story, &["--headroom=1, with room for 0 of 1 pod", "is kept for --headroom=1", "lower --headroom"]);
}

#[tokio::test]
async fn boot_times_give_a_provision_time_and_show_up_a_slow_launch() {
    let steps = ["3m, fail: {pool: never-joins}", "3m, scale: {deployment/web: 6}"];
    let played = play("duration: 10m", &[&POOL.replace("max: 5", "max: 6")], &[plain("web", 5, 3)], &steps).await;
    says(
        &played.explain("deploy/web", "").await,
        &["Group pool is slow: 1 node not ready after 1m59s, where 1m is usual"],
    );
    let report = played.ask(Groups::default()).await;
    assert_eq!(report.groups[0].boot.as_ref().unwrap().proposed_provision_time, Some(Span::minutes(3)));
    says(&report, &["3m for pool"]);
}

#[tokio::test]
async fn a_boot_that_nobody_watched_has_no_time() {
    let steps = ["3m, scale: {deployment/web: 2}", "3m10s, autoscaler: kill", "40m, autoscaler: start"];
    let played = play("duration: 45m", &[POOL], &[plain("web", 1, 3)], &steps).await;
    assert_eq!(played.ask(Groups::default()).await.groups[0].boot.as_ref().unwrap().count, 1);
}
