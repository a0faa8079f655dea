//! A provider with its writes taken away.

use std::sync::Arc;

use async_trait::async_trait;

use super::{Cloud, Description, Finding};
use crate::{engine::Input, model::*};

pub struct ReadOnly(pub Arc<dyn Cloud>);

#[async_trait]
impl Cloud for ReadOnly {
    async fn catalog(&self) -> Result<Catalog, Fault> {
        self.0.catalog().await
    }

    async fn read(&self, group: &str) -> Result<GroupSize, Fault> {
        self.0.read(group).await
    }

    async fn describe(&self, group: &str, defaults: GroupOptions, node: Option<&Node>) -> Description {
        self.0.describe(group, defaults, node).await
    }

    async fn grow(&self, _: Uid, _: &Resize) -> Outcome {
        refused()
    }

    async fn cancel(&self, _: Uid, _: &Resize) -> Outcome {
        refused()
    }

    async fn delete(&self, _: Uid, _: &Resize, _: &[Member]) -> Outcome {
        refused()
    }

    fn advice(&self) -> String {
        self.0.advice()
    }

    fn see(&self, news: &mut Input) {
        self.0.see(news);
    }

    async fn examine(&self, catalog: &Catalog) -> Vec<Finding> {
        self.0.examine(catalog).await
    }
}

fn refused() -> Outcome {
    Outcome::Failed(Fault::other("ReadOnly", "not sent, because of --dry-run"))
}
