//! Making outside text safe to record and to show.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::model::Str;

const MAX_BYTES: usize = 512;
const REDACTED: &str = "[redacted]";

/// A password that was not escaped may hold a slash.
const URL_LOGIN: &str = r"(://)(?:[^/ :]*:[^ ]*|[^/ ]+)(@)";

/// Whatever matches is a credential, but for a first group, which introduces it.
static CREDENTIALS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let key = r"(?i-u:passw(?:or)?d|passphrase|secret|token|credential|signature|\bsig\b|(?:api|access|account|private)[-_]?key)";
    let key = format!(r"{key}[A-Za-z0-9_-]*");
    let quoted = r#"\\"[^"]*"?|"(?:[^"\\]|\\.)*"?|'[^']*'?"#;
    let patterns = [
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*-----|$)".into(),
        // The same in base64, as a kubeconfig or a Secret holds it.
        r"LS0tLS1CRUdJTi[A-Za-z0-9+/=]*".into(),
        URL_LOGIN.into(),
        r#"(^|[ ="'(])[^ /:@="'(]+:[^ ]+(@(?:tcp|unix)\()"#.into(),
        r#"(^|[ ="'(])[^ /:@="'(]+:[^ /]+(@)"#.into(),
        format!(r"(<[A-Za-z]*{key}>)[^<]+"),
        r#"((?i-u:authorization|cookie)\\?["']? ?[:=] ?[\\"'\[]*)[^"'\\\]]+"#.into(),
        r"((?i-u:bearer|basic) )[A-Za-z0-9._~+/=-]{12,}".into(),
        format!(r#"({key}\\?["']? ?[:=] ?)(?:{quoted})"#),
        format!(r#"({key} ?= ?)[^ &;"']+"#),
        r#"((?i-u:passw(?:or)?d|passphrase): ?)[^ "']+"#.into(),
        // After a colon, a plain word is the next link of an error chain, as in "cannot get token: timeout".
        format!(r#"({key}: ?)(?:[^ "'0-9]*[0-9][^ "']*|[^ "']{{16,}})"#),
        r"eyJ[A-Za-z0-9_-]{8,}(?:\.[A-Za-z0-9_-]*){1,4}".into(),
        r"(?:AKIA|ASIA)[A-Z0-9]{16}|(?:ya29\.|AIza)[A-Za-z0-9._-]{20,}".into(),
    ];
    patterns.iter().map(|pattern: &String| Regex::new(pattern).expect("the patterns are valid")).collect()
});

/// An error text from outside as one bounded line, without anything that looks like a credential.
pub fn scrub(text: &str) -> Str {
    let words = text.split(|c: char| c.is_whitespace() || steers_display(c)).filter(|word| !word.is_empty());
    let mut text = words.collect::<Vec<_>>().join(" ");
    for pattern in &*CREDENTIALS {
        text = redact(pattern, &text);
    }
    if text.len() > MAX_BYTES {
        text.truncate(text.floor_char_boundary(MAX_BYTES - "...".len()));
        text.push_str("...");
    }
    text.into()
}

/// For tidelog's own messages, which may quote a URL that it was given, and which `scrub` could garble.
pub fn without_logins(text: &str) -> String {
    redact(&Regex::new(URL_LOGIN).expect("the pattern is valid"), text)
}

fn redact(pattern: &Regex, text: &str) -> String {
    let replacement = |found: &Captures| {
        let kept = |group| found.get(group).map_or("", |kept| kept.as_str());
        format!("{}{REDACTED}{}", kept(1), kept(2))
    };
    pattern.replace_all(text, replacement).into_owned()
}

/// The text on one line, with escapes in place of what a terminal would act on.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if steers_display(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// Control characters, line separators and the marks that reorder text.
fn steers_display(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_taken_out() {
        for (text, scrubbed) in [
            ("dial postgres://app:p@ss@db/log failed", "dial postgres://[redacted]@db/log failed"),
            ("dial postgres://app:a/b@db/log failed", "dial postgres://[redacted]@db/log failed"),
            ("open app:swordfish@tcp(db:3306)/log", "open [redacted]@tcp(db:3306)/log"),
            ("open app:sword/fish@tcp(db:3306)/log", "open [redacted]@tcp(db:3306)/log"),
            ("no file LS0tLS1CRUdJTiBFQyBQUklW here", "no file [redacted] here"),
            ("<SessionToken>abc</SessionToken>", "<SessionToken>[redacted]</SessionToken>"),
            ("GET /x?X-Amz-Signature=abc&part=2", "GET /x?X-Amz-Signature=[redacted]&part=2"),
            ("blob?sv=1&sig=abc%3D", "blob?sv=1&sig=[redacted]"),
            (r#"{"client_secret": "a \" b", "id": 7}"#, r#"{"client_secret": [redacted], "id": 7}"#),
            (r#"body "{\"access_token\":\"abc\"}""#, r#"body "{\"access_token\":[redacted]}""#),
            ("map[Authorization:[Bearer abc] Accept:[*]]", "map[Authorization:[[redacted]] Accept:[*]]"),
            ("sent bearer abcdefghijklmnop twice", "sent bearer [redacted] twice"),
            ("password: swordfish was wrong", "password: [redacted] was wrong"),
            ("X-Auth-Token: gAAAAB12 expired", "X-Auth-Token: [redacted] expired"),
            ("bad eyJhbGciOiJub25lIn0.e30.c2ln here", "bad [redacted] here"),
            ("key AKIAIOSFODNN7EXAMPLE is unknown", "key [redacted] is unknown"),
            ("a -----BEGIN RSA PRIVATE KEY-----\nMIIB\n-----END RSA PRIVATE KEY----- b", "a [redacted] b"),
            ("cut -----BEGIN PRIVATE KEY-----\nMIIB", "cut [redacted]"),
        ] {
            assert_eq!(scrub(text), scrubbed);
        }
    }

    #[test]
    fn ordinary_errors_are_kept() {
        for text in [
            "cannot get token: connection refused",
            "0/3 nodes are available: 3 Insufficient cpu.",
            "Quota 'CPUS' exceeded. Limit: 24.0 in region europe-west1, see https://example.com/quotas?a=b@c",
        ] {
            assert_eq!(scrub(text), text);
        }
    }

    #[test]
    fn text_becomes_one_bounded_line() {
        assert_eq!(scrub(" a\r\n\x1b[2Jb\u{202e}c\0"), "a [2Jb c");
        let long = scrub(&"é".repeat(5000));
        assert!(long.len() <= MAX_BYTES && long.ends_with("é..."));
        assert_eq!(printable("a\n\x1b[2Jé\u{202e}"), r"a\n\u{1b}[2Jé\u{202e}");
    }
}
