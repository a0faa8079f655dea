//! Between the protocol's messages and the model.

use std::collections::BTreeMap;

use super::wire;
use crate::{manifest, model::*, report::scrub};

/// How Cluster Autoscaler tells a provider that a node stands in for an instance that has none.
const STAND_IN_ANNOTATION: &str = "k8s.io/cluster-autoscaler/fake-node-reason";

pub fn malformed(what: impl AsRef<str>) -> Fault {
    Fault::other("MalformedReply", scrub(what.as_ref()))
}

pub fn groups(reply: wire::Groups) -> BTreeMap<Str, Bounds> {
    let size = |size: i32| size.max(0).unsigned_abs();
    let bounds = |group: &wire::Group| Bounds { min: size(group.min_size), max: size(group.max_size) };
    reply.groups.iter().map(|group| (group.id.as_str().into(), bounds(group))).collect()
}

pub fn instance(wire::Instance { id, status }: wire::Instance) -> (Str, InstanceState) {
    let wire::InstanceStatus { state, error } = status.unwrap_or_default();
    let state = match (state, error.filter(|error| !error.code.is_empty())) {
        (wire::STATE_CREATING, Some(error)) => InstanceState::Failed(Box::new(Fault {
            kind: if error.class == wire::CLASS_OUT_OF_RESOURCES {
                FaultKind::OutOfResources
            } else {
                FaultKind::Other
            },
            code: scrub(&error.code),
            message: scrub(&error.message),
        })),
        (wire::STATE_CREATING, None) => InstanceState::Creating,
        (wire::STATE_DELETING, _) => InstanceState::Deleting,
        _ => InstanceState::Running,
    };
    (id.into(), state)
}

pub fn machine(node: &wire::Node) -> Result<Machine, Fault> {
    let resources = |list: &BTreeMap<String, wire::Quantity>| {
        manifest::resources(list.iter().map(|(name, quantity)| (name.as_str(), quantity.text.as_str())))
            .map_err(|error| malformed(format!("the template's resources: {error}")))
    };
    let taint = |taint: &wire::Taint| {
        let effect = match taint.effect.as_str() {
            "NoSchedule" => Effect::NoSchedule,
            "PreferNoSchedule" => Effect::PreferNoSchedule,
            "NoExecute" => Effect::NoExecute,
            other => return Err(malformed(format!("the template's taint {} has the effect {other:?}", taint.key))),
        };
        Ok(Taint { key: taint.key.as_str().into(), value: taint.value.as_str().into(), effect })
    };
    let labels = node.metadata.labels.iter().filter(|(key, _)| *key != HOSTNAME_LABEL);
    Ok(manifest::machine(
        labels.map(|(key, value)| (Str::from(key.as_str()), Str::from(value.as_str()))).collect(),
        node.spec.taints.iter().map(taint).collect::<Result<Vec<_>, _>>()?,
        resources(&node.status.capacity)?,
        resources(&node.status.allocatable)?,
    ))
}

pub fn template_ref(wire::Node { metadata, spec, .. }: wire::Node) -> wire::NodeRef {
    let wire::Metadata { name, labels, annotations, .. } = metadata;
    wire::NodeRef { provider_id: spec.provider_id, name, labels, annotations }
}

pub fn node_ref(provider_id: &str, name: &str, labels: &Labels) -> wire::NodeRef {
    let labels = labels.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect();
    wire::NodeRef { provider_id: provider_id.into(), name: name.into(), labels, annotations: BTreeMap::new() }
}

pub fn member_ref(member: &Member) -> wire::NodeRef {
    let mut node = node_ref(&member.instance, member.node.as_ref().unwrap_or(&member.instance), &member.labels);
    if member.node.is_none() {
        let reason = if member.failed { "create-error" } else { "unregistered" };
        node.annotations.insert(STAND_IN_ANNOTATION.into(), reason.into());
    }
    node
}

pub fn options(defaults: GroupOptions) -> wire::Options {
    let old = |span: Span| Some(wire::Nanoseconds { nanos: span.0.saturating_mul(1_000_000) });
    let new = |span: Span| Some(wire::Seconds { seconds: span.0 / 1000, nanos: (span.0 % 1000) as i32 * 1_000_000 });
    wire::Options {
        utilisation_threshold: defaults.utilisation_threshold.to_f64(),
        gpu_utilisation_threshold: defaults.gpu_utilisation_threshold.to_f64(),
        old_unneeded_time: old(defaults.unneeded_time),
        old_unready_time: old(defaults.unready_time),
        old_provision_time: old(defaults.provision_time),
        zero_or_max: defaults.zero_or_max,
        ignore_daemon_utilisation: defaults.ignore_daemon_utilisation,
        unneeded_time: new(defaults.unneeded_time),
        unready_time: new(defaults.unready_time),
        provision_time: new(defaults.provision_time),
    }
}

/// Where `options` depart from the `defaults` that were sent.
pub fn overrides(options: &wire::Options, defaults: GroupOptions) -> GroupOverrides {
    let ratio = |fraction, default| Some(Ratio::from_f64(fraction)).filter(|ratio| *ratio != default);
    // A server may change the field that it knows and echo the other, so either can be the one that differs.
    let span = |new: Option<wire::Seconds>, old: Option<wire::Nanoseconds>, default| {
        let new = new.map(|new| Span::seconds(new.seconds) + Span::millis(i64::from(new.nanos) / 1_000_000));
        let old = old.map(|old| Span::millis(old.nanos / 1_000_000));
        new.into_iter().chain(old).find(|span| *span != default && *span >= Span::ZERO)
    };
    // On the wire, false looks like a field that the server has never heard of.
    let knows_switches = options.unneeded_time.or(options.unready_time).or(options.provision_time).is_some();
    let switch = |on: bool, default| Some(on).filter(|on| *on != default && (*on || knows_switches));
    GroupOverrides {
        utilisation_threshold: ratio(options.utilisation_threshold, defaults.utilisation_threshold),
        gpu_utilisation_threshold: ratio(options.gpu_utilisation_threshold, defaults.gpu_utilisation_threshold),
        unneeded_time: span(options.unneeded_time, options.old_unneeded_time, defaults.unneeded_time),
        unready_time: span(options.unready_time, options.old_unready_time, defaults.unready_time),
        // Zero is a Go struct's unset field, and would give up on every new node at once.
        provision_time: span(options.provision_time, options.old_provision_time, defaults.provision_time)
            .filter(|span| *span > Span::ZERO),
        startup_time: None,
        ignore_daemon_utilisation: switch(options.ignore_daemon_utilisation, defaults.ignore_daemon_utilisation),
        zero_or_max: switch(options.zero_or_max, defaults.zero_or_max),
    }
}

/// A pod that requests one thing, to learn its price.
pub fn probe_pod(resource: &str, amount: &str) -> wire::Pod {
    let requests = BTreeMap::from([(resource.to_owned(), wire::Quantity { text: amount.to_owned() })]);
    let container = wire::Container { name: "probe".into(), resources: wire::Requirements { requests } };
    wire::Pod {
        metadata: wire::Metadata { name: "price-probe".into(), ..Default::default() },
        spec: wire::PodSpec { containers: vec![container], ..Default::default() },
    }
}

pub fn price(wire::PriceReply { price }: wire::PriceReply) -> Result<Price, Fault> {
    if price.is_finite() && price >= 0.0 {
        Ok(Price((price * 1e6).round() as i64))
    } else {
        Err(malformed(format!("the price is {price}")))
    }
}
