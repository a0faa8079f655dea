//! `tidelog plan`.

use anyhow::Context;

use super::output::Output;
use crate::{
    audit::{Moment, Upload},
    config,
    manifest::SizeLimit,
    model::Time,
    replay,
};

#[derive(clap::Args)]
pub struct Args {
    /// The output of `kubectl get -A -o json` or `-o yaml`, or - for standard input
    #[arg(required = true)]
    files: Vec<String>,
    /// A YAML list of node groups, as described in docs/shadow.md
    #[arg(long, value_name = "FILE")]
    groups: Upload,
    /// When the objects were saved [default: now]
    #[arg(long, value_name = "TIME")]
    at: Option<Moment>,
    #[command(flatten)]
    output: Output,
    /// Cluster Autoscaler's flags
    #[arg(last = true)]
    flags: Vec<String>,
}

pub fn main(Args { files, groups, at, output, flags }: Args) -> anyhow::Result<()> {
    let now = Time(chrono::Utc::now().timestamp_millis());
    let policy = config::parse(flags)?.policy;
    // Not read by clap, which would keep a second copy.
    let read = |path: &String| Upload::read(path, SizeLimit::DUMP).with_context(|| path.clone());
    let files = files.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    output.print(&replay::decide(&files, &groups, policy, at.map_or(now, |at| at.resolve(now)))?)
}
