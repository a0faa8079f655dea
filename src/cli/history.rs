//! `tidelog history`.

use std::{
    io::{self, BufWriter, Write},
    path::PathBuf,
};

use crate::{
    audit::{self, EventAccount, Events, Filter, Query, Question},
    config,
    report::Level,
    store::{Order, Reader},
};

const DEFAULT_LIMIT: usize = 50;

#[derive(clap::Args)]
pub struct Args {
    /// The log; it may be in use
    #[arg(long, value_name = "PATH", default_value = config::DEFAULT_STORE)]
    store: PathBuf,
    #[command(flatten)]
    filter: Filter,
    /// Also each group's and node's reason; twice, every observation
    #[arg(short, long, action = clap::ArgAction::Count)]
    verbose: u8,
    /// Only the last N events [default: 50, or all with --since]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<std::num::NonZeroUsize>,
    /// One event a line, as the API gives it
    #[arg(long)]
    json: bool,
}

pub fn main(args: Args) -> anyhow::Result<()> {
    let Args { store, filter, verbose, limit, json } = args;
    let level = match verbose {
        0 if [&filter.kind, &filter.group, &filter.node, &filter.pod].iter().all(|filter| filter.is_none()) => {
            Level::Info
        }
        1 => Level::Detail,
        _ => Level::Trace,
    };
    let last = limit.map(usize::from).or(filter.window.since.is_none().then_some(DEFAULT_LIMIT));
    let mut query = Query { filter, level: Some(level), ..Query::default() };
    super::block_on(async {
        let reader = Reader::lazy(store)?;
        let now = audit::present(&reader).await?;
        let mut out = BufWriter::new(io::stdout().lock());
        // Finding where the last few begin, and then going forward, holds only one page at a time.
        let mut left = last.unwrap_or(0);
        while left > 0 {
            query.limit = Some(left.min(Query::MAX_LIMIT));
            let page = Events { query: query.clone() }.answer(&reader, now).await?;
            left = page.next.map_or(0, |_| left - page.items.len());
            query.cursor = page.next;
        }
        let earlier = query.cursor.is_some();
        (query.order, query.limit) = (Order::Oldest, Some(Query::MAX_LIMIT));
        query.cursor = query.cursor.map(|oldest| oldest - 1);
        let mut shown = 0;
        loop {
            let page = Events { query: query.clone() }.answer(&reader, now).await?;
            shown += page.items.len();
            page.items.iter().try_for_each(|event| print(&mut out, event, json))?;
            query.cursor = page.next;
            if page.next.is_none() {
                break;
            }
        }
        out.flush()?;
        if shown == 0 {
            writeln!(io::stderr(), "Nothing in the log matches.")?;
        } else if earlier && limit.is_none() {
            writeln!(io::stderr(), "These are the last {shown} events. --limit or --since shows more.")?;
        }
        Ok(())
    })
}

fn print(out: &mut impl Write, event: &EventAccount, json: bool) -> io::Result<()> {
    if json {
        serde_json::to_writer(&mut *out, event)?;
        return writeln!(out);
    }
    write!(out, "{event}")
}
