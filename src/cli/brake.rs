//! `tidelog pause`, `resume` and `clear-backoff`.

use std::{
    fmt,
    io::{self, Write},
};

use anyhow::ensure;
use schemars::JsonSchema;
use serde::Serialize;

use super::output::Output;
use crate::{
    audit::Answer,
    cluster::{Lever, Whereabouts},
    config,
    manifest::brake::{CLEAR_ANNOTATION, PAUSE_ANNOTATION, clear_annotation, pause_annotation},
    model::*,
    report::{list, printable},
};

#[derive(clap::Args)]
pub struct PauseArgs {
    /// How long, such as 2h or 3d. It then ends by itself
    #[arg(long = "for", value_name = "DURATION", value_parser = config::age)]
    length: Span,
    /// Why; it is recorded, and shown wherever the pause is
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// Only stop removing nodes
    #[arg(long)]
    scale_down: bool,
    #[command(flatten)]
    common: Args,
}

#[derive(clap::Args)]
pub struct Args {
    /// Only this node group; repeat it for several
    #[arg(long, value_name = "ID")]
    group: Vec<String>,
    #[command(flatten)]
    place: Whereabouts,
    #[command(flatten)]
    output: Output,
}

/// What is paused once a command is done.
#[derive(Serialize, JsonSchema)]
struct Paused {
    pauses: Vec<Pause>,
    unreadable: Option<Str>,
}

/// It replaces an earlier pause of the same kind and group.
pub fn pause(PauseArgs { length, reason, scale_down, common }: PauseArgs) -> anyhow::Result<()> {
    let until = Time((now() + length).0 / 1000 * 1000);
    let groups =
        common.group.iter().map(|group| Some(group.as_str().into())).chain(common.group.is_empty().then_some(None));
    let added: Vec<_> = groups
        .map(|group| Pause { until, scale_down_only: scale_down, group, reason: reason.as_str().into() })
        .collect();
    pull(common, true, PAUSE_ANNOTATION, |Brake { mut pauses, .. }| {
        pauses.retain(|old| {
            now() < old.until && !added.iter().any(|new| (&new.group, scale_down) == (&old.group, old.scale_down_only))
        });
        Some(pause_annotation(&[pauses, added.clone()].concat()))
    })
}

pub fn resume(args: Args) -> anyhow::Result<()> {
    let groups = args.group.clone();
    pull(args, false, PAUSE_ANNOTATION, |Brake { mut pauses, .. }| {
        let is_named =
            |pause: &Pause| groups.is_empty() || groups.iter().any(|group| pause.group.as_deref() == Some(group));
        pauses.retain(|pause| now() < pause.until && !is_named(pause));
        (!pauses.is_empty()).then(|| pause_annotation(&pauses))
    })
}

pub fn clear_backoff(args: Args) -> anyhow::Result<()> {
    let request = clear_annotation(now(), args.group.iter().map(|group| group.as_str().into()).collect());
    pull(args, true, CLEAR_ANNOTATION, |_| Some(request.clone()))
}

/// A mistyped group would stop nothing, so with `checked` it is refused.
fn pull(
    Args { group, place, output }: Args,
    checked: bool,
    annotation: &str,
    change: impl Fn(Brake) -> Option<String>,
) -> anyhow::Result<()> {
    super::block_on(async {
        let namespace = place.namespace.clone();
        let lever = Lever::reach(place).await?;
        let known = lever.groups().await;
        for (name, known) in group.iter().flat_map(|name| Some(name).zip(known.as_ref())).filter(|_| checked) {
            ensure!(known.is_empty() || known.contains(name), "there is no group {name}: tidelog has {}", list(known));
        }
        if annotation == PAUSE_ANNOTATION && !group.is_empty() {
            let advice = "it may cover other groups too: correct it, or give no --group";
            ensure!(
                lever.brake().await?.unreadable.is_none(),
                "the {annotation} annotation cannot be read, and {advice}"
            );
        }
        let Brake { mut pauses, unreadable, .. } = lever.pull(annotation, change).await?;
        if known.is_none() {
            let doubt = "has no status of tidelog's that you can read: check that tidelog runs with that --namespace";
            writeln!(io::stderr(), "Namespace {} is annotated, but {doubt}.", printable(&namespace))?;
        }
        pauses.retain(|pause| now() < pause.until);
        output.print(&Paused { pauses, unreadable })
    })
}

fn now() -> Time {
    Time(chrono::Utc::now().timestamp_millis())
}

impl fmt::Display for Paused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.pauses.iter().try_for_each(|pause| writeln!(f, "Done: {pause}."))?;
        match &self.unreadable {
            Some(cause) => writeln!(f, "Done, but no node is removed, because {cause}."),
            None if self.pauses.is_empty() => writeln!(f, "Done: nothing is paused."),
            None => Ok(()),
        }
    }
}

impl Answer for Paused {}
