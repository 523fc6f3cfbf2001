//! Collects the problems that validation finds, and holds the checks and phrases that many types share.

use std::fmt::Display;
use std::ops::RangeInclusive;

use super::cursor::Cursor;
use crate::diff::DiffedChange;
use crate::kube::KNOWN_VERSION;
use crate::kube::syntax::Syntax;
use crate::objects::{Problem, ProblemKind};
use crate::plan::Operation;
use crate::predict::merge::Method;
use crate::predict::request;
use crate::report::{Path, Route, code, joined};
use crate::value::{Text, Value};

pub struct Check<'a> {
    pub kind: &'a str,
    pub root: &'a Value,
    pub route: Route,
    /// True unless the object is being updated. Some checks apply only to a new object.
    pub is_create: bool,
    /// The minor version of Kubernetes that the team says it runs.
    pub stated_version: Option<u32>,
    /// Server-side apply checks a request against the schema before it merges it.
    pub is_server_side: bool,
    pub found: Vec<Problem>,
    /// The fields that the cluster's version does not keep.
    pub dropped: Vec<Path>,
    /// The places whose type or list key is wrong. The server refuses those before it drops any field.
    pub malformed: Vec<Path>,
    /// Problems about values that the plan holds only as hashes. They are never reported.
    discarded: Vec<Problem>,
}

impl<'a> Check<'a> {
    pub fn new(change: &'a DiffedChange, root: &'a Value, stated_version: Option<u32>) -> Self {
        let (kind, route) = (change.kind(), change.route);
        let is_server_side = request::method(change) == Method::ServerSideApply;
        let is_create = change.operation != Operation::Update;
        Check {
            kind,
            root,
            route,
            is_create,
            stated_version,
            is_server_side,
            found: Vec::new(),
            dropped: Vec::new(),
            malformed: Vec::new(),
            discarded: Vec::new(),
        }
    }

    /// Whether the team runs a version that may have fields and choices which the tables lack.
    pub fn is_newer(&self) -> bool {
        self.stated_version.is_some_and(|version| version > KNOWN_VERSION)
    }
}

