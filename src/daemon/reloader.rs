//! Follows `--policy-file`. It is polled, since a mounted ConfigMap changes by a swap of links that watches miss.

use std::{path::Path, sync::Arc, time::Duration};

use super::{caller::Caller, driver::Message};
use crate::{config::Config, engine::Input, manifest::SizeLimit, model::*, report::scrub};

const PERIOD: Duration = Duration::from_secs(1);

pub type Reading = Result<Policy, Str>;

/// The policy that the flags and the file give now.
pub async fn read(config: &Config) -> Reading {
    let Some(path) = config.policy_file.clone() else { return Ok(config.policy.clone()) };
    let blame = |path: &Path, cause: String| scrub(&format!("--policy-file={}: {cause}", path.display()));
    let (text, path) = tokio::task::spawn_blocking(|| (SizeLimit::ORDINARY.read_file(&path), path))
        .await
        .expect("reading does not panic");
    config
        .policy_with(&text.map_err(|error| blame(&path, error.to_string()))?)
        .map_err(|error| blame(&path, error.to_string()))
}

/// A reading counts once it is had twice in a row, so that a file caught half written does not.
pub async fn follow(config: Config, mut told: Reading, caller: Arc<Caller>) {
    let mut last = told.clone();
    loop {
        tokio::time::sleep(PERIOD).await;
        let reading = read(&config).await;
        if reading == last && reading != told {
            told = reading.clone();
            caller.tell(Message::Input(Input::PolicyRefused(reading.as_ref().err().cloned())));
            reading.iter().for_each(|policy| caller.tell(Message::Input(Input::Policy(Box::new(policy.clone())))));
        }
        last = reading;
    }
}
