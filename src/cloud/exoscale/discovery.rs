//! Which pools are this cluster's: those that own one of its nodes, and those that `--nodes` names.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use tokio::time::timeout;

use super::{Exoscale, PREFIX, api, optional, provider_id};
use crate::{cloud::native::Listing, model::*};

/// The longest that one pool holds the list up.
const POOL_DEADLINE: Duration = Duration::from_secs(3);
/// The maximum of a pool that no flag names, where the account has no quota.
const MAX_WITHOUT_QUOTA: u32 = 1000;

#[derive(Default)]
pub struct Discovery {
    /// For each node's instance, the pool that owns it, if any does.
    owners: BTreeMap<Str, Option<String>>,
    quota: Option<u32>,
}

impl Discovery {
    pub async fn list(&mut self, cloud: &Exoscale) -> Result<Listing, Fault> {
        let doubt = self.trace_nodes(cloud).await?;
        let nodepools = cloud.nodepools().await?;
        let mut pools: BTreeSet<_> = self.owners.values().flatten().chain(cloud.names().keys()).cloned().collect();
        let mut listing = Listing::default();
        let mut names = identify(cloud, &pools, &nodepools).await;
        let mut named = BTreeMap::new();
        for (name, bounds) in &cloud.named {
            let found = resolve(cloud, name, &names, &nodepools).await;
            if found.is_empty() {
                listing.warnings.push(format!(
                    "--nodes names {name}, which is no pool of this cluster: give an instance pool's id to be sure of it"
                ));
            }
            named.extend(found.into_iter().map(|pool| (pool, *bounds)));
        }
        names.extend(
            identify(cloud, &named.keys().filter(|id| !pools.contains(*id)).cloned().collect(), &nodepools).await,
        );
        pools.extend(named.keys().cloned());
        if let Some(fault) = doubt.filter(|_| pools.is_empty()) {
            return Err(fault);
        }
        let max = if pools.len() > named.len() { self.quota(cloud).await? } else { 0 };
        for pool in pools {
            listing.discover(&pool, Ok(named.get(&pool).copied().unwrap_or(Bounds { min: 1, max })));
        }
        listing.names = names.iter().map(|(id, name)| (id.as_str().into(), name.as_str().into())).collect();
        *cloud.names() = names;
        Ok(listing)
    }

    /// One node's pool accounts for all of its members. Returns the fault of a node that could not be traced.
    async fn trace_nodes(&mut self, cloud: &Exoscale) -> Result<Option<Fault>, Fault> {
        let (nodes, mut doubt) = (cloud.roster.instances().await?, None);
        // Members whose nodes are yet to join are kept, or each scan in which some do would look one up.
        let in_use: BTreeSet<_> = nodes.iter().filter_map(|node| self.owners.get(node)?.clone()).collect();
        self.owners.retain(|id, pool| nodes.contains(id) || pool.as_ref().is_some_and(|it| in_use.contains(it)));
        for node in &nodes {
            let Some(id) = node.strip_prefix(PREFIX).filter(|_| !self.owners.contains_key(node)) else { continue };
            let manager = match cloud.client.json::<api::Instance>(cloud.get("get-instance", &["instance", id])).await {
                Ok(instance) => instance.manager.filter(|manager| manager.r#type == "instance-pool"),
                Err(error) if error.is_not_found() => None,
                Err(error) => {
                    doubt = Some(error.fault);
                    break;
                }
            };
            let pool = manager.map(|manager| manager.id);
            if let Some(id) = &pool
                && let Ok(Ok(found)) = timeout(POOL_DEADLINE, cloud.pool(id)).await
            {
                self.owners.retain(|id, owner| *owner != pool || nodes.contains(id));
                self.owners.extend(found.instances.iter().map(|member| (provider_id(&member.id), pool.clone())));
            }
            self.owners.insert(node.clone(), pool);
        }
        Ok(doubt)
    }

    async fn quota(&mut self, cloud: &Exoscale) -> Result<u32, Fault> {
        let read = cloud.quota().await.map(|quota| u32::try_from(quota.limit).unwrap_or(MAX_WITHOUT_QUOTA).max(1));
        Ok(*self.quota.insert(read.or_else(|error| self.quota.ok_or(error))?))
    }
}

/// The names of those of the pools that can be read. That of an SKS pool is its nodepool's.
async fn identify(cloud: &Exoscale, pools: &BTreeSet<String>, nodepools: &[api::Nodepool]) -> BTreeMap<String, String> {
    let mut lookups = Vec::new();
    for id in pools {
        let nodepool = nodepools.iter().find(|nodepool| nodepool.pool() == Some(id));
        let known = nodepool.map(|nodepool| nodepool.name.clone()).or_else(|| cloud.names().get(id).cloned());
        lookups.push(async move {
            let name = if let Some(name) = known {
                name
            } else {
                timeout(POOL_DEADLINE, cloud.pool(id)).await.ok()?.ok()?.name
            };
            Some((id.clone(), name))
        });
    }
    futures::future::join_all(lookups).await.into_iter().flatten().collect()
}

/// The pools that a flag means. Another cluster's pool of the same name must not be among them: its instances have
/// no nodes here, and would be deleted.
async fn resolve(
    cloud: &Exoscale,
    name: &str,
    ours: &BTreeMap<String, String>,
    nodepools: &[api::Nodepool],
) -> Vec<String> {
    if name.parse::<Uid>().is_ok() {
        let nodepool = nodepools.iter().find(|nodepool| nodepool.id == name);
        return vec![nodepool.and_then(api::Nodepool::pool).unwrap_or(name).into()];
    }
    let is_ours = |nodepool: &&api::Nodepool| nodepool.pool().is_some_and(|pool| ours.contains_key(pool));
    let clusters: BTreeSet<_> = nodepools.iter().filter(is_ours).map(|nodepool| &nodepool.cluster).collect();
    let siblings = nodepools.iter().filter(|nodepool| nodepool.name == name && clusters.contains(&nodepool.cluster));
    let known = ours.iter().filter(|(_, known)| *known == name).map(|(id, _)| id.as_str());
    let found: Vec<_> = known.chain(siblings.filter_map(api::Nodepool::pool)).map(str::to_owned).collect();
    if !found.is_empty() {
        return found;
    }
    let all = optional(cloud.client.json::<api::Pools>(cloud.get("list-instance-pools", &["instance-pool"])).await);
    let mut namesakes = all.ok().flatten().map(|all| all.instance_pools).unwrap_or_default();
    namesakes.retain(|pool| pool.name == name && pool.manager.is_none());
    match &namesakes[..] {
        [only] if only.size == 0 => vec![only.id.clone()],
        _ => Vec::new(),
    }
}
