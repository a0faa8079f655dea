//! Whether the log can be opened and written, and is this cluster's.

use crate::{
    cloud::Finding::{self, *},
    config::Config,
    model::Uid,
    store::{Location, Reader, Trouble},
};

pub async fn examine(config: &Config, cluster: Option<Uid>) -> Finding {
    let location = match Location::at(&config.store) {
        Ok(location) => location,
        Err(error) => return Failed(format!("The log {} {}", error.location, error.trouble)),
    };
    match check(config, &location, cluster).await {
        Ok(true) => Passed(format!("The log {location} can be used")),
        Ok(false) => Passed(format!("The log {location} is not there yet, and will be made")),
        Err(trouble) => Failed(format!("The log {location} {trouble}")),
    }
}

/// Returns whether there is a log already.
async fn check(config: &Config, location: &Location, cluster: Option<Uid>) -> Result<bool, Trouble> {
    let read = async { Reader::open(&config.store).await?.read(async |view| Ok(view.cluster())).await };
    let found = match read.await.map_err(|error| error.trouble) {
        Err(Trouble::Missing) => None,
        found => Some(found?),
    };
    if let Some((found, expected)) = found.zip(cluster).filter(|(found, expected)| found != expected) {
        return Err(Trouble::OtherCluster { found, expected });
    }
    location.require_writable().await?;
    Ok(found.is_some())
}
