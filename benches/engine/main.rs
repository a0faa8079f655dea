//! The planner's passes, the fold and the log. `cargo bench -- one_pod` runs a part.
//!
//! Each cluster is built on first use, so a filter skips the cost of the others.

mod cluster;

use std::{cell::LazyCell, path::Path};

use cluster::{add_pending, fold};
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
fn pass(criterion: &mut Criterion, name: &str, scope: Scope, state: impl FnOnce() -> State, check: fn(&Plan) -> bool) {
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

fn with_pending(nodes: u32, shapes: u32, replicas: u32) -> State {
    let mut state = fold(&cluster::running(nodes));
    add_pending(&mut state, shapes, replicas);
    state
}

fn bought(plan: &Plan) -> u32 {
    plan.purchases.iter().map(|purchase| purchase.resize.to - purchase.resize.from).sum()
}

fn passes(criterion: &mut Criterion) {
    for nodes in [500, 5_000, 20_000] {
        let state = || with_pending(nodes, 1, 1);
        pass(criterion, &format!("one_pod/{nodes}_nodes"), Scope::Growth, state, |plan| bought(plan) == 1);
    }
    let burst = || with_pending(5_000, 50, 100);
    pass(criterion, "burst/5000_pods_5000_nodes", Scope::Growth, burst, |plan| {
        plan.purchases.iter().flat_map(|purchase| plan.causes(purchase)).count() == 5_000
    });

    let slack = || fold(&cluster::slack(5_000));
    pass(criterion, "scale_down/5000_nodes", Scope::Full, slack, |plan| {
        plan.nodes.iter().any(|finding| matches!(finding.verdict, NodeVerdict::Unneeded { .. }))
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
            let write = |folder: &Path, records| runtime.block_on(append(&folder.join("log.db"), records, batch));
            if !std::mem::replace(&mut told, true) {
                let pods = churn.iter().filter(|record| matches!(record.event, Event::PodGone { .. })).count() as u64;
                let bytes = write(tempfile::tempdir().unwrap().path(), &churn[..]);
                println!("\nlog/bytes_for_a_pod/{batch}_a_commit: {} from creation until it is gone", bytes / pods);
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

criterion_group!(benches, passes, log);
criterion_main!(benches);
