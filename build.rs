//! Names the planner by its source, so that `verify` derives again only the decisions that this planner made.

use std::{fs, io, path::Path};

const PLANNER: [&str; 5] = ["src/model", "src/event", "src/fit", "src/state", "src/plan"];

fn main() -> io::Result<()> {
    let mut hasher = blake3::Hasher::new();
    for module in PLANNER {
        println!("cargo::rerun-if-changed={module}");
        digest(Path::new(module), &mut hasher)?;
    }
    println!("cargo::rustc-env=TIDELOG_PLANNER={}", &hasher.finalize().to_hex()[..8]);
    Ok(())
}

fn digest(path: &Path, hasher: &mut blake3::Hasher) -> io::Result<()> {
    if path.is_dir() {
        let mut entries = path.read_dir()?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        entries.sort();
        entries.iter().try_for_each(|entry| digest(entry, hasher))?;
    } else if path.extension().is_some_and(|it| it == "rs") && !path.ends_with("tests.rs") {
        // By line, since a checkout may change the line ends.
        fs::read_to_string(path)?.lines().for_each(|line| _ = hasher.update(line.as_bytes()));
    }
    Ok(())
}
