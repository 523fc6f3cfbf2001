//! Reads `.github/kubeplan.yml`, in which a team tunes its reviews, and applies its severities and ignores to a Report.
//!
//! `pattern` matches names and field paths, `merge_policy` holds the keys for pull requests, and `policies` those for
//! the team's own rules. For a file that has a mistake, `error` words the message and `invalid_file` still reads `hide`.

mod error;
mod invalid_file;
mod merge_policy;
mod pattern;
mod policies;

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Deserialize;

pub use error::ConfigError;
pub(crate) use pattern::{FieldSelector, NamePattern, PathPattern};
pub(crate) use policies::ShortPolicy;

use crate::kube::syntax::Syntax;
use crate::report::{Finding, ObjectName, RULE_IDS, Report, Severity};
use pattern::allows;

const MAX_FILE_BYTES: usize = 256 << 10;

/// A parsed `kubeplan.yml`. The default is the same as an empty file.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Config {
    pub(crate) kubernetes_version: Option<KubernetesVersion>,
    /// APIs that the cluster serves beside the built-in ones, for the charts that ask.
    #[serde(deserialize_with = "or_default")]
    pub(crate) api_versions: Vec<String>,
    #[serde(deserialize_with = "or_default")]
    rules: BTreeMap<RuleId, Level>,
    #[serde(deserialize_with = "or_default")]
    ignore: Vec<Ignore>,
    #[serde(deserialize_with = "or_default")]
    enforce: Vec<RuleId>,
    #[serde(deserialize_with = "or_default")]
    policies: Vec<policies::PolicyEntry>,
    #[serde(skip)]
    policy_files: BTreeMap<String, std::sync::Arc<str>>,
    /// Fields left out of diffs.
    #[serde(deserialize_with = "or_default")]
    pub(crate) omit: Vec<FieldSelector>,
    /// Fields whose values are secret.
    #[serde(deserialize_with = "or_default")]
    pub(crate) hide: Vec<FieldSelector>,
    /// Fields of custom resources that cannot be updated.
    #[serde(deserialize_with = "or_default")]
    pub(crate) immutable: Vec<FieldSelector>,
    stacks: Option<Vec<merge_policy::Stack>>,
    #[serde(deserialize_with = "or_default")]
    check: merge_policy::Check,
    #[serde(deserialize_with = "or_default")]
    comment: merge_policy::Comment,
    #[serde(deserialize_with = "or_default")]
    acknowledging: merge_policy::Acknowledging,
}

