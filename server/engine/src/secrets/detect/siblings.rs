//! What a map's own name, and its other members, say of a member.

use super::names::Likelihood::{Certain, MostlyName, NameOrValue, Plausible, Possible, Probable, Remote};
use super::names::{self, Hint, STEMS};
use super::vocabulary::{COMPONENT_NAMES, NON_SECRET_MAPS};
use super::{logins, spelling};
use crate::value::{Map, Text, Value};

pub struct Siblings {
    /// Variables, headers and parameters carry their name beside their value.
    value_name: Option<(Text, Hint)>,
    /// For the members whose own names mislead.
    corrections: Vec<(Text, Hint)>,
}

impl Siblings {
    /// Of the map that has this name and hint.
    pub fn of(name: &str, hint: Hint, map: &Map) -> Self {
        let corrected = |(key, member): (&str, &Value)| Some((key.into(), correction(name, hint, map, key, member)?));
        let mut corrections: Vec<(Text, Hint)> = map.iter().filter_map(corrected).collect();
        corrections.sort_by(|a, b| a.0.cmp(&b.0));
        Siblings { value_name: value_name(map), corrections }
    }

    /// The name that a member goes by, and its hint.
    pub fn name_and_hint<'a>(&'a self, map_hint: Hint, key: &'a str) -> (&'a str, Hint) {
        let own = map_hint.for_member(key);
        match &self.value_name {
            Some((name, hint)) if names::is_value_key(key) => {
                (name, own.or(hint.for_member(if key == "data" { key } else { "value" })).or(*hint))
            }
            _ => match self.corrections.binary_search_by(|(corrected, _)| corrected.as_str().cmp(key)) {
                Ok(at) => (key, self.corrections[at].1),
                Err(_) => (key, own),
            },
        }
    }
}

fn correction(name: &str, hint: Hint, map: &Map, key: &str, member: &Value) -> Option<Hint> {
    let only = |likelihood| Some(Hint { own: Some(likelihood), members: None });
    if member.is_container() {
        let object_name = || map.get("metadata")?.get("name").as_str();
        return match key {
            // A ConfigMap called `db-password` holds one under `value`.
            "data" => object_name()
                .map(Hint::of)
                .filter(|named| named.own == Some(Certain))
                .map(|named| named.or(hint.for_member(key))),
            _ => logins::table(hint, key, member).map(|table| table.or(hint.for_member(key))),
        };
    }
    match key {
        "key" | "secret" if is_reference(name) => Some(Hint::default()),
        "secret" if is_name_of_secret(name, map) => only(Possible),
        "secret" if is_completed_by(name, key) => only(Probable),
        "key" => only(key_likelihood(name, hint, map, member)?),
        "routing_key" | "service_key" if name.starts_with("pagerduty") => only(Probable),
        // The map is the Secret, so `githubSecret` in it names no other.
        _ if name == "secret" && names::likelihood(key) == Some(MostlyName) => only(NameOrValue),
        _ if is_key_of_secret(map, key, member) => only(Possible),
        _ if is_about_service(name, key, member) => only(Remote),
        _ => None,
    }
}

/// In `images: {auth: …}` the keys are the names of services. One of `replicas` can have a password all the same.
fn is_about_service(name: &str, key: &str, member: &Value) -> bool {
    let is_count_or_version = |text: Text| {
        text.bytes().all(|byte| b"0123456789.v".contains(&byte)) && (text.len() <= 5 || text.contains('.'))
    };
    matches!(key, "auth" | "token" | "secret" | "secrets" | "credentials")
        && last_word_is(name, |word| NON_SECRET_MAPS.has_in_any_case(word))
        && (key == "auth" && name != "replicas" || member.scalar_text().is_some_and(is_count_or_version))
}

fn last_word_is(name: &str, test: impl Fn(&str) -> bool) -> bool {
    spelling::pieces(name).last().is_some_and(test)
}

fn is_reference(name: &str) -> bool {
    last_word_is(name, |word| word.eq_ignore_ascii_case("ref")) && name.to_ascii_lowercase().contains("secret")
}

