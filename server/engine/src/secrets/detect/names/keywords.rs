//! Rates the keywords that make a name a credential's name, such as `password`, `token` and `key`. Many depend on the
//! word before them: `api_key` is a credential, and `topology_key` is not.

use super::Hint;
use super::Likelihood::{
    self, Certain, IfRandom, MostlyName, NameOrValue, OftenName, Plausible, Possible, Probable, Remote,
};
use crate::secrets::detect::vocabulary::{
    AUTH_KINDS, COMPONENT_NAMES, KEY_KINDS, KEY_PHRASES, NOT_PASSWORDS, OTHER_KEYS, OTHER_TOKENS, PASSWORDS,
    SECRET_KINDS, SECRET_NAME_PREFIXES, SECRET_STORES,
};
use crate::value::Text;

/// The hint that the last of the words gives, if that word is a keyword. `is_variable` means that the name is in
/// capitals, like an environment variable.
pub fn keyword_hint(words: &[Text], is_variable: bool, name: &str) -> Option<Hint> {
    let (word, earlier) = words.split_last()?;
    let previous = earlier.last().map(Text::as_str).unwrap_or_default();
    let before_previous = earlier.iter().rev().nth(1).map(Text::as_str).unwrap_or_default();
    let key_kind = word.strip_suffix("key").map(|start| if start.is_empty() { previous } else { start });
    Some(match word.as_str() {
        "pass" if NOT_PASSWORDS.has(previous) => return None,
        word if PASSWORDS.has(word) => Hint::new(Certain),
        "passwords" | "passphrases" | "stringdata" => Hint::with_members(Certain, Certain),
        "data" if previous == "string" => Hint::with_members(Remote, Certain),
        "token" if OTHER_TOKENS.has(previous) => return None,
        "otp" | "totp" => Hint::new(NameOrValue),
        "token" | "apikey" => Hint::new(Certain),
        "apikeys" => Hint::with_members(Certain, Probable),
        "keys" if KEY_KINDS.has(previous) => Hint::with_members(Probable, Probable),
        "tokens" => Hint::with_members(Possible, Probable),
        "secret" if let Some(likelihood) = signing_secret_likelihood(before_previous, previous, name) => {
            Hint::new(likelihood)
        }
        // `envSecret` names a Secret when it is a string, and holds a Secret's data when it is a map.
        "secret" if name.ends_with("nvSecret") || name.ends_with("nvRenderSecret") => {
            Hint::with_members(Possible, Probable)
        }
        "secret" | "secrets" if SECRET_NAME_PREFIXES.has(previous) && !matches!(previous, "env" | "extra") => {
            Hint::new(Possible)
        }
        "secrets" if SECRET_KINDS.has(previous) && !COMPONENT_NAMES.has(previous) || previous == "client" => {
            Hint::with_members(NameOrValue, Probable)
        }
        "secrets" => Hint::with_members(Possible, NameOrValue),
        "secret" if SECRET_KINDS.has(previous) => Hint::new(Certain),
        "secret" if is_variable && SECRET_STORES.has(previous) => Hint::new(OftenName),
        "secret" | "credential" | "creds" | "pat" if is_variable => Hint::new(Probable),
        "secret" if !previous.is_empty() && !name.contains('_') && !name.starts_with("X-") => Hint::new(MostlyName),
        "pat" if matches!(previous, "github" | "gitlab" | "devops" | "git") => Hint::new(Probable),
        "seed" if matches!(previous, "otp" | "totp" | "wallet") => Hint::new(Probable),
        "cookie" if name == "Cookie" => Hint::new(Probable),
        "key" if previous == "session" => Hint::new(Plausible),
        "secret" | "credential" | "credentials" | "creds" | "cred" | "authorization" | "pin" => Hint::new(NameOrValue),
        // In Kubernetes, `secretKey` usually names an entry of a Secret. Elsewhere, `secret_key` is a credential.
        "key"
            if previous == "secret"
                && earlier.iter().any(|word| PASSWORDS.has(word) || word == "token" || word == "user") =>
        {
            Hint::new(Possible)
        }
        "key" if previous == "secret" => Hint::new(if name.contains("ecretKey") { NameOrValue } else { Certain }),
        "key" if KEY_PHRASES.has(&format!("{before_previous}_{previous}")) => Hint::new(Certain),
        "key" if matches!(previous, "routing" | "service") && earlier.iter().any(|word| word == "pagerduty") => {
            Hint::new(Probable)
        }
        _ if key_kind.is_some_and(|kind| KEY_KINDS.has(kind)) => Hint::new(Certain),
        _ if key_kind.is_some_and(|kind| OTHER_KEYS.has(kind)) => Hint::new(Remote),
        "key" if !previous.is_empty() => Hint::new(Possible),
        "cookie" if matches!(previous, "erlang" | "erl" | "release" | "node") => Hint::new(Certain),
        "auth" if previous == "j" && name.to_ascii_lowercase().contains("neo4j") => Hint::new(Certain),
        "team" if previous == "honeycomb" => Hint::new(Certain),
        "code" if matches!(previous, "access" | "auth" | "invite" | "recovery") => Hint::new(Possible),
        "auth" if AUTH_KINDS.has(previous) => Hint::new(NameOrValue),
        word if word.strip_suffix("auth").is_some_and(|kind| AUTH_KINDS.has(kind)) => Hint::new(NameOrValue),
        "community" if matches!(previous, "snmp" | "ro" | "rw") => Hint::new(Certain),
        "rocommunity" | "rwcommunity" => Hint::new(Certain),
        "webhook" | "session" | "sas" => Hint::new(Remote),
        "secure" | "sensitive" => Hint::with_members(Remote, Possible),
        "salt" | "pepper" | "bearer" | "hmac" => Hint::new(Plausible),
        "auth" | "jwt" | "community" => Hint::new(Possible),
        "keys" | "cookie" | "dsn" | "sig" | "signature" | "pat" | "license" | "licence" => Hint::new(IfRandom),
        word if word.strip_suffix("pass").is_some_and(|start| !NOT_PASSWORDS.has(start)) => Hint::new(Certain),
        word if word.ends_with("pwd") || word.ends_with("pw") => Hint::new(Certain),
        _ if key_kind.is_some() => Hint::new(IfRandom),
        _ => return None,
    })
}

/// `tokenSecret` and `auth-secret` name a Kubernetes Secret, but `TOKEN_SECRET` and `auth_secret` are what an
/// application signs with. The style of the name tells them apart.
fn signing_secret_likelihood(before_previous: &str, previous: &str, name: &str) -> Option<Likelihood> {
    let is_variable = !name.contains(|c: char| c.is_ascii_lowercase());
    let is_setting = is_variable || name.to_ascii_lowercase().ends_with("_secret");
    match (before_previous, previous) {
        ("static", "auth") => Some(Certain),
        (_, "auth" | "token") if is_variable => Some(Probable),
        (_, "auth" | "token") if is_setting => Some(NameOrValue),
        (kind, "key") if is_setting && (KEY_KINDS.has(kind) || SECRET_KINDS.has(kind)) => Some(NameOrValue),
        ("access" | "refresh", "token") => Some(MostlyName),
        _ => None,
    }
}
