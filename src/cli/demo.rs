//! `tidelog demo`.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use chrono::{Days, NaiveTime, Utc};
use futures::future::OptionFuture;

use super::output::Output;
use crate::{
    api::{self, Format},
    daemon::stop_signal,
    model::Time,
    report::Level,
    scenario::{Deed, Scenario, Transcript},
    store::{Reader, View},
};

const DAY: &str = include_str!("demo.yaml");

#[derive(clap::Args)]
pub struct Args {
    /// Keep the log here, rather than in a temporary folder
    #[arg(long, value_name = "PATH")]
    store: Option<PathBuf>,
    /// Where to serve the console and the API
    #[arg(long, value_name = "HOST:PORT", default_value = api::DEFAULT_ADDRESS)]
    api_address: String,
    /// Exit after the report
    #[arg(long)]
    no_serve: bool,
    #[command(flatten)]
    output: Output,
}

pub fn main(args: Args) -> anyhow::Result<()> {
    let folder = tempfile::tempdir()?;
    let store = args.store.unwrap_or_else(|| folder.path().join("demo.db"));
    let mut scenario = Scenario::parse("demo.yaml", DAY, Path::new(""))?;
    let yesterday = Utc::now().date_naive() - Days::new(1);
    scenario.setup.start = Time(yesterday.and_time(NaiveTime::MIN).and_utc().timestamp_millis());
    let ending = super::simulate::record(&scenario, &store, |_| {})?;
    if let Some(failure) = ending.failures.first() {
        return Err(failure.clone().into());
    }

    super::block_on(async {
        let reader = Reader::open(&store).await?;
        if args.output.format == Format::Json {
            let server = (!args.no_serve).then(|| api::serve(&args.api_address, reader)).transpose()?;
            let mut summary = super::simulate::summary(&ending, &store);
            summary["url"] = server.as_ref().map(|server| format!("http://{}", server.address())).into();
            let stop = (!args.no_serve).then(stop_signal).transpose()?;
            writeln!(io::stdout(), "{summary}")?;
            OptionFuture::from(stop).await;
            return Ok(());
        }
        let story = story(&scenario, &reader).await?.join("\n");
        let legend = "> is what was done to the cluster. The rest is read from tidelog's log, and ! marks a warning.";
        writeln!(io::stdout(), "A simulated cluster on {yesterday} (UTC).\n{legend}\n\n{story}\n\n{ending}")?;
        if args.no_serve {
            return Ok(());
        }
        let (server, stop) = (api::serve(&args.api_address, reader)?, stop_signal()?);
        let (address, store) = (server.address(), store.display());
        writeln!(io::stdout(), "\nThe console is at http://{address} until Ctrl-C. Or, in another terminal, try:")?;
        writeln!(io::stdout(), "  curl http://{address}/v1/decisions")?;
        writeln!(io::stdout(), "  tidelog history --store {store}\n  tidelog verify --store {store}")?;
        stop.await;
        Ok(())
    })
}

/// What the log says, with the timeline's changes in between.
async fn story(scenario: &Scenario, reader: &Reader) -> anyhow::Result<Vec<String>> {
    let start = scenario.setup.start;
    let mut transcript = Transcript::new(start, Level::Info);
    let mut steps = scenario.timeline.iter().filter(|step| matches!(step.deed, Deed::Change(_))).peekable();
    let read = async |view: &mut View| {
        let (mut walk, mut lines) = (view.walk(), Vec::new());
        while let Some((_, records)) = walk.next().await? {
            for record in records.iter().flatten() {
                while let Some(step) = steps.next_if(|step| start + step.at <= record.time) {
                    lines.push(Transcript::step(step));
                }
                lines.extend(transcript.record(record));
            }
        }
        Ok(lines)
    };
    Ok(reader.read(read).await?)
}
