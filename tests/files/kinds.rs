//! A clean file of each kind, and the command that reads it.

use std::{fs, path::PathBuf, process::Command};

use tempfile::TempDir;

pub struct Kind {
    pub file: &'static str,
    pub clean: &'static str,
    command: &'static str,
    /// What the command says only if it has understood the clean file.
    pub understood: &'static str,
}

pub const ALL: [&Kind; 8] = [&SCENARIO, &MANIFESTS, &DUMP, &GROUPS, &PRICED_GROUPS, &PRIORITIES, &CHART, &CLOUD];

pub const SCENARIO: Kind = Kind {
    file: "scenario.yaml",
    clean: "\
duration: 1h
groups:
- name: pool
  max: 3
  price: 0.25
  capacity: {cpu: 4, memory: 16Gi}
objects:
- web.yaml
",
    command: "simulate scenario.yaml",
    understood: "setting group pool size to 2",
};

pub const MANIFESTS: Kind = Kind {
    file: "web.yaml",
    clean: "\
kind: Service
metadata: {name: web}
---
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  template:
    spec:
      containers:
      - resources: {requests: {cpu: 3}}
",
    ..SCENARIO
};

pub const DUMP: Kind = Kind {
    file: "dump.yaml",
    clean: "\
kind: Node
metadata: {name: a, labels: {zone: zürich}}
status: {capacity: {cpu: 4, memory: 16Gi, pods: 110}}
---
kind: Pod
metadata: {name: db}
spec: {nodeName: a, containers: [{resources: {requests: {cpu: 3}}}]}
---
kind: Pod
metadata: {name: web}
spec: {containers: [{resources: {requests: {cpu: 3}}}]}
",
    command: "plan dump.yaml --groups groups.yaml --at 2026-01-05",
    understood: "Group pool would grow from 1 to 2",
};

pub const GROUPS: Kind = Kind {
    file: "groups.yaml",
    clean: "\
name: pool
max: 4
labels: {zone: zürich}
---
name: tiny
max: 1
capacity: {cpu: 1, memory: 1Gi}
",
    ..DUMP
};

pub const PRICED_GROUPS: Kind = Kind {
    file: "added.yaml",
    clean: "\
name: spot
max: 4
price: 0.125
capacity: {cpu: 4, memory: 16Gi}
",
    command: "replay what-if --add-groups added.yaml --remove-group pool",
    understood: "0.125",
};

pub const PRIORITIES: Kind = Kind {
    file: "priorities.yaml",
    clean: "\
10:
  - .*
57:
  - pool
",
    command: "replay diff --priorities priorities.yaml",
    understood: "57",
};

pub const CHART: Kind = Kind {
    file: "chart.yaml",
    clean: "\
kind: ConfigMap
metadata: {name: cluster-autoscaler-priority-expander}
data:
  priorities: |-
    57:
      - pool
---
kind: Deployment
spec:
  template:
    spec:
      containers:
      - command:
        - ./cluster-autoscaler
        - --cloud-provider=aws
        - --max-nodes-total
        - 17
",
    command: "replay diff --helm chart.yaml",
    understood: "--max-nodes-total: 17",
};

/// Its last key is refused once the whole file has been read, so nothing is connected to.
pub const CLOUD: Kind = Kind {
    file: "cloud.yaml",
    clean: "\
address: 127.0.0.1:0
grpc_timeout: 5s
cert: zürich.pem
",
    command: "run --cloud-provider=externalgrpc --cloud-config=cloud.yaml --address=127.0.0.1:0",
    understood: "`cert: zürich.pem` cannot be read",
};

/// Every command runs under these caps. Processor time does not depend on what else the machine is doing.
/// The cap on memory would count all that the allocator reserves, unless that commits only what it uses.
const CAPS: &str = "export MIMALLOC_ARENA_EAGER_COMMIT=0; ulimit -d 262144; ulimit -t 60";

/// Holds the clean files, and a log.
pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        ALL.iter().for_each(|kind| fs::write(folder.path(kind), kind.clean).unwrap());
        folder.shell("tidelog simulate scenario.yaml --store tidelog.db");
        folder
    }

    pub fn path(&self, kind: &Kind) -> PathBuf {
        self.0.path().join(kind.file)
    }

    /// All that the kind's command prints, with these bytes in place of its clean file.
    pub fn told(&self, kind: &Kind, bytes: impl AsRef<[u8]>) -> String {
        fs::write(self.path(kind), bytes).unwrap();
        self.told_as_it_is(kind)
    }

    /// Puts the clean file back afterwards.
    pub fn told_as_it_is(&self, kind: &Kind) -> String {
        let told = self.shell(&format!("tidelog {}", kind.command));
        fs::write(self.path(kind), kind.clean).unwrap();
        told
    }

    /// It must end by itself, with no signal or panic.
    pub fn shell(&self, script: &str) -> String {
        let script = format!(r#"{CAPS}; tidelog() {{ "$0" "$@"; }}; {script} 2>&1"#);
        let mut command = Command::new("sh");
        command.args(["-c", &script, env!("CARGO_BIN_EXE_tidelog")]).current_dir(self.0.path());
        let output = command.output().unwrap();
        let told = String::from_utf8(output.stdout).unwrap();
        assert!(matches!(output.status.code(), Some(0..=2)), "{script}: {}: {told}", output.status);
        told
    }
}

#[track_caller]
pub fn assert_refused(told: &str, kind: &Kind, cause: &str) {
    let is_one_line = told.starts_with("tidelog: ") && told.lines().count() == 1;
    assert!(
        is_one_line && told.contains(kind.file) && told.contains(cause),
        "{}: wanted {cause:?} in: {told}",
        kind.file
    );
}
