//! Watches that hang or break, and what they deliver when they work again.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{agenda::Due, cluster::Cluster};
use crate::{engine::Input, model::*};

/// How long the autoscaler takes a silent connection for a quiet one.
const PATIENCE: Span = Span::seconds(70);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WatchTurn {
    /// It delivers nothing, and gives no sign of that until it times out.
    Hang,
    /// It delivers nothing, and says so.
    Break,
    /// It delivers all that it held back.
    Resume,
    /// It delivers the present in place of that.
    Relist,
}

/// The watches that are out of order, each with since when, and what it holds back.
#[derive(Default)]
pub(super) struct Watches(BTreeMap<Source, (Time, Vec<Input>)>);

impl Watches {
    /// Returns the news that gets through.
    pub fn filter(&mut self, news: Vec<Input>) -> Vec<Input> {
        if self.0.is_empty() {
            return news;
        }
        let pass = |input: Input| {
            let Some((_, held)) = source_of(&input).and_then(|source| self.0.get_mut(&source)) else {
                return Some(input);
            };
            held.push(input);
            None
        };
        news.into_iter().filter_map(pass).collect()
    }

    pub fn drop_held(&mut self) {
        self.0.values_mut().for_each(|(_, held)| held.clear());
    }
}

impl Cluster {
    pub fn turn_watch(&mut self, source: Source, turn: WatchTurn) {
        let now = self.agenda.now;
        if matches!(turn, WatchTurn::Hang | WatchTurn::Break) {
            let since = self.watches.0.entry(source).or_insert((now, Vec::new())).0;
            let delay = if turn == WatchTurn::Hang { PATIENCE } else { Span::ZERO };
            return self.agenda.after(delay, Due::WatchTimeout { source, since });
        }
        let held = self.watches.0.remove(&source).map(|(_, held)| held).unwrap_or_default();
        if turn == WatchTurn::Resume {
            self.news.splice(..0, held);
            self.news.push(Input::Resumed(source));
        } else {
            let listing: Vec<_> = self.listing().filter(|input| source_of(input) == Some(source)).collect();
            self.news.retain(|input| source_of(input) != Some(source));
            self.news.extend(listing);
        }
    }

    pub fn time_out_watch(&mut self, source: Source, since: Time) {
        if self.watches.0.get(&source).is_some_and(|(stopped, _)| *stopped == since) {
            self.news.push(Input::Lost(source, "the API server does not answer".into()));
        }
    }
}

fn source_of(input: &Input) -> Option<Source> {
    match input {
        Input::Pod(_) | Input::PodGone(_) => Some(Source::Pods),
        Input::Object(id, _) | Input::ObjectGone(id) => Some(id.source),
        Input::Listing(source) | Input::Listed(source) => Some(*source),
        _ => None,
    }
}
