//! The command line. It holds no logic of its own.

use std::{
    ffi::OsString,
    io::{self, Write},
    path::Path,
    process::ExitCode,
};

use clap::{Parser, error::ErrorKind};

use crate::report::printable;

mod demo;
mod history;
mod run;
mod simulate;
mod verify;

/// A Kubernetes node autoscaler that remembers
#[derive(Parser)]
#[command(name = "tidelog", bin_name = "tidelog", version)]
enum Command {
    /// Autoscale a cluster
    #[command(disable_help_flag = true)]
    Run(run::Args),
    /// Autoscale a simulated cluster through a day with an incident, and serve the API over its log
    Demo(demo::Args),
    /// Play a scenario file on virtual time, into a log
    Simulate(simulate::Args),
    /// Show what happened, and why
    History(history::Args),
    /// Check that a log is whole, and derive each of its decisions again
    Verify(verify::Args),
}

pub fn main(mut args: Vec<OsString>) -> ExitCode {
    if args.first().is_some_and(|program| Path::new(program).ends_with("cluster-autoscaler")) {
        args.insert(1, "run".into());
    }
    let result = match Command::try_parse_from(args) {
        Ok(Command::Run(args)) => run::main(args),
        Ok(Command::Demo(args)) => demo::main(args),
        Ok(Command::Simulate(args)) => simulate::main(args),
        Ok(Command::History(args)) => history::main(args),
        Ok(Command::Verify(args)) => verify::main(args),
        Err(error) => return usage(&error),
    };
    match result {
        Err(error) if !error.downcast_ref().is_some_and(is_closed_pipe) => fail(&format!("{error:#}"), 1),
        _ => ExitCode::SUCCESS,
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
    fail(&format!("{} (see --help)", cause.trim_start_matches("error: ")), 2)
}

fn fail(cause: &str, status: u8) -> ExitCode {
    // If standard error is closed, the status is all that can be said.
    writeln!(io::stderr(), "tidelog: {}", printable(cause)).ok();
    ExitCode::from(status)
}

fn is_closed_pipe(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

fn block_on<T>(future: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(future)
}
