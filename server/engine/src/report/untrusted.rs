//! Reads a Report, a verification or an apply's result from JSON that another program wrote.
//!
//! Renderers and pages rely on what the engine guarantees: ids are unique, references lead somewhere, and nesting is
//! bounded. These functions check all of that. Fields from a newer version are dropped.

use std::collections::HashSet;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{Apply, Change, FORMAT_VERSION, Field, Finding, Path, Report, Verification};

/// A value has at most 128 levels, and can hold documents that have as many.
const MAX_DEPTH: usize = 400;
/// For line numbers and counts, so that adding them up cannot overflow.
const MAX_NUMBER: usize = 1 << 30;
const MAX_ITEMS: usize = 500_000;
const MAX_ACTIONS: usize = 4;
const MAX_RELATED: usize = 1000;
const MAX_CLUSTERS: usize = 1000;
const MAX_FILE_BYTES: usize = 1000;
const MAX_RULE_BYTES: usize = 200;

/// The message never quotes the input, which may be a plan that was sent by mistake.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("it is a Terraform plan, and not what kubeplan made of one")]
    Plan,
    #[error("it has format version {0}, but this kubeplan reads only version {FORMAT_VERSION}")]
    Version(u64),
    #[error("it is not valid JSON: the first error is at line {line}, column {column}")]
    InvalidJson { line: usize, column: usize },
    #[error("the value at line {line}, column {column} is not what this version of kubeplan writes there")]
    WrongShape { line: usize, column: usize },
    #[error("{0}")]
    Inconsistent(&'static str),
}

type Checked = Result<(), ReadError>;

impl Report {
    /// The verdict is worked out again, and the findings are put in order.
    pub fn read(json: &[u8]) -> Result<Self, ReadError> {
        let mut report: Report = parse(json, true)?;
        report.check()?;
        Finding::sort(&mut report.findings);
        report.update_verdict();
        Ok(report)
    }

    fn check(&self) -> Checked {
        let counts = [self.changes.len(), self.findings.len(), self.drift.len()];
        require(counts.iter().all(|count| *count <= MAX_ITEMS), "it has more than 500,000 changes or findings")?;
        require(self.plan.unchanged <= MAX_NUMBER, "its number of unchanged resources is too large")?;
        check_sources(&self.sources)?;
        for (_, sentences) in self.overview.sections() {
            require(sentences.len() <= MAX_RELATED, "its overview has more than 1,000 sentences")?;
            check_sentences(sentences)?;
        }
        let changes = unique_ids(self.changes.iter().map(|change| &change.id))?;
        unique_ids(self.findings.iter().map(|finding| &finding.id))?;
        self.changes.iter().try_for_each(|change| check_change(change, &changes))?;
        self.findings.iter().try_for_each(|finding| check_finding(finding, &changes))?;
        check_fields(self.drift.iter().flat_map(|drift| &drift.fields).chain(&self.outputs))?;
        check_fingerprints(self.fingerprints.iter().flat_map(|all| all.outputs.iter().chain([&all.key_id])))
    }
}

impl Verification {
    pub fn read(json: &[u8]) -> Result<Self, ReadError> {
        let verification: Verification = parse(json, false)?;
        check_fields(verification.differences.iter().flat_map(|difference| &difference.fields))?;
        Ok(verification)
    }
}

impl Apply {
    /// An apply in which anything failed does not count as having succeeded.
    pub fn read(json: &[u8]) -> Result<Self, ReadError> {
        let mut apply: Apply = parse(json, true)?;
        require(apply.resources.len() <= MAX_ITEMS, "it has more than 500,000 resources")?;
        let mut addresses = HashSet::new();
        for resource in &apply.resources {
            require(addresses.insert(&resource.address), "two of its resources have the same address")?;
            check_actions(&resource.actions).and(check_actions(&resource.completed))?;
        }
        apply.succeeded &=
            apply.errors.is_empty() && apply.with_status(super::ApplyStatus::Applied).count() == apply.resources.len();
        Ok(apply)
    }
}

fn parse<T: DeserializeOwned>(json: &[u8], has_version: bool) -> Result<T, ReadError> {
    #[derive(Deserialize)]
    struct Versioned {
        #[serde(default)]
        format_version: serde_json::Value,
    }
    let text = encoding_rs::UTF_8.decode(json).0;
    require(depth(&text) <= MAX_DEPTH, "it is nested more than 400 levels deep")?;
    require(text.trim_start().starts_with('{'), "it is not a JSON object")?;
    match from_text::<Versioned>(&text)?.format_version {
        serde_json::Value::String(_) => Err(ReadError::Plan),
        version => match version.as_u64().filter(|version| has_version && *version != u64::from(FORMAT_VERSION)) {
            Some(other) => Err(ReadError::Version(other)),
            None => from_text(&text),
        },
    }
}

fn from_text<T: DeserializeOwned>(text: &str) -> Result<T, ReadError> {
    let mut reader = serde_json::Deserializer::from_str(text);
    reader.disable_recursion_limit();
    T::deserialize(&mut reader).and_then(|parsed| reader.end().map(|()| parsed)).map_err(|error| {
        let (line, column) = (error.line(), error.column());
        if error.is_data() { ReadError::WrongShape { line, column } } else { ReadError::InvalidJson { line, column } }
    })
}

