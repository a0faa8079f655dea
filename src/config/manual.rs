//! The table of flags as text: `--help`, and `docs/flags.md`.

use super::{
    Config,
    flag::{Flag, Treatment},
    table::{self, SECTIONS},
};

pub fn help() -> String {
    let mut text = String::from("Autoscale a Kubernetes cluster\n\nUsage: tidelog run [FLAGS]\n");
    for (title, flags) in SECTIONS {
        let entries = flags.iter().filter_map(|flag| {
            let (usage, default) = usage(flag)?;
            let default = if default.is_empty() { default } else { format!(" (default {default})") };
            Some(format!("  {usage}{default}\n      {}\n", flag.text.replace('`', "")))
        });
        let entries: String = entries.collect();
        if !entries.is_empty() {
            text += &format!("\n{title}:\n{entries}");
        }
    }
    let others = table::flags().filter(|flag| usage(flag).is_none()).count();
    text + &format!("\nCluster Autoscaler's {others} other flags have no effect or are refused: see docs/flags.md.\n")
}

/// How an honoured flag is written, and its default.
fn usage(flag: &Flag) -> Option<(String, String)> {
    let Treatment::Honoured(field) = flag.treatment else { return None };
    let (placeholder, default) = field(&mut Config::default()).describe();
    Some((format!("--{}={placeholder}", flag.name), default))
}

#[cfg(test)]
mod tests {
    use super::*;

    const INTRODUCTION: &str = "\
# Flags

`tidelog run` knows every flag of Cluster Autoscaler 1.31 to 1.37. Each is honoured, accepted with one log line that says
why it has no effect, or refused with the reason. Defaults are those of 1.36, but for `--cloud-provider`, `--expander`,
`--user-agent` and the client's rate limit.

The syntax is Go's:

- `--flag=value` or `--flag value`. `_` in a name equals `-`. `-v=4`, `-v 4` and `-v4` work too.
- A `BOOL` is turned on by `--flag`, and off only by `--flag=false`. `--flag false` turns it **on**.
- A `DURATION` looks like `90s`, `1h30m` or `0`. There is no unit for days.
- The last use of a flag wins, except where the table says that it repeats.

This page is generated from `src/config/table.rs` by `UPDATE_DOCS=1 cargo test --lib config`.
";

    fn page() -> String {
        let code = |text: &str| if text.is_empty() { String::new() } else { format!("`{text}`") };
        let mut page = String::from(INTRODUCTION);
        for (title, flags) in SECTIONS {
            let head = match flags[0].treatment {
                Treatment::Honoured(_) => "| Flag | Default | Meaning |\n|---|---|---|",
                Treatment::Inert(_) => "| Flags | Why |\n|---|---|",
                Treatment::Fixed(_) => "| Flags | Accepted only as | Why |\n|---|---|---|",
            };
            page += &format!("\n## {title}\n\n{head}\n");
            for alike in flags.chunk_by(|a, b| a.text == b.text && usage(a).is_none()) {
                let names: Vec<_> = alike.iter().map(|flag| format!("`--{}`", flag.name)).collect();
                let cells = match (usage(&alike[0]), &alike[0].treatment) {
                    (Some((usage, default)), _) => format!("`{usage}` | {}", code(&default)),
                    (_, Treatment::Fixed(only)) => format!("{} | `={only}`", names.join(", ")),
                    _ => names.join(", "),
                };
                page += &format!("| {cells} | {} |\n", alike[0].text);
            }
        }
        page
    }

    #[test]
    fn the_page_of_flags_is_current() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/flags.md");
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(path, page()).unwrap();
        }
        let saved = std::fs::read_to_string(path).unwrap();
        assert!(saved.lines().eq(page().lines()), "docs/flags.md is stale: run UPDATE_DOCS=1 cargo test --lib config");
    }
}
