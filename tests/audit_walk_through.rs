//! Runs the commands of `docs/audit.md`, and compares their output with what the page shows.

use std::{env, fs, path::Path, process::Command};

#[test]
fn the_walk_through_shows_real_output() {
    let (root, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir().unwrap());
    let tidelog = |arguments: &[&str]| {
        let output = Command::new(env!("CARGO_BIN_EXE_tidelog")).args(arguments).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        // The planner's digest changes with its source.
        String::from_utf8(output.stdout).unwrap().replace(tidelog::BUILD, env!("CARGO_PKG_VERSION"))
    };
    tidelog(&["simulate", root.join("src/cli/demo.yaml").to_str().unwrap(), "--store", "tidelog.db"]);

    let page = root.join("docs/audit.md");
    let shown = fs::read_to_string(&page).unwrap().replace("\r\n", "\n");
    let rerun = |block: &str| match block.strip_prefix("console\n$ tidelog ").and_then(|rest| rest.lines().next()) {
        Some(command) => format!("console\n$ tidelog {command}\n{}", tidelog(&Vec::from_iter(command.split(' ')))),
        None => block.into(),
    };
    let real = shown.split("```").map(rerun).collect::<Vec<_>>().join("```");
    assert!(real.matches("$ tidelog").count() >= 9);
    if env::var("INSTA_UPDATE").is_ok_and(|update| update == "always") {
        return fs::write(page, real).unwrap();
    }
    for (shown, real) in shown.split("```").zip(real.split("```")) {
        assert!(shown == real, "INSTA_UPDATE=always mends the page. It shows:\n{shown}\nThe output is:\n{real}");
    }
}
