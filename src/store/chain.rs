//! The head of the hash chain, which stands for the whole log up to it.

use std::{fmt, str::FromStr};

use blake3::Hash;
use schemars::JsonSchema;
use serde::Serialize;

use super::{Connection, Position, Trouble, batch, sql};
use crate::model::Uid;

/// The position of a batch's last record, and the batch's hash. As text: `<position>:<64 hex digits>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, JsonSchema)]
#[schemars(with = "String", extend("pattern" = "^[0-9]{1,18}:[0-9a-f]{64}$"))]
pub struct Head {
    pub position: Position,
    pub hash: Hash,
}

#[derive(Debug, thiserror::Error)]
#[error("a head is <position>:<64 hex digits>, as the status ConfigMap gives it")]
pub struct HeadSyntaxError;

/// How a head that was published earlier relates to a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum HeadCheck {
    OnChain,
    /// The log ends before it.
    Cut {
        ends_at: Position,
    },
    /// The log holds something else there.
    Diverged,
    /// Retention has removed that part of the log, so there is no telling.
    Expired,
}

impl Head {
    /// The head of a log with no batch.
    pub(super) fn origin(cluster: Uid) -> Self {
        Self { position: 0, hash: blake3::derive_key("tidelog chain origin", cluster.as_bytes()).into() }
    }

    /// The head after the last batch that starts at or before `position`.
    pub(super) async fn at(connection: &mut Connection, cluster: Uid, position: Position) -> Result<Self, Trouble> {
        let query = "SELECT position, count, hash FROM batches WHERE position <= $1 ORDER BY position DESC LIMIT 1";
        let last: Option<(Position, i64, Vec<u8>)> = sql(query).bind(position).optional(connection).await?;
        last.map_or(Ok(Self::origin(cluster)), |(first, count, hash)| {
            Ok(Self { position: batch::last_position(first, count), hash: batch::stored_hash(first, &hash)? })
        })
    }

    pub(super) async fn check(self, connection: &mut Connection, cluster: Uid) -> Result<HeadCheck, Trouble> {
        let query = sql("SELECT digest FROM batches WHERE position <= $1 ORDER BY position DESC LIMIT 1");
        let digest: Option<(Vec<u8>,)> = query.bind(self.position).optional(connection).await?;
        Ok(match Self::at(connection, cluster, self.position).await? {
            found if found == self => HeadCheck::OnChain,
            found if found.position > self.position && digest.is_some_and(|(it,)| it == batch::EXPIRED) => {
                HeadCheck::Expired
            }
            found if found.position < self.position => HeadCheck::Cut { ends_at: found.position },
            _ => HeadCheck::Diverged,
        })
    }
}

impl fmt::Display for Head {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.position, self.hash)
    }
}

impl FromStr for Head {
    type Err = HeadSyntaxError;
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (position, hash) = text.trim().split_once(':').ok_or(HeadSyntaxError)?;
        match (position.parse(), hash.parse()) {
            (Ok(position @ 0..), Ok(hash)) => Ok(Self { position, hash }),
            _ => Err(HeadSyntaxError),
        }
    }
}

impl Serialize for Head {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> serde::Deserialize<'de> for Head {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl fmt::Display for HeadCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OnChain => f.write_str("the published head is on this log's chain"),
            Self::Cut { ends_at } => write!(
                f,
                "this log ends at position {ends_at}, before the published head: its tail was cut, or it is an \
                 older copy or another log"
            ),
            Self::Expired => {
                f.write_str("the published head is in a part of the log that has expired: give a later one")
            }
            Self::Diverged => f.write_str(
                "the published head is not on this log's chain: its history was rewritten, or it is another log",
            ),
        }
    }
}
