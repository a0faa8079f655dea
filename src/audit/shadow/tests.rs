use super::{
    EpisodeKind::*,
    recording::{Recording, TIDE},
    *,
};
use crate::{
    report::{Level, narrate},
    store::{Trouble, Writer},
};

async fn ask(question: Shadow, recording: &Recording) -> Result<ShadowReport, AuditError> {
    question.run(&recording.log().await.reader(), recording.end, &Progress::default()).await
}

async fn report(scenario: &str, flags: &[&str]) -> ShadowReport {
    ask(Shadow::default(), &Recording::of_text(scenario).shadowed(Some(flags))).await.unwrap()
}

fn kinds(report: &ShadowReport) -> Vec<(EpisodeKind, usize)> {
    report.comparison.sections.iter().map(|section| (section.kind, section.count)).collect()
}

fn first_text(report: &ShadowReport) -> &str {
    &report.comparison.sections[0].episodes[0].text
}

#[tokio::test]
async fn the_same_flags_agree_and_every_line_says_would() {
    let shadow = Recording::of_text(TIDE).shadowed(None);
    let lines = shadow.records.iter().filter(|record| matches!(record.event, Event::Decided(_) | Event::Intended(_)));
    let lines: Vec<_> = lines.flat_map(|record| narrate(record, None, Level::Info)).map(|line| line.text).collect();
    assert_eq!(lines.len(), 3, "{lines:?}");
    assert!(lines[0].starts_with("Group pool would grow from 1 to 3 (max: 5) for 2 pods"), "{lines:?}");
    assert!(lines[1..].iter().all(|line| line.starts_with("Would remove empty node")), "{lines:?}");

    let report = ask(Shadow::default(), &shadow).await.unwrap();
    assert_eq!((report.verdict, kinds(&report)), (Recommendation::Go, vec![]));
    assert_eq!(report.agreement, Agreement { scale_ups: 1, removals: 2, close_calls: 0 });
}

#[tokio::test]
async fn a_standing_proposal_is_recorded_once_and_is_no_capacity() {
    // The live run may neither grow nor shrink, and a small deployment that comes and goes keeps passes coming.
    let churn = (2..30).map(|minute| format!("- {{at: {minute}m, scale: {{deployment/tick: {}}}}}\n", minute % 2));
    let scenario = "
duration: 30m
flags: [--scale-down-enabled=false, --max-nodes-total=2]
groups:
- {name: a, max: 9, capacity: {cpu: 8, memory: 16Gi}}
- {name: b, max: 9, capacity: {cpu: 8, memory: 16Gi}}
- {name: idle, max: 1, size: 1, capacity: {cpu: 1, memory: 1Gi}, taints: ['idle=yes:NoSchedule']}
- {name: fixed, min: 1, max: 1, capacity: {cpu: 1, memory: 1Gi}}
objects:
- kind: Deployment
  metadata: {name: tick}
  spec: {template: {spec: {containers: [{resources: {requests: {cpu: 10m}}}]}}}
- kind: Deployment
  metadata: {name: web}
  spec: {replicas: 3, template: {spec: {containers: [{resources: {requests: {cpu: 5}}}]}}}
timeline:
"
    .to_owned();
    let shadow =
        Recording::of_text(&churn.fold(scenario, |text, step| text + &step)).shadowed(Some(&["--expander=random"]));
    let purchases: Vec<_> =
        shadow.plans().flat_map(|plan| &plan.purchases).map(|it| (it.resize.from, it.resize.to)).collect();
    let removals: Vec<_> =
        shadow.plans().flat_map(|plan| &plan.removals).map(|it| (&*it.node, it.unneeded_for)).collect();
    assert_eq!((purchases, removals), (vec![(0, 3)], vec![("idle-1", Span::minutes(10))]));
    assert_eq!(shadow.plans().count(), 2);

    let report = ask(Shadow::default(), &shadow).await.unwrap();
    assert_eq!((report.verdict, kinds(&report)), (Recommendation::NoGo, vec![(ExtraRemoval, 1), (MoreGrowth, 1)]));
    assert_eq!(
        first_text(&report),
        "tidelog would remove it, which moves no pod. The live autoscaler has kept it for 19m58s."
    );
}

#[tokio::test]
async fn a_node_that_is_needed_again_was_one_that_only_tidelog_would_remove() {
    let report =
        report(&format!("{TIDE}- {{at: 22m, scale: {{deployment/web: 3}}}}"), &["--scale-down-unneeded-time=2m"]).await;
    assert_eq!((report.verdict, kinds(&report)), (Recommendation::NoGo, vec![(ExtraRemoval, 2)]));
    assert!(first_text(&report).contains("kept it for 4m58s, and then its utilisation of 75%"), "{report}");
}

