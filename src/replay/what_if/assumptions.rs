//! What a simulation of this period had to take for granted.

use super::{Study, supply::OUTAGE_REACH, survey::DEFAULT_BOOT};
use crate::{
    model::Expander,
    report::{count, list},
};

impl Study<'_> {
    pub fn assumptions(&self) -> Vec<String> {
        let Self { survey, period, change, .. } = self;
        let behaviour = survey.behaviour();
        let mut said = vec![
            "Demand is as recorded: an HPA or a queue would not have reacted to the change.".to_owned(),
            format!(
                "Every pod takes {} to become ready and {} to stop, the log's medians.",
                behaviour.start, behaviour.stop
            ),
        ];
        let mut say = |names: Vec<String>, sentence: &dyn Fn(String) -> String| {
            said.extend((!names.is_empty()).then(|| sentence(list(names))));
        };
        let untried = survey.groups.iter().filter(|(_, supply)| supply.boots.median().is_none());
        let untried: Vec<_> = untried.map(|(name, _)| name.to_string()).collect();
        let pace = match untried.len() == survey.groups.len() {
            true => format!("in {DEFAULT_BOOT}"),
            false => "as the slowest other group did".to_owned(),
        };
        say(untried, &|names| format!("No node of {names} booted in this period: one is taken to boot {pace}."));
        let outages = survey.groups.iter().map(|(name, supply)| (name, supply.outages().len() as u64));
        let outages = outages.filter(|(_, outages)| *outages > 0);
        say(outages.map(|(name, outages)| format!("{name} ({})", count(outages, "outage"))).collect(), &|names| {
            format!("Launches fail around those that failed, by at most {OUTAGE_REACH} either way: {names}.")
        });
        say(change.added().map(ToString::to_string).collect(), &|names| {
            format!("{names} never existed: it is taken to be in stock, and to boot as it was described.")
        });
        say(change.removed().map(ToString::to_string).collect(), &|names| {
            format!("The pods that {names} held at the start begin without a node, and their wait is counted.")
        });
        said.push("A group is in stock whenever no launch of it failed nearby.".into());
        if !survey.unmanaged.is_empty() {
            let nodes = count(survey.unmanaged.len() as u64, "node");
            said.push(format!("Nodes of no group ({nodes}) come and go as recorded, and are not counted."));
        }
        if survey.policy_changes > 0 {
            let times = count(survey.policy_changes, "time");
            said.push(format!("The recorded flags changed {times}. The change is made on top of each set."));
        }
        if period.world.policy.scale_up.expanders.contains(&Expander::Grpc) {
            said.push("The gRPC expander is not asked: the rest of the chain chooses.".into());
        }
        if period.world.run.shadow {
            said.push(
                "Another autoscaler made the recorded run, so the margin also holds how tidelog differs from it."
                    .into(),
            );
        }
        said
    }
}
