//! Patterns in the configuration file: globs over names, and paths to fields.

use globset::{Glob, GlobMatcher};
use serde::Deserialize;

use crate::report::{Field, ObjectName, Path, Shown, code};
use crate::value::{Secrecy, Value};

/// A glob in which `*` matches any text. Brackets match themselves, because Terraform addresses contain them.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct NamePattern(GlobMatcher);

impl PartialEq for NamePattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.glob() == other.0.glob()
    }
}

impl TryFrom<String> for NamePattern {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, Self::Error> {
        let parts: Vec<String> = pattern.split('*').map(globset::escape).collect();
        let glob = Glob::new(&parts.join("*").replace("**", "*")).map_err(|error| invalid_glob(&pattern, &error))?;
        Ok(NamePattern(glob.compile_matcher()))
    }
}

impl NamePattern {
    pub fn matches(&self, name: &str) -> bool {
        self.0.is_match(name)
    }
}

/// Quotes the pattern as the team wrote it. The library's own message quotes the glob that was made from it.
pub(super) fn invalid_glob(written: &str, error: &globset::Error) -> String {
    format!("{} is not a valid pattern: {}", code(written), error.kind())
}

/// An absent pattern matches everything. A pattern that is present never matches an absent name.
pub(super) fn allows(pattern: Option<&NamePattern>, name: Option<&str>) -> bool {
    pattern.is_none_or(|pattern| name.is_some_and(|name| pattern.matches(name)))
}

/// A path such as `metadata.labels["helm.sh/chart"]` or `data.*`. It applies to every item of a list on the way. A step `**`
/// stands for any number of fields.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct PathPattern(Vec<FieldPattern>);

#[derive(Debug, Clone, PartialEq)]
enum FieldPattern {
    Name(NamePattern),
    AnyDepth,
}

/// How many of a pattern's steps a path has matched. With `**` there can be several answers.
#[derive(Clone)]
struct Progress<'p> {
    steps: &'p [FieldPattern],
    positions: Vec<usize>,
}

impl<'p> Progress<'p> {
    fn at(steps: &'p [FieldPattern], mut positions: Vec<usize>) -> Self {
        let past_any_depth =
            positions.iter().filter(|at| steps.get(**at) == Some(&FieldPattern::AnyDepth)).map(|at| at + 1);
        positions.extend(past_any_depth.collect::<Vec<_>>());
        positions.sort_unstable();
        positions.dedup();
        Progress { steps, positions }
    }

    /// What lies below a matching field matches too.
    fn below(&self, field: &str) -> Self {
        let next = |at: &usize| match self.steps.get(*at) {
            Some(FieldPattern::Name(pattern)) => pattern.matches(field).then_some(at + 1),
            Some(FieldPattern::AnyDepth) | None => Some(*at),
        };
        Progress::at(self.steps, self.positions.iter().filter_map(next).collect())
    }

    fn is_match(&self) -> bool {
        self.positions.contains(&self.steps.len())
    }

    fn may_match(&self) -> bool {
        !self.positions.is_empty()
    }

    /// Whether the pattern goes on by names alone, and not through a `**`.
    fn names_something_below(&self) -> bool {
        let is_after_any_depth = |at: &usize| {
            self.steps[at.saturating_sub(1)..(at + 1).min(self.steps.len())].contains(&FieldPattern::AnyDepth)
        };
        !self.positions.iter().all(is_after_any_depth)
    }
}

impl TryFrom<String> for PathPattern {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        let mistake = || {
            format!(
                "`{pattern}` is not a field path; write one such as `spec.replicas` or `metadata.labels[\"helm.sh/chart\"]`"
            )
        };
        let (mut rest, mut fields) = (pattern.as_str(), Vec::new());
        while !rest.is_empty() {
            let (field, after) = match rest.strip_prefix("[\"") {
                Some(quoted) => quoted.split_once("\"]").ok_or_else(mistake)?,
                None => rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len())),
            };
            if field.is_empty() {
                return Err(mistake());
            }
            match field {
                // A `**` at the end is a `*`, since whatever lies below a field goes with it.
                "**" if !after.is_empty() && !rest.starts_with('[') => fields.push(FieldPattern::AnyDepth),
                _ => fields.push(FieldPattern::Name(NamePattern::try_from(field.to_owned()).map_err(|_| mistake())?)),
            }
            fields.dedup_by(|a, b| *a == FieldPattern::AnyDepth && a == b);
            let after = after.strip_prefix("[*]").unwrap_or(after);
            rest = after.strip_prefix('.').unwrap_or(after);
        }
        if fields.is_empty() { Err(mistake()) } else { Ok(PathPattern(fields)) }
    }
}

