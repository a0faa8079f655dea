//! Everything that truly happens, in order, for a checker to judge. It takes nothing from the engine's records.

use std::{collections::BTreeMap, sync::Arc};

use super::{Call, Change, Snag, cluster::Cluster};
use crate::{
    engine::{Input, SeenPod},
    model::*,
};

#[derive(Clone, Debug)]
pub enum Fact {
    /// It precedes its effects.
    Changed(Change),
    Pod(Pod, Arc<PodTemplate>),
    PodGone(Uid),
    Object(ObjectId, Object),
    ObjectGone(ObjectId),
    Launched {
        group: Str,
        instance: Str,
    },

    Sent(Intent),
    Withheld(Action),
    /// A write takes effect, and its effects follow. With a write to the cloud come all groups, as they were.
    Landed {
        action: Action,
        id: Uid,
        groups: BTreeMap<Str, GroupSize>,
    },
    GroupRead {
        group: Str,
        as_of: Time,
    },
    Inspected {
        node: Str,
    },
    NodesListed,
    Snagged(Call, Snag),
    /// Records that the autoscaler made are not in the log from which it next starts.
    Forgotten,
}

impl Fact {
    pub(super) fn of(news: &Input) -> Option<Self> {
        Some(match news.clone() {
            Input::Pod(SeenPod { pod, template }) => Self::Pod(pod, template),
            Input::PodGone(seen) => Self::PodGone(seen.pod.uid),
            Input::Object(id, object) => Self::Object(id, object),
            Input::ObjectGone(id) => Self::ObjectGone(id),
            _ => return None,
        })
    }
}

impl Cluster {
    pub fn note(&mut self, fact: impl FnOnce() -> Fact) {
        if let Some(trace) = &mut self.trace {
            trace.push((self.agenda.now, fact()));
        }
    }

    /// A change, for the watches to deliver.
    pub fn announce(&mut self, news: Input) {
        self.note(|| Fact::of(&news).expect("only changes are announced"));
        self.news.push(news);
    }
}
