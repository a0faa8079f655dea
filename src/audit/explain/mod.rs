//! Why a pod waited, and why a node came, stayed or went. It reads indexes, and folds nothing.

mod find;
mod lookup;
mod node;
mod pod;
mod waterfall;
mod workload;

pub use find::Find;
pub use node::NodeStory;
pub use pod::PodStory;
pub(super) use pod::story_of_wait;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use waterfall::WaitedFor;
pub use workload::WorkloadStory;
pub(super) use workload::scaling;

use super::{
    AuditError, Moment, Question,
    inquiry::{Inquiry, inquire},
    kinds::plain_kind,
    telling::{Telling, answer_by_sheet},
};
use crate::{model::Time, report::Sheet, store::Reader};

/// Say why a pod or a workload waited, or why a node came, stays or went
#[derive(Debug, Default, clap::Args, Serialize, Deserialize, JsonSchema)]
pub struct Explain {
    /// KIND/NAME or KIND/NAMESPACE/NAME, such as pod/web-0, deploy/shop/web or node/pool-7; it may be long gone
    #[schemars(pattern("^[^/]+(/[^/]+){1,2}$"), example = &"deploy/web", example = &"node/spot-1")]
    pub subject: String,
    /// Where a name is in several namespaces
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// As things stood then: 2026-03-01T03:12:00Z, 03:12 (UTC), or 2h for that long ago [default: now]
    #[arg(long, value_name = "TIME")]
    pub at: Option<Moment>,
}

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Explanation {
    pub at: Time,
    #[serde(flatten)]
    pub telling: Telling,
    /// For a workload, the pod that waited longest.
    pub pod: Option<PodStory>,
    pub workload: Option<WorkloadStory>,
    pub node: Option<NodeStory>,
}

impl Question for Explain {
    type Answer = Explanation;

    async fn answer(&self, reader: &Reader, now: Time) -> Result<Explanation, AuditError> {
        let (kind, namespace, name) = self.parts()?;
        let explain = async |inquiry: &mut Inquiry<'_>| {
            let mut answer = Explanation { at: inquiry.moment(self.at)?, ..Explanation::default() };
            match &*kind {
                "pod" => pod::explain(inquiry, namespace, name, &mut answer).await?,
                "node" => node::explain(inquiry, name, &mut answer).await?,
                kind => workload::explain(inquiry, kind, namespace, name, &mut answer).await?,
            }
            Ok(answer)
        };
        inquire(reader, now, explain).await
    }
}

impl Explain {
    fn parts(&self) -> Result<(String, Option<&str>, &str), AuditError> {
        let (kind, namespace, name) = match self.subject.trim().split('/').collect::<Vec<_>>()[..] {
            [kind, name] if !name.is_empty() => (kind, self.namespace.as_deref(), name),
            [kind, namespace, name] if !name.is_empty() => (kind, Some(namespace), name),
            _ => {
                let help = "give its kind too, as in pod/web-0, deploy/shop/web or node/pool-7";
                return Err(AuditError::Invalid(format!("{:?} names no pod, workload or node: {help}", self.subject)));
            }
        };
        Ok((plain_kind(kind), namespace, name))
    }
}

impl Explanation {
    fn sheet(&self) -> Sheet {
        self.telling.sheet(|sheet| sheet)
    }
}
answer_by_sheet!(Explanation);
