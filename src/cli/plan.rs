//! `tidelog plan`.

use super::output::Output;
use crate::{
    audit::{Moment, Upload},
    config,
    model::Time,
    replay,
};

#[derive(clap::Args)]
pub struct Args {
    /// The output of `kubectl get -A -o json` or `-o yaml`, or - for standard input
    #[arg(required = true)]
    files: Vec<Upload>,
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
    output.print(&replay::decide(&files, &groups, policy, at.map_or(now, |at| at.resolve(now)))?)
}
