//! What a seed stands for: a cluster, a policy, and a storm of changes of load and faults.

mod faults;
mod setup;
mod thrift;
mod workloads;

use tidelog::{
    model::*,
    sim::{Call, Change, NodeEdit, PodSpec, Random, Setup},
};

/// Steps begin within this time. What they break is mended soon after it.
pub const STORM: Span = Span::minutes(12);

/// The seeds from this one on have prices, and consolidation or headroom.
pub const FIRST_THRIFTY: u64 = 1_000_000;

#[derive(Clone)]
pub struct Case {
    pub setup: Setup,
    /// In order of time.
    pub steps: Vec<Step>,
    /// From a crash until the next start.
    pub restart_pause: Span,
}

#[derive(Clone)]
pub struct Step {
    pub at: Span,
    /// From then on it waits for the next call of this kind, since the moments that matter are short.
    pub cue: Option<Call>,
    pub deed: Deed,
}

#[derive(Clone)]
pub enum Deed {
    /// Each with its delay.
    Changes(Vec<(Span, Change)>),
    /// After a delay, to the node that the cue names, or else to the one that the number picks.
    ToNode(Span, usize, NodeDeed),
}

#[derive(Clone)]
pub enum NodeDeed {
    /// Perhaps undone after a while.
    Edit(NodeEdit, Option<(Span, NodeEdit)>),
    Delete,
    /// A pod that names its node, so that no taint keeps it off.
    Squat(Box<PodSpec>),
}

impl Case {
    pub fn generate(seed: u64) -> Self {
        let dice = &mut Dice(Random::new(seed));
        let mut setup = setup::generate(dice, seed);
        if seed >= FIRST_THRIFTY {
            thrift::add(dice, &mut setup);
        }
        let mut steps = workloads::generate(dice, &setup);
        steps.extend(faults::generate(dice, &setup));
        steps.sort_by_key(|step| step.at);
        Self { setup, steps, restart_pause: dice.pause() }
    }

    /// Leaves out steps for as long as it `still_fails`.
    pub fn shrink(&mut self, still_fails: impl Fn(&Self) -> bool) {
        let before = self.steps.len();
        for at in (0..before).rev() {
            let step = self.steps.remove(at);
            if !still_fails(self) {
                self.steps.insert(at, step);
            }
        }
        if self.steps.len() < before {
            self.shrink(still_fails);
        }
    }
}

impl Step {
    fn at(at: Span, change: Change) -> Self {
        Self { at, cue: None, deed: Deed::Changes(vec![(Span::ZERO, change)]) }
    }
}

impl Deed {
    pub fn changes(&self, nodes: impl FnOnce() -> Vec<Str>) -> Vec<(Span, Change)> {
        let (delay, pick, deed) = match self {
            Self::Changes(changes) => return changes.clone(),
            Self::ToNode(delay, pick, deed) => (*delay, *pick, deed.clone()),
        };
        let Some(node) = nodes().into_iter().cycle().nth(pick) else { return Vec::new() };
        match deed {
            NodeDeed::Edit(edit, undo) => {
                let edits = [(Span::ZERO, edit)].into_iter().chain(undo);
                edits.map(|(after, edit)| (delay + after, Change::Node(node.clone(), edit))).collect()
            }
            NodeDeed::Delete => vec![(delay, Change::Delete(ObjectId::new(Source::Nodes, "", node)))],
            NodeDeed::Squat(pod) => {
                let name = format!("squatter-on-{node}").into();
                vec![(delay, Change::Pod(name, Box::new(PodSpec { node: Some(node), ..*pod })))]
            }
        }
    }
}

struct Dice(Random);

impl Dice {
    /// Both ends included.
    fn between(&mut self, least: u32, most: u32) -> u32 {
        least + self.0.below(u64::from(most - least) + 1) as u32
    }

    fn percent(&mut self, chance: u32) -> bool {
        self.between(1, 100) <= chance
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.below(choices.len() as u64) as usize].clone()
    }

    fn seconds(&mut self, least: u32, most: u32) -> Span {
        Span::millis(self.between(least * 1000, most * 1000).into())
    }

    fn seconds_of(&mut self, choices: &[i64]) -> Span {
        Span::seconds(self.pick(choices))
    }

    /// In the storm.
    fn moment(&mut self) -> Span {
        Span(self.0.below(STORM.0 as u64) as i64)
    }

    /// Most often short enough for calls to be still in flight.
    fn pause(&mut self) -> Span {
        let most = self.pick(&[0, 1, 3, 10, 90]);
        self.seconds(0, most) + Span::millis(1)
    }
}
