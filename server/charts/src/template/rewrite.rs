//! Changes the calls in a chart's templates whose answers `helm template` gets wrong.
//!
//! `{{ lookup "v1" "Secret" $ns $name }}` becomes `{{ list "v1" "Secret" $ns $name | include "kubeplan.lookup" | fromJson }}`,
//! which `prelude` answers. No line is added or removed, so Helm's messages keep their line numbers.

use std::sync::LazyLock;

use regex::Regex;

use super::Run;

pub const RANDOM_CALL: &str = "kubeplan-random-call";
pub const OUTSIDE_LOOKUP: &str = "kubeplan-outside-lookup";

/// More than a year, and no whole number of months, weeks, days, hours or minutes.
const CLOCK_STEP_SECONDS: u32 = (9876 * 60 + 54) * 60 + 32;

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
    tokens(text).any(|token| RANDOM_FUNCTIONS.contains(&function_and_fields(token).0))
}

/// `now.Year` is the function `now` and the fields `.Year`.
fn function_and_fields(token: &str) -> (&str, &str) {
    token.split_at(token.find('.').unwrap_or(token.len()))
}

fn is_one_test(text: &str) -> bool {
    let is_test_hook = |line: &str| line.replace(['"', '\''], "").trim().starts_with("helm.sh/hook: test");
    text.lines().any(is_test_hook)
        && text.lines().filter(|line| line.starts_with("kind:")).count() == 1
        && !text.contains("define ")
}

pub fn template(text: &str, run: &Run<'_>) -> String {
    let is_worth_reading =
        ["lookup", "keys", ".Capabilities.", ".Has"].iter().chain(&RANDOM_FUNCTIONS).any(|word| text.contains(word));
    if !is_worth_reading {
        return text.to_owned();
    }
    // A test's pod often has a random name, and no apply creates it.
    let stops_at_random = run.stops_at_random && !is_one_test(text);
    let mut out = String::with_capacity(text.len());
    // The depth of the brackets. Each call that is still open has its depth, and the text that follows its last argument.
    let (mut depth, mut open_calls) = (0, Vec::<(i32, &str)>::new());
    for piece in pieces(text) {
        let token = match piece {
            Piece::Text(text) => {
                out += text;
                continue;
            }
            Piece::Token(token) => token,
        };
        if token == "|" || token == ")" || ends_action(token) {
            out.extend(open_calls.pop_if(|(start, _)| *start == depth).map(|(_, ending)| ending));
        }
        depth += i32::from(token == "(") - i32::from(token == ")");
        // A chain that follows a bracket belongs to what is in that bracket.
        let is_whole = !out.ends_with(')');
        let mut call = |function: &str, ending| {
            open_calls.push((depth, ending));
            function.to_owned()
        };
        out += &match function_and_fields(token) {
            ("lookup", "") => call("list", r#" | include "kubeplan.lookup" | fromJson "#),
            // Go lists a map's keys in any order.
            ("keys", "") => call("keys", " | sortAlpha "),
            // These take no argument, so they may be an argument themselves.
            ("now" | "uuidv4" | "uuidv7", fields) if stops_at_random => format!(r#"(fail "{RANDOM_CALL}"){fields}"#),
            (function, "") if stops_at_random && RANDOM_FUNCTIONS.contains(&function) => {
                format!(r#"print (fail "{RANDOM_CALL}")"#)
            }
            ("now", fields) => {
                let steps = 2 * u32::from(run.is_deployed) + u32::from(run.is_probe);
                format!(r#"(dateModify "-{}s" now){fields}"#, steps * CLOCK_STEP_SECONDS)
            }
            // Two draws from a small range are often the same, so these are its two ends.
            ("randInt", "") if run.is_deployed == run.is_probe => call("min", " | int "),
            ("randInt", "") => call("max", " | add -1 | int "),
            // Only `.Capabilities.APIVersions` has this method, and a template may hold that list in a variable.
            _ if is_whole && token.starts_with(['.', '$']) && token.ends_with(".Has") => {
                r#"regexMatch (include "kubeplan.apis" 0)"#.to_owned()
            }
            _ if is_whole && token.ends_with(".Capabilities.HelmVersion.Version") => {
                format!("(print {:?})", run.release.helm_version)
            }
            _ => token.to_owned(),
        };
    }
    out
}
