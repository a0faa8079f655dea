//! Each question, put to a simulated log whose right answer follows from its scenario.

mod savings;

use std::path::Path;

use super::*;
use crate::{
    event::{Event, Record},
    model::*,
    scenario::{Ending, Happening, Scenario},
    store::{Trouble, View, tests::Log},
};

const POOL: &str = "{name: pool, max: 5, capacity: {cpu: 4, memory: 16Gi}, price: 0.6, boot: 1m}";

struct Played {
    log: Log,
    records: Vec<Record>,
    ending: Ending,
    start: Time,
    end: Time,
}

/// A Deployment whose pods request cores and, at 4 GiB a core, the same share of a node's memory.
fn deployment(name: &str, replicas: u32, cores: u32, annotations: &str, spec: &str) -> String {
    let (namespace, name) = name.split_once('/').unwrap_or(("default", name));
    format!(
        "{{kind: Deployment, metadata: {{name: {name}, namespace: {namespace}}}, spec: {{replicas: {replicas}, template: \
         {{metadata: {{annotations: {{{annotations}}}}}, spec: {{containers: [{{resources: {{requests: \
         {{cpu: {cores}, memory: {}Gi}}}}}}], {spec}}}}}}}}}",
        cores * 4
    )
}

fn plain(name: &str, replicas: u32, cores: u32) -> String {
    deployment(name, replicas, cores, "", "")
}

async fn play(head: &str, groups: &[&str], objects: &[String], timeline: &[&str]) -> Played {
    let steps: Vec<_> = timeline.iter().map(|step| format!("{{at: {step}}}")).collect();
    let [groups, objects, steps] = [groups.join(", "), objects.join(", "), steps.join(", ")];
    let text = format!("{head}\ngroups: [{groups}]\nobjects: [{objects}]\ntimeline: [{steps}]");
    let scenario = Scenario::parse("test", &text, Path::new("")).unwrap();
    let mut records = Vec::new();
    let ending =
        scenario.play(|it| records.extend(if let Happening::Commit(it) = it { it } else { Vec::new() })).unwrap();
    assert_eq!(ending.failures, []);
    let (start, end) = (scenario.setup.start, scenario.setup.start + scenario.duration);
    Played { log: store(&records, end).await, records, ending, start, end }
}

async fn store(records: &[Record], end: Time) -> Log {
    let log = Log::of(&[records.to_vec()]).await;
    let mut writer = log.writer().await.unwrap();
    writer.set_watched_until(end).await.unwrap();
    writer.close().await.unwrap();
    log
}

impl Played {
    async fn ask<Q: Question>(&self, question: Q) -> Q::Answer {
        question.answer(&self.log.reader(), self.end).await.unwrap()
    }

    async fn explain(&self, subject: &str, at: &str) -> Explanation {
        self.ask(Explain { subject: subject.into(), namespace: None, at: at.parse().ok() }).await
    }

    fn minute(&self, minute: i64) -> Time {
        self.start + Span::minutes(minute)
    }

    /// The same records, with a checkpoint before the first one at or after each of these times.
    fn segmented(&self, times: &[Time]) -> Vec<Record> {
        let (mut state, mut records, mut times) = (crate::state::State::default(), Vec::new(), times.iter().peekable());
        for record in &self.records {
            if let Some(&time) = times.next_if(|time| **time <= record.time) {
                let events =
                    [Event::SegmentOpened].into_iter().chain(state.checkpoint()).chain([Event::CheckpointEnded]);
                records.extend(events.map(|event| Record { time, event }));
            }
            state.apply(record);
            records.push(record.clone());
        }
        records
    }
}

fn window(since: &str, until: &str) -> Window {
    Window { since: since.parse().ok(), until: until.parse().ok() }
}

#[track_caller]
fn says(answer: &impl Answer, phrases: &[&str]) {
    let text = answer.to_string();
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "no {phrase:?} in:\n{text}"));
}

#[track_caller]
fn near(found: f64, expected: f64, margin: f64) {
    assert!((found - expected).abs() <= margin, "{found} is not within {margin} of {expected}");
}

fn seconds(story: &explain::PodStory, waited_for: WaitedFor) -> f64 {
    let legs = story.waterfall.iter().filter(|leg| leg.waited_for == waited_for);
    legs.map(|leg| leg.period.length().0 as f64 / 1e3).sum()
}

