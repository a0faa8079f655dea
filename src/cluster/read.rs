//! Consistent reads: lists by page, a node with its pods, and all nodes.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{
    Cluster,
    api::{Api, CallError, JSON, collection, node_path, parse},
};
use crate::{
    engine::{Input, Inspection, NodeIdentity},
    manifest::{Decoder, protobuf},
    model::*,
};

impl Cluster {
    pub(super) async fn inspect(&self, name: &str) -> Result<Box<Inspection>, CallError> {
        let node = match self.api.find_text(&node_path(name)).await? {
            Some(json) => as_node(decode(&mut Decoder::new(Source::Nodes), &json)?),
            None => None,
        };
        let as_pod = |input| if let Input::Pod(pod) = input { Some(pod) } else { None };
        let pods =
            self.list(Source::Pods, selection(Source::Pods, None, &format!("spec.nodeName%3D{name}")), as_pod).await?;
        Ok(Box::new(Inspection { node, pods }))
    }

    pub(super) async fn list_nodes(&self) -> Result<Vec<NodeIdentity>, CallError> {
        let identity = |node: Node| NodeIdentity { name: node.name, provider_id: node.provider_id };
        self.list(Source::Nodes, self.watched(Source::Nodes), |input| as_node(input).map(identity)).await
    }

    /// What a watch of the source would begin with.
    pub async fn snapshot(&self, source: Source) -> Result<Vec<Input>, Fault> {
        let objects = self.list(source, self.watched(source), Some).await?;
        Ok([vec![Input::Listing(source)], objects, vec![Input::Listed(source)]].concat())
    }

    async fn list<T>(
        &self,
        source: Source,
        selection: String,
        pick: impl Fn(Input) -> Option<T>,
    ) -> Result<Vec<T>, CallError> {
        let (mut decoder, mut picked) = (Decoder::new(source), Vec::new());
        let mut pages = Pages::new(&self.api, source, selection);
        while let Some(page) = pages.next().await? {
            for json in page {
                picked.extend(pick(decode(&mut decoder, json?.get())?));
            }
        }
        Ok(picked)
    }
}

fn decode(decoder: &mut Decoder, json: &str) -> Result<Input, CallError> {
    decoder.decode(json).map(|decoded| decoded.input).map_err(CallError::unreadable)
}

fn as_node(input: Input) -> Option<Node> {
    if let Input::Object(_, Object::Node(node)) = input { Some(*node) } else { None }
}

/// The path of a list or watch, to which `&` adds more. An empty field selector selects everything.
pub fn selection(source: Source, namespace: Option<&str>, fields: &str) -> String {
    format!("{}?fieldSelector={fields}", collection(source, namespace))
}

/// One snapshot, read a page at a time so that memory does not grow with the cluster.
pub struct Pages<'a> {
    api: &'a Api,
    source: Source,
    selection: String,
    /// Empty for the first page, and `None` after the last.
    token: Option<String>,
    pub resource_version: String,
}

/// Its objects, as JSON. A pod may hold only the fields that the decoder reads.
pub type Page = Box<dyn Iterator<Item = Result<Box<RawValue>, CallError>> + Send>;

/// A bookmark, or a list without its items.
#[derive(Deserialize)]
pub struct Versioned {
    pub metadata: ListMetadata,
}

/// `items` and the version have no default, so that some other answer is never taken for an empty list.
#[derive(Deserialize)]
struct List {
    metadata: ListMetadata,
    #[serde(deserialize_with = "Option::deserialize")]
    items: Option<Vec<Box<RawValue>>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ListMetadata {
    pub resource_version: String,
    r#continue: Option<String>,
}

impl<'a> Pages<'a> {
    pub fn new(api: &'a Api, source: Source, selection: String) -> Self {
        Self { api, source, selection, token: Some(String::new()), resource_version: String::new() }
    }

    pub async fn next(&mut self) -> Result<Option<Page>, CallError> {
        // A token is base64 of the kind that is safe in a URL.
        let Some(token) = &self.token else { return Ok(None) };
        let path = format!("{}&limit=500&continue={token}", self.selection);
        let accept = if self.source == Source::Pods { &format!("{}, {JSON}", protobuf::MEDIA_TYPE) } else { JSON };
        let bytes = self.api.get(&path, accept).await?;
        let (metadata, page): (_, Page) = match protobuf::Answer::parse(&bytes) {
            Some(answer) => {
                let answer = answer.map_err(CallError::unreadable)?;
                let Versioned { metadata } = parse(&answer.json)?;
                (metadata, Box::new(answer.pods().map(|pod| pod.map_err(CallError::unreadable))))
            }
            None => {
                let List { metadata, items } = serde_json::from_slice(&bytes).map_err(CallError::unreadable)?;
                (metadata, Box::new(items.into_iter().flatten().map(Ok)))
            }
        };
        self.token = metadata.r#continue.filter(|token| !token.is_empty());
        self.resource_version = metadata.resource_version;
        Ok(Some(page))
    }
}