/// The minor version of Kubernetes 1.x.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct KubernetesVersion(pub u32);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct RuleId(String);

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Level {
    Off,
    Note,
    Warning,
    Danger,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
struct Ignore {
    rule: Option<RuleId>,
    stack: Option<NamePattern>,
    kind: Option<NamePattern>,
    namespace: Option<NamePattern>,
    name: Option<NamePattern>,
    address: Option<NamePattern>,
    /// kubeplan does not use the reason. It is required for the people who read the file.
    #[serde(rename = "reason")]
    _reason: String,
}

impl Config {
    /// A cluster's own version takes the place of the stated one.
    pub(crate) fn for_version(&self, minor: Option<u32>) -> Config {
        Config { kubernetes_version: minor.map(KubernetesVersion).or(self.kubernetes_version), ..self.clone() }
    }

    /// Where a repository keeps the file.
    pub const PATH: &str = ".github/kubeplan.yml";
    /// kubeplan does not read a file of this name, and reports it as a mistake.
    pub const MISNAMED_PATH: &str = ".github/kubeplan.yaml";

    pub fn parse(text: &str) -> Result<Self, ConfigError> {
        if text.len() > MAX_FILE_BYTES {
            return Err(ConfigError {
                line: 1,
                message: format!("the file is larger than the limit of {} KiB; shorten it", MAX_FILE_BYTES >> 10),
            });
        }
        let parsed: Result<Option<Config>, _> = serde_saphyr::from_str(text);
        parsed.map(Option::unwrap_or_default).map_err(|error| ConfigError::from_yaml(&error))
    }

    /// Reads the file as it was saved: in UTF-8, or in UTF-16 with a byte order mark.
    pub fn from_file(content: &[u8]) -> Result<Self, ConfigError> {
        Self::parse(&encoding_rs::UTF_8.decode(content).0)
    }

    /// Whether a Report that was made under this configuration hides all that `other` asks to hide.
    pub fn hides_as_much_as(&self, other: &Config) -> bool {
        other.hide.iter().all(|hidden| self.hide.contains(hidden))
    }

    /// The severity that the team gives a finding about `object`. Returns `None` if the rule is off or the finding is
    /// ignored.
    pub fn severity(&self, finding: &Finding, object: Option<&ObjectName>, stack: &str) -> Option<Severity> {
        if self.enforces(&finding.rule) {
            return Some(finding.severity);
        }
        if self.ignore.iter().any(|ignore| ignore.matches(finding, object, stack)) {
            return None;
        }
        // `policy/NAME` sorts after `policy`, and wins over it.
        match self.rules.iter().rfind(|(rule, _)| rule.covers(&finding.rule)).map(|(_, level)| level) {
            Some(Level::Off) => None,
            None => Some(finding.severity),
            Some(Level::Note) => Some(Severity::Note),
            Some(Level::Warning) => Some(Severity::Warning),
            Some(Level::Danger) => Some(Severity::Danger),
        }
    }

    /// Applies the team's severities and ignores to a Report, and recomputes its verdict.
    pub fn apply(&self, report: &mut Report, stack: &str) {
        let objects: HashMap<&str, &ObjectName> =
            report.changes.iter().map(|change| (&*change.id, &change.name)).collect();
        let mut is_reranked = false;
        report.findings.retain_mut(|finding| {
            let object = finding.change.as_deref().and_then(|id| objects.get(id)).copied();
            let severity = self.severity(finding, object, stack);
            is_reranked |= severity != Some(finding.severity);
            finding.severity = severity.unwrap_or(finding.severity);
            finding.checklist &= finding.severity == Severity::Note;
            severity.is_some()
        });
        if is_reranked {
            Finding::sort(&mut report.findings);
            report.update_verdict();
        }
    }
}

/// A key whose entries are all commented out holds `null`.
fn or_default<'de, D: serde::Deserializer<'de>, T: Deserialize<'de> + Default>(input: D) -> Result<T, D::Error> {
    Option::deserialize(input).map(Option::unwrap_or_default)
}

impl Ignore {
    fn matches(&self, finding: &Finding, object: Option<&ObjectName>, stack: &str) -> bool {
        let part = |of: fn(&ObjectName) -> &Option<String>| object.and_then(|object| of(object).as_deref());
        self.rule.as_ref().is_none_or(|rule| rule.covers(&finding.rule))
            && allows(self.stack.as_ref(), Some(stack))
            && allows(self.kind.as_ref(), part(|object| &object.kind))
            && allows(self.namespace.as_ref(), part(|object| &object.namespace))
            && allows(self.name.as_ref(), part(|object| &object.name))
            && allows(self.address.as_ref(), finding.address.as_deref())
    }
}

impl RuleId {
    /// `policy` covers every `policy/NAME`.
    fn covers(&self, rule: &str) -> bool {
        rule.strip_prefix(&self.0).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

impl TryFrom<String> for RuleId {
    type Error = String;

    fn try_from(id: String) -> Result<Self, String> {
        match RULE_IDS.contains(&id.as_str())
            || id.strip_prefix("policy/").is_some_and(|name| Syntax::DnsSubdomain.accepts(name))
        {
            true => Ok(RuleId(id)),
            false => Err(format!("there is no rule `{id}`; run `kubeplan explain` to list the rules")),
        }
    }
}

impl TryFrom<String> for KubernetesVersion {
    type Error = String;

    fn try_from(version: String) -> Result<Self, String> {
        let minor =
            version.trim_start_matches('v').strip_prefix("1.").and_then(|rest| rest.split('.').next()?.parse().ok());
        minor
            .map(KubernetesVersion)
            .ok_or_else(|| format!("`{version}` is not a Kubernetes version; write one such as \"1.33\""))
    }
}
