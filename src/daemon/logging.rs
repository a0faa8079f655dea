//! The process's own log lines, on standard error.

use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

use crate::{
    config::Config,
    report::{Level, Line},
};

pub fn start(config: &Config) {
    let own = match Level::of_verbosity(config.verbosity) {
        Level::Warning | Level::Info => LevelFilter::INFO,
        Level::Detail => LevelFilter::DEBUG,
        Level::Trace => LevelFilter::TRACE,
    };
    // Libraries repeat, at each retry, errors that tidelog reports once.
    let filter = Targets::new().with_target(env!("CARGO_CRATE_NAME"), own);
    let lines =
        fmt::layer().with_writer(std::io::stderr).with_ansi(false).with_target(false).log_internal_errors(false);
    let lines = if config.json_logs { lines.json().flatten_event(true).boxed() } else { lines.boxed() };
    tracing_subscriber::registry().with(lines).with(filter).init();
}

pub fn print(Line { level, text }: Line) {
    match level {
        Level::Warning => tracing::warn!("{text}"),
        Level::Info => tracing::info!("{text}"),
        Level::Detail => tracing::debug!("{text}"),
        Level::Trace => tracing::trace!("{text}"),
    }
}
