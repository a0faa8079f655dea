//! Why a node exists, why it is still there, and why it went.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Explanation, workload::scaling};
use crate::{
    audit::{
        advice,
        bill::{Bill, Tariff},
        fleet::{self, Life, TOGETHER},
        inquiry::{EVER, Found, Inquiry, Period, not_found},
        reasoning,
        supply::{self, LEAD_TIME, Order},
        telling::{Evidence, Telling, lasted, short, stamp},
    },
    event::Event,
    model::*,
    report::{count, list},
    store::{
        View,
        facts::{Cause, Fact, Noted, Topic},
    },
};

/// How many workloads behind a purchase are followed back.
const CULPRITS: usize = 3;

#[derive(Debug, Serialize, JsonSchema)]
pub struct NodeStory {
    pub name: Str,
    pub group: Option<Str>,
    pub instance: Str,
    /// When the log first saw it.
    pub joined: Time,
    pub ready: Option<Time>,
    pub gone: Option<Time>,
    /// The decision that bought it, and the pods that this was for.
    pub bought_by: Option<Uid>,
    pub causes: Vec<Cause>,
    /// Why it stays.
    pub verdict: Option<NodeVerdict>,
    pub removed_by_tidelog: bool,
    pub evicted: Vec<PodRef>,
    /// Since `joined`.
    pub bill: Bill,
}

pub async fn explain(inquiry: &mut Inquiry<'_>, name: &str, answer: &mut Explanation) -> Found<()> {
    let (at, telling) = (answer.at, &mut answer.telling);
    let facts = inquiry.view.facts(Topic::Node, Some(name), EVER..=at).await?;
    let life = fleet::lives(&facts).pop().ok_or_else(|| {
        not_found(format!("the log has no node {name} up to {}: `tidelog state --nodes` lists them", stamp(at)))
    })?;
    let mut period = Period { since: life.joined.time, until: life.end.map_or(at, |end| end.time) };
    let tariff = Tariff::read(inquiry, Some(life.group.map_or("", |group| group))).await?;
    let mut story = NodeStory {
        name: name.into(),
        group: life.group.cloned(),
        instance: life.node.instance.clone(),
        joined: period.since,
        ready: life.ready.map(|noted| noted.time),
        gone: life.end.map(|end| end.time),
        bought_by: None,
        causes: Vec::new(),
        verdict: None,
        removed_by_tidelog: life.was_removed_by_us(),
        evicted: Vec::new(),
        bill: tariff.bill(life.group, period),
    };
    let ordered = tell_origin(inquiry.view, &life, &mut story, telling).await?;
    let retracted = facts.iter().rfind(|it| matches!(it.fact, Fact::Retracted(..)) && it.time >= life.joined.time);
    if let Some(noted @ Noted { fact: Fact::Retracted(decision, why), .. }) = retracted {
        telling.say(format!("Its replacement was given up at {}: {why}.", stamp(noted.time)));
        telling.cite(Evidence::of(noted, Some(*decision), format!("Gave up replacing it: {why}")));
    }
    match life.end {
        Some(end) if story.removed_by_tidelog => {
            story.evicted = tell_removal(inquiry.view, &life, end, telling).await?
        }
        Some(end) => tell_loss(inquiry.view, &life, end, telling).await?,
        None => story.verdict = tell_stay(inquiry.view, &life, at, &tariff, telling).await?,
    }
    telling.say(format!("In all, the log counts {}.", story.bill));
    period.since = ordered.unwrap_or(period.since);
    telling.caveats = inquiry.caveats(period).await?;
    answer.node = Some(story);
    Ok(())
}

