//! Finds credentials inside a text by their form.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::Span;
use super::names::{self, Likelihood, STEMS};

/// Where a pattern has a group, only the group is secret.
const PATTERNS: [&str; 17] = [
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----\s*((?s:.)*?)\s*(?:-----END |\z)",
    r"\b(?:gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt)-|npm_|pypi-|dckr_pat_|do[opr]_v1_|shp(?:at|ss|ca)_|hf_|glsa_)[\w.-]{15}[\w.-]+",
    r"\b(?:xox[abeprs]-|xapp-|[sr]k_(?:live|test)_|whsec_|sk-(?:proj|ant)-|AIza|GOCSPX-|AGE-SECRET-KEY-)[\w-]{10}[\w-]+",
    r"\b(?:hv[sbr]|ya29|SG)\.[\w.-]{19}[\w.-]+",
    r"\bsk-[A-Za-z0-9]{24}[A-Za-z0-9]*",
    r"\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"\beyJ[\w-]+\.eyJ[\w-]+\.[\w-]*",
    r"\$(?:2[aby]|apr1|argon2i?d?|[156])\$[\w./$=,+]{16}[\w./$=,+]*",
    r#"hooks\.slack\.com/[a-z]+/([^\s"']+)"#,
    r#"discord(?:app)?\.com/api/webhooks/([^\s"']+)"#,
    r#"webhook\.office\.com/([^\s"']+)"#,
    r#"://[^\s/:@"']*:([^\s"']+)@"#,
    r#"://([\w-]{16}[\w-]*)@"#,
    r#"\b\w+:([^\s"']+)@(?:tcp|unix)\("#,
    r#"\b(?:[Bb]earer|Basic) +([\w.~+/=-]{8}[\w.~+/=-]*)"#,
    r#"(?:^|\s)(?:-u|--user)[ =]["']?[\w.@-]+:([^\s"']+)"#,
    // The helm provider's stand-in for a secret is a hash of it.
    r"\(sensitive value [0-9a-f]+\)",
];

static FORMS: LazyLock<Regex> =
    LazyLock::new(|| RegexBuilder::new(&PATTERNS.join("|")).unicode(false).build().expect("the patterns are valid"));

/// A credential in a text.
pub struct Found {
    pub span: Span,
    /// Sure enough to tell the author, not only to hide it.
    pub is_certain: bool,
}

pub fn find(text: &str) -> Vec<Found> {
    let mut found = Vec::new();
    if text.len() < 6 {
        return found;
    }
    if FORMS.is_match(text.as_bytes()) {
        for captures in FORMS.captures_iter(text.as_bytes()) {
            let Some(secret) = captures.iter().flatten().last() else { continue };
            let whole = captures.get(0).and_then(|whole| text.get(whole.range())).unwrap_or_default();
            if let Some(secret_text) = text.get(secret.range()).filter(|secret| !is_harmless(whole, secret)) {
                found.push(Found { span: secret.range(), is_certain: !secret_text.starts_with(['$', '(']) });
            }
        }
    }
    if text.contains(['=', ':', ' ', '>', '\t']) {
        find_assignments(text, &mut found);
    }
    found
}

fn is_harmless(whole: &str, secret: &str) -> bool {
    // `https://host:8443/users/@me` has a port, not a password; `Basic authentication` is prose.
    let is_port = secret.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
    let is_prose =
        whole.starts_with(['B', 'b']) && secret.bytes().skip(1).all(|byte| byte.is_ascii_lowercase() || byte == b'.');
    names::is_placeholder(secret) || whole.starts_with("://") && is_port || is_prose
}

fn in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || "_-.".contains(character)
}

/// `password=x`, `"token": "x"`, `--api-key x`, `<secret>x</secret>` and their like.
fn find_assignments(text: &str, found: &mut Vec<Found>) {
    let mut done = 0;
    for stem in STEMS.find_iter(text) {
        if stem.start() < done {
            continue;
        }
        let start = text[..stem.start()].trim_end_matches(in_name).len();
        let end = text.len() - text[stem.end()..].trim_start_matches(in_name).len();
        done = end;
        let Some(likelihood) = names::likelihood(&text[start..end]) else { continue };
        let Some((span, is_assigned)) = value_after(text, start..end) else { continue };
        let likelihood = if is_assigned { likelihood } else { Likelihood::IfRandom };
        if names::fits(likelihood, &text[span.clone()]) {
            done = span.end;
            found.push(Found { span, is_certain: likelihood == Likelihood::Certain });
        }
    }
}

