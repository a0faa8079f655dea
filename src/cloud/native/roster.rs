//! The provider ids of the cluster's nodes, for providers that go by them.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use tokio::{sync::watch, time::timeout};

use crate::{cloud::rest::fault, engine::Input, model::*};

const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Roster(watch::Sender<Nodes>);

/// Provider ids by node name.
#[derive(Default)]
struct Nodes {
    listed: Option<BTreeMap<Str, Str>>,
    /// What a list that is under way has brought.
    listing: Option<BTreeMap<Str, Str>>,
}

impl Roster {
    pub fn see(&self, news: &Input) {
        let edit = |change: &dyn Fn(&mut BTreeMap<Str, Str>)| {
            self.0.send_modify(|nodes| nodes.listed.iter_mut().chain(&mut nodes.listing).for_each(change));
        };
        match news {
            Input::Listing(Source::Nodes) => self.0.send_modify(|nodes| nodes.listing = Some(BTreeMap::new())),
            Input::Listed(Source::Nodes) => {
                self.0.send_modify(|nodes| nodes.listed = nodes.listing.take().or(nodes.listed.take()));
            }
            Input::Object(_, Object::Node(node)) => {
                edit(&|ids| _ = ids.insert(node.name.clone(), node.provider_id.clone()))
            }
            Input::ObjectGone(id) if id.source == Source::Nodes => edit(&|ids| _ = ids.remove(&id.key.name)),
            _ => {}
        }
    }

    /// Waits for the first list, so that a cluster is never taken for an empty one.
    pub async fn instances(&self) -> Result<BTreeSet<Str>, Fault> {
        let mut nodes = self.0.subscribe();
        match timeout(PATIENCE, nodes.wait_for(|nodes| nodes.listed.is_some())).await {
            Ok(Ok(nodes)) => Ok(nodes.listed.iter().flat_map(BTreeMap::values).cloned().collect()),
            _ => Err(fault("NodesUnlisted", "the cluster's nodes have not been listed yet")),
        }
    }
}
