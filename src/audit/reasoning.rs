//! What led to a decision, and how each group fared in it.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    AuditError, DecisionAccount, DecisionSummary, OneDecision, Question, explain,
    inquiry::{Found, Inquiry, Period, inquire},
    snapshot,
    supply::{self, LEAD_TIME},
    telling::{Evidence, Telling, answer_by_sheet},
};
use crate::{
    event::{Event, Record},
    model::*,
    plan,
    report::{self, Sheet},
    store::{
        Entry, Reader, Search, Subject, Trouble, View,
        facts::{Fact, Noted, Topic},
    },
};

/// Of a decision's workloads, pod shapes and nodes, this many each are followed back.
const FOLLOWED: usize = 5;
/// How far back a node's verdicts are read for the start of its time unneeded.
const VERDICTS: u32 = 50;

/// Say what triggered a decision, and why each group won, lost or made no bid
#[derive(clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Why {
    #[command(flatten)]
    pub decision: OneDecision,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Reasoning {
    /// Its summary is what was decided, and its evidence is what led to that.
    #[serde(flatten)]
    pub telling: Telling,
    /// Each choice among groups, with the winner first.
    pub rounds: Vec<Vec<Contender>>,
    /// The groups that made no bid, each with its reasons. The log does not hold these: the planner is asked again.
    pub ruled_out: BTreeMap<Str, BTreeSet<String>>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Contender {
    pub group: Str,
    pub nodes: u32,
    pub pods: u32,
    /// In the order in which they count.
    pub scores: Vec<String>,
    /// What it lost by. Absent for the winner.
    pub lost_by: Option<String>,
}

impl Question for Why {
    type Answer = Reasoning;

    async fn answer(&self, reader: &Reader, now: Time) -> Result<Reasoning, AuditError> {
        let DecisionAccount { summary, plan, .. } = self.decision.answer(reader, now).await?;
        let reason = async |inquiry: &mut Inquiry<'_>| {
            let mut telling = inquiry.telling(Period { since: summary.time, until: summary.time }).await?;
            telling.summary = summary.lines.iter().map(|line| line.text.clone()).collect();
            let mut triggers = supply_before(inquiry.view, &summary, &plan).await?;
            triggers.extend(refusals(inquiry.view, &summary, &plan).await?);
            triggers.extend(idleness(inquiry.view, &summary, &plan).await?);
            triggers.sort_by_key(|it| it.position);
            telling.evidence = triggers;
            let ruled_out = ruled_out(inquiry.view, &summary, &plan).await.unwrap_or_else(|trouble| {
                telling.caveats.push(format!("Why other groups made no bid is not known: the log {trouble}."));
                BTreeMap::new()
            });
            Ok(Reasoning { telling, rounds: plan.rounds.iter().map(contenders).collect(), ruled_out })
        };
        inquire(reader, now, reason).await
    }
}

/// The first score in which a bid fell behind, such as `priority 10 against priority 50`.
pub(super) fn lost_by(loser: &Bid, winner: &Bid) -> String {
    let deciding = winner.scores.iter().zip(&loser.scores).find(|(won, lost)| won != lost);
    deciding
        .map_or("a tie-break".into(), |(won, lost)| format!("{} against {}", report::score(lost), report::score(won)))
}

fn contenders(Round(bids): &Round) -> Vec<Contender> {
    let contender = |(rank, bid): (usize, &Bid)| Contender {
        group: bid.group.clone(),
        nodes: bid.nodes,
        pods: bid.pods,
        scores: IndexSet::<_>::from_iter(bid.scores.iter().map(report::score)).into_iter().collect(),
        lost_by: (rank > 0).then(|| lost_by(bid, &bids[0])),
    };
    bids.iter().enumerate().map(contender).collect()
}

/// For a purchase, the rises in replicas behind it and the backoffs in force. For a setback, the purchase that failed.
async fn supply_before(view: &mut View, decision: &DecisionSummary, plan: &Plan) -> Found<Vec<Evidence>> {
    let mut facts = view.facts(Topic::Supply, None, decision.time - LEAD_TIME..=decision.time).await?;
    facts.retain(|noted| noted.position <= decision.position);
    let (mut evidence, mut culprits) = (Vec::new(), BTreeSet::new());
    for noted in &facts {
        match &noted.fact {
            Fact::Bought(bought) if bought.decision == decision.id => {
                for cause in bought.causes.iter().take(FOLLOWED) {
                    if cause.replacing.is_none() || *cause.culprit() != cause.workload {
                        culprits.insert(cause.culprit());
                    }
                }
                let text = format!("Room was needed for {}", supply::purpose(bought));
                evidence.push(Evidence::of(noted, None, text));
            }
            Fact::SetBack(by, setback) if *by != decision.id && setback.until > decision.time => {
                evidence.extend(supply::evidence(noted).filter(|_| !plan.pods.is_empty()));
            }
            _ => {}
        }
    }
    for culprit in culprits {
        evidence.extend(explain::scaling(view, culprit, decision.time).await?);
    }
    let failed = (plan.setbacks.iter().map(|it| &it.group))
        .chain(plan.discards.iter().map(|it| &it.group))
        .chain(plan.cancellations.iter().map(|it| &it.group));
    for group in BTreeSet::from_iter(failed) {
        let purchase = facts.iter().rfind(|noted| noted.subject == *group && matches!(noted.fact, Fact::Bought(_)));
        evidence.extend(purchase.and_then(supply::evidence));
    }
    Ok(evidence)
}

