//! Kubernetes: watches in; taints, evictions, the Lease, status and Events out.
//!
//! Every call stays within the RBAC that Cluster Autoscaler's chart grants, so objects are updated and never patched.

mod api;
mod connect;
mod events;
mod evict;
mod lease;
mod lever;
mod limiter;
mod marks;
mod read;
mod review;
mod rights;
mod status;
#[cfg(test)]
mod tests;
mod watch;

use std::sync::Arc;

pub use connect::{ConnectError, client};
pub use events::Events;
pub use lease::Leadership;
pub use lever::{Lever, Whereabouts};
pub use limiter::Limiter;
pub use review::{Access, Reviewer, Right};
pub use rights::{Permission, lacking};
pub use status::{HEAD_ANNOTATION, StatusMap};
pub use watch::cost_of_doing_without;

use self::api::Api;
use crate::{
    config::ClusterSettings,
    engine::{Command, Input},
    model::*,
};

#[derive(Clone)]
pub struct Cluster {
    api: Api,
    settings: Arc<ClusterSettings>,
    uid: Uid,
    version: Str,
}

impl Cluster {
    /// The uid of the `kube-system` namespace.
    pub fn uid(&self) -> Uid {
        self.uid
    }

    pub fn version(&self) -> &Str {
        &self.version
    }

    /// Carries out a command in bounded time. `None` if it is for the cloud or the expander.
    pub async fn answer(&self, command: &Command, leadership: &Leadership) -> Option<Input> {
        Some(match command {
            Command::Inspect(node) => Input::Inspection(node.clone(), self.inspect(node).await.map_err(Fault::from)),
            Command::ListNodes => Input::Nodes(self.list_nodes().await.map_err(Fault::from)),
            Command::Act(intent) => {
                let written = match &intent.action {
                    Action::Evict { pod, grace, .. } => self.evict(pod, *grace, leadership).await,
                    action => self.mark(action.node()?, action, leadership).await,
                };
                let outcome = match written {
                    Ok(()) => Outcome::Done,
                    Err(error) if error.may_have_written => Outcome::Unknown(error.into()),
                    Err(error) => Outcome::Failed(error.into()),
                };
                Input::Finished(intent.id, outcome)
            }
            Command::ReadCatalog | Command::ReadGroup(_) | Command::DescribeGroup { .. } | Command::Consult(_) => {
                return None;
            }
        })
    }
}

/// Logs a lasting trouble once, and again only if its cause changes.
#[derive(Default)]
struct Complaint(Option<Str>);

impl Complaint {
    fn raise(&mut self, error: &api::CallError, line: std::fmt::Arguments) {
        if self.0.replace(error.reason.clone()).as_ref() != Some(&error.reason) {
            tracing::warn!("{line}");
        }
    }

    fn clear(&mut self) {
        self.0 = None;
    }
}
