//! The right answer to a what-if is known here: the scenario can be played again under the changed settings.

use std::path::Path;

use clap::{Args, FromArgMatches};

use super::*;
use crate::{
    audit::{Upload, shadow::recording::Recording as Played},
    event::{Event, Record},
    model::*,
    scenario::{Happening, Scenario},
    sim::Tally,
    state::State,
    store::tests::Log,
};

const DAY: &str = include_str!("../../cli/demo.yaml");

/// Two tides of a service under a budget, with a spare node kept by a placeholder, beside a database and a node of no
/// group.
const TIDES: &str = "
duration: 3h
flags: [--scale-down-utilization-threshold=0.6]
groups:
- {name: pool, max: 20, size: 1, capacity: {cpu: 4, memory: 16Gi}, boot: 90s, labels: {topology.kubernetes.io/zone: a}}
- {name: own, max: 1, size: 1, capacity: {cpu: 2, memory: 8Gi}, unmanaged: true}
objects:
- {kind: PriorityClass, metadata: {name: spare}, value: -1}
- {kind: StorageClass, metadata: {name: disk}, provisioner: disk.example, volumeBindingMode: WaitForFirstConsumer}
- {kind: DaemonSet, metadata: {name: logs}, spec: {template: {spec: {containers: [{resources: {requests: {cpu: 100m}}}]}}}}
- {kind: Deployment, metadata: {name: spare}, spec: {replicas: 1,
   template: {spec: {priorityClassName: spare, containers: [{resources: {requests: {cpu: 3}}}]}}}}
- {kind: Deployment, metadata: {name: web}, spec: {replicas: 1,
   template: {metadata: {labels: {app: web}}, spec: {containers: [{resources: {requests: {cpu: 900m}}}]}}}}
- {kind: PodDisruptionBudget, metadata: {name: web}, spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}}
timeline:
- {at: 10m, scale: {deployment/web: 20}}
- {at: 20m, apply: {kind: StatefulSet, metadata: {name: db}, spec: {replicas: 2,
   volumeClaimTemplates: [{metadata: {name: data}, spec: {storageClassName: disk, accessModes: [ReadWriteOnce]}}],
   template: {spec: {containers: [{resources: {requests: {cpu: 1}}}]}}}}}
- {at: 40m, scale: {deployment/web: 5}}
- {at: 100m, scale: {deployment/web: 16}}
- {at: 130m, scale: {deployment/web: 3}}
";

/// Three jobs' worth of work, and one node to do it on.
const QUEUE: &str = "
duration: 4h
groups: [{name: pool, max: 1, capacity: {cpu: 4, memory: 16Gi, nvidia.com/gpu: 2}}]
timeline:
- {at: 5m, apply: {kind: Job, metadata: {name: train}, spec: {parallelism: 3, completions: 3, template: {
   metadata: {annotations: {simulate.tidelog/run: 20m}}, spec: {containers: [{resources: {requests: {cpu: 3}}}]}}}}}
";

fn play(scenario: &str) -> (Vec<Record>, Tally) {
    let mut records = Vec::new();
    let ending = Scenario::parse("test", scenario, Path::new("")).unwrap().play(|happening| {
        if let Happening::Commit(commit) = happening {
            records.extend(commit);
        }
    });
    (records, ending.unwrap().tally)
}

fn end_of(scenario: &str) -> Time {
    let scenario = Scenario::parse("test", scenario, Path::new("")).unwrap();
    scenario.setup.start + scenario.duration
}

struct Recording {
    log: Log,
    end: Time,
}

impl Recording {
    async fn of(scenario: &str) -> Self {
        Self::edited(scenario, |records| records).await
    }

    async fn edited(scenario: &str, edit: impl FnOnce(Vec<Record>) -> Vec<Record>) -> Self {
        let (log, end) = (Log::absent(), end_of(scenario));
        let mut writer = log.writer().await.unwrap();
        writer.append(&edit(play(scenario).0)).await.unwrap();
        writer.set_watched_until(end).await.unwrap();
        writer.close().await.unwrap();
        Self { log, end }
    }

