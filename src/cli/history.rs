//! `tidelog history`.

use std::{
    io::{self, Write},
    num::NonZeroUsize,
};

use serde_json::value::RawValue;

use super::{output::Output, source::Source};
use crate::{
    api::Format,
    audit::{FOLLOW_INTERVAL, Filter, Page, Query, Row},
    report::Level,
};

const DEFAULT_LIMIT: usize = 50;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    filter: Filter,
    /// Also each group's and node's reason; twice, every observation
    #[arg(short, long, action = clap::ArgAction::Count)]
    verbose: u8,
    /// Only the last N events [default: 50, or all with --since]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<NonZeroUsize>,
    /// Go on printing events as they are recorded
    #[arg(short, long, conflicts_with = "until")]
    follow: bool,
    #[command(flatten)]
    source: Source,
    #[command(flatten)]
    output: Output,
}

pub fn main(Args { filter, verbose, limit, follow, source, output }: Args) -> anyhow::Result<()> {
    let level = match verbose {
        0 if !filter.is_narrow() => Level::Info,
        1 => Level::Detail,
        _ => Level::Trace,
    };
    let last = limit.map(usize::from).or(filter.window.since.is_none().then_some(DEFAULT_LIMIT));
    let mut query = Query { filter, level: Some(level), ..Query::default() };
    super::block_on(async {
        // Finding where the last few begin, and then going forward, holds only one page at a time.
        let (mut left, mut pages, mut first_page) = (last.unwrap_or(0), 0, Vec::new());
        while left > 0 {
            query.limit = Some(left.min(Query::MAX_LIMIT));
            let page: Page<Box<RawValue>> = source.ask("events", &query).await?;
            left = page.next.map_or(0, |_| left.saturating_sub(page.items.len()));
            (query.cursor, pages, first_page) = (page.next, pages + 1, page.items);
        }
        let earlier = query.cursor.is_some();
        let newest = first_page.first().map(|event| serde_json::from_str::<Row>(event.get())).transpose()?;
        query.cursor = newest.map(|it| it.position);
        let mut shown = 0;
        let mut print = |events: &[&str]| {
            shown += events.len();
            let text = events.iter().map(|event| line(event, output.format)).collect::<Result<String, _>>()?;
            Ok(io::stdout().write_all(text.as_bytes())?)
        };
        print(&Vec::from_iter(first_page.iter().rev().map(|event| event.get())))?;
        if pages != 1 || follow {
            loop {
                query = source.each_page(query, &mut print).await?;
                if !follow {
                    break;
                }
                tokio::time::sleep(FOLLOW_INTERVAL).await;
            }
        }
        if shown == 0 {
            writeln!(io::stderr(), "Nothing in the log matches.")?;
        } else if earlier && limit.is_none() {
            writeln!(io::stderr(), "These are the last {shown} events. --limit or --since shows more.")?;
        }
        Ok(())
    })
}

fn line(event: &str, format: Format) -> serde_json::Result<String> {
    let text = || serde_json::from_str::<Row>(event).map(|row| row.to_string());
    Ok(match format {
        Format::Json => format!("{event}\n"),
        Format::Text => text()?,
        Format::Markdown => text()?.lines().map(|line| format!("    {line}\n")).collect(),
    })
}