/// Spot is preferred and out of stock when web grows at 00:10. tidelog is down from 00:20 to 00:22, pool-1 is
/// reclaimed at 00:30, and web is gone at 00:40.
async fn stock_out() -> Played {
    let spot = "{name: spot, max: 5, capacity: {cpu: 4, memory: 16Gi}, price: 0.2}";
    let priorities = "{kind: ConfigMap, metadata: {name: cluster-autoscaler-priority-expander, namespace: kube-system}, \
                      data: {priorities: '{50: [spot], 10: [pool]}'}}";
    let timeline = [
        "1m, fail: {spot: stock-out}",
        "10m, scale: {deployment/web: 2}",
        "20m, autoscaler: kill",
        "22m, autoscaler: start",
        "29m, recover: spot",
        "30m, reclaim: {pool: 1}",
        "40m, scale: {deployment/web: 0}",
    ];
    play(
        "duration: 1h\nflags: [--expander=priority]",
        &[POOL, spot],
        &[priorities.into(), plain("web", 0, 3)],
        &timeline,
    )
    .await
}

#[tokio::test]
async fn a_pods_wait_is_split_into_blocked_cloud_and_boot() {
    let raised = format!("10m, group: {POOL}");
    let full = POOL.replace("max: 5", "size: 1, max: 1");
    let small = "{name: small, max: 5, capacity: {cpu: 2, memory: 16Gi}}";
    let timeline = ["5m, scale: {deployment/web: 2}", &raised, "20m, delete: deployment/web"];
    let played = play("duration: 1h", &[&full, small], &[plain("web", 1, 3)], &timeline).await;

    let pending = played.explain("pod/web-2", "00:08").await;
    says(
        &pending,
        &[
            "has been pending for 3m",
            "Group pool: it is at its maximum of 1 node.",
            "Group small: the pod needs 3 cpu, and the node has 2 free after DaemonSets.",
            "To unblock it: raise the maximum of pool above 1; or request at most 2 cpu",
        ],
    );
    let gone = played.explain("po/default/web-2", "").await;
    says(&gone, &["of deployment/default/web", "bound to node pool-2", "It was deleted at 2026-01-05T00:20:00Z"]);
    let story = gone.pod.unwrap();
    // The new maximum is read within a scan interval.
    near(seconds(&story, WaitedFor::Blocked), 305.0, 5.5);
    near(seconds(&story, WaitedFor::Cloud) + seconds(&story, WaitedFor::Boot), 60.0, 1.0);
    near(seconds(&story, WaitedFor::Boot), 60.0, 3.0);
    near(seconds(&story, WaitedFor::Decision), 0.02, 0.01);
    assert_eq!(story.waterfall.iter().fold(Span::ZERO, |sum, leg| sum + leg.period.length()), story.wait.length());

    let workload = played.explain("deploy/web", "00:08").await;
    says(&workload, &["wanted 2 pods and had 1 pod waiting", "went from 1 to 2 replicas at 2026-01-05T00:05:00Z"]);
    assert_eq!(workload.pod.unwrap().pod.key.name, "web-2");
    says(&played.explain("deploy/web", "").await, &["had been gone since", "It last had to wait until"]);
}

#[tokio::test]
async fn a_node_names_its_pods_and_the_options_that_lost() {
    let played = stock_out().await;
    says(
        &played.explain("node/pool-2", "00:15").await,
        &[
            "as one of 2, for 2 pods of deployment/default/web",
            "went from 0 to 2 replicas",
            "Group spot was in backoff",
        ],
    );
    says(
        &played.explain("node/spot-3", "00:35").await,
        &["1 pod of deployment/default/web (lost with a node)", "lost: pool (priority 10 against priority 50)"],
    );
    says(&played.explain("deploy/web", "00:15").await, &["Group spot failed to supply its node"]);
}

