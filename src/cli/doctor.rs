//! `tidelog doctor`.

use std::io::{self, Write};

use anyhow::ensure;

use super::run::Args;
use crate::{
    cloud::Finding,
    doctor,
    report::{count, printable, without_logins},
};

const HELP: &str = "\
Check credentials, rights, groups, templates, priorities and the store, and change nothing

Usage: tidelog doctor [FLAGS]

It takes the flags and the environment of `tidelog run`, and exits with 1 if a check fails.
";

pub fn main(args: Args) -> anyhow::Result<()> {
    let config = args.config()?;
    if config.help {
        return Ok(write!(io::stdout(), "{HELP}")?);
    }
    let mut failures = 0_u32;
    let mut print = |finding| {
        failures += u32::from(matches!(finding, Finding::Failed(_)));
        let (mark, text) = match finding {
            Finding::Passed(text) => ("ok  ", text),
            Finding::Warning(text) => ("warn", text),
            Finding::Failed(text) => ("FAIL", text),
        };
        // If no one is reading, the status still tells.
        writeln!(io::stdout(), "{mark} {}", printable(&without_logins(&text))).ok();
    };
    super::block_on(async {
        doctor::examine(&config, &mut print).await;
        Ok(())
    })?;
    ensure!(failures == 0, "{} failed", count(failures, "check"));
    Ok(())
}
