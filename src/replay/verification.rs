//! Whether a log is whole, and how much of it could be derived again.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::checker::Checker;
use crate::{
    audit::{AuditError, Progress},
    model::{Str, Time},
    report::{count, printable},
    store::{Head, HeadCheck, Position, Reader, Trouble, View},
};

/// It covers the log up to the first fault.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Verification {
    /// Of the last batch that passed.
    pub head: Option<Head>,
    pub batches: u64,
    pub checkpoints: u64,
    pub ranges: Vec<Extent>,
    pub gaps: Vec<Gap>,
    pub published_head: Option<HeadCheck>,
    pub fault: Option<String>,
}

/// A run of records that were checked alike.
#[derive(Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Extent {
    #[serde(flatten)]
    pub coverage: Coverage,
    pub first: Position,
    pub last: Position,
    pub from: Time,
    pub until: Time,
    pub decisions: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "coverage", rename_all = "snake_case")]
pub enum Coverage {
    Rederived,
    /// Only the chain was checked, since another planner may rightly decide otherwise.
    OtherBuild {
        build: Str,
    },
    /// Only the chain was checked, since observations of its segment are no longer stored.
    Dropped,
    /// Retention has removed it. The chain does not tie what comes before it to the head.
    Expired,
}

/// A time of which the log says that it is missing.
#[derive(Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Gap {
    pub from: Time,
    pub until: Time,
    pub cause: Str,
}

/// An error means that the log could not be examined. What is wrong with its contents is the result's `fault`.
pub async fn verify(reader: &Reader, published: Option<Head>, progress: &Progress) -> Result<Verification, AuditError> {
    let examine = async |view: &mut View| {
        let mut checker = Checker::default();
        let fault = match walk(view, &mut checker, progress).await {
            Ok(verdict) => verdict.err(),
            Err(Trouble::Damaged(why)) => Some(why),
            Err(trouble) => return Err(trouble),
        };
        let mut verification = Verification { fault, ..checker.found };
        if let (Some(head), None) = (published, &verification.fault) {
            let check = view.check_head(head).await?;
            verification.published_head = Some(check);
            verification.fault = (check != HeadCheck::OnChain).then(|| check.to_string());
        }
        Ok(verification)
    };
    let verification = reader.read(examine).await?;
    progress.check().map(|()| verification)
}

async fn walk(view: &mut View, checker: &mut Checker, progress: &Progress) -> Result<Result<(), String>, Trouble> {
    progress.begin("verifying", view.head().position.unsigned_abs());
    let mut walk = view.walk();
    while let Some((batch, records)) = walk.next().await?.filter(|_| !progress.is_cancelled()) {
        progress.reach(batch.position.unsigned_abs());
        if let Err(fault) = checker.batch(&batch, records.as_deref()) {
            return Ok(Err(fault));
        }
    }
    Ok(checker.settle_checkpoint())
}

/// All but the fault, a line for each finding.
impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Extent { coverage, first, last, from, until, decisions } in &self.ranges {
            let decisions = count(*decisions, "decision");
            let (label, what) = match coverage {
                Coverage::Rederived => ("re-derived", decisions),
                Coverage::OtherBuild { build } => ("chain-only", format!("{decisions} of build {}", printable(build))),
                Coverage::Expired => {
                    ("expired   ", "removed by retention, and the chain starts afresh after it".into())
                }
                Coverage::Dropped => ("chain-only", "observations were dropped".into()),
            };
            writeln!(f, "{label}  {from} to {until}  positions {first} to {last}: {what}")?;
        }
        for Gap { from, until, cause } in &self.gaps {
            writeln!(f, "missing     {from} to {until}  {}", printable(cause))?;
        }
        match (self.head, &self.fault) {
            (_, Some(_)) => return Ok(()),
            (None, None) => writeln!(f, "The log has no records yet.")?,
            (Some(head), None) => {
                let (records, checkpoints) = (count(head.position, "record"), count(self.checkpoints, "checkpoint"));
                writeln!(f, "The chain is whole: {records}, and {checkpoints} checked against the fold.")?;
                writeln!(f, "Its head is {head}")?;
            }
        }
        self.published_head.map_or(Ok(()), |_| writeln!(f, "The published head is on the chain."))
    }
}