/// Gives the time of its purchase.
async fn tell_origin(
    view: &mut View,
    life: &Life<'_>,
    story: &mut NodeStory,
    telling: &mut Telling,
) -> Found<Option<Time>> {
    let (name, joined) = (life.name, life.joined.time);
    telling.cite(Evidence::of(life.joined, None, format!("Node {name} is seen")));
    let Some(group) = life.group else {
        telling.say(format!("Node {name} is in no node group. It was created at {}.", stamp(life.node.created)));
        return Ok(None);
    };
    let facts = view.facts(Topic::Supply, None, joined - LEAD_TIME..=joined + TOGETHER).await?;
    let launch = supply::launches(&facts).into_iter().rfind(|launch| launch.instance == Some(&life.node.instance));
    let node = format!("Node {name} of group {group}");
    let Some(order @ (noted, bought)) = launch.as_ref().and_then(|launch| launch.order) else {
        telling.say(match launch {
            Some(_) => format!("{node} joined at {}. tidelog did not ask for it: someone else grew the group, or the cloud replaced an instance.", stamp(joined)),
            None => format!("{node} was created at {}, and the log does not have its launch.", stamp(life.node.created)),
        });
        return Ok(None);
    };
    let ready =
        life.ready.map_or("is not ready yet".into(), |it| format!("was ready {} later", lasted(it.time - noted.time)));
    let share = if bought.nodes == 1 { String::new() } else { format!(", as one of {},", bought.nodes) };
    let (when, purpose) = (stamp(noted.time), supply::purpose(bought));
    telling.say(format!("{node} was bought at {when}{share} for {purpose}, and {ready}."));
    supply::evidence(noted).into_iter().for_each(|it| telling.cite(it));
    let culprits: indexmap::IndexSet<_> = bought.causes.iter().map(Cause::culprit).map(|it| it.subject()).collect();
    for subject in culprits.iter().take(CULPRITS) {
        let Some(cause) = bought.causes.iter().find(|cause| cause.culprit().subject() == *subject) else { continue };
        let culprit = cause.culprit();
        if *culprit != cause.workload {
            telling.say(format!("So the cause is {culprit}, not {}, which only gave way to it.", cause.workload));
        }
        let is_demand = cause.replacing.is_none() || *culprit != cause.workload;
        if let Some(rise) = scaling(view, culprit, noted.time).await?.filter(|_| is_demand) {
            telling.say(format!("{} at {}.", rise.text, stamp(rise.time)));
            telling.cite(rise);
        }
    }
    tell_rivals(view, order, &facts, telling).await?;
    (story.bought_by, story.causes) = (Some(bought.decision), bought.causes.clone());
    Ok(Some(noted.time))
}

async fn tell_rivals(
    view: &mut View,
    (order, bought): Order<'_>,
    supply: &[Noted],
    telling: &mut Telling,
) -> Found<()> {
    let rounds = if bought.causes.is_empty() { Vec::new() } else { plan(view, bought.decision).await?.rounds };
    let has_own_bid = |round: &&Round| round.0.iter().any(|bid| bid.group == order.subject);
    let won = rounds.iter().find(|round| round.0.first().is_some_and(|bid| bid.group == order.subject));
    match won.or(rounds.iter().find(has_own_bid)).map(|round| &round.0[..]) {
        Some([_]) => telling.say("No other group could take those pods.".into()),
        Some([winner, ..]) if winner.group != order.subject => {
            telling.say(format!(
                "The choice fell on {winner}, and other groups shared in it, to even out groups or zones."
            ));
        }
        Some([winner, losers @ ..]) => {
            let lost = losers.iter().map(|loser| format!("{} ({})", loser.group, reasoning::lost_by(loser, winner)));
            telling.say(format!("The options that lost: {}.", list(lost)));
        }
        _ => {}
    }
    for noted in supply.iter().filter(|noted| noted.position <= order.position) {
        if let Fact::SetBack(_, Setback { group, cause, until, .. }) = &noted.fact
            && *until > order.time
        {
            telling.say(format!("Group {group} was in backoff: {cause}."));
            supply::evidence(noted).into_iter().for_each(|it| telling.cite(it));
        }
    }
    Ok(())
}

async fn tell_stay(
    view: &mut View,
    life: &Life<'_>,
    at: Time,
    tariff: &Tariff,
    telling: &mut Telling,
) -> Found<Option<NodeVerdict>> {
    if let Some((noted, why)) = life.reprieve {
        telling.say(format!("Its removal was given up at {}: {why}.", stamp(noted.time)));
        telling.cite(Evidence::of(noted, life.removal, format!("Gave up removing it: {why}")));
    }
    let last = view.last_facts(Topic::Verdict, life.name, at, 1).await?;
    let Some(noted @ Noted { fact: Fact::Verdict(ruling), .. }) = last.first() else {
        telling.say(format!("At {} it was there, and had not been judged for removal yet.", stamp(at)));
        return Ok(None);
    };
    let period = Period { since: noted.time, until: at };
    telling.say(format!(
        "It has stayed since {}, for {}, because {}.",
        stamp(noted.time),
        lasted(period.length()),
        ruling.verdict
    ));
    if let Some(obstacle) = advice::obstacle(ruling, life.name, life.group) {
        telling.say(format!("That has taken {}. To free it, {}.", tariff.bill(life.group, period), obstacle.remedy));
    }
    telling.cite(Evidence::of(noted, Some(ruling.decision), format!("Verdict: {}", ruling.verdict)));
    Ok(Some(ruling.verdict.clone()))
}

