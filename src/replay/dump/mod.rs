//! One decision about a cluster that is given as the output of `kubectl get`, with no log behind it.

mod groups;
mod objects;
#[cfg(test)]
mod tests;

use std::{collections::BTreeSet, fmt};

use schemars::JsonSchema;
use serde::Serialize;

use self::groups::Groups;
use crate::{
    audit::{Answer, AuditError, Upload},
    engine::{Command, Engine, Input},
    event::{Event, Record, Run},
    model::*,
    report::{Level, Line, count, narrate, printable},
    state::{State, World},
};

/// The objects arrive this long before the decision, since the engine waits for a burst of pods to end.
const LEAD: Span = Span::seconds(1);
/// The catalog, and then the groups.
const ROUNDS_OF_READS: usize = 2;

#[derive(Debug, Serialize, JsonSchema)]
pub struct DumpDecision {
    pub time: Time,
    pub groups: Vec<DumpGroup>,
    /// What the files lack, where that bears on the decision.
    pub notes: Vec<String>,
    pub lines: Vec<Line>,
    pub plan: Plan,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct DumpGroup {
    pub name: Str,
    #[serde(flatten)]
    pub bounds: Bounds,
    pub nodes: usize,
}

pub fn decide(dumps: &[Upload], groups: &Upload, policy: Policy, now: Time) -> Result<DumpDecision, AuditError> {
    let inputs = objects::read(dumps)?;
    let nodes = inputs.iter().filter_map(|input| match input {
        Input::Object(_, Object::Node(node)) => Some(&**node),
        _ => None,
    });
    let groups = Groups::read(&groups.text, &nodes.collect::<Vec<_>>()).map_err(blame(groups))?;

    let (start, run) = (now - LEAD, Run { build: crate::BUILD.into(), shadow: true, ..Run::default() });
    let mut engine = Engine::new(State::default(), start, run, policy);
    inputs.into_iter().chain(Source::ALL.map(Input::Listed)).for_each(|input| engine.handle(start, input));
    for _ in 0..ROUNDS_OF_READS {
        for command in engine.poll(start).commands {
            engine.handle(start, answer(&groups, command));
        }
    }
    let mut output = engine.poll(now);
    if output.commands.iter().any(|command| matches!(command, Command::Consult(_))) {
        engine.handle(now, Input::Advice(Consultation::unanswered()));
        output = engine.poll(now);
    }
    let decided = output.records.into_iter().rfind(|record| matches!(record.event, Event::Decided(_)));
    let lines = decided.iter().flat_map(|record| narrate(record, None, Level::Detail)).collect();
    let plan = match decided {
        Some(Record { event: Event::Decided(decision), .. }) => decision.plan,
        _ => Plan::default(),
    };
    Ok(DumpDecision { time: now, groups: groups.summary(), notes: notes(&engine.state().world), lines, plan })
}

fn blame(file: &Upload) -> impl FnOnce(String) -> AuditError {
    move |cause| AuditError::Invalid(format!("{}: {cause}", file.name))
}

fn answer(groups: &Groups, command: Command) -> Input {
    match command {
        Command::ReadCatalog => Input::Catalog(Ok(groups.catalog())),
        Command::ReadGroup(group) => Input::GroupSize(group.clone(), Ok(groups.size(&group))),
        Command::DescribeGroup { group, .. } => {
            Input::GroupDetails(group.clone(), Ok(Box::new(groups.details(&group))))
        }
        Command::Consult(_) => Input::Advice(Consultation::unanswered()),
        _ => unreachable!("shadow mode only reads the cloud"),
    }
}

/// A kind that was left out of the dump looks like one of which the cluster has nothing.
fn notes(world: &World) -> Vec<String> {
    let mut wanted = BTreeSet::new();
    for pod in world.pods_in_order() {
        wanted.extend(world.template(pod).controller.as_ref().and_then(Owner::source));
        wanted.extend([Source::Claims, Source::Volumes].into_iter().filter(|_| !pod.claims.is_empty()));
        wanted.extend(pod.status.node.as_ref().map(|_| Source::Budgets));
    }
    wanted.extend(world.policy.scale_up.expanders.contains(&Expander::Priority).then_some(Source::Priorities));
    let lacking = wanted.into_iter().filter(|source| world.objects_in(*source, None).next().is_none());
    lacking.map(|source| format!("The input has no {source}, so the cluster is taken to have none.")).collect()
}

impl fmt::Display for DumpDecision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for DumpGroup { name, bounds: Bounds { min, max }, nodes } in &self.groups {
            writeln!(f, "Group {} has {} (min: {min}, max: {max})", printable(name), count(*nodes, "node"))?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))?;
        let (outcome, reasons): (Vec<_>, Vec<_>) = self.lines.iter().partition(|line| line.level <= Level::Info);
        writeln!(f, "\nAt {}:", self.time)?;
        if self.plan.purchases.is_empty() && self.plan.removals.is_empty() {
            writeln!(f, "  No node would be added or removed")?;
        }
        outcome.iter().try_for_each(|line| writeln!(f, "  {}", line.text))?;
        if !reasons.is_empty() {
            writeln!(f, "\nReasons:")?;
        }
        reasons.iter().try_for_each(|line| writeln!(f, "  {}", line.text))
    }
}

impl Answer for DumpDecision {}