#[tokio::test]
async fn a_placeholder_is_not_the_culprit() {
    let objects = [
        "{kind: PriorityClass, metadata: {name: low}, value: -1}".into(),
        deployment("spare", 1, 3, "", "priorityClassName: low"),
        plain("shop/web", 0, 3),
    ];
    let pool = POOL.replace("max", "size: 1, max");
    let played = play("duration: 15m", &[&pool], &objects, &["5m, scale: {deployment/shop/web: 1}"]).await;
    says(
        &played.explain("node/pool-2", "").await,
        &[
            "the cause is deployment/shop/web, not deployment/default/spare",
            "deployment/shop/web went from 0 to 1 replicas",
        ],
    );
    let ranking = played.ask(Drivers::default()).await;
    let growers = ranking.workloads.iter().filter(|it| it.nodes_bought > 0.0).map(|it| (&*it.name, it.nodes_bought));
    assert_eq!(Vec::from_iter(growers), [("deployment/shop/web", 1.0)]);
}

#[tokio::test]
async fn blockers_are_ranked_by_money_and_without_prices_by_hours() {
    let pinned = |name, replicas, group| {
        let apart = format!("nodeSelector: {{group: {group}}}");
        deployment(name, replicas, 1, "cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'", &apart)
    };
    let group = |name, price| {
        format!(
            "{{name: {name}, size: 1, max: 1, labels: {{group: {name}}}, capacity: {{cpu: 4, memory: 16Gi}}{price}}}"
        )
    };
    let (objects, timeline) =
        ([pinned("db", 1, "cheap"), pinned("cache", 1, "dear")], ["1h, delete: deployment/cache"]);
    let played =
        play("duration: 2h", &[&group("cheap", ", price: 1"), &group("dear", ", price: 5")], &objects, &timeline).await;
    let ranking = played.ask(Blockers::default()).await;
    let expected = [
        ("deployment/default/cache", 1.0, 5.0),
        ("deployment/default/db", 2.0, 2.0),
        ("--scale-down-unneeded-time", 0.167, 0.833),
    ];
    assert_eq!(ranking.blockers.len(), expected.len(), "{ranking}");
    for (blocker, (what, hours, cost)) in ranking.blockers.iter().zip(expected) {
        assert!(blocker.what.starts_with(what), "{ranking}");
        near(blocker.bill.node_hours, hours, 0.01);
        near(blocker.bill.cost.unwrap(), cost, 0.02);
    }
    assert_eq!(ranking.blockers[1].holding, ["cheap-1"]);
    near(played.ask(Blockers { window: window("01:30", ""), top: None }).await.total.node_hours, 0.5, 1e-6);
    says(
        &played.explain("node/cheap-1", "").await,
        &["for 2h, because pod default/db-1", "safe-to-evict=false", "costing 2.00"],
    );

    let unpriced = play("duration: 2h", &[&group("cheap", ""), &group("dear", "")], &objects, &timeline).await;
    let ranking = unpriced.ask(Blockers::default()).await;
    assert!(ranking.blockers[0].what.starts_with("deployment/default/db") && ranking.total.cost.is_none());
    let texts = [
        ranking.to_string(),
        unpriced.ask(Drivers::default()).await.to_string(),
        unpriced.explain("node/dear-1", "").await.to_string(),
    ];
    assert!(!texts.concat().contains("costing"), "{texts:?}");
}

#[tokio::test]
async fn our_removals_are_told_from_those_of_others() {
    let timeline = [
        "1m, node: {name: pool-2, cordon: true}",
        "2m, reclaim: {pool: 1}",
        "3m, reclaim: {pool: 1}",
        "4m, delete: node/pool-3",
    ];
    let played = play("duration: 10m", &[&POOL.replace("max", "size: 3, max")], &[], &timeline).await;
    for (node, sign) in [
        ("pool-1", "the cloud took its instance"),
        ("pool-2", "someone had cordoned it"),
        ("pool-3", "someone deleted the Node"),
    ] {
        says(&played.explain(&format!("node/{node}"), "").await, &["tidelog did not remove it", sign]);
    }

    let played = play("duration: 30m", &[&POOL.replace("max", "size: 2, max")], &[plain("web", 2, 1)], &[]).await;
    let stories = [played.explain("node/pool-1", "").await, played.explain("node/pool-2", "").await];
    let removed = stories.iter().find(|it| it.node.as_ref().unwrap().removed_by_tidelog).unwrap();
    says(
        removed,
        &["it was 25% utilised with room for its pods elsewhere, and had been unneeded for 10m", "It evicted 1 pod"],
    );
    let evicted = &removed.node.as_ref().unwrap().evicted[0];
    says(&played.explain(&format!("pod/{evicted}"), "").await, &["tidelog evicted it, to remove node"]);
}

