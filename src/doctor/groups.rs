//! Whether the provider answers, and each of its groups can be read, described and matched with its nodes.

use std::{collections::BTreeSet, sync::Arc};

use crate::{
    cloud::{
        self, Cloud,
        Finding::{self, *},
    },
    config::Config,
    engine::Input,
    model::*,
    report::{amount, count, list},
};

/// `news` is the cluster's nodes, if they could be listed.
pub async fn examine(config: &Config, news: Option<&[Input]>, report: &mut dyn FnMut(Finding)) -> Option<Catalog> {
    let opened = cloud::open(config).await.inspect_err(|error| report(Failed(error.to_string()))).ok()?;
    opened.notes.into_iter().for_each(|note| report(Warning(note)));
    let cloud: Arc<dyn Cloud> = opened.cloud;
    let nodes = news.map(|news| introduce(&*cloud, news));
    let away = |fault: &Fault| Failed(format!("The provider does not list its groups ({fault}): {}", cloud.advice()));
    let catalog = cloud.catalog().await.inspect_err(|fault| report(away(fault))).ok()?;
    if catalog.groups.is_empty() {
        report(Failed("The provider has no group: check --nodes and --node-group-auto-discovery".into()));
    }
    let checks = catalog.groups.keys().map(|id| group(config, &*cloud, &catalog, id, nodes.as_deref()));
    futures::future::join_all(checks).await.into_iter().flatten().for_each(&mut *report);
    let nameless: Vec<_> =
        nodes.iter().flatten().filter(|node| node.provider_id.is_empty()).map(|it| &it.name).collect();
    if !nameless.is_empty() {
        let advice = "run the cloud's controller manager, or give the kubelet --provider-id";
        report(Warning(format!("Nodes with no spec.providerID are in no group ({}): {advice}", list(nameless))));
    }
    cloud.examine(&catalog).await.into_iter().for_each(report);
    Some(catalog)
}

/// Returns the nodes, with their provider ids as the provider spells them.
fn introduce(cloud: &dyn Cloud, news: &[Input]) -> Vec<Node> {
    let seen = |mut news: Input| {
        cloud.see(&mut news);
        if let Input::Object(_, Object::Node(node)) = news { Some(*node) } else { None }
    };
    news.iter().cloned().filter_map(seen).collect()
}

async fn group(
    config: &Config,
    cloud: &dyn Cloud,
    catalog: &Catalog,
    id: &Str,
    nodes: Option<&[Node]>,
) -> Vec<Finding> {
    let title = catalog.names.get(id).map_or(format!("Group {id}"), |name| format!("Group {id} ({name})"));
    let size = match cloud.read(id).await {
        Ok(size) => size,
        Err(fault) => {
            return vec![Failed(format!(
                "{title} cannot be used ({fault}). If the cause is not plain, {}",
                cloud.advice()
            ))];
        }
    };
    let Bounds { min, max } = catalog.groups[id];
    let mut findings = vec![Passed(format!("{title} has a target of {}, within {min} to {max}", size.target))];
    if !(min..=max).contains(&size.target) {
        findings =
            vec![Warning(format!("{title} has a target of {}, outside {min} to {max}: check its limits", size.target))];
    }
    let members: Vec<_> =
        nodes.into_iter().flatten().filter(|node| size.instances.contains_key(&node.provider_id)).collect();
    let joined: BTreeSet<_> = members.iter().map(|node| &node.provider_id).collect();
    let strays = size.instances.iter().filter(|(id, state)| **state == InstanceState::Running && !joined.contains(id));
    let strays: Vec<_> = strays.map(|(id, _)| id).collect();
    if nodes.is_some() && !strays.is_empty() {
        findings.push(Failed(format!(
            "{title} runs {} with no node here ({}), which tidelog would delete: unless they are just starting, check \
             that the group is this cluster's",
            count(strays.len(), "instance"),
            list(strays),
        )));
    }
    let description = cloud.describe(id, config.policy.groups, members.first().copied()).await;
    let unread = |(part, fault)| {
        Failed(format!("{title}: its {part} cannot be read ({fault}): mend that, or {}", cloud.advice()))
    };
    findings.extend(description.faults().map(unread));
    findings.extend(template(&title, description.template, members.is_empty(), min));
    if description.price == Ok(None) && config.policy.scale_up.expanders.iter().any(|it| it.goes_by_price()) {
        findings.push(Failed(format!("{title} has no price for the expander: give one in --prices-file")));
    }
    findings
}

fn template(title: &str, template: Result<Option<Machine>, Fault>, is_empty: bool, min: u32) -> Option<Finding> {
    let advice = "let it be described, as its provider's page says, or keep a node in it";
    match template.ok()? {
        Some(Machine { capacity, .. }) => {
            let (cores, memory) = (amount(CPU, capacity.cpu), amount(MEMORY, capacity.memory));
            Some(Passed(format!("{title} makes nodes of {cores} CPUs and {memory}")))
        }
        None if is_empty => Some(Failed(format!("{title} has no template and no node, so it cannot grow: {advice}"))),
        None => (min == 0)
            .then(|| Warning(format!("{title} has no template, so only the log lets it grow from zero: {advice}"))),
    }
}
