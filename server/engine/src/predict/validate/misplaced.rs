//! Reports a field that its kind does not have, and suggests where the field was meant to be.

use super::check::Check;
use super::cursor::Cursor;
use crate::kube::schema::{Shape, Type};
use crate::objects::{Doubt, ProblemKind};
use crate::report::{Path, Route, Step, code};
use crate::value::Value;

/// The objects that hold the one being walked, innermost first.
pub struct Outer<'a> {
    pub at: &'a Cursor<'a>,
    pub of: &'static Type,
    pub outer: Option<&'a Outer<'a>>,
}

pub fn unknown_field(check: &mut Check, member: &Cursor, name: &str, here: &Outer) {
    // The other providers take their fields from a schema, which may be newer than the tables.
    if !matches!(check.route, Route::Kubectl | Route::Helm) {
        return;
    }
    let intended = intended_path(name, here);
    let is_field_name =
        name.starts_with(|it: char| it.is_ascii_lowercase()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let may_be_newer = check.stated_version.is_none() || check.is_newer();
    let may_exist = may_be_newer && intended.is_none() && is_field_name && here.of.name() != "ObjectMeta";
    let description = if may_exist {
        "is not a known field, although a newer Kubernetes may have it"
    } else {
        "is not a known field"
    };
    let fix = match intended {
        Some(intended) => {
            format!("The field probably belongs at {}. Check its spelling and indentation.", code(intended))
        }
        None => "Check the field's spelling and indentation.".into(),
    };
    let kind = ProblemKind::UnknownField { is_refused: check.is_server_side };
    let problem = check.refuse(member, description, fix);
    (problem.kind, problem.doubt) = (kind, may_exist.then_some(Doubt::Possible));
}

/// Where a field that its object lacks was probably meant to be: under another spelling, further in, or further out.
fn intended_path(name: &str, here: &Outer) -> Option<Path> {
    if let Some(field) = here.of.fields().iter().find(|field| is_respelling(field.name, name)) {
        return Some(here.at.path().with(field.name));
    }
    let mut places = std::iter::successors(Some(here), |place| place.outer);
    let inside = |place: &Outer| Some(Path([place.at.path().0, within(place.at.value, place.of, name, 5)?].concat()));
    let in_outer = places.clone().nth(1).filter(|outer| outer.of.field(name).is_some());
    in_outer.and_then(inside).or_else(|| places.find_map(inside))
}

/// The nearest path at or below an object that accepts a field of this name. It leads only through objects that exist.
fn within(value: &Value, of: &'static Type, name: &str, depth: usize) -> Option<Vec<Step>> {
    if of.field(name).is_some() {
        return Some(vec![name.into()]);
    }
    let below = value.entries().filter(|_| depth > 0).filter_map(|(key, member)| {
        let field = of.field(key)?;
        let rest = match (field.shape, field.inner()) {
            // A key with a prefix is a label. Kubernetes' own labels belong in a node selector, and others do not.
            (Shape::Map, _) if name.contains('/') && (key == "nodeSelector") == name.contains("kubernetes.io/") => {
                vec![name.into()]
            }
            (Shape::Single, Some(inner)) => within(member, inner, name, depth - 1)?,
            (Shape::List, Some(inner)) => {
                [vec![Step::Index(0)], within(member.items().first()?, inner, name, depth - 1)?].concat()
            }
            _ => return None,
        };
        Some([vec![key.into()], rest].concat())
    });
    below.min_by_key(Vec::len)
}

/// Whether two names differ only in case, underscores, hyphens or a plural.
fn is_respelling(known: &str, written: &str) -> bool {
    let normalised = |name: &str| name.replace(['_', '-'], "").to_lowercase().trim_end_matches('s').to_owned();
    normalised(known) == normalised(written)
}
