//! The values that a change writes, one leaf at a time, for rules that judge what the author typed.

use crate::kube::workload::named;
use crate::predict::PredictedChange;
use crate::report::{Path, Step};
use crate::value::Value;

pub struct NewValue<'a> {
    pub value: &'a Value,
    /// What stood there, where this leaf alone changes.
    pub was: Option<&'a Value>,
    /// The path of the edit, and the steps from there.
    start: &'a Path,
    trail: Vec<Turn<'a>>,
}

/// Cheaper than a [`Step`], which most leaves never need.
enum Turn<'a> {
    Field(&'a str),
    Item(usize, &'a Value),
}

impl NewValue<'_> {
    /// The names of the fields above the value, nearest first.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        let below = self.trail.iter().filter_map(|turn| if let Turn::Field(name) = turn { Some(*name) } else { None });
        self.start.fields().chain(below).rev()
    }

    /// What the author calls the value: a variable's or a header's `name`, or else its field.
    pub fn label(&self) -> Option<String> {
        let field = self.fields().next()?;
        let name = match (&self.trail[..], &self.start.0[..]) {
            _ if field != "value" => None,
            ([.., Turn::Item(_, item), _], _) => item.get("name").as_str().map(str::to_owned),
            ([_], [.., Step::Item(key)]) | ([], [.., Step::Item(key), _]) => key.get("name").map(ToString::to_string),
            _ => None,
        };
        name.or_else(|| Some(field.to_owned()))
    }

    pub fn path(&self) -> Path {
        let step = |turn: &Turn<'_>| match turn {
            Turn::Field(name) => Step::from(*name),
            Turn::Item(_, item) if item.get("name").as_str().is_some() => named(item),
            Turn::Item(position, _) => Step::Index(*position),
        };
        Path(self.start.0.iter().cloned().chain(self.trail.iter().map(step)).collect())
    }
}

/// Every leaf of a new object; of another, the new side of each edit that does more than respell or reorder.
pub fn each<'a>(change: &'a PredictedChange, visit: &mut impl FnMut(&NewValue<'a>)) {
    static ROOT: Path = Path(Vec::new());
    if change.old.is_none() {
        walk(&mut NewValue { value: change.after(), was: None, start: &ROOT, trail: Vec::new() }, visit);
    }
    for edit in change.edits().iter().filter(|edit| edit.variation.is_none()) {
        if let Some(value) = &edit.after {
            let was = edit.before.as_ref().filter(|_| !value.is_container());
            walk(&mut NewValue { value, was, start: &edit.path, trail: Vec::new() }, visit);
        }
    }
}

fn walk<'a>(written: &mut NewValue<'a>, visit: &mut impl FnMut(&NewValue<'a>)) {
    let value = written.value;
    if !value.is_container() {
        return visit(written);
    }
    let items = value.items().iter().enumerate().map(|(position, item)| (Turn::Item(position, item), item));
    for (turn, member) in items.chain(value.entries().map(|(name, member)| (Turn::Field(name), member))) {
        written.trail.push(turn);
        written.value = member;
        walk(written, visit);
        written.trail.pop();
    }
}
