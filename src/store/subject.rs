//! What an event is about.

use crate::{event::Event, model::*};

/// Something that the log can be searched for. An event is about only what it names: a `PodGone` is found by
/// its pod's uid, which the `PodSeen` found by the pod's name gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subject<'a> {
    /// Of an event, or one of the `DECISION_KINDS`.
    Kind(&'a str),
    Pod(Uid),
    /// Without its namespace, which is in its template.
    PodName(&'a str),
    Template(Digest),
    /// Only the `TemplateSeen`, and not the pods that use it.
    Definition(Digest),
    Node(&'a str),
    Group(&'a str),
    Instance(&'a str),
    /// Any other object by namespace and name, whatever its kind; also where it is named as a controller.
    Object(&'a str, &'a str),
}

pub const DECISION_KINDS: [&str; 12] = [
    "scale_up",
    "scale_down",
    "setback",
    "discard",
    "cancellation",
    "reprieve",
    "pod_verdict",
    "node_verdict",
    "headroom",
    "replacement",
    "retraction",
    "slow_launch",
];

/// Those of the `DECISION_KINDS` that a plan holds.
pub fn decision_kinds(plan: &Plan) -> impl Iterator<Item = &'static str> + use<> {
    let counts = [
        plan.purchases.len(),
        plan.removals.len(),
        plan.setbacks.len(),
        plan.discards.len(),
        plan.cancellations.len(),
        plan.reprieves.len(),
        plan.pods.len(),
        plan.nodes.len(),
        plan.top_ups.len(),
        plan.replacements.len(),
        plan.retractions.len(),
        plan.slow_launches.len(),
    ];
    DECISION_KINDS.into_iter().zip(counts).filter(|(_, count)| *count > 0).map(|(kind, _)| kind)
}

impl<'a> Subject<'a> {
    /// Its `what` and `name` in the `mentions` table, if it is listed there.
    pub(super) fn mention(self) -> Option<(&'static str, &'a str)> {
        match self {
            Self::Kind(kind) => Some(("kind", kind)),
            Self::Group(group) => Some(("group", group)),
            Self::Node(node) => Some(("node", node)),
            _ => None,
        }
    }

    /// Part of the stored format.
    pub(super) fn fingerprint(self) -> [u8; 3] {
        let hash = |kind: u8, parts: [&[u8]; 2]| {
            let hash = blake3::Hasher::new().update(&[kind]).update(parts[0]).update(&[0]).update(parts[1]).finalize();
            std::array::from_fn(|at| hash.as_bytes()[at])
        };
        match self {
            Self::Kind(kind) => hash(0, [kind.as_bytes(), &[]]),
            Self::Pod(uid) => hash(1, [uid.as_bytes(), &[]]),
            Self::PodName(name) => hash(2, [name.as_bytes(), &[]]),
            Self::Template(digest) => hash(3, [&digest.0.to_be_bytes(), &[]]),
            Self::Node(name) => hash(4, [name.as_bytes(), &[]]),
            Self::Group(id) => hash(5, [id.as_bytes(), &[]]),
            Self::Instance(id) => hash(6, [id.as_bytes(), &[]]),
            Self::Object(namespace, name) => hash(7, [namespace.as_bytes(), name.as_bytes()]),
            Self::Definition(digest) => hash(8, [&digest.0.to_be_bytes(), &[]]),
        }
    }
}

pub fn names_any(event: &Event, subjects: &[Subject<'_>]) -> bool {
    let mut found = false;
    visit(event, &mut |subject| found = found || subjects.contains(&subject));
    found
}

pub fn plan_names_any(plan: &Plan, subjects: &[Subject<'_>]) -> bool {
    let mut found = false;
    Visitor(|subject| found = found || subjects.contains(&subject)).plan(plan);
    found
}

/// Calls `found` with each subject of the event, some more than once.
pub fn visit<'a>(event: &'a Event, found: &mut impl FnMut(Subject<'a>)) {
    found(Subject::Kind(event.kind()));
    Visitor(found).event(event);
}

struct Visitor<F>(F);

impl<'a, F: FnMut(Subject<'a>)> Visitor<F> {
    fn event(&mut self, event: &'a Event) {
        match event {
            Event::TemplateSeen { id, template } => {
                self.0(Subject::Template(*id));
                self.0(Subject::Definition(*id));
                self.controller(&template.namespace, &template.controller);
            }
            Event::PodSeen(pod) => {
                self.0(Subject::PodName(&pod.name));
                self.0(Subject::Template(pod.template));
                self.status(pod.uid, &pod.status);
            }
            Event::PodChanged { uid, status } => self.status(*uid, status),
            Event::PodGone { uid } => self.0(Subject::Pod(*uid)),
            Event::ObjectSeen { id, object } => {
                self.object(id);
                match object {
                    Object::Node(node) => self.0(Subject::Instance(&node.provider_id)),
                    Object::Workload(workload) => self.controller(&id.key.namespace, &workload.controller),
                    _ => {}
                }
            }
            Event::ObjectGone { id } => self.object(id),
            Event::CatalogRead(catalog) => catalog.groups.keys().for_each(|group| self.group(group, [])),
            Event::GroupDescribed { group, .. } | Event::GroupUnreadable { group, .. } => self.group(group, []),
            Event::GroupRead(read) => {
                self.group(&read.group, read.changed.iter().map(|(instance, _)| instance).chain(&read.gone));
            }
            Event::Sampled { group, sample } => {
                self.group(group, []);
                self.node(&sample.node);
            }
            Event::Decided(decision) => self.plan(&decision.plan),
            Event::Intended(intent) => self.action(&intent.action),
            Event::Inspected { node, pods, .. } => {
                self.node(node);
                pods.iter().for_each(|pod| self.pod(pod));
            }
            Event::RemovalEnded { removal, .. } => self.removal(removal),
            Event::Spared { group, instance } => self.group(group, [instance]),
            Event::Recalled(recollection) => match &**recollection {
                Recollection::Group(group, _) => self.group(group, []),
                Recollection::Node(node, _) => self.node(node),
                Recollection::Pod(uid, _) => self.0(Subject::Pod(*uid)),
                Recollection::Drain(drain) => self.removal(&drain.removal),
                Recollection::Unsettled(unsettled) => self.action(&unsettled.intent.action),
                Recollection::Dispute(template, _) | Recollection::Relocation(template, _) => {
                    self.0(Subject::Template(*template))
                }
            },
            _ => {}
        }
    }

    fn plan(&mut self, plan: &'a Plan) {
        decision_kinds(plan).for_each(|kind| self.0(Subject::Kind(kind)));
        plan.setbacks.iter().for_each(|setback| self.group(&setback.group, &setback.instances));
        plan.discards.iter().for_each(|discard| self.group(&discard.group, [&discard.instance]));
        plan.cancellations.iter().for_each(|resize| self.group(&resize.group, []));
        plan.rounds.iter().flat_map(|round| &round.0).for_each(|bid| self.group(&bid.group, []));
        plan.purchases.iter().for_each(|purchase| self.group(&purchase.resize.group, []));
        plan.removals.iter().for_each(|removal| self.removal(removal));
        plan.reprieves.iter().for_each(|reprieve| self.node(&reprieve.node));
        plan.top_ups.iter().for_each(|top_up| self.group(&top_up.group, []));
        plan.replacements.iter().flat_map(|it| it.nodes.iter().chain(&it.lenders)).for_each(|node| self.node(node));
        plan.replacements.iter().for_each(|replacement| self.group(&replacement.group, []));
        plan.retractions.iter().for_each(|retraction| self.node(&retraction.node));
        plan.slow_launches.iter().for_each(|launch| self.group(&launch.group, []));
        for PodFinding { verdict, pods } in &plan.pods {
            pods.iter().for_each(|pod| self.pod(pod));
            match verdict {
                PodVerdict::Awaiting { group, .. } => self.group(group, []),
                PodVerdict::Blocked { groups } => groups.iter().for_each(|refusal| self.group(&refusal.group, [])),
                PodVerdict::Fits { node } | PodVerdict::Disputed { node, .. } | PodVerdict::Nominated { node } => {
                    self.node(node);
                }
                _ => {}
            }
        }
        for NodeFinding { node, verdict } in &plan.nodes {
            self.node(node);
            match verdict {
                NodeVerdict::Blocked { pod, .. } | NodeVerdict::NoRoom { pod, .. } | NodeVerdict::Awaited { pod } => {
                    self.pod(pod);
                }
                _ => {}
            }
        }
    }

    fn action(&mut self, action: &'a Action) {
        action.resize().into_iter().for_each(|resize| self.group(&resize.group, []));
        action.node().into_iter().for_each(|node| self.node(node));
        match action {
            Action::Evict { pod, .. } => self.pod(pod),
            Action::Delete { resize, members } => {
                self.group(&resize.group, members.iter().map(|member| &member.instance));
                members.iter().flat_map(|member| &member.node).for_each(|node| self.node(node));
            }
            _ => {}
        }
    }

    fn removal(&mut self, removal: &'a Removal) {
        self.node(&removal.node);
        self.group(&removal.group, [&removal.instance]);
        removal.moves.iter().for_each(|moved| self.pod(&moved.pod));
    }

    fn status(&mut self, uid: Uid, status: &'a PodStatus) {
        self.0(Subject::Pod(uid));
        status.node.iter().chain(&status.nominated).for_each(|node| self.node(node));
    }

    fn object(&mut self, id: &'a ObjectId) {
        match id.source {
            Source::Nodes | Source::CsiNodes => self.node(&id.key.name),
            _ => self.0(Subject::Object(&id.key.namespace, &id.key.name)),
        }
    }

    fn controller(&mut self, namespace: &'a str, controller: &'a Option<Owner>) {
        controller.iter().for_each(|owner| self.0(Subject::Object(namespace, &owner.name)));
    }

    fn group(&mut self, group: &'a str, instances: impl IntoIterator<Item = &'a Str>) {
        self.0(Subject::Group(group));
        instances.into_iter().for_each(|instance| self.0(Subject::Instance(instance)));
    }

    fn node(&mut self, node: &'a str) {
        self.0(Subject::Node(node));
    }

    fn pod(&mut self, pod: &PodRef) {
        self.0(Subject::Pod(pod.uid));
    }
}
