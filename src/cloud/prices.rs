//! A provider with the prices of `--prices-file` laid over its own.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard},
};

use async_trait::async_trait;
use serde::Deserialize;

use super::{Cloud, Description, Finding, SetupError};
use crate::{
    config::{Config, Provider},
    engine::Input,
    manifest::{self, Repeats, SizeLimit},
    model::*,
    report::{printable, scrub},
    scenario::Money,
};

pub struct Priced {
    cloud: Arc<dyn Cloud>,
    path: PathBuf,
    /// Whether only this file can give the price expander what it needs.
    needs_pods: bool,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    prices: Prices,
    names: BTreeMap<Str, Str>,
    complaints: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Prices {
    /// By id or display name.
    groups: BTreeMap<Str, Money>,
    pods: Option<Rates>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rates {
    core: Money,
    gib: Money,
    gpu: Option<Money>,
}

impl Priced {
    pub fn over(cloud: Arc<dyn Cloud>, config: &Config) -> Result<Arc<dyn Cloud>, SetupError> {
        let unpriced = config.provider.filter(|provider| *provider != Provider::ExternalGrpc);
        let chain = &config.policy.scale_up.expanders;
        let unpriced = unpriced.filter(|_| chain.iter().any(|it| it.goes_by_price()));
        let Some(path) = config.cloud.prices.clone() else {
            let problem = "it tells no prices, so this expander needs --prices-file".into();
            return unpriced.map_or(Ok(cloud), |provider| Err(SetupError::Unusable { provider, problem }));
        };
        let needs_pods = unpriced.is_some() && chain.contains(&Expander::Price);
        let prices =
            read(&path, needs_pods).map_err(|problem| SetupError::BadPrices { path: path.clone(), problem })?;
        Ok(Arc::new(Self { cloud, path, needs_pods, held: Mutex::new(Held { prices, ..Held::default() }) }))
    }

    fn held(&self) -> MutexGuard<'_, Held> {
        self.held.lock().expect("no holder of the lock panics")
    }

    /// Reads the file again, since a mounted ConfigMap changes in place.
    fn refresh(&self, catalog: &mut Catalog) {
        let Held { prices, names, complaints: said } = &mut *self.held();
        let mut complaints = Vec::new();
        match read(&self.path, self.needs_pods) {
            Ok(fresh) => *prices = fresh,
            Err(problem) => complaints.push(format!("The last good prices stay in force, as --prices-file: {problem}")),
        }
        let is_known = |key: &Str| catalog.groups.contains_key(key) || catalog.names.values().any(|name| name == key);
        let strays = prices.groups.keys().filter(|key| !is_known(key));
        complaints
            .extend(strays.map(|key| format!("--prices-file names {key}, which is no group's id or display name")));
        complaints.iter().filter(|it| !said.contains(it)).for_each(|it| tracing::warn!("{}", printable(it)));
        (*names, *said) = (catalog.names.clone(), complaints);
        if let Some(Rates { core, gib, gpu }) = &prices.pods {
            let gpu = gpu.as_ref().map_or(Price(0), |gpu| gpu.0);
            catalog.pod_prices = Some(PodPrices { core: core.0, gib: gib.0, gpu });
        }
    }

    fn price(&self, group: &str) -> Option<Price> {
        let Held { prices, names, .. } = &*self.held();
        Some(prices.groups.get(group).or_else(|| prices.groups.get(names.get(group)?))?.0)
    }
}

fn read(path: &Path, needs_pods: bool) -> Result<Prices, String> {
    let text = SizeLimit::ORDINARY.read_file(path).map_err(|error| error.to_string())?;
    let prices = manifest::single_document(&text, Repeats::Error).map_err(|it| scrub(&it.to_string()).to_string())?;
    match prices {
        None => Err("is empty: expected `groups`, a map from group to hourly price".into()),
        Some(Prices { pods: None, .. }) if needs_pods => {
            Err("the price expander needs `pods`, the hourly worth of a `core` and a `gib`".into())
        }
        Some(prices) => Ok(prices),
    }
}

#[async_trait]
impl Cloud for Priced {
    async fn catalog(&self) -> Result<Catalog, Fault> {
        let mut catalog = self.cloud.catalog().await?;
        self.refresh(&mut catalog);
        Ok(catalog)
    }

    async fn read(&self, group: &str) -> Result<GroupSize, Fault> {
        self.cloud.read(group).await
    }

    async fn describe(&self, group: &str, defaults: GroupOptions, node: Option<&Node>) -> Description {
        let description = self.cloud.describe(group, defaults, node).await;
        Description { price: self.price(group).map_or(description.price, |price| Ok(Some(price))), ..description }
    }

    async fn grow(&self, token: Uid, resize: &Resize) -> Outcome {
        self.cloud.grow(token, resize).await
    }

    async fn cancel(&self, token: Uid, resize: &Resize) -> Outcome {
        self.cloud.cancel(token, resize).await
    }

    async fn delete(&self, token: Uid, resize: &Resize, members: &[Member]) -> Outcome {
        self.cloud.delete(token, resize, members).await
    }

    fn advice(&self) -> String {
        self.cloud.advice()
    }

    fn see(&self, news: &mut Input) {
        self.cloud.see(news);
    }

    async fn examine(&self, catalog: &Catalog) -> Vec<Finding> {
        let mut findings = self.cloud.examine(catalog).await;
        findings.extend(self.held().complaints.iter().cloned().map(Finding::Warning));
        findings
    }
}
