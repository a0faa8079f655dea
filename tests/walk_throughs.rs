//! Runs the commands that the docs show on the demo's log, and compares their output with the page.

use std::{env, fs, path::Path, process::Command};

#[test]
fn audit() {
    shows_real_output("docs/audit.md", 9);
}

#[test]
fn replay() {
    shows_real_output("docs/replay.md", 2);
}

fn shows_real_output(page: &str, least_commands: usize) {
    let (root, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir().unwrap());
    let tidelog = |arguments: &[&str]| {
        let output = Command::new(env!("CARGO_BIN_EXE_tidelog")).args(arguments).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        // The planner's digest changes with its source.
        String::from_utf8(output.stdout).unwrap().replace(tidelog::BUILD, env!("CARGO_PKG_VERSION"))
    };
    tidelog(&["simulate", root.join("src/cli/demo.yaml").to_str().unwrap(), "--store", "tidelog.db"]);

    let page = root.join(page);
    let shown = fs::read_to_string(&page).unwrap().replace("\r\n", "\n");
    let rerun = |block: &str| match block.strip_prefix("console\n$ tidelog ").and_then(|rest| rest.lines().next()) {
        Some(command) => format!("console\n$ tidelog {command}\n{}", tidelog(&Vec::from_iter(command.split(' ')))),
        None => block.into(),
    };
    let real = shown.split("```").map(rerun).collect::<Vec<_>>().join("```");
    assert!(real.matches("$ tidelog").count() >= least_commands);
    if env::var("INSTA_UPDATE").is_ok_and(|update| update == "always") {
        return fs::write(page, real).unwrap();
    }
    for (shown, real) in shown.split("```").zip(real.split("```")) {
        assert!(shown == real, "INSTA_UPDATE=always mends the page. It shows:\n{shown}\nThe output is:\n{real}");
    }
}
