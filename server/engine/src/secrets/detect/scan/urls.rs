//! Finds the password, or the token, before the host of a URL.

use super::Found;
use crate::secrets::Span;
use crate::secrets::detect::names::Likelihood;
use crate::secrets::detect::vocabulary::DATABASE_SCHEMES;

const MAX_URL_BYTES: usize = 2048;

pub fn find(text: &str, found: &mut Vec<Found>) {
    if !text.contains('@') {
        return;
    }
    for (at, _) in text.match_indices("://") {
        let start = at + 3;
        let rest = &text[start..text.floor_char_boundary(start + MAX_URL_BYTES)];
        let rest = &rest[..rest.find(|c: char| c.is_whitespace() || c == '"').unwrap_or(rest.len())];
        let rest = rest.split_once("://").map_or(rest, |(own, _)| own);
        let scheme = &text[text[..at].trim_end_matches(|c: char| c.is_ascii_alphanumeric() || c == '+').len()..at];
        for (span, likelihood) in credentials(scheme, rest).into_iter().flatten() {
            found.extend(Found::if_credential(text, start + span.start..start + span.end, likelihood));
        }
    }
}

/// The token and the password of a URL, given without its scheme. People do not escape these, so a user name may
/// contain `@`, and a password may contain anything.
fn credentials(scheme: &str, url: &str) -> [Option<(Span, Likelihood)>; 2] {
    let authority = &url[..url.find(['/', '?', '#']).unwrap_or(url.len())];
    // The colon in `${USER:-app}` or in an IPv6 address does not start a password.
    let mut depth = 0usize;
    let colon = authority.find(|c: char| {
        depth = (depth + usize::from("{[".contains(c))).saturating_sub(usize::from("}]".contains(c)));
        c == ':' && depth == 0
    });
    let password = password(scheme, url, colon);
    // A token takes the place of the user name, with no password or a made-up one.
    let has_password = password.clone().is_some_and(|span| !matches!(&url[span], "" | "x" | "X" | "x-oauth-basic"));
    let user = authority.find('@').map(|at| colon.unwrap_or(at).min(at)).filter(|_| !has_password);
    let token = user.and_then(|end| Some((0..end, token_likelihood(scheme, &url[..end], &url[end..])?)));
    [token, password.map(|span| (span, Likelihood::Certain))]
}

/// How likely the user name is to be a token, judging by the rest of the URL.
fn token_likelihood(scheme: &str, user: &str, rest: &str) -> Option<Likelihood> {
    let is_web = scheme.ends_with("http") || scheme.ends_with("https");
    // Sentry's addresses end in the number of a project.
    let is_dsn = rest.split_once('/').is_some_and(|(_, path)| path.parse::<u64>().is_ok());
    // Azure DevOps and Bitbucket put an account's name in every address that they offer for cloning.
    let is_account = rest.contains(user) || rest.starts_with("@bitbucket.org");
    match () {
        () if is_web && (is_dsn || rest.starts_with(':')) && user.len() >= 8 => Some(Likelihood::Probable),
        () if user.len() < 12 => None,
        () if is_web && !is_account => Some(Likelihood::Plausible),
        () => Some(Likelihood::IfRandom),
    }
}

fn password(scheme: &str, url: &str, colon: Option<usize>) -> Option<Span> {
    let start = colon? + 1;
    let rest = &url[start..];
    let after_digits = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_port =
        (1..=5).contains(&(rest.len() - after_digits.len())) && after_digits.starts_with(['/', '?', ',', ';']);
    let is_variable_port =
        rest.starts_with('$') && rest.split('@').next().is_some_and(|port| port.contains(")/") || port.contains("}/"));
    // In `postgres://app:123/x@db`, what looks like a port and a path is the password.
    let is_before_host = scheme.split('+').any(|part| DATABASE_SCHEMES.has(part))
        && after_digits.split_once('@').is_some_and(|(path, _)| !path.trim_end_matches('=').contains('='));
    if is_port && !is_before_host || is_variable_port || url.starts_with("git@") {
        return None;
    }
    let mut end = None;
    for (at, _) in rest.match_indices('@') {
        let since = &rest[end.unwrap_or(at)..at];
        let is_in_query =
            since.contains('.') && since.contains(['?', ';', ',', '/']) || since.contains('/') && since.contains('=');
        if is_in_query || rest[at..].starts_with("@sha256:") {
            break;
        }
        end = Some(at);
    }
    Some(start..start + end?)
}
