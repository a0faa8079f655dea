//! One libFuzzer target. The first byte of an input picks the parser that gets the rest.

#![no_main]

mod parsers;
mod seeds;

use std::{fs, path::Path};

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use parsers::PARSERS;

fuzz_target!(init: write_seeds_if_asked(), |input: &[u8]| {
    if let [first, rest @ ..] = input {
        (PARSERS[usize::from(*first) % PARSERS.len()].check)(rest);
    }
});

// The first byte is kept, so that a run on one parser's corpus measures that parser.
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, _seed: u32| {
    if size == 0 || max_size < 2 { size } else { 1 + fuzzer_mutate(&mut data[1..], size - 1, max_size - 1) }
});

/// Makes a folder for each parser, prints their names, and exits.
fn write_seeds_if_asked() {
    let Some(corpus) = std::env::var_os("WRITE_SEEDS") else { return };
    for (parser, first) in PARSERS.iter().zip(0_u8..) {
        let folder = Path::new(&corpus).join(parser.name);
        fs::create_dir_all(&folder).unwrap();
        for (number, seed) in (parser.seeds)().into_iter().enumerate() {
            fs::write(folder.join(format!("seed-{number}")), [vec![first], seed].concat()).unwrap();
        }
        println!("{}", parser.name);
    }
    std::process::exit(0);
}
