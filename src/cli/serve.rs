//! `tidelog serve`.

use std::io::{self, Write};

use super::{output::Output, source::Store};
use crate::{
    api::{self, Format},
    report::printable,
    store::Reader,
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    store: Store,
    /// Where to listen, on loopback; port 0 takes any free one
    #[arg(long, value_name = "HOST:PORT", default_value = api::DEFAULT_ADDRESS)]
    api_address: String,
    #[command(flatten)]
    output: Output,
}

pub fn main(Args { store, api_address, output }: Args) -> anyhow::Result<()> {
    super::block_on(async {
        let reader = Reader::open(store.location()).await?;
        let (location, server) = (reader.location().clone(), api::serve(&api_address, reader)?);
        let url = format!("http://{}", server.address());
        let line = match output.format {
            Format::Json => serde_json::json!({ "url": url }).to_string(),
            _ => printable(&format!(
                "Serving {location} until Ctrl-C. The console is at {url}, and {url}/openapi.json describes the API"
            )),
        };
        let stop = crate::daemon::stop_signal()?;
        writeln!(io::stdout(), "{line}")?;
        stop.await;
        Ok(())
    })
}