/// What the scheduler last said of the pods that it judges.
async fn refusals(view: &mut View, decision: &DecisionSummary, plan: &Plan) -> Found<Vec<Evidence>> {
    let (mut evidence, mut messages) = (Vec::new(), BTreeSet::new());
    for pod in plan.pods.iter().filter_map(|finding| finding.pods.first()).take(FOLLOWED) {
        let subjects = vec![vec![Subject::Pod(pod.uid)], ["pod_seen", "pod_changed"].map(Subject::Kind).into()];
        let times = decision.time - LEAD_TIME..decision.time + Span::millis(1);
        let (search, mut last) =
            (Search { subjects, times, after: Some(decision.position), ..Search::default() }, None);
        view.events(&search, |entry| last.replace(entry).is_some()).await?;
        let Some(Entry { position, record: Record { time, event } }) = last else { continue };
        let message = match &event {
            Event::PodSeen(seen) => seen.status.refusal(),
            Event::PodChanged { status, .. } => status.refusal(),
            _ => None,
        };
        if let Some(message) = message.filter(|message| messages.insert(message.to_string())) {
            let text = format!("The scheduler refused pod {pod}: {message}");
            evidence.push(Evidence { position, time, decision: None, text });
        }
    }
    Ok(evidence)
}

/// When each node that it removes became unneeded. For the others that it judges, the verdict that it replaces.
async fn idleness(view: &mut View, decision: &DecisionSummary, plan: &Plan) -> Found<Vec<Evidence>> {
    let nodes = plan.removals.iter().map(|it| &it.node).chain(plan.nodes.iter().map(|it| &it.node));
    let mut evidence = Vec::new();
    for node in IndexSet::<_>::from_iter(nodes).into_iter().take(FOLLOWED) {
        let facts = view.last_facts(Topic::Verdict, node, decision.time, VERDICTS).await?;
        let earlier = facts.iter().filter(|noted| noted.position < decision.position);
        let rulings = earlier.map_while(|noted: &Noted| match &noted.fact {
            Fact::Verdict(ruling) => Some((noted, ruling)),
            _ => None,
        });
        let unneeded = rulings.clone().take_while(|(_, it)| matches!(it.verdict, NodeVerdict::Unneeded { .. }));
        if let Some((noted, ruling)) = unneeded.last().or(rulings.clone().next()) {
            evidence.push(Evidence::of(noted, Some(ruling.decision), format!("Node {node}: {}", ruling.verdict)));
        }
    }
    Ok(evidence)
}

/// A plan gives every group's refusal only for pods that none can help, so this plans again with the bidders full.
async fn ruled_out(
    view: &mut View,
    decision: &DecisionSummary,
    recorded: &Plan,
) -> Result<BTreeMap<Str, BTreeSet<String>>, Trouble> {
    let mut reasons = BTreeMap::<_, BTreeSet<_>>::new();
    let bidders: BTreeSet<_> = recorded.rounds.iter().flat_map(|round| &round.0).map(|bid| &bid.group).collect();
    if bidders.is_empty() {
        return Ok(reasons);
    }
    let mut state = snapshot::fold(view, decision.time, decision.position).await?;
    let mut catalog = state.world.catalog.clone();
    catalog.groups.iter_mut().filter(|(id, _)| bidders.contains(id)).for_each(|(_, it)| *it = Bounds::default());
    state.apply(&Record { time: decision.time, event: Event::CatalogRead(Box::new(catalog)) });
    let served: BTreeSet<_> = recorded.purchases.iter().flat_map(|it| recorded.causes(it)).map(|pod| pod.uid).collect();
    for PodFinding { verdict, pods } in plan::plan(&mut state, decision.time, Scope::Growth).plan.pods {
        if let PodVerdict::Blocked { groups } = verdict
            && pods.iter().any(|pod| served.contains(&pod.uid))
        {
            for GroupRefusal { group, reason } in groups.into_iter().filter(|it| !bidders.contains(&it.group)) {
                reasons.entry(group).or_default().insert(reason.to_string());
            }
        }
    }
    Ok(reasons)
}

impl Reasoning {
    fn sheet(&self) -> Sheet {
        let bid = |it: &Contender| {
            let result = it.lost_by.as_ref().map_or("chosen".into(), |by| format!("lost by {by}"));
            [it.group.to_string(), it.nodes.to_string(), it.pods.to_string(), it.scores.join(", "), result]
        };
        let refusals =
            self.ruled_out.iter().flat_map(|(group, all)| all.iter().map(move |why| [group.to_string(), why.clone()]));
        self.telling.sheet(|sheet| {
            sheet
                .table(None, ["Group", "Nodes", "Pods", "Scores", "Result"], self.rounds.iter().flatten().map(bid))
                .table(None, ["Group", "Made no bid because"], refusals)
        })
    }
}
answer_by_sheet!(Reasoning);
