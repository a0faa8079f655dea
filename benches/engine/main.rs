//! The planner's passes, the fold and the log. `cargo bench -- one_pod` runs a part.
//!
//! Each cluster is built on first use, so a filter skips the cost of the others.

mod cluster;

use std::{cell::LazyCell, path::Path, time::Duration};

use cluster::{Rule, add_pending, fold};
use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use tidelog::{
    event::{self, Event, Record},
    model::*,
    plan::plan,
    sim,
    state::State,
    store::Writer,
};
use tokio::runtime::Runtime;

/// Times a pass with warm caches, once `check` has seen that it does the work that it is named for.
fn pass(
    criterion: &mut Criterion,
    name: &str,
    scope: Scope,
    state: impl FnOnce() -> State,
    check: impl Fn(&Plan) -> bool,
) {
    let mut checked = None;
    let mut state = Some(state);
    criterion.bench_function(name, |bencher| {
        let (state, now): &mut (State, Time) = checked.get_or_insert_with(|| {
            let mut state = state.take().unwrap()();
            let now = state.time + Span::seconds(1);
            assert!(check(&plan(&mut state, now, scope).plan), "{name} decides something else");
            (state, now)
        });
        bencher.iter(|| plan(state, *now, scope));
    });
}

fn bought(plan: &Plan) -> u32 {
    plan.purchases.iter().map(|purchase| purchase.resize.to - purchase.resize.from).sum()
}

/// A growth pass that must find room for every one of the pods.
fn burst(criterion: &mut Criterion, name: &str, [nodes, groups, shapes, replicas]: [u32; 4], rules: &[Rule]) {
    let state = || {
        let mut state = fold(&cluster::with_groups(nodes, groups));
        add_pending(&mut state, shapes, replicas, rules);
        state
    };
    pass(criterion, name, Scope::Growth, state, |plan| {
        let seated = plan.pods.iter().filter(|it| matches!(it.verdict, PodVerdict::Awaiting { .. }));
        println!("\n{name}: {} nodes in {} rounds", bought(plan), plan.rounds.len());
        seated.map(|finding| finding.pods.len() as u32).sum::<u32>() == shapes * replicas
    });
}

fn passes(criterion: &mut Criterion) {
    let mixed = [Rule::None, Rule::Apart, Rule::None, Rule::Spread];
    for nodes in [500, 5_000, 20_000] {
        burst(criterion, &format!("one_pod/{nodes}_nodes"), [nodes, 10, 1, 1], &[Rule::None]);
        burst(criterion, &format!("50000_pods/{nodes}_nodes"), [nodes, 100, 500, 100], &mixed);
        let slack = || fold(&cluster::slack(nodes));
        pass(criterion, &format!("scale_down/{nodes}_nodes"), Scope::Full, slack, |plan| {
            let unneeded = plan.nodes.iter().filter(|it| matches!(it.verdict, NodeVerdict::Unneeded { .. }));
            unneeded.count() as u32 >= nodes * 3 / 5
        });
    }
    burst(criterion, "unkind/50000_shapes", [5_000, 100, 50_000, 1], &[Rule::None]);
    burst(criterion, "unkind/5000_selectors", [5_000, 100, 5_000, 10], &[Rule::Apart, Rule::Spread]);
    burst(criterion, "unkind/10000_pods_apart", [5_000, 100, 1, 10_000], &[Rule::Apart]);
    burst(criterion, "unkind/1000_groups", [5_000, 1_000, 500, 100], &mixed);
}

fn restart(criterion: &mut Criterion) {
    let (runtime, folder) = (Runtime::new().unwrap(), tempfile::tempdir().unwrap());
    let path = LazyCell::new(|| {
        let state = fold(&cluster::running(5_000));
        let events = [Event::SegmentOpened].into_iter().chain(state.checkpoint()).chain([Event::CheckpointEnded]);
        let records: Vec<_> = events.map(|event| Record { time: state.time, event }).collect();
        let path = folder.path().join("log.db");
        runtime.block_on(append(&path, &records, records.len()));
        path
    });
    let restore = async || {
        let (mut writer, mut state) = (Writer::open(&*path, sim::cluster_id()).await.unwrap(), State::default());
        writer.restore(|record| state.apply(record)).await.unwrap();
        assert_eq!((state.world.pods.len(), state.census(state.time).nodes.len()), (150_000, 5_000));
        writer.close().await.unwrap();
        state
    };
    criterion.bench_function("restart/150000_pods", |bencher| {
        LazyCell::force(&path);
        bencher.iter_with_large_drop(|| runtime.block_on(restore()))
    });
}

/// The records that are timed: this many, from pods that are created, bound, ready, deleted and gone.
const RECORDS: usize = 50_000;

fn log(criterion: &mut Criterion) {
    let churn = LazyCell::new(|| cluster::lifetimes(500));
    let runtime = Runtime::new().unwrap();
    let mut group = criterion.benchmark_group("log");
    group.sample_size(10).throughput(Throughput::Elements(RECORDS as u64));
    group.bench_function("fold", |bencher| {
        let records = &churn[..RECORDS];
        bencher.iter_with_large_drop(|| fold(records));
    });
    group.bench_function("decode_and_fold", |bencher| {
        let bytes = event::encode(&churn[..RECORDS]);
        bencher.iter_with_large_drop(|| fold(&event::decode(&bytes).unwrap()));
    });
    for batch in [100, 5_000] {
        let mut told = false;
        group.bench_function(format!("append/{batch}_a_commit"), |bencher| {
            let write =
                |folder: &Path, records: &[Record]| runtime.block_on(append(&folder.join("log.db"), records, batch));
            if !std::mem::replace(&mut told, true) {
                let pods = churn.iter().filter(|record| matches!(record.event, Event::PodGone { .. })).count() as u64;
                let first_pod = churn.iter().position(|record| matches!(record.event, Event::PodSeen(_))).unwrap();
                let size = |records: &[Record]| write(tempfile::tempdir().unwrap().path(), records);
                let without_pods = size(&churn[..first_pod]);
                let for_a_pod = |records: &[Record]| (size(records) - without_pods) / pods;
                let is_own = |record: &&Record| {
                    record.event.kind().starts_with("pod_") || record.event.kind() == "template_seen"
                };
                let own = churn[..first_pod].iter().chain(churn[first_pod..].iter().filter(is_own)).cloned();
                println!(
                    "\nlog/bytes_for_a_pod/{batch}_a_commit: {} for its own records, and {} with those about nodes",
                    for_a_pod(&own.collect::<Vec<_>>()),
                    for_a_pod(&churn),
                );
                let (start, day) = cluster::idle_day(100);
                println!(
                    "log/idle_day: {} records of {} bytes, after {}",
                    day.len(),
                    event::encode(&day).len(),
                    start.len()
                );
            }
            let folder = || tempfile::tempdir().unwrap();
            bencher.iter_batched_ref(folder, |folder| write(folder.path(), &churn[..RECORDS]), BatchSize::PerIteration);
        });
    }
    group.finish();
}

/// Returns the size of the file.
async fn append(path: &Path, records: &[Record], batch: usize) -> u64 {
    let mut writer = Writer::open(path, sim::cluster_id()).await.unwrap();
    for commit in records.chunks(batch) {
        writer.append(commit).await.unwrap();
    }
    writer.close().await.unwrap();
    path.metadata().unwrap().len()
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
    targets = passes, restart, log
}
criterion_main!(benches);
