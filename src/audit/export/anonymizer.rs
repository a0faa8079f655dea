//! Gives records pseudonyms, and then mends what rested on the spelling of the old names.

use std::collections::BTreeSet;

use regex::Regex;

use super::pseudonyms::{Names, Pseudonyms, SIZE_REVERTED, Sort};
use crate::{
    BUILD,
    event::{self, Event, Record},
    model::*,
    plan,
    state::State,
};

/// The first pass, which learns every name.
#[derive(Default)]
pub struct Survey {
    names: Names,
    groups: Catalog,
    templates: BTreeSet<Digest>,
}

pub struct Anonymizer {
    pseudonyms: Pseudonyms,
    /// Every group that was ever listed.
    groups: Catalog,
    /// Sorted. A template's digest would confirm a guess at its contents, so it too becomes a rank.
    templates: Vec<Digest>,
    /// The fold of what was rewritten so far.
    state: State,
    pub chain_only: u64,
}

impl Survey {
    pub fn of(cluster: Uid) -> Self {
        let mut survey = Self::default();
        survey.names.uids.insert(cluster);
        survey
    }

    pub fn note(&mut self, records: &[Record]) -> anyhow::Result<()> {
        for record in records {
            match &record.event {
                Event::PodSeen(pod) => self.names.note(&pod.name, Sort::Pod),
                Event::ObjectSeen { object: Object::Node(node), .. } => self.names.note(&node.name, Sort::Node),
                Event::CatalogRead(catalog) => {
                    self.groups.groups.extend(catalog.groups.clone());
                    self.groups.names.extend(catalog.names.clone());
                }
                Event::TemplateSeen { id, .. } => drop(self.templates.insert(*id)),
                Event::Recalled(it) if let Recollection::Dispute(id, _) | Recollection::Relocation(id, _) = **it => {
                    _ = self.templates.insert(id)
                }
                _ => {}
            }
        }
        self.names.note_all(&event::encode(records))
    }

    pub fn finish(self) -> Anonymizer {
        let Self { mut names, groups, templates } = self;
        groups.groups.keys().for_each(|group| names.note(group, Sort::Group));
        let (pseudonyms, templates) = (names.pseudonyms(), templates.into_iter().collect());
        Anonymizer { pseudonyms, groups, templates, state: State::default(), chain_only: 0 }
    }
}

impl Anonymizer {
    pub fn cluster(&self, cluster: Uid) -> anyhow::Result<Uid> {
        self.pseudonyms.uid(cluster)
    }

    pub fn rewrite(&mut self, originals: &[Record]) -> anyhow::Result<Vec<Record>> {
        let mut records = event::decode(&self.pseudonyms.replace_all(&event::encode(originals))?)?;
        for (record, original) in records.iter_mut().zip(originals) {
            self.mend(&mut record.event);
            self.carry_over(&mut record.event, &original.event);
            if let Event::Decided(decision) = &mut record.event {
                self.derive_again(decision, record.time);
            }
            self.state.apply(record);
        }
        Ok(records)
    }

    /// `verify` checks only the chain where another build decided, so what differs is given such a build.
    fn derive_again(&mut self, decision: &mut Decision, time: Time) {
        decision.policy = self.state.world.policy_digest;
        if decision.build == BUILD && plan::plan(&mut self.state, time, decision.scope).plan != decision.plan {
            decision.build = format!("{BUILD}.anonymized").into();
        }
        self.chain_only += u64::from(decision.build != BUILD);
    }

    fn carry_over(&self, event: &mut Event, original: &Event) {
        match (event, original) {
            (Event::Started(run), Event::Started(original)) => run.build = original.build.clone(),
            (Event::Decided(decision), Event::Decided(original)) => decision.build = original.build.clone(),
            (Event::PolicySet(policy), Event::PolicySet(original)) => {
                let prefixes = &original.templates.startup_taint_prefixes;
                let names = self.pseudonyms.texts.iter();
                let taints = names.filter(|(text, _)| prefixes.iter().any(|prefix| text.starts_with(&**prefix)));
                policy.templates.startup_taints.extend(taints.map(|(_, pseudonym)| pseudonym.clone()));
                policy.templates.startup_taint_prefixes.clear();
                let (rules, budgets) = (&mut policy.headroom, &mut policy.consolidation.budgets);
                rules.iter_mut().zip(&original.headroom).for_each(|(it, old)| it.groups = self.chosen(&old.groups));
                let budgets = budgets.iter_mut().zip(&original.consolidation.budgets);
                budgets.for_each(|(it, old)| it.groups = self.chosen(&old.groups));
            }
            (Event::ObjectSeen { object, .. }, Event::ObjectSeen { object: Object::Priorities(table), .. }) => {
                let tiers = table.0.iter().map(|(tier, patterns)| (*tier, vec![self.matching(patterns)]));
                *object = Object::Priorities(Priorities(tiers.collect()));
            }
            (Event::Recalled(recalled), Event::Recalled(original)) => {
                if let (Recollection::Group(_, memory), Recollection::Group(_, original)) =
                    (&mut **recalled, &**original)
                    && original.refusal.as_ref().is_some_and(|fault| fault.code == SIZE_REVERTED)
                {
                    memory.refusal.clone_from(&original.refusal);
                }
            }
            _ => {}
        }
    }

