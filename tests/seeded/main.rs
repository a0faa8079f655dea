//! Random clusters, workloads, policies and faults, each made from a seed, played against the engine and then judged.
//!
//! `docs/reliability.md` says how to run other seeds, and how to replay one.

mod case;
mod checker;
mod coverage;
mod play;
mod transcript;
mod verify;

use std::{ops::Range, panic::catch_unwind};

use case::{Case, FIRST_THRIFTY};
use checker::{Breach, Property};
use coverage::Coverage;
use play::{Played, play};

const QUICK_SEEDS: Range<u64> = 0..600;
/// Each once broke a property, by a kind of fault that the quick seeds are too few to meet.
const TELLING_SEEDS: [u64; 25] = [
    3274, 5726, 8210, 9374, 10652, 11216, 15541, 17552, 29185, 31346, 32435, 32939, 33500, 58410, 65687, 73421, 76189,
    79231, 79709, 80138, 81649, 83718, 106745, 164363, 187854,
];

#[test]
fn every_seed_keeps_every_property() {
    let seeds = chosen_seeds();
    let coverage = judge_all(seeds.clone());
    if seeds.count() >= QUICK_SEEDS.count() {
        assert_eq!(coverage.missing(&coverage::USUAL), [""; 0], "these never happened");
    }
}

#[test]
fn consolidation_and_headroom_keep_every_property() {
    let coverage = judge_all(FIRST_THRIFTY..FIRST_THRIFTY + 400);
    assert_eq!(coverage.missing(&coverage::THRIFTY), [""; 0], "these never happened");
}

fn judge_all(seeds: Range<u64>) -> Coverage {
    let (mut coverage, mut failed) = (Coverage::default(), 0);
    for seed in seeds.clone() {
        let (played, breaches) = trial(&Case::generate(seed));
        played.iter().for_each(|played| coverage.count(played));
        breaches.iter().for_each(|breach| println!("seed {seed}: {breach}"));
        failed += u64::from(!breaches.is_empty());
        if failed > 0 && std::env::var_os("FIRST_ONLY").is_some() {
            break;
        }
    }
    println!("{coverage}seeds {seeds:?}: {failed} failed");
    assert_eq!(failed, 0, "replay one with: SEED=<seed> cargo test --test seeded replay -- --ignored --nocapture");
    coverage
}

#[test]
fn seeds_that_once_failed_keep_every_property() {
    for seed in TELLING_SEEDS {
        let breaches: Vec<_> = trial(&Case::generate(seed)).1.iter().map(Breach::to_string).collect();
        assert_eq!(breaches, [""; 0], "seed {seed}");
    }
}

/// With `SHRINK` set, it first leaves out every step that the failure does not need.
#[test]
#[ignore = "prints the transcript of the seed in SEED"]
fn replay() {
    let mut case = Case::generate(std::env::var("SEED").expect("SEED is set").parse().expect("SEED is a number"));
    if let Some(first) = trial(&case).1.first().filter(|_| std::env::var_os("SHRINK").is_some()) {
        case.shrink(|smaller| trial(smaller).1.iter().any(|breach| breach.property == first.property));
    }
    println!("{}", transcript::of(&case, &play(&case)));
    let breaches: Vec<_> = trial(&case).1.iter().map(Breach::to_string).collect();
    assert!(breaches.is_empty(), "{}", breaches.join("\n"));
}

#[test]
fn a_seed_replays_exactly() {
    for seed in QUICK_SEEDS.take(10) {
        let [first, second] = [(); 2].map(|()| play(&Case::generate(seed)));
        assert_eq!(first.records, second.records, "seed {seed}");
        assert_eq!(format!("{:?}", first.trace), format!("{:?}", second.trace), "seed {seed}");
    }
}

#[test]
fn the_checker_uses_only_the_vocabulary_and_the_simulators_account() {
    let module = regex::Regex::new(r"tidelog::(\w*)").unwrap();
    for entry in std::fs::read_dir("tests/seeded/checker").unwrap() {
        let code = std::fs::read_to_string(entry.unwrap().path()).unwrap();
        module.captures_iter(&code).for_each(|used| assert!(["model", "sim"].contains(&&used[1]), "{}", &used[0]));
    }
}

fn chosen_seeds() -> Range<u64> {
    let Ok(text) = std::env::var("SEEDS") else { return QUICK_SEEDS };
    let range = text.split_once("..").and_then(|(from, to)| Some(from.parse().ok()?..to.parse().ok()?));
    range.filter(|range| !range.is_empty()).expect("SEEDS is a range, such as 0..1000")
}

/// Returns the first breach of each property. A panic is one too, so that the other seeds still run.
fn trial(case: &Case) -> (Option<Played>, Vec<Breach>) {
    let judged = catch_unwind(|| {
        let played = play(case);
        let mut breaches = checker::judge(&case.setup, &played.trace, &played.groups, played.end);
        breaches.extend(verify::verify(&played.records).err());
        (Some(played), breaches)
    });
    let panicked = Breach { property: Property::NoPanic, time: case.setup.start, detail: "see above".into() };
    judged.unwrap_or((None, vec![panicked]))
}