    async fn run<J: Job>(&self, job: J, progress: &Progress) -> Result<J::Answer, AuditError> {
        job.run(&self.log.reader(), self.end, progress).await
    }

    async fn what_if(&self, args: &str) -> Prediction {
        self.run(job::<WhatIf>(args), &Progress::default()).await.unwrap()
    }
}

fn job<J: Args + FromArgMatches>(args: &str) -> J {
    let command = J::augment_args(clap::Command::new("test").no_binary_name(true));
    J::from_arg_matches(&command.try_get_matches_from(args.split_whitespace()).unwrap()).unwrap()
}

#[track_caller]
fn assert_near(figure: f64, truth: f64, tolerance: f64) {
    assert!((figure - truth).abs() <= truth * tolerance, "{figure} is not within {tolerance} of {truth}");
}

#[track_caller]
fn assert_matches(run: &Measures, truth: &Tally, groups: &[&str]) {
    let node_time: i64 = groups.iter().map(|group| truth.usage.get(*group).map_or(0, |it| it.node_time.0)).sum();
    assert_near(run.node_hours, node_time as f64 / 3.6e6, 0.02);
    assert!(run.evictions.abs_diff(truth.evictions.into()) <= 1, "{run:?} against {} evictions", truth.evictions);
}

/// Opens a segment every so many records. `lost` records are left out before the first that follows them.
fn segmented(records: Vec<Record>, lost: std::ops::Range<Time>) -> Vec<Record> {
    let (mut state, mut kept, mut has_lost) = (State::default(), Vec::new(), false);
    for (at, record) in records.into_iter().enumerate() {
        if lost.contains(&record.time) {
            has_lost = true;
        } else {
            if has_lost || at % 150 == 149 {
                let gap = std::mem::take(&mut has_lost).then(|| Event::Gap { from: lost.start, cause: "full".into() });
                let events = [Event::SegmentOpened].into_iter().chain(state.checkpoint());
                let events = events.chain([Event::CheckpointEnded]).chain(gap);
                kept.extend(events.map(|event| Record { time: record.time, event }));
            }
            kept.push(record.clone());
        }
        state.apply(&record);
    }
    kept
}

#[tokio::test]
async fn it_predicts_both_runs_with_evictions_and_preemptions_netted_out() {
    let flag = "--scale-down-unneeded-time=30m";
    let (truth, changed_truth) = (play(TIDES).1, play(&TIDES.replace("flags: [", &format!("flags: [{flag}, "))).1);
    assert!(truth.evictions > 0 && truth.preemptions > 0 && changed_truth.node_time() > truth.node_time());
    let Prediction { basis, changed, .. } = Recording::of(TIDES).await.what_if(&format!("-- {flag}")).await;
    assert_matches(&basis.recorded, &truth, &["pool"]);
    assert_matches(&basis.baseline, &truth, &["pool"]);
    assert_matches(&changed, &changed_truth, &["pool"]);
    assert_near(basis.baseline.wait_total, basis.recorded.wait_total, 0.1);
    assert_eq!((basis.recorded.nodes_added, basis.recorded.cost), (truth.added.into(), None));
}

#[tokio::test]
async fn it_predicts_what_consolidation_and_headroom_would_do() {
    let small = "- {name: small, max: 20, capacity: {cpu: 2, memory: 8Gi}, boot: 90s}\n- {name: own";
    let tides = TIDES.replace("- {name: own", small).replace("flags: [", "flags: [--expander=least-nodes, ");
    let (recording, before) = (Recording::of(&tides).await, play(&tides).1);
    for flag in ["--consolidate", "--headroom=2"] {
        let truth = play(&tides.replace("flags: [", &format!("flags: [{flag}, "))).1;
        assert_ne!(truth.node_time(), before.node_time(), "{flag}");
        assert_matches(&recording.what_if(&format!("-- {flag}")).await.changed, &truth, &["pool", "small"]);
    }
}

