//! Recognises values that are written in place of a credential and are safe to show: `${PASSWORD}`,
//! `/run/secrets/token`, `vault:secret/db` or `true`.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::names::STEMS;
use super::spelling;
use super::vocabulary::{AUTH_SCHEMES, NAME_WORDS, ROOT_FOLDERS, SWITCHES};
use crate::secrets::{Span, pattern};

/// The variable syntaxes of shells, templates and installers.
static VARIABLES: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"\$?\{\{.*?\}\}+",
        r"<%.*?%>",
        r"\$+\(.*\)",
        r"(?:\$+(?:__\w+|ENV|env)?|[#%])\{.*?\}+",
        r"\$+(?:env:)?[A-Z_][A-Z0-9_]*\b",
        r"\$[a-z]+(?:[_.:-][a-zA-Z]+)+\b",
        r"\$(?i:[a-z]*(?:pass|password|pw|pwd|token|secret|key))\b",
        r"\$[0-9]\b",
        r"%[A-Z_]+%|%\(\w+\)s|%s\b|%env\(.*?\)%",
        r"__[A-Z_]+__|@[A-Z_]+@",
        r"<[A-Za-z][A-Za-z _:/#.-]*>|<path:[^>]*>",
        r"^\{[a-z_]*[0-9]?\}$",
        // HAProxy's samples, and Caddy's placeholders.
        r"%\[.*?\]|\{(?:\$|env\.|http\.)[\w.-]+\}",
    ];
    pattern(&forms.join("|"))
});

/// Captures the default that an expression uses when its variable is not set.
static FALLBACK: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"\$\{[A-Z][A-Z0-9_]*(?::[-=]?|[-=])([^${}?+][^${}]*)\}",
        r"\$\{[\w.]+:[-=]([^${}]+)\}",
        r#"(?:\|\||\?\?|\?:|\bor|\bdefault)[ (]*["']([^"']+)["']"#,
        r#"(?i:env|get|fetch|property)\(\s*["'][^"']*["']\s*,\s*(?:default\s*=\s*)?["']([^"']+)["']"#,
        r#"\$\(\s*(?:echo|printf)(?: -\w+)? +["']?(\w[^\s"'$%|)]*)"#,
        r#"\{\{-? *"([^"]+)""#,
    ];
    pattern(&forms.join("|"))
});

/// How configuration languages and secret stores refer to a value.
const REFERENCES: &str = "var. local. data. module. each. os. process.env. .Values. vault: ref+ arn: env: env( env/ \
    file: classpath: ssm: secretsmanager: awssm: gcpsm: sm:// op:// secret:// secrets:// k8s:// alias/ projects/ \
    @Microsoft.KeyVault(";
const FILE_ENDINGS: [&str; 11] = ["key", "pem", "crt", "json", "yaml", "yml", "txt", "p12", "pfx", "jks", "keytab"];

/// Whether the value is a switch, a blank such as `***`, or a reference to where the credential is kept.
pub fn is_placeholder(value: &str) -> bool {
    let value = value.trim();
    let is_blanked = value.len() >= 3 && value.bytes().all(|byte| b"*xX.".contains(&byte));
    let is_reference = REFERENCES.split(' ').any(|start| value.starts_with(start)) && !value.contains('\n');
    is_switch(value.trim_end_matches([',', '.', '`', ')']))
        || is_blanked
        || matches!(value, "*" | "~" | "-" | "{}" | "[]")
        || is_location(value)
        || (is_reference || is_variable(value)) && fallback(value).is_none()
}

pub fn is_switch(value: &str) -> bool {
    value.is_empty() || SWITCHES.has_in_any_case(value)
}

/// Whether the value has only variables in it, as `$PASSWORD`, `${USER}:${PASSWORD}` and `Bearer $(TOKEN)` do.
pub fn is_variable(value: &str) -> bool {
    let value = &value[scheme_length(value)..];
    value.contains(['$', '{', '%', '<', '@', '_'])
        && VARIABLES.is_match(value.as_bytes())
        && VARIABLES.split(value.as_bytes()).flatten().all(|byte| b" \t\r\n:/@._-\"'\\".contains(byte))
}

/// The length of an authorization scheme such as `Bearer ` at the start of the value, or 0.
pub fn scheme_length(value: &str) -> usize {
    let scheme =
        value.bytes().take(12).position(|byte| byte == b' ').filter(|end| AUTH_SCHEMES.has_in_any_case(&value[..*end]));
    scheme.map_or(0, |end| end + 1)
}

/// Finds the default, `letmein`, in `${PASSWORD:-letmein}` or `getenv("PASSWORD", "letmein")`.
pub fn fallback(expression: &str) -> Option<Span> {
    let literals = FALLBACK.captures_iter(expression.as_bytes()).filter_map(|found| found.iter().flatten().last());
    literals.map(|literal| literal.range()).find(|span| {
        let literal = expression.get(span.clone()).unwrap_or_default();
        !is_switch(literal) && !is_location(literal) && !is_variable(literal)
    })
}

/// Whether the value is like `/correct-horse` or `/Winter.2024`: it starts as a path does, but has none of a path's
/// usual words.
pub fn is_unlikely_path(value: &str) -> bool {
    let is_usual = |word: &str| {
        ROOT_FOLDERS.has_in_any_case(word) || NAME_WORDS.has_in_any_case(word) || FILE_ENDINGS.contains(&word)
    };
    value.strip_prefix('/').is_some_and(|rest| {
        rest.len() >= 7
            && (!rest.contains('/') || rest.contains(|c: char| c.is_ascii_uppercase()))
            && !(rest.contains(['$', '{']) || STEMS.is_match(rest) || spelling::pieces(rest).any(is_usual))
    })
}

/// Whether the value is a file's path, an image or a URL, with nothing random in it.
fn is_location(value: &str) -> bool {
    let is_plain = |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-~:${}()".contains(&byte));
    let is_path = match value.strip_prefix('/') {
        Some(rest) => rest.contains(['/', '.']) || rest.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-'),
        None => ["./", "../", "~/", "$HOME/", "http://", "https://"].iter().any(|start| value.starts_with(start)),
    };
    let is_file = || value.rsplit_once('.').is_some_and(|(_, ending)| FILE_ENDINGS.contains(&ending));
    let is_in_variable =
        || value.starts_with('$') && value.contains('/') && STEMS.is_match(value) && !value.contains(':');
    let is_image = || {
        let is_version =
            |tag: &str| tag.contains('.') && tag.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
        value.rsplit_once(':').is_some_and(|(image, tag)| image.contains('/') && is_version(tag))
    };
    is_plain(value)
        && (is_path || is_image() || is_file() || is_in_variable())
        && spelling::random_parts(value).next().is_none()
}
