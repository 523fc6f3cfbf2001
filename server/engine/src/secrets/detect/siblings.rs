//! Judges a member of a map by the other members and by the map's own name. In `{name: DB_PASSWORD, value: x}`, `x` is
//! a password. In `{secret: db, mountPath: /etc/db}`, `db` is only the name of a Secret.

use super::names::Likelihood::{Certain, MostlyName, NameOrValue, Plausible, Possible, Probable, Remote};
use super::names::{self, Hint, STEMS};
use super::vocabulary::{COMPONENT_NAMES, NON_SECRET_MAPS};
use super::{logins, spelling};
use crate::value::{Map, Text, Value};

/// What one map's members say about each other.
pub struct Siblings {
    /// The name beside the map's `value`, as environment variables, headers and parameters have one.
    value_name: Option<(Text, Hint)>,
    /// Hints for the members whose own keys mislead, sorted by key.
    corrections: Vec<(Text, Hint)>,
}

impl Siblings {
    /// `name` and `hint` are those of the map itself.
    pub fn of(name: &str, hint: Hint, map: &Map) -> Self {
        let corrected = |(key, member): (&str, &Value)| Some((key.into(), correction(name, hint, map, key, member)?));
        let mut corrections: Vec<(Text, Hint)> = map.iter().filter_map(corrected).collect();
        corrections.sort_by(|a, b| a.0.cmp(&b.0));
        Siblings { value_name: value_name(map), corrections }
    }

    /// The name to judge a member by, and its hint.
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
            // A ConfigMap called `db-password` probably has a password under `data.value`.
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
        // The map describes the Secret itself, so `githubSecret` in it is not the name of another Secret.
        _ if name == "secret" && names::likelihood(key) == Some(MostlyName) => only(NameOrValue),
        _ if is_key_of_secret(map, key, member) => only(Possible),
        _ if is_about_service(name, key, member) => only(Remote),
        _ => None,
    }
}

/// In `images: {auth: …}` the keys are the names of services. Under `replicas`, `auth` can still be a password, so the
/// value must look like a count there.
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

/// Whether `secret` in this map names a Secret. The signs are a mount, a certificate or the key of an entry.
fn is_name_of_secret(name: &str, map: &Map) -> bool {
    let names_entry = |key: &str| names::likelihood(key) == Some(Certain) && is_entry_name(key) && !key.contains("key");
    ["mountPath", "mount_path", "subPath", "defaultMode", "readOnly"].iter().any(|key| map.get(key).is_some())
        || last_word_is(name, |word| matches!(&*word.to_ascii_lowercase(), "tls" | "ssl" | "volumes" | "mounts"))
        || map.get("key").and_then(Value::as_str).is_some_and(names_entry)
}

/// Whether the text looks like the key of a Secret's entry, such as `password` or `api-token`.
fn is_entry_name(text: &str) -> bool {
    STEMS.is_match(text) && (spelling::is_joined_name(text) || text.bytes().all(|byte| byte.is_ascii_lowercase()))
}

/// In `oauth: {key: x}`, `x` is the credential itself. That does not hold if a sibling such as `name` or `operator`
/// shows that `key` is the key of an entry or a label.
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

/// Whether `secretKey` or `accessKey` names an entry of a Secret, because a sibling refers to that Secret.
fn is_key_of_secret(map: &Map, key: &str, member: &Value) -> bool {
    let has = |key: &str| map.get(key).is_some();
    let names_secret =
        || ["existingSecret", "secretName"].iter().any(|key| map.get(key).and_then(Value::as_str) > Some(""));
    let is_key = |text: &str| spelling::is_joined_name(text) && STEMS.is_match(text);
    key == "secretKey" && !has("accessKey") && ["remoteRef", "secretName", "name"].into_iter().any(has)
        || key.ends_with("Key") && names_secret() && member.as_str().is_some_and(is_key)
}

/// The name that a map gives to its `value`, and that name's hint.
fn value_name(map: &Map) -> Option<(Text, Hint)> {
    // With an `operator`, the map is a selector or a toleration and `key` is a label, unless it is a header such as
    // `X-Token`.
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

/// A firewall rule nests the name of the header that it matches several blocks down.
fn name_inside(value: &Value) -> Option<&str> {
    let inner = || value.items().iter().chain(value.entries().map(|(_, member)| member)).find_map(name_inside);
    value.get("name").as_str().or_else(inner)
}