impl Check<'_> {
    /// Records a problem. `description` completes a sentence that begins with the field's path, and `fix` is a
    /// sentence.
    pub fn refuse(&mut self, at: &Cursor, description: impl Display, fix: impl Display) -> &mut Problem {
        let list = if super::is_redacted(at.value) { &mut self.discarded } else { &mut self.found };
        list.push_mut(Problem::new(ProblemKind::Invalid, at.path(), description, fix))
    }

    /// `when` is empty, or a clause with a leading space.
    pub fn require(&mut self, at: &Cursor, dotted: &str, when: &str) {
        if at.lacks(dotted) {
            let fix = format!("Set {}.", code(dotted));
            self.refuse(&at.get(dotted), format_args!("is required{when}"), fix).kind = ProblemKind::Missing;
        }
    }

    pub fn forbid(&mut self, at: &Cursor, dotted: &str, when: &str) {
        if at.has(dotted) {
            self.refuse(
                &at.get(dotted),
                format_args!("is not allowed {when}"),
                format_args!("Remove {}.", code(dotted)),
            );
        }
    }

    /// Checks the text that `at` holds, if it holds any.
    pub fn syntax(&mut self, at: &Cursor, syntax: Syntax) {
        if at.text("").is_some_and(|text| !syntax.accepts(text)) {
            self.refuse(at, format_args!("cannot be {}", code(at.value)), format_args!("Use {}.", syntax.wanted()));
        }
    }

    pub fn key(&mut self, at: &Cursor, key: &str, syntax: Syntax) {
        if !syntax.accepts(key) {
            self.refuse(at, "is not a valid key", format_args!("Use {}.", syntax.wanted()));
        }
    }

    pub fn one_of(&mut self, at: &Cursor, choices: &[&str]) {
        if at.text("").is_some_and(|text| !choices.contains(&text)) {
            self.refuse(
                at,
                format_args!("cannot be {}", code(at.value)),
                format_args!("Use {}.", listed(choices, "or")),
            );
        }
    }

    pub fn at_most_one(&mut self, at: &Cursor, names: &[&str]) {
        if names.iter().filter(|name| at.has(name)).nth(1).is_some() {
            let set: Vec<&str> = names.iter().copied().filter(|name| at.has(name)).collect();
            self.refuse(
                at,
                format_args!("sets {}, which exclude each other", listed(&set, "and")),
                "Keep one of them.",
            );
        }
    }

    pub fn exactly_one(&mut self, at: &Cursor, names: &[&str]) {
        self.at_most_one(at, names);
        self.at_least_one(at, names);
    }

    pub fn at_least_one(&mut self, at: &Cursor, names: &[&str]) {
        if names.iter().all(|name| at.lacks(name)) {
            self.refuse(at, format_args!("needs {}", listed(names, "or")), "Set one of them.").kind =
                ProblemKind::Missing;
        }
    }

    /// No two items may have the same value in this field.
    pub fn unique<'a>(&mut self, items: impl Iterator<Item = Cursor<'a>>, name: &str) {
        self.unique_by(items, &[(name, "")]);
    }

    /// No two items may agree in all of these fields, given with their defaults. Items that lack the first pass.
    pub fn unique_by<'a>(&mut self, items: impl Iterator<Item = Cursor<'a>>, fields: &[(&str, &str)]) {
        let mut seen = Vec::new();
        for item in items.filter(|item| item.has(fields[0].0) && item.number(fields[0].0) != Some(0)) {
            let part = |(name, default): &(&str, &str)| {
                if item.lacks(name) { Some(Text::new(default)) } else { item.value.get(name).scalar_text() }
            };
            let key = fields.iter().try_fold(Text::default(), |key, field| Some(key + &part(field)? + "/"));
            seen.extend(key.map(|key| (key, item)));
        }
        seen.sort_by(|a, b| a.0.cmp(&b.0));
        for pair in seen.windows(2).filter(|pair| pair[0].0 == pair[1].0) {
            let repeated = pair[1].1.get(fields[0].0);
            self.refuse(
                &repeated,
                format_args!("repeats {}", code(repeated.value)),
                "Change or remove one of the duplicates.",
            );
        }
    }

    /// No text may be in the list twice.
    pub fn distinct(&mut self, at: &Cursor, dotted: &str) {
        let mut seen = foldhash::HashSet::default();
        for item in at.items(dotted).filter(|item| item.text("").is_some_and(|text| !seen.insert(text))) {
            self.refuse(&item, format_args!("repeats {}", code(item.value)), "Remove one of the duplicates.");
        }
    }

    pub fn at_most_items(&mut self, at: &Cursor, dotted: &str, most: usize) {
        if at.items(dotted).count() > most {
            self.refuse(
                &at.get(dotted),
                format_args!("has more than {most} items"),
                format_args!("Keep at most {most} items."),
            );
        }
    }

    pub fn within(&mut self, at: &Cursor, range: RangeInclusive<i64>) {
        if at.number("").is_some_and(|number| !range.contains(&number)) {
            let fix = format!("Use a number from {} to {}.", range.start(), range.end());
            self.refuse(at, format_args!("cannot be {}", code(at.value)), fix);
        }
    }

    /// `wanted` completes "Use ...".
    pub fn text(&mut self, at: &Cursor, is_valid: impl Fn(&str) -> bool, wanted: &str) {
        if at.value.as_str().is_some_and(|text| !is_valid(text)) {
            self.refuse(at, format_args!("cannot be {}", code(at.value)), format_args!("Use {wanted}."));
        }
    }

    pub fn wildcard_alone(&mut self, at: &Cursor, dotted: &str) {
        if at.items(dotted).count() > 1 && at.items(dotted).any(|item| item.text("") == Some("*")) {
            self.refuse(&at.get(dotted), "holds `*` together with other values", "Keep only `*`.");
        }
    }

    /// Runs `checks`, and marks their problems as applying only from this minor version of Kubernetes on.
    pub fn since(&mut self, version: u32, checks: impl FnOnce(&mut Self)) {
        let before = self.found.len();
        checks(self);
        self.found[before..].iter_mut().for_each(|problem| problem.since = Some(version));
    }

    /// Checks a port, which is a number or the name of a container's port.
    pub fn port(&mut self, at: &Cursor) {
        if at.number("").is_some_and(|port| port > 65_535) {
            self.refuse(at, format_args!("cannot be {}", code(at.value)), "Use a port from 1 to 65535.");
        }
    }
}

/// Formats names as `` `a`, `b` or `c` ``.
pub fn listed(names: &[&str], conjunction: &str) -> String {
    joined(names.iter().map(code).collect(), conjunction)
}
