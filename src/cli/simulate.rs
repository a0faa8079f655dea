//! `tidelog simulate`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail, ensure};

use super::output::Output;
use crate::{
    api::Format,
    report::Level,
    scenario::{Ending, Happening, Scenario, Transcript},
    sim,
    store::{Location, Reader, View, Writer},
};

/// Each append waits for the disk, so commits are gathered until they hold this many records.
const RECORDS_PER_APPEND: usize = 4096;

#[derive(clap::Args)]
pub struct Args {
    /// A scenario file, as described in docs/scenarios.md
    file: PathBuf,
    /// The log to write; it replaces the log of an earlier simulation, and no other file
    #[arg(long, value_name = "PATH", default_value = "simulation.db")]
    store: PathBuf,
    /// 4 adds each group's and node's reason, and 5 every observation
    #[arg(short, long = "v", value_name = "LEVEL", default_value_t = 0)]
    verbosity: u32,
    #[command(flatten)]
    output: Output,
}

pub fn main(args: Args) -> anyhow::Result<()> {
    let scenario = Scenario::load(&args.file)?;
    let mut transcript = Transcript::new(scenario.setup.start, Level::of_verbosity(args.verbosity));
    // A reader that has seen enough, such as `head`, must not cut the log short or hide a failure.
    let mut printed = Ok(());
    let ending = record(&scenario, &args.store, |happening| {
        if printed.is_ok() && args.output.format != Format::Json {
            printed = transcript.lines(happening).iter().try_for_each(|line| writeln!(io::stdout(), "{line}"));
        }
    })?;
    let summary = match args.output.format {
        Format::Json => summary(&ending, &args.store).to_string(),
        _ => format!("\n{ending}\nLog:    {}", args.store.display()),
    };
    let printed = printed.and_then(|()| writeln!(io::stdout(), "{summary}"));
    match &ending.failures[..] {
        [] => Ok(printed?),
        [only] => bail!("{only}"),
        [first, rest @ ..] => bail!("{first} (and {} more)", rest.len()),
    }
}

/// What `Ending` tells in words.
pub(super) fn summary(Ending { snapshot, tally, failures }: &Ending, store: &Path) -> serde_json::Value {
    serde_json::json!({
        "store": store.to_string_lossy(),
        "sizes": snapshot.sizes, "running": snapshot.running, "pending": snapshot.pending,
        "added": tally.added, "removed": tally.removed, "node_time": tally.node_time(),
        "cost": tally.cost().filter(|cost| *cost > 0).map(|cost| cost as f64 / 1e6),
        "evictions": tally.evictions, "preemptions": tally.preemptions,
        "median_wait": tally.wait_percentile(50), "longest_wait": tally.wait_percentile(100),
        "failures": failures.iter().map(ToString::to_string).collect::<Vec<_>>(),
    })
}

/// Plays a scenario into a new log.
pub(super) fn record(
    scenario: &Scenario,
    store: &Path,
    mut listener: impl FnMut(&Happening) + Send,
) -> anyhow::Result<Ending> {
    super::block_on(make_way(store))?;
    let (sender, mut batches) = tokio::sync::mpsc::channel(4);
    let play = move || {
        let mut batch = Vec::new();
        // A send fails only if the writer has failed, and that error is the one to report.
        let ending = scenario.play(|happening| {
            listener(&happening);
            if let Happening::Commit(records) = happening {
                batch.extend(records);
            }
            if batch.len() >= RECORDS_PER_APPEND {
                sender.blocking_send(std::mem::take(&mut batch)).ok();
            }
        });
        if !batch.is_empty() {
            sender.blocking_send(batch).ok();
        }
        ending
    };
    std::thread::scope(|scope| {
        super::block_on(async move {
            let mut writer = Writer::open(store, sim::cluster_id()).await?;
            let player = scope.spawn(play);
            while let Some(batch) = batches.recv().await {
                writer.append(&batch).await?;
            }
            let ending = player.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            writer.set_watched_until(scenario.setup.start + scenario.duration).await?;
            writer.close().await?;
            Ok(ending?)
        })
    })
}

async fn make_way(store: &Path) -> anyhow::Result<()> {
    ensure!(Location::at(store)?.file().is_some(), "a simulation is written to a file: give --store a path");
    if !store.exists() {
        return Ok(());
    }
    let cluster = async { Reader::open(store).await?.read(async |view: &mut View| Ok(view.cluster())).await };
    let name = store.display();
    ensure!(
        cluster.await.is_ok_and(|cluster| cluster == sim::cluster_id()),
        "{name} exists and is not the log of a simulation; choose another path with --store"
    );
    std::fs::remove_file(store).with_context(|| format!("{name} cannot be replaced; choose another path with --store"))
}