#[tokio::test]
async fn a_stock_out_and_a_reclaimed_node_happen_again() {
    let (day, truth) = (Recording::of(DAY).await, play(DAY).1);
    let prediction = day.what_if("--since 12h30m --until 8h --fail-if cost>-5% -- --scale-down-unneeded-time=2m").await;
    insta::assert_snapshot!("text", prediction.to_string());
    insta::assert_snapshot!("markdown", prediction.markdown());

    let Prediction { basis, changed, .. } = day.what_if("--remove-group spot").await;
    assert_near(basis.recorded.cost.unwrap(), truth.cost().unwrap() as f64 / 1e6, 0.01);
    assert_near(basis.baseline.cost.unwrap(), basis.recorded.cost.unwrap(), 0.02);
    assert_near(basis.baseline.wait_total, basis.recorded.wait_total, 0.1);
    assert!(changed.cost.unwrap() > basis.baseline.cost.unwrap() * 1.1);
}

#[tokio::test]
async fn a_job_runs_for_as_long_from_whenever_it_gets_a_node() {
    let queue = Recording::of(QUEUE).await;
    let Prediction { basis, changed, .. } = queue.what_if("--limit pool=0:3 --price pool=2").await;
    assert_matches(&changed, &play(&QUEUE.replace("max: 1", "max: 3")).1, &["pool"]);
    assert_near(basis.baseline.wait_total, 63.0 * 60.0, 0.01);
    assert_near(changed.wait_total, 3.0 * 60.0, 0.02);
    for (figure, rate) in [(changed.cost.unwrap(), 2.0), (changed.core_hours, 4.0), (changed.gpu_hours, 2.0)] {
        assert_near(figure, changed.node_hours * rate, 1e-9);
    }

    let mut with_group: WhatIf = job("");
    let text = "{name: big, max: 1, boot: 2m, capacity: {cpu: 8, memory: 32Gi}}".into();
    with_group.change.add_groups = Some(Upload { name: "big.yaml".into(), text });
    let prediction = queue.run(with_group, &Progress::default()).await.unwrap();
    assert_near(prediction.changed.wait_total, 5.0 * 60.0, 0.02);
    assert!(prediction.to_string().contains("big never existed"));
}

#[tokio::test]
async fn a_log_in_segments_and_a_shadow_log_give_the_same_answer() {
    let args = "--since 150m -- --scale-down-unneeded-time=2m";
    let whole = Recording::of(TIDES).await.what_if(args).await;
    let cut = Recording::edited(TIDES, |records| segmented(records, Time(0)..Time(0))).await.what_if(args).await;
    assert_eq!(cut.comparisons, whole.comparisons);

    let shadow = Recording::edited(TIDES, |_| Played::of_text(TIDES).shadowed(None).records).await.what_if(args).await;
    assert_near(shadow.basis.recorded.node_hours, whole.basis.recorded.node_hours, 0.01);
    assert_eq!(shadow.basis.recorded.evictions, whole.basis.recorded.evictions);
    assert_near(shadow.changed.node_hours, whole.changed.node_hours, 0.01);
    assert!(shadow.to_string().contains("Another autoscaler made the recorded run"));
}

