//! The commands that the catalog gives.

use clap::{ArgMatches, Args, Command, FromArgMatches};

use super::{
    bar,
    output::{self, Output},
    source::Source,
};
use crate::{
    api::{CATALOG, Operation, TOPICS},
    audit::{Failure, Progress},
};

/// What a shell gives for a command that Ctrl-C ended.
const INTERRUPTED: u8 = 130;

pub fn add_commands(root: Command) -> Command {
    CATALOG.iter().fold(root, |root, operation| {
        let command = |name| Output::augment_args(Source::augment_args((operation.arguments)(Command::new(name))));
        let Some((topic, name)) = operation.name.split_once(' ') else {
            return root.subcommand(command(operation.name).hide(operation.is_hidden));
        };
        if root.find_subcommand(topic).is_some() {
            return root.mut_subcommand(topic, |topic| topic.subcommand(command(name)));
        }
        let about = TOPICS.iter().find(|(known, _)| *known == topic).map_or("", |(_, about)| about);
        let topic = Command::new(topic).about(about).subcommand_required(true).arg_required_else_help(true);
        root.subcommand(topic.subcommand(command(name)))
    })
}

/// The operation that the command line names, if any, and its arguments.
pub fn find(root: &ArgMatches) -> Option<(&'static Operation, &ArgMatches)> {
    CATALOG.iter().find_map(|operation| {
        Some((operation, operation.name.split(' ').try_fold(root, |matches, word| matches.subcommand_matches(word))?))
    })
}

pub fn main(operation: &Operation, matches: &ArgMatches) -> anyhow::Result<()> {
    let (source, Output { format }) = (Source::from_arg_matches(matches)?, Output::from_arg_matches(matches)?);
    let (parameters, progress) = ((operation.encode)(matches)?, Progress::on_all_cores());
    let interruptible = async {
        let mut work = std::pin::pin!(source.perform(operation, parameters, format, &progress));
        tokio::select! {
            reply = &mut work => return reply,
            interrupt = tokio::signal::ctrl_c() => interrupt?,
        }
        progress.cancel();
        // A server's job would outlive this process, unless it is told.
        if operation.is_job && source.server.is_some() {
            work.await.ok();
        }
        Err(Failure { status: INTERRUPTED, cause: "cancelled".into() }.into())
    };
    output::print(super::block_on(bar::showing(&progress, interruptible))?)
}