#[tokio::test]
async fn state_at_a_time_and_between_two() {
    let played = stock_out().await;
    let state = played.ask(StateAt { at: "00:10:30".parse().ok(), nodes: true }).await;
    says(
        &state,
        &["had 0 nodes (0 ready) with 0 pods, and 2 pending", "On the way: 2 nodes", "Group spot was in backoff"],
    );
    let state = played.ask(StateAt { at: "00:15".parse().ok(), nodes: true }).await;
    assert_eq!(
        Vec::from_iter(state.nodes.iter().map(|it| (&*it.name, it.requested.millicores))),
        [("pool-1", 3000), ("pool-2", 3000)]
    );
    says(&played.ask(Status {}).await, &["At 2026-01-05T01:00:00Z the cluster had 0 nodes"]);

    let change = played.ask(Compare { window: window("00:15", "00:35"), top: None }).await;
    assert_eq!((change.nodes_gone, change.nodes_added), (vec!["pool-1".into()], vec!["spot-3".into()]));
    assert_eq!(
        Vec::from_iter(change.groups.iter().map(|it| (&*it.name, it.from, it.to))),
        [("pool", 2, 1), ("spot", 0, 1)]
    );

    let series = played.ask(LoadOverTime { window: Window::default(), points: Some(12) }).await;
    let point =
        |it: &load::LoadPoint| (it.load.groups.values().map(|group| group.nodes).sum::<u32>(), it.load.most_pending);
    assert_eq!((series.step, series.points.len()), (Span::minutes(5), 12));
    assert_eq!([1, 2, 3, 11].map(|at| point(&series.points[at])), [(0, 0), (2, 2), (2, 0), (0, 0)]);
}

#[tokio::test]
async fn an_incident_report_has_failures_waits_and_restarts() {
    let played = stock_out().await;
    let report = played.ask(Incident { window: window("00:05", "00:35") }).await;
    says(
        &report,
        &[
            "# Autoscaling from 2026-01-05T00:05:00Z to 2026-01-05T00:35:00Z",
            "Group spot went into backoff 1 time",
            "tidelog removed 0 nodes, and others removed pool-1",
            "did not stop cleanly",
            "deployment/default/web went from 0 to 2 replicas",
        ],
    );
    assert_eq!((report.failures.len(), report.restarts.len(), report.outages.len()), (2, 1, 1), "{report}");
    near(report.outages[0].period.length().0 as f64, 125e3, 5e3);
    assert_eq!(report.longest_waits[0].wait.length(), played.ending.tally.wait_percentile(100).unwrap());
}

#[tokio::test]
async fn usage_is_exact_across_segments_and_adds_up_to_the_bill() {
    let objects = [plain("shop/web", 1, 2), plain("batch/report", 0, 1)];
    let (pool, dearer) = (POOL.replace("max", "min: 1, max"), POOL.replace("max", "min: 1, max").replace("0.6", "1.2"));
    let dearer = format!("2h, group: {dearer}");
    let timeline = ["1h, scale: {deployment/batch/report: 1}", "90m, scale: {deployment/batch/report: 0}", &dearer];
    let mut played = play("duration: 4h", &[&pool], &objects, &timeline).await;
    played.log = store(&played.segmented(&[played.minute(45), played.minute(75)]), played.end).await;

    let ranking = played.ask(Drivers { window: window("00:30", "02:00"), top: None }).await;
    for (driver, (name, core_hours, cost)) in
        ranking.namespaces.iter().zip([("shop", 3.0, 0.45), ("batch", 0.5, 0.075)])
    {
        assert_eq!(driver.name, name);
        near(driver.core_hours, core_hours, 0.001);
        near(driver.bill.cost.unwrap(), cost, 0.001);
    }
    near(ranking.total.cost.unwrap(), 0.9, 0.001);
    near(ranking.idle.cost.unwrap(), 0.375, 0.001);
    let ranking = played.ask(Drivers { window: window("03:00", ""), top: None }).await;
    near(ranking.total.cost.unwrap(), 1.2, 0.001);
    near(ranking.workloads[0].bill.cost.unwrap(), 0.6, 0.001);
    assert_eq!(ranking.workloads.len(), 1);
}

