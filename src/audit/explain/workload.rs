//! Why a workload's pods are pending, or last were.

use schemars::JsonSchema;
use serde::Serialize;

use super::{Explanation, pod};
use crate::{
    audit::{
        AuditError,
        inquiry::{Found, Inquiry, Period, Snag, not_found},
        telling::{Evidence, lasted, stamp},
    },
    model::*,
    report::{count, list},
    store::{
        View,
        facts::{Fact, Noted, Topic, Waits, WorkloadId},
    },
};

/// How far back a spell of waiting is followed, in facts. There is about one for each decision about it.
const SPELL_FACTS: u32 = 500;
/// A rise in replicas explains growth that follows it within this time.
const AFTERMATH: Span = Span::minutes(30);

#[derive(Debug, Serialize, JsonSchema)]
pub struct WorkloadStory {
    pub workload: WorkloadId,
    pub replicas: Option<u32>,
    /// Its pods that the scheduler has refused.
    pub pending: u32,
    /// Those that stopped waiting in its last spell of waiting.
    pub waited: u32,
}

pub async fn explain(
    inquiry: &mut Inquiry<'_>,
    kind: &str,
    namespace: Option<&str>,
    name: &str,
    answer: &mut Explanation,
) -> Found<()> {
    let (at, telling) = (answer.at, &mut answer.telling);
    let workload = find(inquiry.view, kind, namespace, name).await?;
    let last = inquiry.view.last_facts(Topic::Replicas, &workload.subject(), at, 1).await?.pop();
    let (replicas, state) = match last.map(|noted| (noted.time, noted.fact)) {
        Some((_, Fact::Replicas(Some(replicas)))) if !is_job(&workload) => {
            (Some(replicas), format!("wanted {} and had", count(replicas, "pod")))
        }
        Some((time, Fact::Ended)) => (None, format!("had been gone since {}, and had", stamp(time))),
        _ => (None, "had".into()),
    };
    let facts = inquiry.view.last_facts(Topic::Waits, &workload.subject(), at, SPELL_FACTS).await?;
    let spell = last_spell(&facts);
    let (pending, waited) = (spell.first().map_or(0, |it| it.waiting), spell.iter().map(|it| it.ended).sum());
    let waiting = if pending == 0 { "none".into() } else { count(pending, "pod") };
    telling.say(format!("At {}, {workload} {state} {waiting} waiting for a node.", stamp(at)));

    let longest = spell.iter().filter_map(|waits| waits.longest.as_ref()).max_by_key(|wait| wait.length(at));
    let worst = spell.first().and_then(|waits| waits.oldest.as_ref()).or(longest);
    let mut period = Period { since: inquiry.start, until: at };
    if let Some(wait) = worst {
        if pending == 0 {
            let total = spell.iter().fold(Span::ZERO, |total, waits| total + waits.total);
            let (pods, mean) = (count(waited, "pod"), lasted(Span(total.0 / i64::from(waited).max(1))));
            let end = stamp(facts[0].time);
            telling
                .say(format!("It last had to wait until {end}: {pods}, for {mean} on average. The longest follows."));
        }
        if let Some(rise) = scaling(inquiry.view, &workload, wait.since + Span::seconds(1)).await? {
            telling.say(format!("{} at {}.", rise.text, stamp(rise.time)));
            telling.cite(rise);
        }
        let story = pod::story_of_wait(inquiry, wait, workload.clone(), at, telling).await?;
        (period.since, answer.pod) = (wait.since, Some(story));
    } else {
        telling.say("The scheduler had refused none of its pods since the log began.".into());
    }
    telling.caveats = inquiry.caveats(period).await?;
    answer.workload = Some(WorkloadStory { workload, replicas, pending, waited });
    Ok(())
}

/// The rise in its replicas, or its creation, that shortly preceded `time`.
pub async fn scaling(view: &mut View, workload: &WorkloadId, time: Time) -> Found<Option<Evidence>> {
    let facts = view.last_facts(Topic::Replicas, &workload.subject(), time, 2).await?;
    let Some(noted @ Noted { fact: Fact::Replicas(Some(to)), .. }) = facts.first() else { return Ok(None) };
    let text = match facts.get(1).map(|before| &before.fact) {
        _ if time - noted.time > AFTERMATH => return Ok(None),
        Some(Fact::Replicas(Some(from))) if from >= to => return Ok(None),
        Some(Fact::Replicas(Some(_))) if is_job(workload) => format!("{workload} asked for more pods"),
        Some(Fact::Replicas(Some(from))) => format!("{workload} went from {from} to {to} replicas"),
        _ => format!("{workload} first asked for {}", count(*to, "pod")),
    };
    Ok(Some(Evidence::of(noted, None, text)))
}

/// The finished Jobs of a CronJob keep their parallelism, so the sum says little.
fn is_job(workload: &WorkloadId) -> bool {
    ["job", "cronjob"].contains(&&*workload.kind)
}

/// From facts that are newest first: those back to the last time that no pod waited.
fn last_spell(facts: &[Noted]) -> Vec<&Waits> {
    let all = facts.iter().filter_map(|noted| if let Fact::Waits(waits) = &noted.fact { Some(waits) } else { None });
    all.enumerate().take_while(|(age, waits)| *age == 0 || waits.waiting > 0).map(|(_, waits)| waits).collect()
}

async fn find(view: &mut View, kind: &str, namespace: Option<&str>, name: &str) -> Found<WorkloadId> {
    let mut found = std::collections::BTreeSet::new();
    // An operator's object that owns pods directly is known only by their waits.
    for topic in [Topic::Replicas, Topic::Waits] {
        let subjects = view.subjects_under(topic, &format!("{kind}/{name}")).await?;
        found.extend(subjects.iter().filter_map(|subject| WorkloadId::from_subject(subject)));
    }
    found.retain(|workload| namespace.is_none_or(|namespace| workload.namespace == namespace));
    if found.len() > 1 {
        let message = format!("{kind}/{name} is in several namespaces: give one of {}", list(found));
        return Err(Snag::Question(AuditError::Invalid(message)));
    }
    found.pop_first().ok_or_else(|| {
        let place = namespace.map(|namespace| format!(" in namespace {namespace}")).unwrap_or_default();
        not_found(format!(
            "the log has no {kind} {name}{place}: name a pod, a node, or a top-level workload such as deploy/web"
        ))
    })
}
