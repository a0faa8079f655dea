//! Kinds of object, as people type them.

/// kubectl's short names.
const ALIASES: [(&str, &str); 8] = [
    ("po", "pod"),
    ("no", "node"),
    ("deploy", "deployment"),
    ("sts", "statefulset"),
    ("ds", "daemonset"),
    ("rs", "replicaset"),
    ("rc", "replicationcontroller"),
    ("cj", "cronjob"),
];

/// `Deployments.apps` and `deploy` are `deployment`.
pub fn plain_kind(typed: &str) -> String {
    let kind = typed.split('.').next().unwrap_or(typed).to_lowercase();
    let known = ALIASES.iter().find(|(short, long)| kind == *short || kind.strip_suffix('s') == Some(*long));
    known.map_or(if kind == "jobs" { "job" } else { &kind }, |(_, long)| *long).into()
}