#[tokio::test]
async fn changes_say_from_what_to_what() {
    let table = |table| {
        format!(
            "{{kind: ConfigMap, metadata: {{name: cluster-autoscaler-priority-expander, namespace: kube-system}}, data: {{priorities: '{table}'}}}}"
        )
    };
    let (group, priorities) =
        (format!("10m, group: {}", POOL.replace("max: 5", "max: 9")), format!("15m, apply: {}", table("{10: [spot]}")));
    let timeline = [
        "5m, flags: [--scale-down-unneeded-time=2m]",
        &group,
        &priorities,
        "20m, autoscaler: stop",
        "21m, autoscaler: start",
    ];
    let mut played = play("duration: 30m", &[POOL], &[table("{10: [pool]}")], &timeline).await;
    played.log = store(&played.segmented(&[played.minute(12)]), played.end).await;
    let changes = played.ask(Changes::default()).await.changes;
    assert_eq!(
        Vec::from_iter(changes.iter().map(|it| ((it.time - played.start).0 / 60_000, it.to_string()))),
        [
            (5, "--scale-down-unneeded-time went from 10m to 2m".into()),
            (10, "maximum of group pool went from 5 to 9".into()),
            (15, "priority 10 went from pool to spot".into()),
        ]
    );
}

#[tokio::test]
async fn a_groups_boots_failures_backoff_and_churn() {
    let played = stock_out().await;
    let report = played.ask(Groups::default()).await;
    let [pool, spot] = &report.groups[..] else { panic!("{report}") };
    assert_eq!((pool.launches, pool.failed, pool.removed, pool.lost), (2, 0, 1, 1));
    assert_eq!((spot.launches, spot.failed, spot.backoffs, spot.in_backoff), (3, 2, 1, Span::minutes(5)));
    near(pool.boot.as_ref().unwrap().p99.0 as f64, 60e3, 1e3);

    let timeline =
        ["1m, scale: {deployment/web: 2}", "5m, scale: {deployment/web: 0}", "25m, scale: {deployment/web: 1}"];
    let played = play("duration: 30m", &[POOL], &[plain("web", 0, 3)], &timeline).await;
    let pool = &played.ask(Groups::default()).await.groups[0];
    assert_eq!((pool.removed, pool.bought_again), (2, 1));
}

#[tokio::test]
async fn every_answer_tells_of_a_gap_or_a_blind_time_that_touches_it() {
    let mut played = stock_out().await;
    for (since, blind) in [("00:15", true), ("00:25", false)] {
        let window = window(since, "");
        let answers = [
            played.ask(Blockers { window, top: None }).await.telling,
            played.ask(Drivers { window, top: None }).await.telling,
            played.ask(Compare { window, top: None }).await.telling,
            played.ask(Groups { window }).await.telling,
            played.ask(Changes { window }).await.telling,
            played.ask(Incident { window }).await.telling,
            played.ask(LoadOverTime { window, points: None }).await.telling,
            played.ask(StateAt { at: if blind { "00:21" } else { since }.parse().ok(), nodes: false }).await.telling,
            played.explain(if blind { "node/pool-1" } else { "node/spot-3" }, "").await.telling,
        ];
        answers.iter().for_each(|it| assert_eq!(it.caveats.concat().contains("was blind"), blind, "{it:?}"));
    }

    let (from, back) = (played.minute(10) + Span::seconds(30), played.minute(35));
    let mut records = played.segmented(&[back]);
    records.retain(|record| !(from..back).contains(&record.time));
    let after = records.iter().rposition(|record| record.event == Event::CheckpointEnded).unwrap() + 1;
    records.insert(after, Record { time: back, event: Event::Gap { from, cause: "the disk was full".into() } });
    played.log = store(&records, played.end).await;
    says(&played.explain("pod/web-1", "00:36").await, &["The log has a gap for 24m30s", "the disk was full"]);
    says(&played.explain("node/spot-3", "00:36").await, &["does not have its launch", "The log has a gap"]);
}

