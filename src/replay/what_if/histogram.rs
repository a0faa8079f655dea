//! Spans, counted in bounded memory.

use std::collections::BTreeMap;

use crate::model::Span;

/// It keeps three significant digits.
#[derive(Clone, Debug, Default)]
pub struct Histogram {
    counts: BTreeMap<i64, u64>,
    pub total: Span,
}

impl Histogram {
    pub fn add(&mut self, span: Span) {
        let unit = 10_i64.pow(span.0.max(100).ilog10() - 2);
        *self.counts.entry(span.0 / unit * unit).or_default() += 1;
        self.total = self.total + span;
    }

    /// The span that this percentage did not exceed.
    pub fn percentile(&self, percent: u64) -> Option<Span> {
        let (rank, mut seen) = ((self.counts.values().sum::<u64>() * percent).div_ceil(100), 0);
        let reaches = |(_, count): &(_, &u64)| {
            seen += **count;
            seen >= rank
        };
        self.counts.iter().find(reaches).map(|(millis, _)| Span(*millis))
    }

    pub fn median(&self) -> Option<Span> {
        self.percentile(50)
    }
}
