//! `tidelog verify`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::bail;

use crate::{
    config, replay,
    store::{Head, Reader},
};

#[derive(clap::Args)]
pub struct Args {
    /// The log; it may be in use
    #[arg(long, value_name = "PATH", default_value = config::DEFAULT_STORE)]
    store: PathBuf,
    /// A head from the status ConfigMap, which shows a tail that was cut or a history that was rewritten
    #[arg(long, value_name = "POSITION:HASH")]
    head: Option<Head>,
    /// The findings as JSON
    #[arg(long)]
    json: bool,
}

pub fn main(Args { store, head, json }: Args) -> anyhow::Result<()> {
    let verification = super::block_on(async { Ok(replay::verify(&Reader::lazy(&store)?, head).await?) })?;
    let text = if json { serde_json::to_string(&verification)? + "\n" } else { verification.to_string() };
    // A closed pipe must not hide a fault from the exit status.
    let printed = io::stdout().write_all(text.as_bytes());
    if let Some(fault) = verification.fault {
        bail!("the log {} does not verify: {fault}", store.display());
    }
    Ok(printed?)
}
