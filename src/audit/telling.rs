//! What every answer has: sentences, doubts and evidence.

use schemars::JsonSchema;
use serde::Serialize;

use crate::{
    model::*,
    report::{Sheet, decimal},
    store::{Position, facts::Noted},
};

#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Telling {
    /// The answer, a sentence an item.
    pub summary: Vec<String>,
    /// Gaps and blind times that touch its period.
    pub caveats: Vec<String>,
    /// Oldest first.
    pub evidence: Vec<Evidence>,
}

/// An event of the log.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Evidence {
    pub position: Position,
    pub time: Time,
    pub decision: Option<Uid>,
    pub text: String,
}

impl Evidence {
    pub(super) fn of(noted: &Noted, decision: Option<Uid>, text: String) -> Self {
        Self { position: noted.position, time: noted.time, decision, text }
    }

    pub(super) fn row(&self) -> [String; 4] {
        [stamp(self.time), self.position.to_string(), self.decision.map(short).unwrap_or_default(), self.text.clone()]
    }
}

impl Telling {
    pub(super) fn say(&mut self, sentence: String) {
        self.summary.push(sentence);
    }

    pub(super) fn cite(&mut self, evidence: Evidence) {
        let after = self.evidence.partition_point(|earlier| earlier.position <= evidence.position);
        self.evidence.insert(after, evidence);
    }

    /// The sentences and caveats, then what `body` adds, then the evidence.
    pub(super) fn sheet(&self, body: impl FnOnce(Sheet) -> Sheet) -> Sheet {
        body(self.open(Sheet::default())).table(
            Some("Evidence"),
            EVIDENCE_HEAD,
            self.evidence.iter().map(Evidence::row),
        )
    }

    pub(super) fn open(&self, sheet: Sheet) -> Sheet {
        sheet.sentences(&self.summary).sentences(self.caveats.iter().map(|caveat| format!("Note: {caveat}")))
    }
}

/// How many rows a ranking has, unless more are asked for.
pub(super) const TOP: u32 = 10;
pub(super) const EVIDENCE_HEAD: [&str; 4] = ["Time", "Event", "Decision", "What happened"];

/// Makes an `Answer` of a type that has `fn sheet(&self) -> Sheet`.
macro_rules! answer_by_sheet {
    ($answer:ty) => {
        impl std::fmt::Display for $answer {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.sheet().fmt(f)
            }
        }

        impl crate::audit::Answer for $answer {
            fn markdown(&self) -> String {
                self.sheet().markdown()
            }
        }
    };
}
pub(super) use answer_by_sheet;

/// To the second, in a form that `--at` takes.
pub(super) fn stamp(time: Time) -> String {
    time.utc().to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

/// With no more precision than its size calls for.
pub(super) fn lasted(span: Span) -> Span {
    let unit = match span.0 {
        ..1000 => 1,
        1000..3_600_000 => 1000,
        _ => 60_000,
    };
    Span(span.0.saturating_add(unit / 2) / unit * unit)
}

/// Enough of a decision's id for `tidelog decision`.
pub(super) fn short(id: Uid) -> String {
    format!("{:.8}", id.to_string())
}

pub(super) fn figure(number: f64) -> String {
    // Adding zero drops the sign of a sum of nothing.
    decimal(number.max(0.0) + 0.0, if number < 10.0 { 2 } else { 1 })
}
