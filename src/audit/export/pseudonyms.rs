//! Replaces every text and every uid in encoded records. It knows no field, so it cannot overlook one.
//!
//! A pseudonym is a rank among the names of its excerpt. No guess can be checked against it, as one can against a
//! hash, and names keep the order by which the planner breaks ties.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;
use minicbor::{Decoder, Encoder, data::Type};
use uuid::Uuid;

use crate::{model::*, state::RESTARTED};

/// Words of Kubernetes and of tidelog on which a decision or a replay depends.
const KEPT: &[&[&str]] = &[
    &["", "kube-system", "default-scheduler", "ephemeral-storage", "metadata.name", RESTARTED, SIZE_REVERTED],
    &["Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job", "CronJob", "Node"],
    &["EvictionByEvictionAPI", PREEMPTED, "DeletionByTaintManager", "DeletionByPodGC"],
    &["TerminationByKubelet", "Evicted", "TCP", "UDP", "SCTP", "hugepages-2Mi", "hugepages-1Gi"],
    &[HOSTNAME_LABEL, ZONE_LABEL, REGION_LABEL, BETA_ZONE_LABEL, BETA_REGION_LABEL],
    &["node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type", "node-role.kubernetes.io/control-plane"],
    &["beta.kubernetes.io/fluentd-ds-ready", "kops.k8s.io/instancegroup"],
    &[TO_BE_DELETED_TAINT, DELETION_CANDIDATE_TAINT, UNSCHEDULABLE_TAINT, "node.kubernetes.io/not-ready"],
    &["node.kubernetes.io/unreachable", "node.kubernetes.io/disk-pressure", "node.kubernetes.io/network-unavailable"],
    &["node.cloudprovider.kubernetes.io/uninitialized", "cloud.google.com/impending-node-termination"],
    &["NodeWithImpairedVolumes"],
    &GPU_RESOURCES,
    &PER_POD_LABELS,
];
/// These give a taint its meaning. What follows them is replaced.
const KEPT_PREFIXES: [&str; 5] = [
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "status-taint.cluster-autoscaler.kubernetes.io/",
];
/// The code of a fault that the fold words itself, from two numbers.
pub const SIZE_REVERTED: &str = "sizeReverted";

/// What a name is known to stand for, which its pseudonym tells. The last that applies wins.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sort {
    #[default]
    Other,
    Pod,
    Node,
    Group,
}

#[derive(Default)]
pub struct Names {
    texts: BTreeMap<Str, Sort>,
    pub uids: BTreeSet<Uid>,
}

pub struct Pseudonyms {
    pub texts: BTreeMap<Str, Str>,
    uids: BTreeMap<Uid, Uid>,
}

enum Token<'a> {
    Text(&'a str),
    Uid(Uid),
    Other(&'a [u8]),
}

impl Names {
    pub fn note(&mut self, text: &str, sort: Sort) {
        match self.texts.get_mut(text) {
            Some(known) => *known = sort.max(*known),
            None => drop(self.texts.insert(text.into(), sort)),
        }
    }

    pub fn note_all(&mut self, encoded: &[u8]) -> anyhow::Result<()> {
        scan(encoded, |token| {
            match token {
                Token::Text(text) => self.note(text, Sort::Other),
                Token::Uid(uid) => drop(self.uids.insert(uid)),
                Token::Other(_) => {}
            }
            Ok(())
        })
    }

    pub fn pseudonyms(self) -> Pseudonyms {
        // `Gt` and `Lt` compare labels as numbers, so numbers stay numbers, in their order.
        let as_number = |text: &Str| Some((text.parse::<i64>().ok()?, text.clone()));
        let numbers = Vec::from_iter(self.texts.keys().filter_map(as_number).collect::<BTreeSet<_>>());
        let (kept, width) = (KEPT.concat(), self.texts.len().to_string().len());
        let rename = |(rank, (text, sort)): (usize, (Str, Sort))| {
            let prefix = KEPT_PREFIXES.into_iter().find(|prefix| text.starts_with(prefix));
            let stem = prefix.unwrap_or(["name-", "pod-", "node-", "group-"][sort as usize]);
            let pseudonym = match as_number(&text) {
                _ if kept.contains(&&*text) => text.clone(),
                Some(number) => numbers.partition_point(|other| *other < number).to_string().into(),
                None => format!("{stem}{rank:0width$}").into(),
            };
            (text, pseudonym)
        };
        // Spread out, since people tell ids apart by their first digits. The nil uid stands for none.
        let step = u128::MAX / (self.uids.len() as u128 + 1);
        let renumber =
            |(uid, rank): (Uid, u128)| (uid, if uid.0.is_nil() { uid } else { Uid(Uuid::from_u128(rank * step)) });
        Pseudonyms {
            texts: self.texts.into_iter().enumerate().map(rename).collect(),
            uids: self.uids.into_iter().zip(1..).map(renumber).collect(),
        }
    }
}

const CHANGED: &str = "the log changed while it was read: try again, with an earlier --until";

impl Pseudonyms {
    pub fn uid(&self, uid: Uid) -> anyhow::Result<Uid> {
        self.uids.get(&uid).copied().context(CHANGED)
    }

    pub fn replace_all(&self, encoded: &[u8]) -> anyhow::Result<Vec<u8>> {
        let mut out = Encoder::new(Vec::with_capacity(encoded.len()));
        scan(encoded, |token| {
            match token {
                Token::Text(text) => _ = out.str(self.texts.get(text).context(CHANGED)?)?,
                Token::Uid(uid) => _ = out.encode(self.uid(uid)?)?,
                Token::Other(bytes) => out.writer_mut().extend(bytes),
            }
            Ok(())
        })?;
        Ok(out.into_writer())
    }
}

fn scan(encoded: &[u8], mut take: impl FnMut(Token) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let mut decoder = Decoder::new(encoded);
    while decoder.position() < encoded.len() {
        let start = decoder.position();
        let token = match decoder.datatype()? {
            Type::String | Type::StringIndef => Token::Text(decoder.str()?),
            Type::Bytes | Type::BytesIndef => Token::Uid(decoder.decode()?),
            other => {
                match other {
                    Type::Array | Type::ArrayIndef => drop(decoder.array()?),
                    Type::Map | Type::MapIndef => drop(decoder.map()?),
                    Type::Tag => drop(decoder.tag()?),
                    _ => decoder.skip()?,
                }
                Token::Other(&encoded[start..decoder.position()])
            }
        };
        take(token)?;
    }
    Ok(())
}
