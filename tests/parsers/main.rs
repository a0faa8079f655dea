//! Seeded properties of the parsers. Expected values come from the rules of each syntax, never from the parser.

mod conditions;
mod documents;
mod durations;
mod events;
mod flags;
mod objects;
mod patterns;
mod quantities;
mod secrets;
mod times;

use proptest::{prelude::ProptestConfig, test_runner::RngSeed};

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}
