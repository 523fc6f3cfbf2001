//! The fields of an object on which a result rests. They give a violation its line, and tell a new violation from an old one.

use foldhash::HashMap;

use super::datum::Text;
use crate::kube::workload::named;
use crate::report::{Path, Step};
use crate::value::Value;

/// A value that an evaluation looked at. It is known by its address, because paths are too slow to keep for every read.
#[derive(Clone)]
pub(super) struct Read<'a> {
    pub value: &'a Value,
    pub sort: Sort<'a>,
    /// It is one of several alike, as in a `map`, and nothing says which of them decided.
    pub is_one_of_many: bool,
}

#[derive(Clone)]
pub(super) enum Sort<'a> {
    Content,
    Presence,
    /// The map lacks this key.
    Absence(Text<'a>),
}

#[derive(Clone, PartialEq)]
pub struct FieldRead {
    pub path: Path,
    pub seen: Seen,
    pub is_one_of_many: bool,
}

#[derive(Clone, PartialEq)]
pub enum Seen {
    Value(Value),
    Present,
    Absent,
}

/// Leaves out the reads of anything but the object.
pub(super) fn in_object(reads: &[Read<'_>], object: &Value) -> Vec<FieldRead> {
    let mut paths = reads.iter().map(|read| (std::ptr::from_ref(read.value), None)).collect();
    find_paths(object, &mut Vec::new(), &mut paths);
    let with_path = |read: &Read<'_>| {
        let path: Path = paths[&std::ptr::from_ref(read.value)].clone()?;
        let (path, seen) = match &read.sort {
            Sort::Content => (path, Seen::Value(read.value.clone())),
            Sort::Presence => (path, Seen::Present),
            Sort::Absence(key) => (path.with(&**key), Seen::Absent),
        };
        Some(FieldRead { path, seen, is_one_of_many: read.is_one_of_many })
    };
    reads.iter().filter_map(with_path).collect()
}

/// A [`Step`] that costs nothing to make, because most lead to no value that was read.
enum Descent<'a> {
    Member(&'a str),
    Item(usize, &'a Value),
}

fn find_paths<'a>(value: &'a Value, descents: &mut Vec<Descent<'a>>, paths: &mut HashMap<*const Value, Option<Path>>) {
    if let Some(path) = paths.get_mut(&std::ptr::from_ref(value)) {
        let step = |descent: &Descent<'_>| match *descent {
            Descent::Member(key) => key.into(),
            Descent::Item(_, item) if matches!(item.get("name"), Value::String(_)) => named(item),
            Descent::Item(position, _) => Step::Index(position),
        };
        *path = Some(Path(descents.iter().map(step).collect()));
    }
    let mut descend = |descent, below| {
        descents.push(descent);
        find_paths(below, descents, paths);
        descents.pop();
    };
    match value {
        Value::Map(map) => map.iter().for_each(|(key, member)| descend(Descent::Member(key), member)),
        Value::List(items) => items.iter().enumerate().for_each(|(at, item)| descend(Descent::Item(at, item), item)),
        _ => {}
    }
}