/// Gives the pods that were evicted.
async fn tell_removal(view: &mut View, life: &Life<'_>, end: &Noted, telling: &mut Telling) -> Found<Vec<PodRef>> {
    telling.cite(Evidence::of(end, None, format!("Node {} is gone", life.name)));
    let removed = format!("tidelog removed it at {}", stamp(end.time));
    let Some(decision) = life.removal else {
        telling.say(format!("{removed}, by a decision that is not in this log."));
        return Ok(Vec::new());
    };
    let removals = plan(view, decision).await?.removals;
    for Removal { kind, utilisation, unneeded_for, .. } in removals.iter().filter(|removal| removal.node == *life.name)
    {
        let state = match kind {
            RemovalKind::Empty => "empty".into(),
            RemovalKind::Underutilised => format!("{utilisation} utilised with room for its pods elsewhere"),
            RemovalKind::Unready => "unready".into(),
            RemovalKind::Merged => format!("{utilisation} utilised with room for its pods elsewhere (--consolidate)"),
            RemovalKind::Replaced => format!("{utilisation} utilised"),
        };
        let why = match kind {
            RemovalKind::Replaced => "--consolidate had bought better nodes in its place".into(),
            _ => format!("had been unneeded for {}", lasted(*unneeded_for)),
        };
        telling.say(format!("{removed} (decision {}): it was {state}, and {why}.", short(decision)));
    }
    let entries = view.consequences(decision).await?;
    let took_effect = |entry: &crate::store::Entry| match &entry.record.event {
        Event::Finished { action, outcome } => outcome.took_effect().then_some(*action),
        _ => None,
    };
    let done: BTreeSet<_> = entries.iter().filter_map(took_effect).collect();
    let mut evicted = Vec::new();
    for entry in &entries {
        let text = match &entry.record.event {
            Event::Intended(intent) if intent.action.node() == Some(life.name) && done.contains(&intent.id) => {
                match &intent.action {
                    Action::Close { .. } => "Closed it to new pods".into(),
                    Action::Evict { pod, .. } => {
                        evicted.push(pod.clone());
                        format!("Evicted pod {pod}")
                    }
                    _ => continue,
                }
            }
            Event::RemovalEnded { removal, abandoned: None, .. } if removal.node == *life.name => {
                format!("The cloud took the delete of instance {}", removal.instance)
            }
            _ => continue,
        };
        telling.cite(Evidence { position: entry.position, time: entry.record.time, decision: Some(decision), text });
    }
    telling.say(match evicted.len() {
        0 => "No pod was evicted.".into(),
        pods => format!("It evicted {}: {}.", count(pods, "pod"), list(&evicted)),
    });
    Ok(evicted)
}

async fn tell_loss(view: &mut View, life: &Life<'_>, end: &Noted, telling: &mut Telling) -> Found<()> {
    let group = life.group.map_or("", |group| group);
    let facts = view.facts(Topic::Supply, Some(group), end.time - LEAD_TIME..=end.time + TOGETHER).await?;
    let signs = life.signs(supply::left(&facts, &life.node.instance, life.joined.time));
    let by = if life.departure().is_some() { "tidelog did not remove it" } else { "the log does not tell why" };
    telling.say(format!("It was gone at {}, and {by}: {signs}.", stamp(end.time)));
    telling.summary.extend(life.lost_pods().map(|pods| format!("It still held {pods}.")));
    telling.cite(Evidence::of(end, None, format!("Node {} is gone", life.name)));
    Ok(())
}

async fn plan(view: &mut View, decision: Uid) -> Found<Plan> {
    Ok(match view.decisions_by_id(&decision.to_string()).await?.pop().map(|entry| entry.record.event) {
        Some(Event::Decided(decision)) => decision.plan,
        _ => Plan::default(),
    })
}
