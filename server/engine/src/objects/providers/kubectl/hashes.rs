//! Reads the hashes that `kubectl_manifest` keeps of the live value of each field in its YAML.

use std::collections::BTreeMap;
use std::fmt::Write;

use sha2::{Digest, Sha256};

use crate::value::Value;

const DIGITS: usize = 64;

/// The provider stores new YAML in the state even when the API server refuses it. These hashes show what the cluster
/// has instead.
#[derive(Debug, Clone)]
pub struct LiveHashes {
    /// The hashes from the last successful apply, for the fields that it had.
    applied: String,
    /// The current hashes, for the fields in the state's YAML.
    live: String,
    /// `ignore_fields`, which have no hash.
    ignored: Vec<String>,
}

/// Hashes by a path such as `spec.ports.0.name`. The path `spec.ports.#` stands for the length of that list.
pub type ByField<'a> = BTreeMap<&'a str, &'a str>;

impl LiveHashes {
    pub(super) fn of(attributes: &Value) -> Option<Self> {
        let text = |name| attributes.get(name).as_str().map(str::to_owned);
        let ignored = attributes.get("ignore_fields").items().iter().filter_map(Value::as_str).map(str::to_owned);
        Some(LiveHashes {
            applied: text("yaml_incluster")?,
            live: text("live_manifest_incluster")?,
            ignored: ignored.collect(),
        })
    }

    /// The hashes from the last apply, and the current ones. Only alekc's provider hashes each field separately.
    pub fn by_field(&self) -> Option<[ByField<'_>; 2]> {
        let both = [&self.applied, &self.live].map(|text| {
            let lines = text.lines().filter_map(|line| line.rsplit_once('='));
            lines.filter(|(_, hash)| hash.len() == DIGITS).collect::<ByField>()
        });
        both.iter().all(|hashes| hashes.contains_key("kind")).then_some(both)
    }

    /// The fields that have changed in the cluster since the last apply that succeeded. A field that the state's YAML
    /// lacks has no live hash because an apply failed to remove it, not because someone else did.
    pub(super) fn drifted(&self, declared: &Value) -> Option<Vec<String>> {
        let [applied, live] = self.by_field()?;
        let mut fields = BTreeMap::new();
        declared
            .entries()
            .for_each(|(name, member)| self.flatten(name.replace("stringData", "data"), member, &mut fields));
        let changed =
            applied.iter().filter(|(field, hash)| live.get(*field) != Some(hash) && fields.contains_key(**field));
        Some(changed.map(|(field, _)| field.trim_end_matches(".#").to_owned()).collect())
    }

    pub fn ignores(&self, field: &str) -> bool {
        self.ignored.iter().any(|ignored| ignored == field)
    }

    /// Whether the last successful apply left exactly this object, judging by the single hash that gavinbunney's
    /// provider keeps.
    pub fn were_left_by(&self, object: &Value) -> bool {
        let mut fields = BTreeMap::new();
        if self.applied.len() == DIGITS {
            object.entries().for_each(|(name, member)| self.flatten(name.to_owned(), member, &mut fields));
        }
        let lines: Vec<String> = fields.iter().map(|(field, text)| format!("{field}={text}")).collect();
        !lines.is_empty() && hash(&lines.join(",")) == self.applied
    }

    /// The text that the provider hashes for each field at or below a path.
    pub fn fields(&self, path: &str, value: &Value) -> BTreeMap<String, String> {
        let mut fields = BTreeMap::new();
        self.flatten(path.to_owned(), value, &mut fields);
        fields
    }

    fn flatten(&self, field: String, value: &Value, into: &mut BTreeMap<String, String>) {
        if self.ignores(&field) || ["metadata.finalizers", "metadata.ownerReferences", "status"].contains(&&*field) {
            return;
        }
        value.entries().for_each(|(name, member)| self.flatten(format!("{field}.{name}"), member, into));
        value.items().iter().enumerate().for_each(|(at, item)| self.flatten(format!("{field}.{at}"), item, into));
        match value {
            Value::List(items) => drop(into.insert(format!("{field}.#"), items.len().to_string())),
            _ => into.extend(value.scalar_text().map(|text| (field, text.trim().to_owned()))),
        }
    }
}

/// Hashes one value as the provider does.
pub fn hash(text: &str) -> String {
    Sha256::digest(text.trim()).iter().fold(String::with_capacity(DIGITS), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}