impl PathPattern {
    fn progress(&self, path: &Path) -> Progress<'_> {
        path.fields().fold(Progress::at(&self.0, vec![0]), |progress, field| progress.below(field))
    }

    /// Whether the path is a matching field or lies below one.
    pub fn covers(&self, path: &Path) -> bool {
        self.progress(path).is_match()
    }

    /// Whether a change at the path can alter a matching field.
    pub fn touches(&self, path: &Path) -> bool {
        self.progress(path).may_match()
    }

    /// Whether the value at the path is a matching field, or has one.
    pub(crate) fn is_in(&self, path: &Path, value: &Value) -> bool {
        is_in(&self.progress(path), value)
    }

    /// Removes the matching fields from a changed field. Returns whether anything is left of it.
    pub(crate) fn leave_out(&self, field: &mut Field) -> bool {
        let progress = self.progress(&field.path);
        let mut is_left = !progress.may_match();
        for side in field.before.iter_mut().chain(&mut field.after) {
            is_left |= remove(&progress, side);
        }
        is_left
    }

    pub(crate) fn leave_out_of(&self, object: &mut Shown) {
        remove(&self.progress(&Path::default()), object);
    }

    /// Marks the matching values as sensitive. If the path continues into a string, the whole string is marked.
    pub(crate) fn mark(&self, object: &mut Value) {
        mark(&self.progress(&Path::default()), object);
    }
}

/// Removes the matching fields. Returns false if nothing is left of the value.
fn remove(progress: &Progress<'_>, value: &mut Shown) -> bool {
    match value {
        _ if progress.is_match() => return false,
        _ if !progress.may_match() => {}
        Shown::Map(entries) if !entries.is_empty() => {
            entries.retain_mut(|(key, member)| remove(&progress.below(key), member));
            return !entries.is_empty();
        }
        Shown::List(items) => items.iter_mut().for_each(|item| _ = remove(progress, item)),
        Shown::Document(_, content) => _ = remove(progress, content),
        _ => {}
    }
    true
}

fn is_in(progress: &Progress<'_>, value: &Value) -> bool {
    let is_below = || {
        value.items().iter().any(|item| is_in(progress, item))
            || value.entries().any(|(key, member)| is_in(&progress.below(key), member))
    };
    progress.is_match() || progress.may_match() && is_below()
}

fn mark(progress: &Progress<'_>, value: &mut Value) {
    match value {
        _ if !progress.may_match() => {}
        Value::List(items) if !progress.is_match() => items.iter_mut().for_each(|item| mark(progress, item)),
        Value::Map(map) if !progress.is_match() => {
            map.iter_mut().for_each(|(key, member)| mark(&progress.below(key), member))
        }
        _ if progress.is_match() || progress.names_something_below() => value.mark(Secrecy::Marked),
        _ => {}
    }
}

/// An entry of `omit`, `hide` or `immutable`: a field path, and optionally the objects that it applies to.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FieldSelector {
    pub path: PathPattern,
    group: Option<NamePattern>,
    kind: Option<NamePattern>,
    namespace: Option<NamePattern>,
    name: Option<NamePattern>,
}

impl FieldSelector {
    pub fn applies_to(&self, object: &ObjectName) -> bool {
        allows(self.group.as_ref(), object.group.as_deref())
            && allows(self.kind.as_ref(), object.kind.as_deref())
            && allows(self.namespace.as_ref(), object.namespace.as_deref())
            && allows(self.name.as_ref(), object.name.as_deref())
    }
}
