//! `tidelog run`.

use std::io::{self, Write};

use tracing::{info, warn};

use super::source::Store;
use crate::{
    api,
    config::{self, Config},
    daemon::Daemon,
    store::Reader,
};

#[derive(clap::Args)]
pub struct Args {
    /// Cluster Autoscaler's flags, which are in Go's syntax
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    flags: Vec<String>,
}

impl Args {
    pub fn config(self) -> Result<Config, config::ConfigError> {
        config::parse(Store::from_environment().map(|store| format!("--store={store}")).into_iter().chain(self.flags))
    }
}

pub fn main(args: Args) -> anyhow::Result<()> {
    let config = args.config()?;
    if config.help {
        return Ok(write!(io::stdout(), "{}", config::help())?);
    }
    super::block_on(async {
        let daemon = Daemon::prepare(&config).await?;
        let _api = serve_api(&config)?;
        daemon.run().await
    })
}

fn serve_api(config: &Config) -> anyhow::Result<Option<api::Server>> {
    let address = config.api_address.as_deref().unwrap_or(api::DEFAULT_ADDRESS);
    match api::serve_with(address, Reader::lazy(&config.store)?, api::Lock::of(config)?) {
        Ok(server) => {
            info!("The console and the API are at {}", server.url());
            Ok(Some(server))
        }
        Err(error) if error.is_taken() && config.api_address.is_none() => {
            warn!("Running without the API: {error}");
            Ok(None)
        }
        Err(error) => Err(error.into()),
    }
}