/// serde_json's own limit of 128 levels is too low for a Report, and cannot be raised.
fn depth(json: &str) -> usize {
    let (mut level, mut deepest, mut in_string, mut is_escaped) = (0_usize, 0, false, false);
    for byte in json.bytes() {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = in_string,
            b'"' => in_string = !in_string,
            b'[' | b'{' if !in_string => (level, deepest) = (level + 1, deepest.max(level + 1)),
            b']' | b'}' if !in_string => level = level.saturating_sub(1),
            _ => {}
        }
    }
    deepest
}

fn require(holds: bool, otherwise: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(ReadError::Inconsistent(otherwise)) }
}

fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn unique_ids<'a>(ids: impl Iterator<Item = &'a String>) -> Result<HashSet<&'a String>, ReadError> {
    let mut seen = HashSet::new();
    for id in ids {
        require(is_hex(id, 12), "an id is not 12 hexadecimal digits")?;
        require(seen.insert(id), "two changes, or two findings, have the same id")?;
    }
    Ok(seen)
}

fn check_change(change: &Change, changes: &HashSet<&String>) -> Checked {
    if let Some(related) = &change.related {
        let (objects, links) = (&related.objects, &related.links);
        require((1..=MAX_RELATED).contains(&objects.len()), "a change has no related object, or more than 1,000")?;
        require(links.len() <= MAX_RELATED * 10, "a change has more than 10,000 links")?;
        require(links.iter().all(|link| link.from.max(link.to) < objects.len()), "a link leads to no object")?;
        let mut named = objects.iter().filter_map(|object| object.change.as_ref());
        require(named.all(|id| changes.contains(id)), "a related object names a change that the Report lacks")?;
    }
    check_actions(&change.actions)?;
    check_sentences(change.notes.iter().chain(change.outline.iter().flat_map(|it| &it.lines).map(|line| &line.text)))?;
    check_fields(change.fields.iter().chain(&change.settings))?;
    check_fingerprints(&change.fingerprints)
}

fn check_finding(finding: &Finding, changes: &HashSet<&String>) -> Checked {
    let is_rule_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-./_".contains(&byte);
    let is_rule = (1..=MAX_RULE_BYTES).contains(&finding.rule.len()) && finding.rule.bytes().all(is_rule_byte);
    require(is_rule, "a finding's rule is not a rule's id")?;
    let has_change = finding.change.as_ref().is_none_or(|id| changes.contains(id));
    require(has_change, "a finding names a change that the Report lacks")?;
    let is_advice = finding.severity == super::Severity::Note;
    require(!finding.checklist || is_advice, "a warning or a danger is marked as part of the checklist")?;
    check_sentences([&finding.message, &finding.remedy])?;
    if let Some(super::Location { file, line, commit }) = &finding.location {
        let is_in_repository =
            file.len() <= MAX_FILE_BYTES && file.split('/').all(|part| !["", ".", ".."].contains(&part));
        require(is_in_repository && *line > 0, "a finding's location is not a line of a file in the repository")?;
        let is_commit = commit.as_ref().is_none_or(|commit| is_hex(commit, 40) || is_hex(commit, 64));
        require(is_commit, "a finding's location has a commit that is not 40 or 64 hexadecimal digits")?;
        check_sentences([file])?;
    }
    check_path(&finding.path)
}

fn check_sources(sources: &super::Sources) -> Checked {
    require(sources.charts.max(sources.policies) <= MAX_NUMBER, "its number of charts or of policies is too large")?;
    require(sources.clusters.len() <= MAX_CLUSTERS, "it has more than 1,000 clusters")?;
    sources.clusters.iter().try_for_each(|cluster| {
        let is_version =
            cluster.version.len() <= 12 && cluster.version.bytes().all(|it| it.is_ascii_digit() || it == b'.');
        require(is_version, "a cluster's version is not a version")?;
        require(cluster.not_looked_at.len() <= MAX_CLUSTERS, "a cluster has more than 1,000 sentences")?;
        check_sentences(cluster.not_looked_at.iter().chain(&cluster.alias).chain([&cluster.name]))
    })
}

fn check_actions(actions: &[String]) -> Checked {
    require(actions.len() <= MAX_ACTIONS, "a resource has more than 4 actions")
}

fn check_sentences<'a>(sentences: impl IntoIterator<Item = &'a String>) -> Checked {
    let is_clean = sentences.into_iter().all(|sentence| !sentence.contains(char::is_control));
    require(is_clean, "a sentence has a line break or another control character")
}

fn check_fields<'a>(fields: impl IntoIterator<Item = &'a Field>) -> Checked {
    fields.into_iter().try_for_each(|field| {
        let is_in_range = field.lines.iter().all(|line| line.before.max(line.after) <= Some(MAX_NUMBER));
        require(is_in_range, "a line number is too large").and(check_path(&field.path))
    })
}

fn check_path(path: &Path) -> Checked {
    require(path.0.len() <= MAX_DEPTH, "a field's path has more than 400 steps")
}

fn check_fingerprints<'a>(fingerprints: impl IntoIterator<Item = &'a String>) -> Checked {
    require(fingerprints.into_iter().all(|digest| is_hex(digest, 32)), "a fingerprint is not 32 hexadecimal digits")
}
