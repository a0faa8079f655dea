//! `--store` or `--server`: where a question is put.

use std::path::PathBuf;

use tokio::runtime::Handle;

use crate::{
    api::{Client, Format, Operation, Reply},
    audit::Progress,
    config,
    store::Reader,
};

#[derive(clap::Args)]
pub struct Source {
    /// The log; it may be in use
    #[arg(long, value_name = "PATH", default_value = config::DEFAULT_STORE)]
    pub store: PathBuf,
    /// Ask a running tidelog instead, such as http://localhost:8086
    #[arg(long, value_name = "URL", conflicts_with = "store")]
    pub server: Option<Client>,
}

impl Source {
    /// `parameters` are encoded as the operation takes them.
    pub async fn perform(
        &self,
        operation: &Operation,
        parameters: String,
        format: Format,
        progress: &Progress,
    ) -> anyhow::Result<Reply> {
        if let Some(server) = &self.server {
            return server.perform(operation, parameters, format, progress).await;
        }
        let (work, reader) = ((operation.decode)(parameters.as_bytes())?, Reader::lazy(&self.store)?);
        let progress = progress.clone();
        let run = move || Ok(Handle::current().block_on(work(reader, progress))?.render(format));
        tokio::task::spawn_blocking(run).await?
    }
}
