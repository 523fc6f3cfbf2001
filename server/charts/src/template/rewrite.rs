//! Changes the calls in a chart's templates whose answers `helm template` gets wrong.
//!
//! `{{ lookup "v1" "Secret" $ns $name }}` becomes `{{ fromJson (include "kubeplan.lookup" (list "v1" "Secret" $ns $name)) }}`,
//! which `prelude` answers. No line is added or removed, so Helm's messages keep their line numbers.

use std::sync::LazyLock;

use regex::Regex;

use super::Run;

pub const RANDOM_CALL: &str = "kubeplan-random-call";
pub const OUTSIDE_LOOKUP: &str = "kubeplan-outside-lookup";

/// The functions whose result differs from one render to the next.
const RANDOM_FUNCTIONS: [&str; 21] = [
    "ago",
    "bcrypt",
    "encryptAES",
    "genCA",
    "genCAWithKey",
    "genPrivateKey",
    "genSelfSignedCert",
    "genSelfSignedCertWithKey",
    "genSignedCert",
    "genSignedCertWithKey",
    "htpasswd",
    "now",
    "randAlpha",
    "randAlphaNum",
    "randAscii",
    "randBytes",
    "randInt",
    "randNumeric",
    "shuffle",
    "uuidv4",
    "uuidv7",
];

/// A comment, a literal, the end of the action, a name or a chain of fields, or any other character.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?s)^(?:/\*.*?\*/|"(?:[^"\\]|\\.)*"|`[^`]*`|'(?:[^'\\]|\\.)*'|(?:[ \t\r\n]-)?\}\}|[$.A-Za-z_][.A-Za-z0-9_]*|.)"#)
        .expect("the pattern is valid")
});

enum Piece<'a> {
    /// Text outside any action, with the `{{` that ends it.
    Text(&'a str),
    Token(&'a str),
}

fn pieces(mut rest: &str) -> impl Iterator<Item = Piece<'_>> {
    let mut is_in_action = false;
    std::iter::from_fn(move || {
        let length = match is_in_action {
            true => TOKEN.find(rest)?.end(),
            false => rest.find("{{").map_or(rest.len(), |start| start + 2),
        };
        let text;
        (text, rest) = rest.split_at(length);
        let piece = if is_in_action { Piece::Token(text) } else { Piece::Text(text) };
        is_in_action = !is_in_action || !ends_action(text);
        (!text.is_empty()).then_some(piece)
    })
}

fn ends_action(token: &str) -> bool {
    token.ends_with("}}")
}

/// The names, chains of fields, literals and other tokens of a template's actions, without its comments.
pub fn tokens(text: &str) -> impl Iterator<Item = &str> {
    pieces(text).filter_map(|piece| match piece {
        Piece::Token(token) if !token.starts_with("/*") && !token.trim().is_empty() => Some(token),
        _ => None,
    })
}

pub fn calls_random_function(text: &str) -> bool {
    tokens(text).any(|token| RANDOM_FUNCTIONS.contains(&token))
}

fn is_one_test(text: &str) -> bool {
    let is_test_hook = |line: &str| line.replace(['"', '\''], "").trim().starts_with("helm.sh/hook: test");
    text.lines().any(is_test_hook)
        && text.lines().filter(|line| line.starts_with("kind:")).count() == 1
        && !text.contains("define ")
}

pub fn template(text: &str, run: &Run<'_>) -> String {
    let is_worth_reading = ["lookup", ".Capabilities."].iter().chain(&RANDOM_FUNCTIONS).any(|word| text.contains(word));
    if !is_worth_reading {
        return text.to_owned();
    }
    // A test's pod often has a random name, and no apply creates it.
    let stops_at_random = run.stops_at_random && !is_one_test(text);
    let (mut out, mut previous) = (String::with_capacity(text.len()), "");
    // The depth of the brackets, and the depth at which each open `lookup` began.
    let (mut depth, mut lookups) = (0, Vec::new());
    for piece in pieces(text) {
        let token = match piece {
            Piece::Text(text) => {
                out += text;
                continue;
            }
            Piece::Token(token) => token,
        };
        if (token == "|" || token == ")" || ends_action(token)) && lookups.pop_if(|start| *start == depth).is_some() {
            out += "))";
        }
        depth += i32::from(token == "(") - i32::from(token == ")");
        // A chain that follows a bracket belongs to what is in that bracket.
        let is_whole = !out.ends_with(')');
        match token {
            "lookup" if previous != "|" => {
                lookups.push(depth);
                out += r#"fromJson (include "kubeplan.lookup" (list"#;
            }
            "now" if run.shifts_clock && !run.stops_at_random => out += r#"(dateModify "-9876h54m32s" now)"#,
            _ if stops_at_random && RANDOM_FUNCTIONS.contains(&token) => {
                out += &format!(r#"print (fail "{RANDOM_CALL}")"#)
            }
            _ if is_whole && token.ends_with(".Capabilities.APIVersions.Has") => {
                out += r#"regexMatch (include "kubeplan.apis" 0)"#;
            }
            _ if is_whole && token.ends_with(".Capabilities.HelmVersion.Version") => {
                out += &format!("(print {:?})", run.release.helm_version)
            }
            _ => out += token,
        }
        previous = if token.trim().is_empty() { previous } else { token };
    }
    out
}