/// Whether the map's name and the key make a credential's name together, as `oauth` and `secret` do.
fn is_completed_by(name: &str, key: &str) -> bool {
    names::likelihood(&format!("{name}_{key}")) == Some(Certain)
        && !last_word_is(name, |word| COMPONENT_NAMES.has_in_any_case(word))
}

/// A Secret is mounted, serves a certificate or has a key; a credential does none of these.
fn is_name_of_secret(name: &str, map: &Map) -> bool {
    let names_entry = |key: &str| names::likelihood(key) == Some(Certain) && is_entry_name(key) && !key.contains("key");
    ["mountPath", "mount_path", "subPath", "defaultMode", "readOnly"].iter().any(|key| map.get(key).is_some())
        || last_word_is(name, |word| matches!(&*word.to_ascii_lowercase(), "tls" | "ssl" | "volumes" | "mounts"))
        || map.get("key").and_then(Value::as_str).is_some_and(names_entry)
}

/// As `password` and `api-token` are.
fn is_entry_name(text: &str) -> bool {
    STEMS.is_match(text) && (spelling::is_joined_name(text) || text.bytes().all(|byte| byte.is_ascii_lowercase()))
}

/// `key` is the credential itself under a telling name, unless something beside it says what it is a key of.
fn key_likelihood(name: &str, hint: Hint, map: &Map, member: &Value) -> Option<names::Likelihood> {
    let is_keyed = |key: &str| {
        names::is_value_key(key)
            || matches!(key, "operator" | "effect" | "path")
            || key.ends_with("ame")
            || key.contains("ecret")
    };
    match () {
        () if map.iter().any(|(key, _)| is_keyed(key)) || member.as_str().is_some_and(is_entry_name) => None,
        () if hint.own == Some(Certain) || is_completed_by(name, "key") => Some(NameOrValue),
        () => hint.members.map(|_| Plausible),
    }
}

/// Beside the name of a Secret, or of what fills one, `secretKey` and `accessKey` can be keys of that Secret.
fn is_key_of_secret(map: &Map, key: &str, member: &Value) -> bool {
    let has = |key: &str| map.get(key).is_some();
    let names_secret =
        || ["existingSecret", "secretName"].iter().any(|key| map.get(key).and_then(Value::as_str) > Some(""));
    let is_key = |text: &str| spelling::is_joined_name(text) && STEMS.is_match(text);
    key == "secretKey" && !has("accessKey") && ["remoteRef", "secretName", "name"].into_iter().any(has)
        || key.ends_with("Key") && names_secret() && member.as_str().is_some_and(is_key)
}

fn value_name(map: &Map) -> Option<(Text, Hint)> {
    // A selector's or a toleration's key is that of a label, and a rule's can be that of a header.
    let is_header = || map.get("key").and_then(Value::as_str).is_some_and(|key| key.starts_with(['x', 'X']));
    if !map.iter().any(|(key, _)| names::is_value_key(key)) || map.get("operator").is_some() && !is_header() {
        return None;
    }
    let is_flagged = ["secret", "sensitive", "secure", "secured", "masked", "isSecret"]
        .iter()
        .any(|flag| map.get(flag).is_some_and(Value::is_true));
    if is_flagged || map.get("type").and_then(Value::as_str) == Some("SecureString") {
        return Some((Text::default(), Hint::of("password")));
    }
    // The value beside a `secret_name` is that secret.
    let in_secret =
        |key: &str| if matches!(key, "secret_name" | "secretName") { Hint::of("secrets") } else { Hint::default() };
    let matched = map.get("field_to_match").and_then(name_inside).map(|name| ("name", name));
    let candidates =
        map.iter().filter(|(key, _)| names::is_name_key(key)).filter_map(|(key, name)| Some((key, name.as_str()?)));
    let (_, name, hint) = candidates
        .chain(matched)
        .map(|(key, name)| (key == "name", name, Hint::of(name).or(in_secret(key))))
        .max_by_key(|(is_name, _, hint)| (hint.own, *is_name))?;
    Some((name.into(), hint))
}

/// A firewall's rule keeps the name of the header that it matches some blocks down.
fn name_inside(value: &Value) -> Option<&str> {
    let inner = || value.items().iter().chain(value.entries().map(|(_, member)| member)).find_map(name_inside);
    value.get("name").as_str().or_else(inner)
}
