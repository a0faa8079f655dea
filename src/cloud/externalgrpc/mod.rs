//! Any provider that serves Cluster Autoscaler's `externalgrpc` protocol, of version 1.31 or 1.36.

mod client;
mod convert;
mod expander;
#[cfg(test)]
mod tests;
mod wire;

use std::{
    path::Path,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use client::Client;
pub use expander::GrpcExpander;
use tokio::sync::{Mutex, OnceCell};

use super::{Cloud, Description, SetupError};
use crate::model::*;

const POD_PRICES_LIFE: Duration = Duration::from_secs(3600);
const POD_PRICES_RETRY: Duration = Duration::from_secs(60);

pub struct ExternalGrpc {
    client: Client,
    gpu_label: OnceCell<Option<Str>>,
    /// The last that were read, and when to read them again.
    pod_prices: Mutex<(Option<PodPrices>, Instant)>,
}

impl ExternalGrpc {
    pub fn open(path: &Path) -> Result<Self, SetupError> {
        let client = Client::open(path).map_err(|problem| SetupError::BadConfig { path: path.to_owned(), problem })?;
        Ok(Self { client, gpu_label: OnceCell::new(), pod_prices: Mutex::new((None, Instant::now())) })
    }

    async fn gpu_label(&self) -> Option<Str> {
        let read = || async {
            let reply: Option<wire::GpuLabel> = self.client.optional("GPULabel", ()).await?;
            Ok::<_, Fault>(reply.map(|reply| Str::from(reply.label)).filter(|label| !label.is_empty()))
        };
        self.gpu_label.get_or_try_init(read).await.ok()?.clone()
    }

    async fn pod_prices(&self) -> Option<PodPrices> {
        let (prices, due) = &mut *self.pod_prices.lock().await;
        if Instant::now() >= *due {
            let probes = (self.probe(CPU, "1"), self.probe(MEMORY, "1Gi"), self.probe(GPU_RESOURCES[0], "1"));
            match tokio::try_join!(probes.0, probes.1, probes.2) {
                Ok((core, gib, gpu)) => {
                    *prices = core.zip(gib).zip(gpu).map(|((core, gib), gpu)| PodPrices { core, gib, gpu });
                    *due = Instant::now() + POD_PRICES_LIFE;
                }
                Err(fault) => {
                    tracing::debug!("The provider's pod prices cannot be read: {}", fault.message);
                    *due = Instant::now() + POD_PRICES_RETRY;
                }
            }
        }
        *prices
    }

    async fn probe(&self, resource: &str, amount: &str) -> Result<Option<Price>, Fault> {
        let (pod, (start, end)) = (Some(convert::probe_pod(resource, amount)), next_hour());
        let request = wire::PodPriceRequest { old_pod: pod.clone(), old_start: start, old_end: end, pod, start, end };
        self.client.optional("PricingPodPrice", request).await?.map(convert::price).transpose()
    }

    async fn node_price(&self, node: wire::NodeRef) -> Result<Option<Price>, Fault> {
        let (start, end) = next_hour();
        let request = wire::NodePriceRequest { node: Some(node), old_start: start, old_end: end, start, end };
        self.client.optional("PricingNodePrice", request).await?.map(convert::price).transpose()
    }

    async fn template(&self, group: &str) -> Result<Option<wire::Node>, Fault> {
        let request = wire::GroupId { id: group.into() };
        let reply: Option<wire::Template> = self.client.optional("NodeGroupTemplateNodeInfo", request).await?;
        Ok(reply.and_then(|reply| reply.node.or(reply.old_node)))
    }

    async fn overrides(&self, group: &str, defaults: GroupOptions) -> Result<GroupOverrides, Fault> {
        let request = wire::OptionsRequest { id: group.into(), defaults: Some(convert::options(defaults)) };
        let reply: Option<wire::OptionsReply> = self.client.optional("NodeGroupGetOptions", request).await?;
        let options = reply.and_then(|reply| reply.options);
        Ok(options.map(|options| convert::overrides(&options, defaults)).unwrap_or_default())
    }

    async fn change_target(&self, method: &'static str, Resize { group, from, to }: &Resize) -> Outcome {
        let delta = wire::Delta { delta: to.wrapping_sub(*from).cast_signed(), id: group.to_string() };
        self.client.write(method, delta, 1).await
    }
}

#[async_trait]
impl Cloud for ExternalGrpc {
    async fn catalog(&self) -> Result<Catalog, Fault> {
        self.client.optional::<(), ()>("Refresh", ()).await?;
        let groups = convert::groups(self.client.call("NodeGroups", ()).await?);
        let (gpu_label, pod_prices) = tokio::join!(self.gpu_label(), self.pod_prices());
        Ok(Catalog { groups, gpu_label, pod_prices, ..Catalog::default() })
    }

    async fn read(&self, group: &str) -> Result<GroupSize, Fault> {
        let request = wire::GroupId { id: group.into() };
        let wire::TargetSize { size } = self.client.call("NodeGroupTargetSize", request.clone()).await?;
        let target = size.try_into().map_err(|_| convert::malformed(format!("the target size is {size}")))?;
        let wire::Instances { instances } = self.client.call("NodeGroupNodes", request).await?;
        let instances = instances.into_iter().map(convert::instance).collect();
        Ok(GroupSize { target, instances, ..GroupSize::default() })
    }

    async fn describe(&self, group: &str, defaults: GroupOptions, node: Option<&Node>) -> Description {
        let (template, overrides) = tokio::join!(self.template(group), self.overrides(group, defaults));
        let price = match (&template, node) {
            (Ok(Some(template)), _) => self.node_price(convert::template_ref(template.clone())).await,
            (_, Some(node)) => {
                self.node_price(convert::node_ref(&node.provider_id, &node.name, &node.machine.labels)).await
            }
            (Ok(None), None) => Ok(None),
            (Err(fault), None) => Err(fault.clone()),
        };
        let template = template.and_then(|template| template.as_ref().map(convert::machine).transpose());
        Description { template, overrides, price }
    }

    async fn grow(&self, _: Uid, resize: &Resize) -> Outcome {
        self.change_target("NodeGroupIncreaseSize", resize).await
    }

    async fn cancel(&self, _: Uid, resize: &Resize) -> Outcome {
        self.change_target("NodeGroupDecreaseTargetSize", resize).await
    }

    async fn delete(&self, _: Uid, resize: &Resize, members: &[Member]) -> Outcome {
        let nodes = members.iter().map(convert::member_ref).collect();
        let request = wire::DeleteNodes { nodes, id: resize.group.to_string() };
        self.client.write("NodeGroupDeleteNodes", request, members.len()).await
    }

    fn advice(&self) -> String {
        format!(
            "check that it is running at {}, and the address and certificates in --cloud-config",
            self.client.address
        )
    }
}

fn next_hour() -> (Option<wire::Seconds>, Option<wire::Seconds>) {
    let now = chrono::Utc::now().timestamp();
    let at = |seconds| Some(wire::Seconds { seconds, nanos: 0 });
    (at(now), at(now + 3600))
}
