//! The rules of `docs/architecture.md` that the compiler does not know: the order of modules, and a pure core.

use std::path::{Path, PathBuf};

use regex::Regex;

const CORE: [&str; 8] = ["model", "event", "fit", "state", "plan", "engine", "sim", "report"];
const EDGES: [&str; 12] = [
    "manifest", "config", "scenario", "store", "cluster", "cloud", "audit", "replay", "daemon", "doctor", "api", "cli",
];

/// I/O, async, clocks, unseeded randomness, and Kubernetes and cloud types. `clippy.toml` covers hash order.
const IMPURE: &str = r"\b(async|await|println|eprintln|Instant|SystemTime|RandomState|HashMap|HashSet|new_v4|Utc::now|Local)\b|\b(fs|net|env|process|thread|std::io|tokio|futures|kube|k8s_openapi|sqlx|tonic|prost|axum|tracing|rand)::";

fn sources(path: &Path) -> Vec<PathBuf> {
    match path.read_dir() {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.to_owned()],
    }
}

/// Each file of the module, without its comments, string literals and tests.
fn code_of(module: &str) -> Vec<(PathBuf, String)> {
    let prose = Regex::new(r#"//.*|"(?:[^"\\]|\\(?s:.))*""#).unwrap();
    let is_test = |path: &PathBuf| path.ends_with("tests.rs") || path.parent().unwrap().ends_with("tests");
    let files = sources(&Path::new("src").join(module)).into_iter().filter(|path| !is_test(path));
    let read = |path: PathBuf| {
        let text = std::fs::read_to_string(&path).unwrap().replace("'\"'", "");
        let code = prose.replace_all(text.split("#[cfg(test)]\nmod tests {").next().unwrap(), "").into_owned();
        (path, code)
    };
    files.map(read).collect()
}

/// The top-level modules that the code names through `crate::`.
fn modules_used(code: &str) -> Vec<String> {
    let (path, nested) = (Regex::new(r"crate::(\w+|\{[^;]*\})").unwrap(), Regex::new(r"::\{[^{}]*\}").unwrap());
    let mut used = Vec::new();
    for found in path.captures_iter(code) {
        let mut list = found[1].to_owned();
        while nested.is_match(&list) {
            list = nested.replace_all(&list, "").into_owned();
        }
        used.extend(list.split(['{', ',', '}']).map(|item| item.trim().split("::").next().unwrap().to_owned()));
    }
    used
}

#[test]
fn every_module_has_its_place() {
    let modules = Path::new("src").read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    for module in modules {
        assert!(CORE.iter().chain(&EDGES).any(|name| module.ends_with(name)), "{} is not listed", module.display());
    }
}

#[test]
fn a_module_uses_only_those_before_it() {
    assert_eq!(modules_used("use crate::{a::{b, c::{d}}, e::f}; crate::g::h();"), ["", "a", "e", "", "g"]);
    let order = [&CORE[..], &EDGES].concat();
    for (at, module) in order.iter().enumerate() {
        for (path, code) in code_of(module) {
            let later = modules_used(&code).into_iter().find(|used| order[at + 1..].contains(&used.as_str()));
            assert_eq!(later, None, "{} uses a module that comes after it", path.display());
        }
    }
}

#[test]
fn the_core_is_pure() {
    let impure = Regex::new(IMPURE).unwrap();
    assert!(code_of("store").iter().any(|(_, code)| impure.is_match(code)), "the pattern finds nothing");
    for (path, code) in CORE.into_iter().flat_map(code_of) {
        assert_eq!(impure.find(&code).map(|found| found.as_str()), None, "in {}", path.display());
    }
}
