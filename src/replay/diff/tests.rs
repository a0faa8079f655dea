use std::path::Path;

use clap::{Args, FromArgMatches};

use super::*;
use crate::{
    audit::shadow::{
        EpisodeKind::{self, *},
        Recommendation, Shadow,
        recording::{Recording, TIDE},
    },
    scenario::Scenario,
};

async fn diff(recording: &Recording, args: &str) -> Result<DiffReport, AuditError> {
    let matches =
        Diff::augment_args(clap::Command::new("diff")).try_get_matches_from(format!("diff {args}").split_whitespace());
    let diff = Diff::from_arg_matches(&matches.map_err(|error| AuditError::Invalid(error.to_string()))?).unwrap();
    diff.run(&recording.log().await.reader(), recording.end, &Progress::default()).await
}

fn kinds(report: &DiffReport) -> Vec<(EpisodeKind, usize)> {
    report.comparison.sections.iter().map(|section| (section.kind, section.count)).collect()
}

#[tokio::test]
async fn each_change_shows_as_its_episodes_in_any_log_of_the_same_day() {
    let live = Recording::of_text(TIDE);
    for recording in [live.shadowed(None), live.segmented(), live] {
        for (args, expected, text) in [
            ("", vec![], "No decision would have changed."),
            ("-- --max-node-provision-time=20m", vec![], "No decision would have changed."),
            ("-- --scale-down-unneeded-time=2m", vec![(EarlierRemoval, 2)], "Both would remove it 8m later."),
            ("-- --scale-down-unneeded-time=20m", vec![(LaterRemoval, 2)], "waits until 2026-01-05T00:35:02"),
            ("--since 20m -- --scale-down-enabled=false", vec![(MissedRemoval, 2)], "--scale-down-enabled is false"),
            ("--until 30m -- --scale-down-enabled=false", vec![], "to 2026-01-05T00:10:00.000Z"),
            (
                "--remove-group big -- --max-nodes-total=2",
                vec![(RefusedGrowth, 1)],
                "would add 1 node, and the recorded settings add 2 nodes",
            ),
            ("-- --expander=least-nodes", vec![(MoreGrowth, 1), (LessGrowth, 1)], "group big would be grown for it"),
            ("-- --max-nodes-total=2", vec![(MoreGrowth, 1), (LessGrowth, 1)], "group big would be grown for it"),
            ("--remove-group big", vec![], "group big"),
        ] {
            let report = diff(&recording, args).await.unwrap();
            assert_eq!(kinds(&report), expected, "{args}: {report}");
            assert!(report.to_string().contains(text), "{args}: {report}");
        }
    }
}

#[tokio::test]
async fn a_group_that_the_log_never_had_can_win() {
    let text = "{name: snug, max: 5, capacity: {cpu: 3, memory: 1Gi}}".into();
    let add_groups = Some(crate::audit::Upload { name: "snug.yaml".into(), text });
    let question = Diff { change: ChangeRequest { add_groups, ..ChangeRequest::default() }, ..Diff::default() };
    let recording = Recording::of_text(TIDE).segmented();
    let report = question.run(&recording.log().await.reader(), recording.end, &Progress::default()).await.unwrap();
    let groups = report.comparison.sections.iter().map(|section| (section.kind, &*section.episodes[0].group));
    assert_eq!(groups.collect::<Vec<_>>(), [(MoreGrowth, "snug"), (LessGrowth, "pool")], "{report}");
}

#[tokio::test]
async fn a_pipeline_gets_markdown_and_a_status() {
    let recording = Recording::of_text(&format!("{TIDE}- {{at: 22m, scale: {{deployment/web: 3}}}}"));
    let change = "-- --scale-down-unneeded-time=2m";
    let report = diff(&recording, &format!("--top 1 --fail-if extra-removal>1 {change}")).await.unwrap();
    insta::assert_snapshot!(report.markdown());
    assert_eq!(report.failure().map(|failure| failure.status), Some(1));
    assert_eq!(diff(&recording, &format!("--fail-if any>2 {change}")).await.unwrap().failure(), None);
    assert!(diff(&recording, "--fail-if cost>2").await.unwrap_err().to_string().contains("extra-removal"));
    assert!(diff(&recording, "--remove-group none").await.unwrap_err().to_string().contains("no group"));
    assert!(diff(&recording, "--until 2h").await.unwrap_err().to_string().contains("nothing of that period"));
}

#[tokio::test]
async fn time_that_nobody_watched_decides_nothing_and_is_inconclusive() {
    let outage = "- {at: 16m, autoscaler: kill}\n- {at: 39m, autoscaler: start}";
    let recording = Recording::of_text(&format!("{TIDE}{outage}"));
    let report = diff(&recording, "--fail-if any>0 -- --scale-down-unneeded-time=5m").await.unwrap();
    assert_eq!((kinds(&report), report.comparison.period.unwatched.len()), (vec![], 1), "{report}");
    assert_eq!(report.failure().map(|failure| failure.status), Some(3));
}

/// Failed launches, drains, budgets and other people's resizes, as the live autoscaler met them.
#[tokio::test]
async fn a_shadow_beside_each_scenario_verifies_and_raises_no_objection() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scenarios");
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.ends_with(".yaml") && (name.starts_with("down-") || name.starts_with("health-"))
    });
    assert!(paths.len() > 20);
    let mut objections = Vec::new();
    for path in paths {
        let live = Recording::of(&Scenario::load(&path).unwrap());
        let shadow = live.shadowed(None);
        let log = shadow.log().await;
        let progress = Progress::default();
        assert_eq!(
            crate::replay::verify(&log.reader(), None, &Progress::default()).await.unwrap().fault,
            None,
            "{path:?}"
        );
        let report = Shadow::default().run(&log.reader(), shadow.end, &progress).await.unwrap();
        if report.verdict == Recommendation::NoGo {
            objections.push(format!("{path:?}: {report}"));
        }
        // With scale-down off, each recorded removal must show as a decision that changes.
        let kept = diff(&live.segmented(), "--top 1000 -- --scale-down-enabled=false").await.unwrap();
        let episodes = || kept.comparison.sections.iter().flat_map(|section| &section.episodes);
        for Removal { node, .. } in live.plans().flat_map(|plan| &plan.removals) {
            if !episodes().any(|episode| episode.node.as_ref() == Some(node)) {
                objections.push(format!("{path:?}: the removal of {node} is not in {kept}"));
            }
        }
    }
    assert!(objections.is_empty(), "{}", objections.join("\n"));
}
