//! Cluster Autoscaler's gRPC expander protocol. A request has the fields of both 1.31 and 1.36.

use std::{collections::BTreeMap, path::Path, time::Duration};

use prost::Message;
use tonic::transport::Certificate;

use super::{
    client::{self, Client},
    wire,
};
use crate::{manifest::SizeLimit, model::*, report::scrub};

const TIMEOUT: Duration = Duration::from_secs(5);

pub struct GrpcExpander(Client);

#[derive(Clone, PartialEq, Message)]
struct Options {
    #[prost(message, repeated, tag = "1")]
    options: Vec<Choice>,
    #[prost(btree_map = "string, message", tag = "2")]
    old_nodes: BTreeMap<String, wire::Node>,
    #[prost(btree_map = "string, message", tag = "3")]
    nodes: BTreeMap<String, wire::Node>,
}

#[derive(Clone, PartialEq, Message)]
struct Choice {
    #[prost(string, tag = "1")]
    group: String,
    #[prost(uint32, tag = "2")]
    nodes: u32,
    #[prost(message, repeated, tag = "4")]
    old_pods: Vec<wire::Pod>,
    #[prost(message, repeated, tag = "5")]
    pods: Vec<wire::Pod>,
}

impl GrpcExpander {
    /// It connects at the first call, and trusts only `authority`.
    pub fn open(url: &str, authority: &Path) -> Result<Self, String> {
        let address = url.strip_prefix("dns:///").unwrap_or(url);
        let (endpoint, tls) = client::endpoint("https", address)
            .ok_or_else(|| format!("--grpc-expander-url must be host:port, not {:?}", scrub(url)))?;
        let unusable = |cause: String| format!("--grpc-expander-cert={}: {cause}", scrub(&authority.to_string_lossy()));
        let pem = SizeLimit::ORDINARY.read_file(authority).map_err(|error| unusable(error.to_string()))?;
        let endpoint = endpoint.tls_config(tls.ca_certificate(Certificate::from_pem(pem)));
        let endpoint = endpoint.map_err(|_| unusable("it must be a PEM certificate".into()))?;
        Ok(Self(Client::of("grpcplugin.Expander", endpoint, TIMEOUT, address.into())))
    }

    /// The groups that it prefers.
    pub async fn ask(&self, question: &Consultation) -> Result<Vec<Str>, Fault> {
        let nodes: BTreeMap<_, _> = question.options.iter().map(|it| (it.group.to_string(), node(it))).collect();
        let request =
            Options { options: question.options.iter().map(choice).collect(), old_nodes: nodes.clone(), nodes };
        let reply: Options = self.0.call("BestOptions", request).await?;
        Ok(reply.options.into_iter().map(|choice| choice.group.into()).collect())
    }
}

fn choice(option: &GrowthOption) -> Choice {
    let pods: Vec<_> = option.pods.iter().map(|(name, template)| pod(name, template)).collect();
    Choice { group: option.group.to_string(), nodes: option.nodes, old_pods: pods.clone(), pods }
}

/// tidelog knows a pod's requests only as a total, so it has one container.
fn pod(PodRef { key, uid }: &PodRef, template: &PodTemplate) -> wire::Pod {
    let mut requests = quantities(&template.requests);
    requests.remove(PODS);
    let container = wire::Container { name: "all".into(), resources: wire::Requirements { requests } };
    let (name, namespace, uid) = (key.name.to_string(), key.namespace.to_string(), uid.to_string());
    let selected =
        template.node_selector.0.iter().filter_map(|it| Some((it.key.to_string(), it.values.first()?.to_string())));
    wire::Pod {
        metadata: wire::Metadata { name, namespace, uid, labels: labels(&template.labels), ..Default::default() },
        spec: wire::PodSpec {
            containers: vec![container],
            node_selector: selected.collect(),
            priority: template.priority,
        },
    }
}

fn node(GrowthOption { group, machine, .. }: &GrowthOption) -> wire::Node {
    let taint = |Taint { key, value, effect }: &Taint| wire::Taint {
        key: key.to_string(),
        value: value.to_string(),
        effect: format!("{effect:?}"),
    };
    wire::Node {
        metadata: wire::Metadata {
            name: format!("template-node-for-{group}"),
            labels: labels(&machine.labels),
            ..Default::default()
        },
        spec: wire::NodeSpec { taints: machine.taints.iter().map(taint).collect(), ..Default::default() },
        status: wire::NodeStatus {
            capacity: quantities(&machine.capacity),
            allocatable: quantities(&machine.allocatable),
        },
    }
}

fn labels(labels: &Labels) -> BTreeMap<String, String> {
    labels.iter().map(|(key, value)| (key.to_string(), value.to_string())).collect()
}

fn quantities(resources: &Resources) -> BTreeMap<String, wire::Quantity> {
    let quantity =
        |name: &str, amount| wire::Quantity { text: format!("{amount}{}", if name == CPU { "m" } else { "" }) };
    resources.iter().map(|(name, amount)| (name.to_owned(), quantity(name, amount))).collect()
}