    /// As `matching`, for a pattern that must match a whole id.
    fn chosen(&self, pattern: &Str) -> Str {
        if pattern.is_empty() { Str::default() } else { self.matching(&[format!("^(?:{pattern})$").into()]) }
    }

    /// A pattern for the pseudonyms of the groups that any of these match.
    fn matching(&self, patterns: &[Str]) -> Str {
        if let Some(any) = patterns.iter().find(|pattern| **pattern == ".*") {
            return any.clone();
        }
        let patterns: Vec<_> = patterns.iter().filter_map(|pattern| Regex::new(pattern).ok()).collect();
        let by_name = self.state.world.policy.scale_up.priority_by_name;
        let groups: BTreeSet<_> = patterns.iter().flat_map(|pattern| self.groups.matching(pattern, by_name)).collect();
        let names: Vec<_> = groups.into_iter().map(|group| regex::escape(&self.pseudonyms.texts[group])).collect();
        format!("^({})$", names.join("|")).into()
    }

    fn mend(&self, event: &mut Event) {
        match event {
            Event::TemplateSeen { id, template } => {
                self.digest(id);
                self.template(template);
            }
            Event::PodSeen(pod) => self.digest(&mut pod.template),
            Event::ObjectSeen { object, .. } => match object {
                Object::Node(node) => sort(&mut node.machine.labels),
                Object::Namespace(labels) => sort(labels),
                Object::Workload(workload) => {
                    self.owner(&mut workload.controller);
                    workload.daemon.iter_mut().for_each(|daemon| self.template(daemon));
                }
                _ => {}
            },
            Event::GroupDescribed { details, .. } => details.template.iter_mut().for_each(|it| sort(&mut it.labels)),
            Event::Sampled { sample, .. } => self.sample(sample),
            Event::Decided(decision) => {
                decision.plan.pods.iter_mut().for_each(|finding| self.pod_verdict(&mut finding.verdict));
                decision.plan.nodes.iter_mut().for_each(|finding| self.node_verdict(&mut finding.verdict));
            }
            Event::Recalled(recollection) => match &mut **recollection {
                Recollection::Group(_, memory) => memory.sample.iter_mut().for_each(|sample| self.sample(sample)),
                Recollection::Node(_, memory) => self.node_verdict(&mut memory.verdict),
                Recollection::Pod(_, memory) => self.pod_verdict(&mut memory.verdict),
                Recollection::Dispute(template, _) | Recollection::Relocation(template, _) => self.digest(template),
                _ => {}
            },
            _ => {}
        }
    }

    fn digest(&self, digest: &mut Digest) {
        *digest = Digest(self.templates.binary_search(digest).map_or(0, |rank| rank as u64 + 1));
    }

    fn sample(&self, sample: &mut Sample) {
        sort(&mut sample.machine.labels);
        sample.residents.iter_mut().for_each(|resident| self.template(resident));
    }

    fn template(&self, template: &mut PodTemplate) {
        sort(&mut template.labels);
        self.owner(&mut template.controller);
    }

    fn owner(&self, owner: &mut Option<Owner>) {
        owner.iter_mut().for_each(|owner| self.restore(&mut owner.api_group, &["apps", "batch"]));
    }

    fn pod_verdict(&self, verdict: &mut PodVerdict) {
        let PodVerdict::Blocked { groups } = verdict else { return };
        for refusal in groups {
            if let Refusal::Misfit { misfit } = &mut refusal.reason {
                self.misfit(misfit);
            }
        }
    }

    fn node_verdict(&self, verdict: &mut NodeVerdict) {
        if let NodeVerdict::NoRoom { misfit: Some(misfit), .. } = verdict {
            self.misfit(misfit);
        }
    }

    fn misfit(&self, misfit: &mut Misfit) {
        if let Misfit::Insufficient { resource, .. } = misfit {
            self.restore(resource, &[CPU, MEMORY, PODS]);
        }
    }

    /// For words that people also use as names, and that are therefore kept only where they are Kubernetes' own.
    fn restore(&self, text: &mut Str, words: &[&str]) {
        if let Some(word) = words.iter().find(|word| self.pseudonyms.texts.get(**word) == Some(text)) {
            *text = (*word).into();
        }
    }
}

fn sort(labels: &mut Labels) {
    *labels = labels.iter().cloned().collect();
}
