//! `tidelog verify`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use crate::store::{self, Reader};

#[derive(clap::Args)]
pub struct Args {
    /// The log; it may be in use
    #[arg(long, value_name = "PATH", default_value = crate::config::DEFAULT_STORE)]
    store: PathBuf,
}

pub fn main(args: Args) -> anyhow::Result<()> {
    let head = super::block_on(async {
        let walk = async |view: &mut store::View| {
            let mut walk = view.walk();
            while walk.next().await?.is_some() {}
            Ok(view.head())
        };
        Ok(Reader::open(&args.store).await?.read(walk).await?)
    })?;
    Ok(writeln!(io::stdout(), "The chain is whole up to {head}")?)
}
