//! `tidelog export`.

use std::{
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use anyhow::{bail, ensure};

use super::{bar, output::Output, source::Source};
use crate::{
    api::Format,
    audit::{Filter, Progress, Query, Row, write_excerpt},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    filter: Filter,
    /// Write the window as a log of its own, on which every command works
    #[arg(long, value_name = "PATH", conflicts_with_all = ["kind", "group", "node", "pod", "namespace", "workload"])]
    to: Option<PathBuf>,
    /// Replace every name, label, message and id in that log
    #[arg(long, requires = "to")]
    anonymize: bool,
    /// The form of the events [default: json]; with --to, json is for the summary
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Form>,
    #[command(flatten)]
    source: Source,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Form {
    /// One event a line; also called ndjson
    #[value(alias = "ndjson")]
    Json,
    Csv,
}

pub fn main(Args { filter, to, anonymize, output, source }: Args) -> anyhow::Result<()> {
    let Some(to) = to else { return super::block_on(rows(&source, filter, output == Some(Form::Csv))) };
    ensure!(output != Some(Form::Csv), "--to writes a log: for CSV, leave it out and redirect the output");
    let progress = Progress::default();
    let fetch = async |records| source.ask("records", &records).await;
    // On a signal the work is dropped, which removes its draft.
    let excerpt = super::block_on(bar::showing(&progress, async {
        tokio::select! {
            excerpt = write_excerpt(fetch, filter.window, anonymize, &to, &progress) => excerpt,
            () = crate::daemon::stop_signal()? => bail!("cancelled"),
        }
    }))?;
    Output { format: output.map_or(Format::Text, |_| Format::Json) }.print(&excerpt)
}

async fn rows(source: &Source, filter: Filter, csv: bool) -> anyhow::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    let mut header = csv.then_some(Row::CSV_HEADER);
    let print = |events: &[&str]| {
        write!(out, "{}", header.take().unwrap_or_default())?;
        events.iter().try_for_each(|event| match csv {
            true => Ok(write!(out, "{}", serde_json::from_str::<Row>(event)?.csv())?),
            false => Ok(writeln!(out, "{event}")?),
        })
    };
    source.each_page(Query { filter, ..Query::default() }, print).await?;
    Ok(out.flush()?)
}
