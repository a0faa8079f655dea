//! The command line. It holds no logic of its own.

use std::{
    ffi::OsString,
    io::{self, Write},
    path::Path,
    process::ExitCode,
};

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser, error::ErrorKind};

use crate::{
    audit::Failure,
    report::{printable, scrub, without_logins},
};

mod ask;
mod bar;
mod brake;
mod demo;
mod doctor;
mod export;
mod history;
mod keeping;
pub mod output;
mod plan;
mod run;
mod serve;
mod simulate;
mod source;

/// A Kubernetes node autoscaler that remembers
#[derive(Parser)]
#[command(name = "tidelog", bin_name = "tidelog", version = crate::BUILD)]
enum Command {
    /// Autoscale a cluster
    #[command(disable_help_flag = true)]
    Run(run::Args),
    /// Check what `run` would need, with the same flags, and change nothing
    #[command(disable_help_flag = true)]
    Doctor(run::Args),
    /// Autoscale a simulated cluster through a day with an incident, and serve the API over its log
    Demo(demo::Args),
    /// Play a scenario file on virtual time, into a log
    Simulate(simulate::Args),
    /// Make one decision, with its reasons, from the output of kubectl get
    Plan(plan::Args),
    /// Show what happened, and why
    History(history::Args),
    /// Write events as NDJSON or CSV, or a window of time as a log of its own
    Export(export::Args),
    /// Serve the API over a log, read-only, with no cluster
    Serve(serve::Args),
    /// Stop scaling, or only scale-down, for a while. Drains under way are given up
    Pause(brake::PauseArgs),
    /// End pauses before their time
    Resume(brake::Args),
    /// Let groups that failed to grow be tried again at once
    ClearBackoff(brake::Args),
    /// Keep a time of the log from retention, such as that of an incident
    Hold(keeping::HoldArgs),
    /// Copy a log, also one in use, to a new file or into Postgres
    Backup(keeping::BackupArgs),
    /// Print a script that completes these commands in a shell
    Completions { shell: clap_complete::Shell },
}

pub fn main(mut args: Vec<OsString>) -> ExitCode {
    if args.first().is_some_and(|program| Path::new(program).ends_with("cluster-autoscaler")) {
        args.insert(1, "run".into());
    }
    let result = match command().try_get_matches_from(args) {
        Ok(matches) => dispatch(&matches),
        Err(error) => return usage(&error),
    };
    match result {
        Err(error) if !error.downcast_ref().is_some_and(is_closed_pipe) => {
            fail(&format!("{error:#}"), error.downcast_ref().map_or(1, |failure: &Failure| failure.status))
        }
        _ => ExitCode::SUCCESS,
    }
}

fn command() -> clap::Command {
    ask::add_commands(Command::command())
}

fn dispatch(matches: &ArgMatches) -> anyhow::Result<()> {
    if let Some((operation, matches)) = ask::find(matches) {
        return ask::main(operation, matches);
    }
    match Command::from_arg_matches(matches)? {
        Command::Run(args) => run::main(args),
        Command::Doctor(args) => doctor::main(args),
        Command::Demo(args) => demo::main(args),
        Command::Simulate(args) => simulate::main(args),
        Command::Plan(args) => plan::main(args),
        Command::History(args) => history::main(args),
        Command::Export(args) => export::main(args),
        Command::Serve(args) => serve::main(args),
        Command::Pause(args) => brake::pause(args),
        Command::Resume(args) => brake::resume(args),
        Command::ClearBackoff(args) => brake::clear_backoff(args),
        Command::Hold(args) => keeping::hold(args),
        Command::Backup(args) => keeping::backup(args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut command(), "tidelog", &mut script);
            Ok(io::stdout().write_all(&script)?)
        }
    }
}

fn usage(error: &clap::Error) -> ExitCode {
    if !error.use_stderr() || error.kind() == ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand {
        error.exit();
    }
    let text = error.to_string();
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let lines = lines.take_while(|line| !line.starts_with("Usage:") && !line.starts_with("For more information"));
    let cause = lines.collect::<Vec<_>>().join(" ").replace(" tip:", ";");
    fail(&format!("{} (see --help)", scrub(cause.trim_start_matches("error: "))), 2)
}

fn fail(cause: &str, status: u8) -> ExitCode {
    // If standard error is closed, the status is all that can be said.
    writeln!(io::stderr(), "tidelog: {}", printable(&without_logins(cause))).ok();
    ExitCode::from(status)
}

fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

fn block_on<T>(future: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(future);
    // Work that was interrupted is not waited for.
    runtime.shutdown_background();
    result
}

#[test]
fn no_two_arguments_clash() {
    command().debug_assert();
}