#[tokio::test]
async fn other_timers_and_choices_are_listed_and_are_no_objection() {
    for (flag, expected, text) in [
        ("--scale-down-unneeded-time=2m", vec![(EarlierRemoval, 2)], "The live autoscaler did so 8m later."),
        ("--scale-down-unneeded-time=20m", vec![(LaterRemoval, 2)], "waits until 2026-01-05T00:35:02"),
        ("--scale-down-enabled=false", vec![(MissedRemoval, 2)], "For tidelog, --scale-down-enabled is false."),
        ("--expander=least-nodes", vec![(MoreGrowth, 1), (LessGrowth, 1)], "tidelog would add 1 node for default/web-"),
    ] {
        let report = report(TIDE, &[flag]).await;
        assert_eq!((report.verdict, kinds(&report)), (Recommendation::Go, expected), "{flag}: {report}");
        assert!(first_text(&report).contains(text), "{flag}: {report}");
    }
}

#[tokio::test]
async fn another_choice_among_spare_nodes_is_no_objection() {
    // The live autoscaler may not move `cache`, so it empties the fuller node. The shadow may.
    let scenario = "
duration: 20m
groups:
- {name: pool, max: 2, size: 2, capacity: {cpu: 4, memory: 16Gi}}
objects:
- kind: Deployment
  metadata: {name: cache}
  spec: {template: {spec: {volumes: [{name: a, emptyDir: {}}], containers: [{resources: {requests: {cpu: 500m}}}]}}}
- {kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{resources: {requests: {cpu: 1}}}]}}}}
";
    for timer in ["10m", "2m"] {
        let timer = format!("--scale-down-unneeded-time={timer}");
        let report = report(scenario, &["--skip-nodes-with-local-storage=false", &timer]).await;
        assert_eq!(kinds(&report), [(OtherNode, 1)], "{report}");
    }
}

#[tokio::test]
async fn a_proposal_from_before_the_period_still_counts() {
    let live = Recording::of_text(&TIDE.replace("groups:", "flags: [--scale-down-unneeded-time=1h]\ngroups:"));
    let mut shadow = live.shadowed(Some(&[]));
    shadow.records.push(Record { time: shadow.end - Span::minutes(5), event: Event::PodGone { uid: Uid::default() } });
    let window = Window { since: "4m".parse().ok(), until: None };
    let report = ask(Shadow { window, ..Shadow::default() }, &shadow.segmented()).await.unwrap();
    assert_eq!(kinds(&report), [(EarlierRemoval, 2)], "{report}");
    assert!(first_text(&report).contains("has marked it as unneeded"), "{report}");
}

#[tokio::test]
async fn pods_that_tidelog_would_leave_waiting_are_a_no_go() {
    let report = report(TIDE, &["--max-nodes-total=1"]).await;
    assert_eq!((report.verdict, kinds(&report)), (Recommendation::NoGo, vec![(RefusedGrowth, 1)]));
    assert!(first_text(&report).contains("would exceed --max-nodes-total"), "{report}");
}

#[tokio::test]
async fn a_period_with_nothing_to_compare_is_too_early() {
    let shadow = Recording::of_text(TIDE).shadowed(None);
    let window = Window { since: "10m".parse().ok(), until: None };
    let report = ask(Shadow { window, ..Shadow::default() }, &shadow).await.unwrap();
    assert_eq!((report.verdict, report.agreement), (Recommendation::TooEarly, Agreement::default()));
}

#[tokio::test]
async fn a_live_log_and_a_shadow_log_are_not_confused() {
    let live = Recording::of_text(TIDE);
    assert!(ask(Shadow::default(), &live).await.unwrap_err().to_string().contains("log of a live autoscaler"));

    for (records, shadow, refusal) in
        [(live.shadowed(None).records, true, Trouble::ShadowLog), (live.records, false, Trouble::LiveLog)]
    {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log.db");
        let (first, rest) = records.split_at(records.len() / 2);
        let mut writer = Writer::open_as(&path, Uid::default(), shadow, || true).await.unwrap();
        writer.append(first).await.unwrap();
        assert_eq!(
            Writer::open_as(&path, Uid::default(), !shadow, || true).await.err().map(|it| it.trouble),
            Some(refusal)
        );
        // It was not fenced.
        writer.append(rest).await.unwrap();
        Writer::open_as(&path, Uid::default(), shadow, || true).await.unwrap();
    }
}
