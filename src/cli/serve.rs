//! `tidelog serve`.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use super::output::Output;
use crate::{
    api::{self, Format},
    config,
    report::printable,
    store::Reader,
};

#[derive(clap::Args)]
pub struct Args {
    /// The log; it may be in use
    #[arg(long, value_name = "PATH", default_value = config::DEFAULT_STORE)]
    store: PathBuf,
    /// Where to listen, on loopback; port 0 takes any free one
    #[arg(long, value_name = "HOST:PORT", default_value = api::DEFAULT_ADDRESS)]
    api_address: String,
    #[command(flatten)]
    output: Output,
}

pub fn main(Args { store, api_address, output }: Args) -> anyhow::Result<()> {
    super::block_on(async {
        let server = api::serve(&api_address, Reader::open(&store).await?)?;
        let url = format!("http://{}", server.address());
        let line = match output.format {
            Format::Json => serde_json::json!({ "url": url }).to_string(),
            _ => printable(&format!(
                "Serving {} until Ctrl-C. The console is at {url}, and {url}/openapi.json describes the API",
                store.display()
            )),
        };
        writeln!(io::stdout(), "{line}")?;
        Ok(tokio::signal::ctrl_c().await?)
    })
}
