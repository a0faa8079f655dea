//! Bearer tokens.

use std::{path::Path, time::Duration};

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use serde::Deserialize;

use super::{Client, Expiring, Request, Signer, fault, lenient};
use crate::{cloud::setup::read_file, model::Fault};

#[async_trait]
pub trait TokenSource: Send + Sync {
    /// A token, and its life.
    async fn fetch(&self) -> Result<(String, Duration), Fault>;
}

pub struct Bearer<S> {
    source: S,
    token: Expiring<String>,
}

impl<S> Bearer<S> {
    pub fn new(source: S) -> Self {
        Self { source, token: Expiring::default() }
    }
}

#[async_trait]
impl<S: TokenSource> Signer for Bearer<S> {
    async fn sign(&self, request: &mut Request) -> Result<(), Fault> {
        *request = request.clone().bearer(&self.token.get(self.source.fetch()).await?);
        Ok(())
    }

    fn expire(&self) -> bool {
        self.token.revoke();
        true
    }
}

/// Makes a request that is answered as OAuth 2 says.
pub async fn oauth_token(client: &Client, request: Request) -> Result<(String, Duration), Fault> {
    #[derive(Deserialize)]
    struct Grant {
        access_token: String,
        #[serde(deserialize_with = "lenient")]
        expires_in: u64,
    }
    let Grant { access_token, expires_in } = client.json(request).await?;
    Ok((access_token, Duration::from_secs(expires_in)))
}

/// Read at each use, since the kubelet replaces it.
pub fn file_token(setting: &str, path: &Path) -> Result<String, Fault> {
    Ok(read_file(setting, path).map_err(|cause| fault("BadCredentials", cause))?.trim().to_owned())
}

pub fn life_until(expiry: DateTime<Utc>) -> Duration {
    (expiry - Utc::now()).to_std().unwrap_or_default()
}
