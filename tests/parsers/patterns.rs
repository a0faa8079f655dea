//! Priority tables, and their patterns against a matcher that is written from RE2's syntax page.

use std::collections::BTreeMap;

use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    sample::select,
};
use regex::Regex;
use serde_json::json;
use tidelog::manifest::priorities;

/// It has what the two syntaxes disagree on: set operators, brackets, and digits and letters beyond ASCII.
const ALPHABET: &str = "ab1_-&~[]<{ é٤";

/// As Go writes it, with the characters of the alphabet that it matches.
type Atom = (String, String);
/// As Go writes it, with the fewest and the most times.
const REPEATS: &[(&str, usize, usize)] =
    &[("", 1, 1), ("?", 0, 1), ("*", 0, 9), ("+?", 1, 9), ("{2}", 2, 2), ("{1,}", 1, 9), ("{0,2}", 0, 2)];

fn letter() -> impl Strategy<Value = char> {
    select(ALPHABET.chars().collect::<Vec<_>>())
}

fn those(keep: impl Fn(char) -> bool) -> String {
    ALPHABET.chars().filter(|c| keep(*c)).collect()
}

fn escaped() -> impl Strategy<Value = Atom> {
    let spelt = (letter(), 0..3).prop_map(|(c, spelling)| match spelling {
        0 if c.is_ascii() => (format!(r"\{:03o}", c as u32), c.into()),
        1 if c.is_ascii_punctuation() => (format!(r"\{c}"), c.into()),
        _ => (format!(r"\x{{{:x}}}", c as u32), c.into()),
    });
    let perl = select(vec![("d", "1"), ("w", "ab1_"), ("s", " "), ("pL", "abé"), ("p{Nd}", "1٤")]);
    let perl = (perl, any::<bool>()).prop_map(|((name, members), negated)| match negated {
        false => (format!(r"\{name}"), members.into()),
        true => (format!(r"\{}{}", name[..1].to_uppercase(), &name[1..]), those(|c| !members.contains(c))),
    });
    prop_oneof![spelt, perl]
}

fn class() -> impl Strategy<Value = Atom> {
    let plain =
        vec![("&&", "&"), ("~~", "~"), ("[", "["), ("a-b", "ab"), ("[:alpha:]", "ab"), ("&--", "&-"), ("é", "é")];
    let member = prop_oneof![escaped(), select(plain).prop_map(|(text, members)| (text.into(), members.into()))];
    (any::<[bool; 3]>(), vec(member, 1..4)).prop_map(|([negated, bracket, dash], members): (_, Vec<Atom>)| {
        let (inner, members): (String, String) = members.into_iter().unzip();
        let [not, first, last] = [(negated, "^"), (bracket, "]"), (dash, "-")].map(|(on, it)| if on { it } else { "" });
        let members = format!("{first}{members}{last}");
        (format!("[{not}{first}{inner}{last}]"), those(|c| members.contains(c) != negated))
    })
}

fn atom() -> impl Strategy<Value = Atom> {
    let quoted = letter().prop_map(|c| (format!(r"\Q{c}\E"), c.to_string()));
    let bare = letter().prop_filter("it opens a class", |c| *c != '[').prop_map(|c| (c.to_string(), c.to_string()));
    prop_oneof![escaped(), class(), quoted, bare]
}

fn matches(pieces: &[(Atom, (&str, usize, usize))], text: &[char]) -> bool {
    let [((_, members), (_, fewest, most)), rest @ ..] = pieces else { return text.is_empty() };
    let run = text.iter().take_while(|c| members.contains(**c)).count();
    (*fewest..=run.min(*most)).any(|taken| matches(rest, &text[taken..]))
}

fn compiled(pattern: &str) -> Regex {
    Regex::new(&priorities(&json!({"1": [pattern]}).to_string()).unwrap().0[&1][0]).unwrap()
}

#[test]
fn a_count_with_a_leading_zero_is_plain_text() {
    assert!(compiled("^a{01}$").is_match("a{01}") && !compiled("^a{1,02}$").is_match("aa"));
}

proptest! {
    #![proptest_config(crate::seeded(300))]

    #[test]
    fn a_pattern_matches_what_it_matches_in_go(
        pieces in vec((atom(), select(REPEATS)), 1..3),
        texts in vec(vec(letter(), 0..4), 100),
    ) {
        let pattern: String = pieces.iter().map(|((atom, _), (repeat, ..))| format!("{atom}{repeat}")).collect();
        let regex = compiled(&format!("^{pattern}$"));
        for text in texts {
            prop_assert_eq!(regex.is_match(&String::from_iter(&text)), matches(&pieces, &text), "{} on {:?}", pattern, text);
        }
    }

    #[test]
    fn a_table_keeps_its_rows(table in btree_map(any::<i64>(), vec("[a-z]{1,3}-[0-9]|[0-9]{1,3}", 0..3), 1..5)) {
        let row = |(priority, names): (&i64, &Vec<String>)| {
            names.iter().fold(format!("{priority}:\n"), |row, name| format!("{row}  - {name}\n"))
        };
        let read = priorities(&table.iter().map(row).collect::<String>()).unwrap().0.into_iter();
        let read: BTreeMap<i64, Vec<String>> = read.map(|(priority, names)| (priority, names.iter().map(|it| it.to_string()).collect())).collect();
        prop_assert_eq!(read, table);
    }
}
