//! Makes the engine's outside calls, each in a task of its own, and brings back their replies.

use std::{
    collections::BTreeMap,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use tokio::{runtime::Handle, sync::mpsc};
use tracing::{info, warn};

use super::driver::Message;
use crate::{
    cloud::{Cloud, GrpcExpander},
    cluster::{Cluster, Leadership},
    engine::{Command, Input},
    model::*,
    report::printable,
};

pub struct Caller {
    cluster: Cluster,
    leadership: Leadership,
    cloud: Arc<dyn Cloud>,
    expander: Option<Arc<GrpcExpander>>,
    engine: mpsc::UnboundedSender<Message>,
    runtime: Handle,
    provider_away: AtomicBool,
    /// For each group, its last details and the parts of them that could not be read.
    described: Mutex<BTreeMap<Str, (GroupDetails, Vec<&'static str>)>>,
}

impl Caller {
    pub fn new(
        cluster: Cluster,
        leadership: Leadership,
        cloud: Arc<dyn Cloud>,
        expander: Option<Arc<GrpcExpander>>,
        engine: mpsc::UnboundedSender<Message>,
    ) -> Self {
        let (provider_away, described) = Default::default();
        Self { cluster, leadership, cloud, expander, engine, runtime: Handle::current(), provider_away, described }
    }

    pub fn send(self: &Arc<Self>, command: Command) {
        let caller = self.clone();
        self.runtime.spawn(async move { caller.tell(Message::Input(caller.answer(command).await)) });
    }

    pub fn tell(&self, message: Message) {
        // An engine that has stopped needs no news.
        self.engine.send(message).ok();
    }

    /// News from the cluster, as the engine is to have it.
    pub fn relay(&self, mut news: Input) -> Input {
        self.cloud.see(&mut news);
        news
    }

    pub fn provider_is_away(&self) -> bool {
        self.provider_away.load(Ordering::Relaxed)
    }

    async fn answer(&self, command: Command) -> Input {
        if let Some(reply) = self.cluster.answer(&command, &self.leadership).await {
            return self.relay(reply);
        }
        match command {
            Command::ReadCatalog => Input::Catalog(self.catalog().await),
            Command::ReadGroup(group) => Input::GroupSize(group.clone(), self.cloud.read(&group).await),
            Command::DescribeGroup { group, defaults, node } => {
                let details = self.describe(&group, defaults, node.as_deref()).await;
                Input::GroupDetails(group, details.map(Box::new))
            }
            Command::Consult(question) => Input::Advice(match &self.expander {
                Some(expander) => expander.ask(&question).await,
                None => Err(Fault::other("NotAsked", "there is no --grpc-expander-url")),
            }),
            Command::Act(intent) => Input::Finished(intent.id, self.act(&intent).await),
            Command::Inspect(_) | Command::ListNodes => unreachable!("the cluster answers {command:?}"),
        }
    }

    async fn catalog(&self) -> Result<Catalog, Fault> {
        let catalog = self.cloud.catalog().await;
        match (&catalog, self.provider_away.swap(catalog.is_err(), Ordering::Relaxed)) {
            (Err(fault), false) => warn!("Waiting for the cloud provider ({fault}): {}", self.cloud.advice()),
            (Ok(_), true) => info!("The cloud provider answers"),
            _ => {}
        }
        catalog
    }

    async fn describe(&self, group: &Str, defaults: GroupOptions, node: Option<&Node>) -> Result<GroupDetails, Fault> {
        let description = self.cloud.describe(group, defaults, node).await;
        let faults: Vec<_> = description.faults().map(|(part, fault)| (part, fault.clone())).collect();
        let mut described = self.described.lock().expect("no holder of the lock panics");
        let known = described.get(group);
        let details = description.or_known(known.map(|(details, _)| details))?;
        for (part, fault) in faults.iter().filter(|(part, _)| !known.is_some_and(|(_, failed)| failed.contains(part))) {
            warn!("The provider does not give the {part} of group {}: {fault}", printable(group));
        }
        described.insert(group.clone(), (details.clone(), faults.into_iter().map(|(part, _)| part).collect()));
        Ok(details)
    }

    async fn act(&self, Intent { id, action, .. }: &Intent) -> Outcome {
        match action {
            _ if !self.leadership.may_act() => {
                Outcome::Failed(Fault::other("NotLeader", "the Lease is no longer held"))
            }
            Action::Grow(resize) => self.cloud.grow(*id, resize).await,
            Action::Cancel(resize) => self.cloud.cancel(*id, resize).await,
            Action::Delete { resize, members } => self.cloud.delete(*id, resize, members).await,
            _ => unreachable!("the cluster answers {action:?}"),
        }
    }
}
