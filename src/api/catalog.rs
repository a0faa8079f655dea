//! Every question and job. A line here makes it a command, an endpoint and an entry in the OpenAPI document.

use super::operation::{Operation, job, question};
use crate::{audit, replay};

pub static CATALOG: &[Operation] = &[
    question::<audit::Status>("status"),
    question::<audit::Explain>("explain"),
    question::<audit::Find>("find"),
    question::<audit::StateAt>("state"),
    question::<audit::Incident>("audit incident"),
    question::<audit::Compare>("audit diff"),
    question::<audit::Blockers>("audit blockers"),
    question::<audit::Drivers>("audit drivers"),
    question::<audit::Groups>("audit groups"),
    question::<audit::Changes>("audit changes"),
    question::<audit::LoadOverTime>("audit load"),
    question::<audit::Timeline>("audit timeline"),
    question::<audit::Settings>("audit settings"),
    question::<audit::Events>("events").hidden(),
    question::<audit::Decisions>("decisions"),
    question::<audit::OneDecision>("decision").at("/v1/decisions/{id}"),
    question::<audit::Why>("why").at("/v1/decisions/{id}/why"),
    question::<audit::Records>("records").hidden(),
    job::<replay::Verify>("verify"),
    job::<audit::shadow::Shadow>("audit shadow"),
    job::<replay::Diff>("replay diff"),
    job::<replay::Verify>("replay verify"),
    job::<replay::WhatIf>("replay what-if"),
    job::<replay::Tune>("replay tune"),
];

/// What the first word of a longer name stands for.
pub const TOPICS: [(&str, &str); 2] =
    [("audit", "Sum up a period of the log"), ("replay", "Play the log again, under the same or other settings")];