/// The value that follows a name, and whether it is clearly assigned to it and not just the next word.
fn value_after(text: &str, name: Span) -> Option<(Span, bool)> {
    const LONGEST: usize = 8192;
    let blank = [' ', '\t'];
    let lead = text[..name.start].trim_end_matches([' ', '\t', '"', '\'', '-']);
    let opens_line = lead.is_empty() || lead.ends_with('\n');
    let after_name = text[name.end..].trim_start_matches(['"', '\'', '\\', ']']);
    let spaced = after_name.trim_start_matches(blank);
    let assigned = ["=>", ":=", "=", ":", ">"].iter().find_map(|operator| spaced.strip_prefix(operator));
    if assigned.is_none() && spaced.len() == after_name.len() || text[..name.start].ends_with("</") {
        return None;
    }
    let rest = assigned.unwrap_or(spaced).trim_start_matches(blank);
    let start = text.len() - rest.len();
    let rest = &rest[..rest.floor_char_boundary(LONGEST)];
    let line = rest[..rest.find('\n').unwrap_or(rest.len())].trim_end();
    let is_flag = text[name.clone()].starts_with('-');
    let ends_sentence = line.strip_suffix('.').is_some_and(|word| word.bytes().all(|byte| byte.is_ascii_lowercase()));
    let is_directive = opens_line && text.contains('\n') && !line.contains(blank) && !ends_sentence;
    let is_assigned = assigned.is_some() || is_flag && !line.starts_with('-') || is_directive;

    let span = match line.as_bytes() {
        [] | [b'{' | b'[' | b'=' | b'#', ..] | [b'/', b'/', ..] => return None,
        [b'|' | b'>'] | [b'|' | b'>', b'-' | b'+'] => {
            return Some((indented_block(text, name.start, start)?, is_assigned));
        }
        [b'\\', b'"', ..] => 2..line[2..].find("\\\"").map_or(line.len(), |at| at + 2),
        [quote @ (b'"' | b'\''), inner @ ..] => {
            let closes = |at: &usize| inner[*at] == *quote && (*at == 0 || inner[at - 1] != b'\\');
            1..(0..inner.len()).find(closes).map_or(line.len(), |at| at + 1)
        }
        _ if spaced.starts_with('>') => 0..line.find("</").unwrap_or(line.len()),
        _ if opens_line && assigned.is_some() && (text.contains('\n') || !line.contains(['&', ';'])) => 0..line.len(),
        _ => 0..line.find([' ', '\t', '&', ';', '"', '\'']).unwrap_or(line.len()),
    };
    // The scheme of an Authorization header is no secret.
    let value = &line[span.clone()];
    let scheme = ["Bearer", "Basic", "Token", "token"].iter().find(|scheme| value.split(' ').next() == Some(scheme));
    let span = match scheme.map(|scheme| span.start + scheme.len() + 1) {
        Some(from) if from < span.end => from..span.end,
        Some(from) => from..from + line.get(from..)?.find([' ', '"', '\'']).unwrap_or(line.len() - from),
        None => span,
    };
    Some((start + span.start..start + span.end, is_assigned))
}

/// The lines of a YAML block scalar, whose key starts at `key` and whose `|` stands at `indicator`.
fn indented_block(text: &str, key: usize, indicator: usize) -> Option<Span> {
    let key_indent = key - text[..key].rfind('\n').map_or(0, |at| at + 1);
    let start = indicator + text[indicator..].find('\n')? + 1;
    let is_inside = |line: &&str| line.trim().is_empty() || line.len() - line.trim_start().len() > key_indent;
    Some(start..start + text[start..].split_inclusive('\n').take_while(is_inside).map(str::len).sum::<usize>())
}

#[cfg(test)]
mod tests {
    fn secrets(text: &str) -> Vec<&str> {
        let mut spans: Vec<_> = super::find(text).into_iter().map(|found| &text[found.span]).collect();
        spans.dedup();
        spans
    }

    #[test]
    fn only_the_credential_is_found() {
        let texts = [
            "postgres://reports:s3cr3t99@db:5432/reports",
            "--db-password=s3cr3t99",
            "serve --token s3cr3t99 --verbose",
            "user=a\npassword = s3cr3t99\n",
            r#"{"apiKey": "s3cr3t99", "region": "north"}"#,
            "curl -H 'Authorization: Bearer s3cr3t99' https://example.com",
            "https://example.com/feed?access_token=s3cr3t99&page=2",
            "Server=db;Password=s3cr3t99;Pooling=true",
            "<password>s3cr3t99</password>",
            "port 6379\nrequirepass s3cr3t99\n",
            "-----BEGIN RSA PRIVATE KEY-----\ns3cr3t99\n-----END RSA PRIVATE KEY-----",
            "curl -u admin:s3cr3t99 https://example.com",
        ];
        for text in texts {
            assert_eq!(secrets(text), ["s3cr3t99"], "{text}");
        }
    }

    #[test]
    fn prose_and_pointers_are_left() {
        let texts = [
            "auth: required\n",
            "Reset the password if the token is lost",
            "https://example.com:8443/users/@me",
            "postgres://app:$(DB_PASSWORD)@db/app",
            "--token-file=/etc/token --verbose",
            "password = var.db_password\n",
            "Basic authentication",
            "The file to write the\ntoken into.",
            "With `mountToken: true`, it is mounted.",
        ];
        for text in texts {
            assert_eq!(secrets(text), [""; 0], "{text}");
        }
    }
}