#[tokio::test]
async fn what_is_not_there_gets_one_line() {
    let played = play("duration: 5m", &[POOL], &[plain("a/web", 0, 1), plain("b/web", 0, 1)], &[]).await;
    for (subject, at, line) in [
        ("web", "", "give its kind too"),
        ("deploy/web", "", "give one of deployment/a/web, deployment/b/web"),
        ("deploy/c/web", "", "no deployment web in namespace c"),
        ("pod/'; --", "", "no pod '; --"),
        ("node/pool-1", "", "no node pool-1"),
        ("deploy/a/web", "2020-01-01", "the log runs from 2026-01-05T00:00:00Z to 2026-01-05T00:05:00Z"),
    ] {
        let question = Explain { subject: subject.into(), namespace: None, at: at.parse().ok() };
        let error = question.answer(&played.log.reader(), played.end).await.unwrap_err().to_string();
        assert!(error.contains(line), "{error}");
    }
}

#[tokio::test]
async fn the_fact_index_is_the_same_however_it_was_written_and_an_edit_shows() {
    let played = stock_out().await;
    let records = played.segmented(&[played.minute(10) + Span::seconds(20), played.minute(31), played.minute(50)]);
    let verify = async |log: &Log| {
        let walk = async |view: &mut View| {
            let mut walk = view.walk();
            while walk.next().await?.is_some() {}
            Ok(())
        };
        log.reader().read(walk).await.map_err(|error| error.trouble)
    };
    let report = async |log: &Log| Incident::default().answer(&log.reader(), played.end).await.map(|it| it.to_string());
    let expected = report(&Log::of(std::slice::from_ref(&records)).await).await.unwrap();

    let log = Log::absent();
    for commit in records.chunks(23) {
        let mut writer = log.writer().await.unwrap();
        writer.append(commit).await.unwrap();
        writer.close().await.unwrap();
    }
    assert_eq!((verify(&log).await, report(&log).await.unwrap()), (Ok(()), expected.clone()));
    for edit in
        ["UPDATE facts SET subject = 'pool-9' WHERE subject = 'pool-1'", "DELETE FROM facts WHERE subject = 'spot'"]
    {
        log.edit(edit).await;
        let found = verify(&log).await;
        let (Err(Trouble::Damaged(why)) | Err(Trouble::DamagedDatabase(why))) = &found else {
            panic!("{edit}: {found:?}")
        };
        assert!(why.contains("fact index"), "{edit}");
        log.edit("DELETE FROM facts").await;
        assert!(report(&log).await.unwrap_err().to_string().contains("empty fact index"));
        log.writer().await.unwrap().close().await.unwrap();
        assert_eq!((verify(&log).await, report(&log).await.unwrap()), (Ok(()), expected.clone()));
    }
}

#[tokio::test]
async fn a_timeline_has_the_load_in_columns_and_marks_what_happened() {
    use marks::MarkKind::*;
    let played = stock_out().await;
    let chronicle = played.ask(Timeline { window: Window::default(), points: Some(12) }).await;
    let columns = &chronicle.columns;
    assert_eq!((chronicle.step, chronicle.live, columns.times[2]), (Span::minutes(5), false, played.minute(10)));
    assert_eq!(columns.nodes["pool"][..9], [0, 0, 2, 2, 2, 2, 1, 1, 1]);
    assert_eq!(columns.nodes["spot"][..9], [0, 0, 0, 0, 0, 0, 1, 1, 1]);
    assert_eq!(columns.pending, [0, 0, 2, 0, 0, 0, 1, 0, 0, 0, 0, 0]);
    assert_eq!((columns.requested.millicores[3], columns.allocatable.millicores[3]), (6000, 8000));
    let waiting = played.ask(StateAt { at: columns.pending_at[2].map(Moment::At), nodes: false }).await;
    assert_eq!(waiting.workloads[0].pending, 2);
    assert!(waiting.workloads[0].why.as_ref().unwrap().contains("a node of group pool that is on its way"));

    let marks = |kind| {
        let minute = |time: Time| (time - played.start).0 / 60_000;
        let of_kind = chronicle.marks.iter().filter(|mark| mark.kind == kind);
        Vec::from_iter(of_kind.map(|mark| (minute(mark.period.since), minute(mark.period.until), mark.count)))
    };
    assert_eq!(marks(ScaleUp), [(10, 10, 2), (30, 30, 1)]);
    assert_eq!((marks(Failure), marks(Backoff)), (vec![(10, 10, 1), (30, 30, 1)], vec![(10, 15, 1)]));
    assert_eq!((marks(Restart), marks(Gap)), (vec![(0, 0, 1), (22, 22, 1)], vec![(20, 22, 1)]));
    assert_eq!(marks(ScaleDown).iter().map(|(_, _, nodes)| nodes).sum::<u32>(), 2);

    // The backoff began before this period, and the period's last minute is read whole.
    let narrow = played.ask(Timeline { window: window("00:11", "00:11:01"), points: None }).await;
    assert_eq!(Vec::from_iter(narrow.marks.iter().map(|mark| mark.kind)), [Backoff]);
    assert_eq!(narrow.columns.nodes["pool"], [2]);
}

