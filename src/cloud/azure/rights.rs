//! Asks Azure what the caller may do to a scale set.

use regex::RegexBuilder;
use serde::Deserialize;

use super::Azure;
use crate::{
    cloud::{Finding, native::Service, rest::Request},
    model::*,
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Permission {
    actions: Vec<String>,
    not_actions: Vec<String>,
}

impl Permission {
    fn allows(&self, action: &str) -> bool {
        let covers = |pattern: &String| {
            let pattern = format!("^{}$", regex::escape(pattern).replace(r"\*", ".*"));
            RegexBuilder::new(&pattern).case_insensitive(true).build().is_ok_and(|it| it.is_match(action))
        };
        self.actions.iter().any(covers) && !self.not_actions.iter().any(covers)
    }
}

impl Azure {
    pub(super) async fn check_rights(&self, group: &str) -> Result<Finding, Fault> {
        let parks = self.read(group).await?.pool.parks;
        let verbs = ["write", "delete/action", "deallocate/action", "start/action"];
        let url =
            self.arm.url(&self.set_id(group), &["providers", "Microsoft.Authorization", "permissions"], "2022-04-01");
        let held: Vec<Permission> = self.arm.all(Request::get("permissions/read", url)).await?;
        let needed = verbs[..if parks { 4 } else { 2 }]
            .iter()
            .map(|verb| format!("Microsoft.Compute/virtualMachineScaleSets/{verb}"));
        let lacking: Vec<_> = needed.filter(|action| !held.iter().any(|it| it.allows(action))).collect();
        Ok(match &lacking[..] {
            [] => Finding::Passed(format!("Group {group} may be written to")),
            _ => Finding::Failed(format!("Group {group} may not be written to: grant {}", lacking.join(", "))),
        })
    }
}
