//! Finds the value that a Report's [`Path`] points at.

use super::Value;
use crate::report::{Path, Step};

/// Returns `None` if the path leads into a string, or to a list item that cannot be identified.
pub fn find<'a>(object: &'a Value, path: &Path) -> Option<&'a Value> {
    path.0.iter().try_fold(object, |value, step| match (step, value) {
        (_, Value::Unknown) => Some(value),
        (Step::Field(name), Value::Map(_) | Value::Null) => Some(value.get(name)),
        (Step::Index(at), Value::List(items)) => items.get(*at),
        (Step::Item(key), Value::List(items)) => items.iter().find(|item| {
            key.iter().all(|(name, part)| item.get(name).scalar_text().is_some_and(|own| own == part.to_string()))
        }),
        _ => None,
    })
}
