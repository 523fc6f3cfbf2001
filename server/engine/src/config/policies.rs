//! The keys `policies` and `enforce`. The engine reads no files, so whoever loads the configuration adds the policies' files.

use std::sync::Arc;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::Config;
use crate::kube::syntax::Syntax;
use crate::report::{Severity, code};

#[derive(Debug, Clone)]
pub(super) enum PolicyEntry {
    /// A file or a folder, from the root of the repository.
    Path(String),
    Short(ShortPolicy),
}

/// A policy that asks only what kubeplan knows of a change, and so needs no file.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShortPolicy {
    pub name: String,
    deny: Option<String>,
    warn: Option<String>,
    message: Option<String>,
}

impl ShortPolicy {
    /// A Report limits the length of a rule's id.
    pub const MAX_NAME_BYTES: usize = 190;

    pub fn condition(&self) -> &str {
        self.deny.as_deref().or(self.warn.as_deref()).unwrap_or_default()
    }

    pub fn severity(&self) -> Severity {
        if self.deny.is_some() { Severity::Danger } else { Severity::Warning }
    }

    pub fn message(&self) -> &str {
        self.message.as_deref().unwrap_or(self.condition()).trim()
    }
}

impl Config {
    /// Past these limits, a path under `policies` counts as missing.
    pub const MAX_POLICY_FILES: usize = 200;
    pub const MAX_POLICY_FILE_BYTES: usize = 1_000_000;

    pub fn has_policies(&self) -> bool {
        !self.policies.is_empty()
    }

    pub fn policy_paths(&self) -> impl Iterator<Item = &str> {
        self.policies
            .iter()
            .filter_map(|entry| if let PolicyEntry::Path(path) = entry { Some(path.as_str()) } else { None })
    }

    /// Whether a path is that of a file with policies. Any other path under `policies` is a folder.
    pub fn is_policy_file(path: &str) -> bool {
        (path.ends_with(".yaml") || path.ends_with(".yml")) && !Self::is_policy_test(path)
    }

    pub fn is_policy_test(path: &str) -> bool {
        path.ends_with(".test.yaml") || path.ends_with(".test.yml")
    }

    /// Takes the file as it was saved: in UTF-8, or in UTF-16 with a byte order mark.
    pub fn add_policy_file(&mut self, path: &str, content: &[u8]) {
        self.policy_files.insert(path.to_owned(), Arc::from(encoding_rs::UTF_8.decode(content).0));
    }

    /// Each file's path and text.
    pub fn policy_files(&self) -> impl Iterator<Item = (&str, &str)> {
        self.policy_files.iter().map(|(path, text)| (path.as_str(), &**text))
    }

    pub(crate) fn has_policy_file_in(&self, path: &str) -> bool {
        self.policy_files
            .keys()
            .any(|file| file.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')))
    }

    pub(crate) fn short_policies(&self) -> impl Iterator<Item = &ShortPolicy> {
        self.policies.iter().filter_map(|entry| if let PolicyEntry::Short(short) = entry { Some(short) } else { None })
    }

    /// Whether the rule's findings cannot be acknowledged, ignored or regraded.
    pub fn enforces(&self, rule: &str) -> bool {
        self.enforce.iter().any(|enforced| enforced.covers(rule))
    }
}

/// By hand, because an untagged enum would lose the line and the cause of a mistake.
impl<'de> Deserialize<'de> for PolicyEntry {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(EntryVisitor)
    }
}

struct EntryVisitor;

impl<'de> Visitor<'de> for EntryVisitor {
    type Value = PolicyEntry;

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("a path, or a map with `name` and `deny`")
    }

    fn visit_str<E: Error>(self, written: &str) -> Result<PolicyEntry, E> {
        let path = written.trim_start_matches("./").trim_end_matches('/');
        match path.split('/').any(|part| ["", ".", ".."].contains(&part)) || path.contains(['*', '\\']) {
            true => Err(E::custom(format!(
                "{} is not a file or a folder inside the repository; write a path such as `policies/`",
                code(written)
            ))),
            false => Ok(PolicyEntry::Path(path.to_owned())),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<PolicyEntry, A::Error> {
        match ShortPolicy::deserialize(MapAccessDeserializer::new(map))? {
            short if short.deny.is_some() == short.warn.is_some() => {
                Err(Error::custom("this policy needs either `deny` or `warn`"))
            }
            short if short.name.len() > ShortPolicy::MAX_NAME_BYTES || !Syntax::DnsSubdomain.accepts(&short.name) => {
                Err(Error::custom(format!(
                    "{} is not a policy's name; use lower-case letters, digits and dashes",
                    code(short.name)
                )))
            }
            short => Ok(PolicyEntry::Short(short)),
        }
    }
}
