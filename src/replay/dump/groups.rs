//! The node groups of a dump, which no cloud is there to list: a file names them, and labels tell their members.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::DumpGroup;
use crate::{model::*, scenario, sim::GroupSpec};

/// By name, each with its nodes' provider ids.
pub struct Groups(BTreeMap<Str, (GroupSpec, BTreeSet<Str>)>);

impl Groups {
    pub fn read(text: &str, nodes: &[&Node]) -> Result<Self, String> {
        let mut entries = scenario::group_entries(text)?;
        let mut members = vec![Vec::new(); entries.len()];
        for node in nodes {
            group_of(node, &entries)?.into_iter().for_each(|at| members[at].push(*node));
        }
        for ((entry, _), members) in entries.iter_mut().zip(&members) {
            if let (Some(fields), Some(node)) = (entry.as_object_mut(), members.first())
                && !fields.contains_key("capacity")
            {
                // With no template, new nodes are learnt from those that it has.
                let Resources { cpu, memory, .. } = node.machine.capacity;
                fields.insert("capacity".into(), json!({"cpu": format!("{cpu}m"), "memory": memory.to_string()}));
                fields.insert("noTemplate".into(), json!(true));
            }
        }
        let ids = |nodes: Vec<&Node>| nodes.iter().map(|node| node.provider_id.clone()).collect();
        let groups = scenario::group_specs(&entries)?.into_iter().zip(members).filter(|(spec, _)| spec.managed);
        Ok(Self(groups.map(|(spec, nodes)| (spec.name.clone(), (spec, ids(nodes)))).collect()))
    }

    pub fn catalog(&self) -> Catalog {
        Catalog {
            groups: self.0.iter().map(|(name, (spec, _))| (name.clone(), spec.bounds)).collect(),
            ..Catalog::default()
        }
    }

    pub fn size(&self, group: &str) -> GroupSize {
        let (_, members) = &self.0[group];
        let instances = members.iter().map(|id| (id.clone(), InstanceState::Running)).collect();
        GroupSize { target: members.len() as u32, instances, ..GroupSize::default() }
    }

    pub fn details(&self, group: &str) -> GroupDetails {
        self.0[group].0.details.clone()
    }

    pub fn summary(&self) -> Vec<DumpGroup> {
        let describe = |(spec, members): &(GroupSpec, BTreeSet<Str>)| DumpGroup {
            name: spec.name.clone(),
            bounds: spec.bounds,
            nodes: members.len(),
        };
        self.0.values().map(describe).collect()
    }
}

/// The position of the entry that claims the node most closely.
fn group_of(node: &Node, entries: &[(Value, u64)]) -> Result<Option<usize>, String> {
    let mut claims: Vec<_> =
        entries.iter().enumerate().filter_map(|(at, (it, _))| Some((claim(it, node)?, at))).collect();
    claims.sort_unstable();
    match claims[..] {
        [.., (close, one), (closest, other)] if close == closest => {
            let [(one, _), (other, line)] = [one, other].map(|at| &entries[at]);
            Err(format!(
                "line {line}: node {} matches both {} and {}: give them `labels` that tell them apart",
                node.name, one["name"], other["name"]
            ))
        }
        _ => Ok(claims.last().map(|(_, at)| *at)),
    }
}

/// The number of its labels, if the node has them all. Without labels, the length of its name, if the node's begins so.
fn claim(entry: &Value, node: &Node) -> Option<(usize, usize)> {
    match entry["labels"].as_object().filter(|labels| !labels.is_empty()) {
        Some(labels) => {
            let has = |(key, value): (&String, &Value)| node.machine.labels.get(key).is_some_and(|it| *value == **it);
            labels.iter().all(has).then_some((labels.len(), 0))
        }
        None => {
            let name = entry["name"].as_str()?;
            node.name.strip_prefix(name)?.starts_with('-').then_some((0, name.len()))
        }
    }
}