#[tokio::test]
async fn a_change_is_marked_and_settings_are_those_of_their_time() {
    let timeline = ["10m, flags: [--scale-down-unneeded-time=3m]", "20m, resize: {pool: 1}"];
    let played = play("duration: 30m", &[POOL], &[], &timeline).await;
    says(&played.ask(Timeline::default()).await, &["unneeded-time went from 10m to 3m", "had not asked for it"]);
    for (at, unneeded) in [("00:05", "10m"), ("00:15", "3m")] {
        let settings = played.ask(Settings { at: at.parse().ok() }).await;
        assert_eq!(settings.flags["scale-down-unneeded-time"], unneeded);
        assert_eq!((settings.groups["pool"].bounds.max, settings.groups["pool"].price), (5, Some(0.6)));
    }
}

#[tokio::test]
async fn a_decision_has_its_triggers_its_losers_and_the_groups_that_made_no_bid() {
    let played = stock_out().await;
    let why = async |is_it: fn(&Plan) -> bool| {
        let id = played.records.iter().find_map(|record| match &record.event {
            Event::Decided(decision) if is_it(&decision.plan) => Some(decision.id.to_string()),
            _ => None,
        });
        played.ask(Why { decision: OneDecision { id: id.unwrap() } }).await
    };
    let first = why(|plan| !plan.purchases.is_empty()).await;
    let bids = Vec::from_iter(first.rounds[0].iter().map(|it| (&*it.group, it.lost_by.as_deref())));
    assert_eq!(bids, [("spot", None), ("pool", Some("priority 10 against priority 50"))]);
    assert!(first.ruled_out.is_empty());
    says(&first, &["went from 0 to 2 replicas", "The scheduler refused pod default/web-"]);

    says(&why(|plan| !plan.setbacks.is_empty()).await, &["Asked spot for 2 nodes"]);
    let second = why(|plan| plan.purchases.iter().any(|it| it.resize.group == "pool")).await;
    assert_eq!(Vec::from_iter(second.ruled_out.keys()), ["spot"]);
    says(&second, &["it failed to supply nodes, and is in backoff", "no machine of this type is available"]);
    let removal = why(|plan| !plan.removals.is_empty()).await;
    assert_eq!((removal.telling.evidence[0].time - played.start).0 / 60_000, 40);
    says(&removal, &["it is unneeded, and waits"]);
}

#[tokio::test]
async fn find_takes_part_of_a_name_and_the_whole_name_of_a_pod_that_is_gone() {
    let objects = [plain("shop/web", 2, 3), plain("webhook", 1, 1)];
    let played = play("duration: 1h", &[POOL], &objects, &["10m, scale: {deployment/shop/web: 0}"]).await;
    let find = async |text: &str| {
        let matches = played.ask(Find { text: text.into() }).await.matches.into_iter();
        Vec::from_iter(matches.map(|it| it.subject + if it.gone { " gone" } else { "" }))
    };
    assert_eq!(find("WEB").await, ["deployment/shop/web", "deployment/default/webhook", "pod/default/webhook-1"]);
    assert_eq!(find("deploy/shop we").await, ["deployment/shop/web"]);
    assert_eq!(find("web-2").await, ["pod/shop/web-2 gone"]);
    assert!(find("default/web-2").await.is_empty());
    let nodes = find("node pool").await;
    assert_eq!(Vec::from_iter(nodes.iter().map(|node| node.ends_with("gone"))), [false, true]);
    assert!(Find { text: " / ".into() }.answer(&played.log.reader(), played.end).await.is_err());
}

