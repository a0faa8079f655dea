//! `--store` or `--server`: where a question is put.

use std::path::PathBuf;

use anyhow::Context;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use tokio::runtime::Handle;

use crate::{
    api::{CATALOG, Client, Format, Operation, Reply},
    audit::{Page, Progress, Query},
    config,
    store::{Order, Reader},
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
    /// Puts the catalog's question of this name, and reads its JSON.
    pub async fn ask<T: DeserializeOwned>(&self, name: &str, question: &impl Serialize) -> anyhow::Result<T> {
        let operation = CATALOG.iter().find(|operation| operation.name == name).expect("the catalog has it");
        let parameters = serde_urlencoded::to_string(question)?;
        let reply = self.perform(operation, parameters, Format::Json, &Progress::default()).await?;
        serde_json::from_str(&reply.body).context("the answer cannot be read (use the server's version of tidelog)")
    }

    /// Hands `take` each page of events as JSON, oldest first. Returns the query for what is recorded later.
    pub async fn each_page(
        &self,
        query: Query,
        mut take: impl FnMut(&[&str]) -> anyhow::Result<()>,
    ) -> anyhow::Result<Query> {
        let mut query = Query { order: Order::Oldest, limit: Some(Query::MAX_LIMIT), ..query };
        loop {
            let page: Page<Box<RawValue>> = self.ask("events", &query).await?;
            take(&page.items.iter().map(|event| event.get()).collect::<Vec<_>>())?;
            query = query.after(&page);
            if page.next.is_none() {
                return Ok(query);
            }
        }
    }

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
