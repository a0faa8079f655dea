//! Labels, and the selectors that match them.

use minicbor::{Decode, Encode};
use schemars::JsonSchema;
use serde::Serialize;

use super::Str;

pub const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";
pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
pub const REGION_LABEL: &str = "topology.kubernetes.io/region";
pub const BETA_ZONE_LABEL: &str = "failure-domain.beta.kubernetes.io/zone";
pub const BETA_REGION_LABEL: &str = "failure-domain.beta.kubernetes.io/region";

/// Sorted by key. A list, since most hold a handful and a cluster has many.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode, JsonSchema)]
#[cbor(transparent)]
#[schemars(with = "std::collections::BTreeMap<String, String>")]
pub struct Labels(#[n(0)] Vec<(Str, Str)>);

impl Labels {
    pub fn get(&self, key: &str) -> Option<&Str> {
        self.0.iter().find(|(held, _)| held == key).map(|(_, value)| value)
    }

    pub fn insert(&mut self, key: Str, value: Str) {
        match self.0.binary_search_by(|(held, _)| held.cmp(&key)) {
            Ok(at) => self.0[at].1 = value,
            Err(at) => self.0.insert(at, (key, value)),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Str, Str)> {
        self.0.iter()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn filtered(&self, keep: impl Fn(&str) -> bool) -> Self {
        Self(self.0.iter().filter(|(key, _)| keep(key)).cloned().collect())
    }
}

impl<K: Into<Str>, V: Into<Str>> FromIterator<(K, V)> for Labels {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let pairs = pairs.into_iter();
        let mut labels = Self(Vec::with_capacity(pairs.size_hint().0));
        pairs.for_each(|(key, value)| labels.insert(key.into(), value.into()));
        labels
    }
}

impl Serialize for Labels {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode, Serialize, JsonSchema)]
#[cbor(index_only)]
pub enum Operator {
    #[n(0)]
    In,
    #[n(1)]
    NotIn,
    #[n(2)]
    Exists,
    #[n(3)]
    DoesNotExist,
    #[n(4)]
    Gt,
    #[n(5)]
    Lt,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode, Serialize, JsonSchema)]
pub struct Requirement {
    #[n(0)]
    pub key: Str,
    #[n(1)]
    pub operator: Operator,
    #[n(2)]
    pub values: Vec<Str>,
}

impl Requirement {
    pub fn equals(key: impl Into<Str>, value: impl Into<Str>) -> Self {
        Self { key: key.into(), operator: Operator::In, values: vec![value.into()] }
    }

    pub fn accepts(&self, value: Option<&Str>) -> bool {
        let listed = || value.is_some_and(|value| self.values.contains(value));
        let compared = || match &self.values[..] {
            [bound] => Some(value?.parse::<i64>().ok()?.cmp(&bound.parse().ok()?)),
            _ => None,
        };
        match self.operator {
            Operator::In => listed(),
            Operator::NotIn => !listed(),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => compared().is_some_and(|order| order.is_gt()),
            Operator::Lt => compared().is_some_and(|order| order.is_lt()),
        }
    }
}

/// All of these must hold, so an empty one matches everything. Kubernetes' nil selector, which matches
/// nothing, is `None` wherever it can occur.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode, Serialize, JsonSchema)]
#[cbor(transparent)]
pub struct Selector(#[n(0)] pub Vec<Requirement>);

impl Selector {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.matches_with(|key| labels.get(key))
    }

    pub fn matches_with<'a>(&self, label: impl Fn(&str) -> Option<&'a Str>) -> bool {
        self.0.iter().all(|requirement| requirement.accepts(label(&requirement.key)))
    }

    pub fn keys(&self) -> impl Iterator<Item = &Str> {
        self.0.iter().map(|requirement| &requirement.key)
    }
}

/// One of these terms must hold, so an empty one matches no node.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode, Serialize, JsonSchema)]
#[cbor(transparent)]
pub struct NodeSelector(#[n(0)] pub Vec<NodeTerm>);

/// A term with no requirement matches every node. Kubernetes' empty term matches none, so it is left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Encode, Decode, Serialize, JsonSchema)]
pub struct NodeTerm {
    #[n(0)]
    pub labels: Selector,
    /// `matchFields` on `metadata.name`.
    #[n(1)]
    pub name: Vec<Requirement>,
}

impl NodeTerm {
    pub fn matches(&self, name: &Str, labels: &Labels) -> bool {
        self.labels.matches(labels) && self.name.iter().all(|requirement| requirement.accepts(Some(name)))
    }
}

impl From<Selector> for NodeTerm {
    fn from(labels: Selector) -> Self {
        Self { labels, name: Vec::new() }
    }
}

impl NodeSelector {
    pub fn matches(&self, name: &Str, labels: &Labels) -> bool {
        self.0.iter().any(|term| term.matches(name, labels))
    }
}