#[tokio::test]
async fn a_condition_is_inconclusive_inside_the_margin_and_over_a_gap() {
    let it = Comparison::of(
        Metric::WaitP99,
        [102.0, 100.0, 110.0].map(|wait_p99| Measures { wait_p99, ..Measures::default() }).each_ref(),
    );
    let ruling = |text: &str| text.parse::<Threshold>().unwrap().check(it.as_slice(), false).result;
    assert_eq!(["wait-p99>7%", "wait-p99 > 7s"].map(ruling), [Ruling::Failed; 2]);
    assert_eq!(["wait-p99>9%", "wait-p99>11s", "cost>1"].map(ruling), [Ruling::Inconclusive; 3]);
    assert_eq!(["wait-p99>12%", "wait-p99>1m"].map(ruling), [Ruling::Passed; 2]);

    let args = "--fail-if node-hours>5% -- --scale-down-enabled=false";
    let whole = Recording::of(TIDES).await.what_if(args).await;
    assert_eq!(whole.failure().unwrap().status, 1);
    let lost = end_of(TIDES) - Span::minutes(145)..end_of(TIDES) - Span::minutes(135);
    let broken = Recording::edited(TIDES, |records| segmented(records, lost.clone())).await.what_if(args).await;
    assert_eq!((broken.failure().unwrap().status, broken.basis.gaps[0].from), (3, lost.start));
    // The pods that went in the gap are no longer wanted after it.
    assert_near(broken.basis.baseline.node_hours, whole.basis.baseline.node_hours, 0.1);
}

#[tokio::test]
async fn tune_finds_the_frontier_on_any_number_of_threads() {
    let tides = Recording::of(TIDES).await;
    let grid = "--vary scale-down-unneeded-time=2m,2h --vary new-pod-scale-up-delay=0s,1m";
    let frontier = tides.run(job::<Tune>(grid), &Progress::on_all_cores()).await.unwrap();
    let best = frontier.points.iter().filter(|point| point.on_frontier).map(|point| point.flags.join(" "));
    let best: Vec<_> = best.collect();
    assert!(best[0].contains("time=2m") && best.last().unwrap().ends_with("time=2h --new-pod-scale-up-delay=0s"));
    assert_eq!(tides.run(job::<Tune>(grid), &Progress::default()).await.unwrap().to_string(), frontier.to_string());
    insta::assert_snapshot!("frontier", frontier.to_string());
}

#[tokio::test]
async fn what_cannot_be_replayed_is_refused_in_one_line() {
    let (queue, progress) = (Recording::of(QUEUE).await, Progress::default());
    for (args, cause) in [
        ("--until 2020-01-01", "no record of a cluster"),
        ("--since 2030-01-01", "no record of a cluster"),
        ("--limit pol=0:1", "no group \"pol\""),
        ("--fail-if cost", "such as 'cost>5%'"),
        ("--fail-if price>1", "the figures are cost, node-hours"),
        ("--fail-if wait-p99>30", "such as 5% or 30s"),
    ] {
        let error = queue.run(job::<WhatIf>(args), &progress).await.unwrap_err().to_string();
        assert!(error.contains(cause) && !error.contains('\n'), "{args}: {error}");
    }
    for (args, cause) in [("--vary v=1,2", "changes no decision"), ("--vary expander=cheap", "expected random")] {
        assert!(queue.run(job::<Tune>(args), &progress).await.unwrap_err().to_string().contains(cause), "{args}");
    }
    progress.cancel();
    assert!(matches!(queue.run(job::<WhatIf>(""), &progress).await, Err(AuditError::Cancelled)));
}

#[tokio::test]
async fn the_curves_add_up_to_the_totals() {
    let Prediction { basis, changed, curves, .. } = Recording::of(DAY).await.what_if("--remove-group spot").await;
    assert_eq!((curves.step, curves.times.len()), (Span::minutes(2), 720));
    for (curve, run) in
        [(&curves.recorded, basis.recorded), (&curves.baseline, basis.baseline), (&curves.changed, changed)]
    {
        assert_near(curve.nodes.iter().sum::<f64>() / 30.0, run.node_hours, 0.001);
        assert_near(curve.hourly_cost.iter().sum::<f64>() / 30.0, run.cost.unwrap(), 0.001);
        // The Job that fits nowhere waits from 16:00 to 16:20.
        assert_eq!([15 * 30, 16 * 30 + 5, 17 * 30].map(|step| curve.waiting[step]), [0, 1, 0]);
    }
    // At 10:00 there are three nodes, two of them spot unless it is taken away.
    assert_eq!((curves.recorded.hourly_cost[300], curves.changed.hourly_cost[300]), (0.62, 1.14));
}