#[tokio::test]
async fn past_their_retention_observations_are_gone_and_decisions_still_answer() {
    let steps = [
        "1m, scale: {deployment/web: 2}",
        "20m, disk: overflowing",
        "21m, scale: {deployment/web: 3}",
        "25m, disk: free",
    ];
    let played = play("duration: 1h", &[POOL], &[plain("web", 1, 3)], &steps).await;
    let retention =
        crate::config::Retention { detail: Span::minutes(10), decisions: Span::hours(9), max_bytes: i64::MAX };
    let mut writer = played.log.writer().await.unwrap();
    while writer.tidy(&retention).await.unwrap().is_none() {}

    let (reader, kept_from) = (played.log.reader(), played.start + Span::minutes(25));
    assert_eq!(played.ask(Status {}).await.replayable_from, Some(kept_from));
    let early = StateAt { at: Some(Moment::At(played.start + Span::minutes(5))), nodes: false };
    let refusal = early.answer(&reader, played.end).await.unwrap_err().to_string();
    assert!(refusal.contains(&format!("can be replayed from {kept_from}")), "{refusal}");
    let incident = played.ask(Incident::default()).await.to_string();
    assert!(incident.contains("Past its retention") && incident.contains("00:01:00"), "{incident}");
    let explain = |subject: &str| serde_json::from_value::<Explain>(serde_json::json!({ "subject": subject })).unwrap();
    let node = played.ask(explain("node/pool-2")).await.to_string();
    assert!(node.contains("deployment/default/web"), "{node}");
    played.ask(Drivers::default()).await;
}

#[tokio::test]
async fn a_pause_is_among_the_changes_and_is_blamed_for_a_wait() {
    let steps = ["2m, pause: {for: 10m, reason: upgrade}", "3m, scale: {deployment/web: 2}"];
    let played = play("duration: 20m", &[POOL], &[plain("web", 1, 3)], &steps).await;
    let changes = played.ask(Changes::default()).await.changes;
    let told: Vec<_> = changes.iter().map(|it| (it.time - played.start, &*it.setting, it.to.is_some())).collect();
    assert_eq!(told, [(Span::minutes(2), "pause", true), (Span::minutes(12), "pause", false)]);
    let explain: Explain = serde_json::from_value(serde_json::json!({ "subject": "pod/web-2" })).unwrap();
    let answer = played.ask(explain).await.to_string();
    assert!(answer.contains("scaling is paused until") && answer.contains("(upgrade)"), "{answer}");
}

#[tokio::test]
async fn a_delete_that_several_decisions_share_is_in_the_account_of_each() {
    let head = "duration: 5m\nflags: [--scale-down-unneeded-time=1m]\ncloud: {latency: 4s}";
    let pool = POOL.replace("max: 5", "max: 5, size: 3");
    let steps = [2, 1, 0].map(|left| format!("{}s, scale: {{deployment/web: {left}}}", 64 - 2 * left));
    let played = play(head, &[&pool], &[plain("web", 3, 3)], &steps.each_ref().map(String::as_str)).await;
    let removing = played.records.iter().filter_map(|record| match &record.event {
        Event::Decided(decision) => Some((decision.id, decision.plan.removals.first()?.node.clone())),
        _ => None,
    });
    let mut sizes = Vec::new();
    for (id, node) in removing {
        let account = played.ask(OneDecision { id: id.to_string() }).await;
        let mut deletes = account.actions.iter().filter(|it| it.intent.data.resize().is_some());
        let (Some(delete), None) = (deletes.next(), deletes.next()) else { panic!("{account}") };
        let Action::Delete { members, .. } = &delete.intent.data else { panic!("{account}") };
        assert!(members.iter().any(|member| member.node.as_ref() == Some(&node)), "{account}");
        assert_eq!(Vec::from_iter(delete.outcomes.iter().map(|it| &it.data)), [&Outcome::Done]);
        sizes.push(members.len());
        let about = serde_json::json!({ "node": node, "kind": "intended", "limit": 1 });
        assert_eq!(played.ask(serde_json::from_value::<Events>(about).unwrap()).await.items[0].decision, Some(id));
    }
    assert_eq!(sizes, [1, 2, 2]);
}
