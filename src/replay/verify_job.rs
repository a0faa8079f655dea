//! Verification as a command and an endpoint.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Verification, verify};
use crate::{
    audit::{Answer, AuditError, Failure, Job, Progress},
    model::Time,
    store::{Head, Reader},
};

/// Check that a log is whole, and derive each of its decisions again
#[derive(clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct Verify {
    /// A head from the status ConfigMap, which shows a tail that was cut or a history that was rewritten
    #[arg(long, value_name = "POSITION:HASH")]
    pub head: Option<Head>,
}

impl Job for Verify {
    type Answer = Verification;

    async fn run(&self, reader: &Reader, _: Time, progress: &Progress) -> Result<Verification, AuditError> {
        verify(reader, self.head, progress).await
    }
}

impl Answer for Verification {
    fn failure(&self) -> Option<Failure> {
        self.fault.as_ref().map(|fault| Failure { status: 1, cause: format!("the log does not verify: {fault}") })
    }
}
