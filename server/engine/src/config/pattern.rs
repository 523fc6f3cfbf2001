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

/// A path such as `metadata.labels["helm.sh/chart"]` or `data.*`. It applies to every item of a list on the way.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct PathPattern(Vec<NamePattern>);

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
            fields.push(NamePattern::try_from(field.to_owned()).map_err(|_| mistake())?);
            let after = after.strip_prefix("[*]").unwrap_or(after);
            rest = after.strip_prefix('.').unwrap_or(after);
        }
        if fields.is_empty() { Err(mistake()) } else { Ok(PathPattern(fields)) }
    }
}

impl PathPattern {
    /// Whether the path is a matching field or lies below one.
    pub fn covers(&self, path: &Path) -> bool {
        let mut fields = path.fields();
        self.0.iter().all(|pattern| fields.next().is_some_and(|field| pattern.matches(field)))
    }

    /// Whether a change at the path can alter a matching field.
    pub fn touches(&self, path: &Path) -> bool {
        self.0.iter().zip(path.fields()).all(|(pattern, field)| pattern.matches(field))
    }

    /// Whether the value has a matching field.
    pub(crate) fn is_in(&self, value: &Value) -> bool {
        is_in(&self.0, value)
    }

    /// Removes the matching fields from a changed field. Returns whether anything is left of it.
    pub(crate) fn leave_out(&self, field: &mut Field) -> bool {
        if !self.touches(&field.path) {
            return true;
        }
        let Some(rest @ [_, ..]) = self.0.get(field.path.fields().count()..) else { return false };
        let mut is_left = false;
        for side in field.before.iter_mut().chain(&mut field.after) {
            is_left |= remove(rest, side);
        }
        is_left
    }

    pub(crate) fn leave_out_of(&self, object: &mut Shown) {
        remove(&self.0, object);
    }

    /// Marks the matching values as sensitive. If the path continues into a string, the whole string is marked.
    pub(crate) fn mark(&self, object: &mut Value) {
        mark(&self.0, object);
    }
}

/// Removes the matching fields. Returns false if nothing is left of the value.
fn remove(patterns: &[NamePattern], value: &mut Shown) -> bool {
    match (patterns, value) {
        ([], _) => return false,
        ([pattern, rest @ ..], Shown::Map(entries)) if !entries.is_empty() => {
            entries.retain_mut(|(key, member)| !pattern.matches(key) || remove(rest, member));
            return !entries.is_empty();
        }
        (_, Shown::List(items)) => items.iter_mut().for_each(|item| _ = remove(patterns, item)),
        (_, Shown::Document(_, content)) => _ = remove(patterns, content),
        _ => {}
    }
    true
}

fn is_in(patterns: &[NamePattern], value: &Value) -> bool {
    match (patterns, value) {
        ([], _) => true,
        (_, Value::List(items)) => items.iter().any(|item| is_in(patterns, item)),
        ([pattern, rest @ ..], Value::Map(map)) => {
            map.iter().any(|(key, member)| pattern.matches(key) && is_in(rest, member))
        }
        _ => false,
    }
}

fn mark(patterns: &[NamePattern], value: &mut Value) {
    match (patterns, value) {
        ([_, ..], Value::List(items)) => items.iter_mut().for_each(|item| mark(patterns, item)),
        ([pattern, rest @ ..], Value::Map(map)) => {
            map.iter_mut().filter(|(key, _)| pattern.matches(key)).for_each(|(_, member)| mark(rest, member));
        }
        (_, value) => value.mark(Secrecy::Marked),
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
