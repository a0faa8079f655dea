//! Go's regular expressions, respelled for the `regex` crate. What is wrong in both is left for the compiler to name.

pub fn translate(pattern: &str) -> String {
    let mut rest = Scanner(pattern);
    let mut out = String::new();
    while let Some(next) = rest.next() {
        match next {
            '\\' if rest.eat("Q") => {
                let (quoted, after) = rest.0.split_once(r"\E").unwrap_or((rest.0, ""));
                out += &regex::escape(quoted);
                rest.0 = after;
            }
            '\\' => out += &rest.escape(),
            '[' => out += &rest.class(),
            '{' if !rest.at_repeat_count() => out += r"\{",
            other => out.push(other),
        }
    }
    out
}

struct Scanner<'a>(&'a str);

impl<'a> Scanner<'a> {
    fn next(&mut self) -> Option<char> {
        let next = self.0.chars().next()?;
        self.0 = &self.0[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.floor_char_boundary(bytes));
        taken
    }

    fn through(&mut self, end: &str) -> &'a str {
        self.take(self.0.find(end).map_or(self.0.len(), |at| at + end.len()))
    }

    /// Go takes any other brace for itself.
    fn at_repeat_count(&self) -> bool {
        let number = |text: &'a str| {
            let rest = text.trim_start_matches(|c: char| c.is_ascii_digit());
            let digits = text.len() - rest.len();
            (digits == 1 || (digits > 1 && !text.starts_with('0'))).then_some(rest)
        };
        number(self.0)
            .is_some_and(|rest| rest.strip_prefix(',').map_or(rest, |max| number(max).unwrap_or(max)).starts_with('}'))
    }

    fn at_named_class(&self) -> bool {
        let name = self.0.strip_prefix("[:");
        name.is_some_and(|name| {
            name.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '^').starts_with(":]")
        })
    }

    /// What follows a backslash. Go's Perl classes and word boundaries are ASCII only.
    fn escape(&mut self) -> String {
        let octal = self.0.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
        if octal > 1 || self.0.starts_with('0') {
            let code = self.take(octal).bytes().fold(0, |code, digit| code * 8 + u32::from(digit - b'0'));
            return format!(r"\x{{{code:x}}}");
        }
        match self.next() {
            None => r"\".into(),
            Some('d') => "[0-9]".into(),
            Some('D') => "[^0-9]".into(),
            Some('w') => "[0-9A-Za-z_]".into(),
            Some('W') => "[^0-9A-Za-z_]".into(),
            Some('s') => r"[\t\n\f\r ]".into(),
            Some('S') => r"[^\t\n\f\r ]".into(),
            Some(boundary @ ('b' | 'B')) => format!(r"(?-u:\{boundary})"),
            Some('p') if self.eat("{^") => format!(r"\P{{{}", self.through("}")),
            Some('P') if self.eat("{^") => format!(r"\p{{{}", self.through("}")),
            Some(letter @ ('p' | 'P' | 'x')) if self.0.starts_with('{') => format!(r"\{letter}{}", self.through("}")),
            Some(letter @ ('p' | 'P')) => format!(r"\{letter}{}", self.take(1)),
            Some('x') => format!(r"\x{}", self.take(2)),
            Some(mark) if mark.is_ascii_punctuation() => literal(mark),
            Some(other) => format!(r"\{other}"),
        }
    }

    /// What follows `[`. Go has no nested classes or set operators, so `[`, `&&`, `~~` and `--` are literal.
    fn class(&mut self) -> String {
        let mut out = String::from(if self.eat("^") { "[^" } else { "[" });
        while let Some((member, single)) = self.member() {
            out += &member;
            if single && !self.0.starts_with("-]") && self.eat("-") {
                out.push('-');
                out += &self.member().unwrap_or_default().0;
            }
            if self.eat("]") {
                return out + "]";
            }
        }
        out
    }

    /// One member of a class, and whether it is a single character, which can start a range.
    fn member(&mut self) -> Option<(String, bool)> {
        if self.at_named_class() {
            return Some((self.through(":]").into(), false));
        }
        Some(match self.next()? {
            '\\' => {
                let single = !self.0.starts_with(['d', 'D', 'w', 'W', 's', 'S', 'p', 'P']);
                (self.escape(), single)
            }
            other => (literal(other), true),
        })
    }
}

fn literal(character: char) -> String {
    regex::escape(character.encode_utf8(&mut [0; 4]))
}
