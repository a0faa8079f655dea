//! `--store` or `--server`: where a question is put.

use std::{cell::OnceCell, path::PathBuf};

use anyhow::Context;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::value::RawValue;
use tokio::runtime::Handle;

use crate::{
    api::{Address, CATALOG, Client, Format, Operation, Reply},
    audit::{Page, Progress, Query, Upload},
    config,
    store::{Order, Reader},
};

const TOKEN_VARIABLE: &str = "TIDELOG_TOKEN";

#[derive(clap::Args)]
pub struct Store {
    /// The log, as a path or a postgres:// URL; it may be in use [default: $TIDELOG_STORE, or tidelog.db]
    #[arg(long, value_name = "PATH")]
    store: Option<PathBuf>,
}

impl Store {
    pub fn location(&self) -> PathBuf {
        self.store
            .clone()
            .or_else(|| Self::from_environment().map(PathBuf::from))
            .unwrap_or(config::DEFAULT_STORE.into())
    }

    pub fn from_environment() -> Option<String> {
        std::env::var(config::STORE_VARIABLE).ok().filter(|location| !location.is_empty())
    }
}

#[derive(clap::Args)]
pub struct Source {
    #[command(flatten)]
    store: Store,
    /// Ask a running tidelog instead, such as http://localhost:8086. Over https it is sent $TIDELOG_TOKEN
    #[arg(long, value_name = "URL", conflicts_with = "store")]
    pub server: Option<Address>,
    /// The certificate by which an https server is trusted [default: the system's]
    #[arg(long, value_name = "FILE", requires = "server")]
    certificate_authority: Option<Upload>,
    #[arg(skip)]
    client: OnceCell<Client>,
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
            let token = std::env::var(TOKEN_VARIABLE).ok().map(|token| token.trim().to_owned());
            let connect =
                || Client::new(server.clone(), token, self.certificate_authority.as_ref().map(|it| &*it.text));
            if self.client.get().is_none() {
                self.client.set(connect()?).ok();
            }
            return self.client.get().expect("it was just set").perform(operation, parameters, format, progress).await;
        }
        let (work, reader) = ((operation.decode)(parameters.as_bytes())?, Reader::lazy(self.store.location())?);
        let progress = progress.clone();
        let run = move || Ok(Handle::current().block_on(work(reader, progress))?.render(format));
        tokio::task::spawn_blocking(run).await?
    }
}
