//! The values that a change writes, one leaf at a time, for rules that judge what the author typed.

use crate::kube::workload::named;
use crate::predict::PredictedChange;
use crate::report::{Path, Step};
use crate::value::Value;

pub struct NewValue<'a> {
    pub value: &'a Value,
    /// The old value, if the edit changes only this leaf.
    pub was: Option<&'a Value>,
    /// The path of the edit, and the steps from there.
    start: &'a Path,
    steps: Vec<BorrowedStep<'a>>,
}

/// Cheaper than a [`Step`], which most leaves never need.
enum BorrowedStep<'a> {
    Field(&'a str),
    Item(usize, &'a Value),
}

impl NewValue<'_> {
    /// The names of the fields above the value, nearest first.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        let below =
            self.steps.iter().filter_map(|step| if let BorrowedStep::Field(name) = step { Some(*name) } else { None });
        self.start.fields().chain(below).rev()
    }

    /// What the author calls the value: a variable's or a header's `name`, or else its field.
    pub fn label(&self) -> Option<String> {
        let field = self.fields().next()?;
        let name = match (&self.steps[..], &self.start.0[..]) {
            _ if field != "value" => None,
            ([.., BorrowedStep::Item(_, item), _], _) => item.get("name").as_str().map(str::to_owned),
            ([_], [.., Step::Item(key)]) | ([], [.., Step::Item(key), _]) => key.get("name").map(ToString::to_string),
            _ => None,
        };
        name.or_else(|| Some(field.to_owned()))
    }

    pub fn path(&self) -> Path {
        let to_step = |step: &BorrowedStep<'_>| match step {
            BorrowedStep::Field(name) => Step::from(*name),
            BorrowedStep::Item(_, item) if item.get("name").as_str().is_some() => named(item),
            BorrowedStep::Item(position, _) => Step::Index(*position),
        };
        Path(self.start.0.iter().cloned().chain(self.steps.iter().map(to_step)).collect())
    }
}

/// Visits every leaf of a new object. For an existing object, visits the new leaves of each edit that does more than
/// respell or reorder.
pub fn each<'a>(change: &'a PredictedChange, visit: &mut impl FnMut(&NewValue<'a>)) {
    static ROOT: Path = Path(Vec::new());
    if change.old.is_none() {
        walk(&mut NewValue { value: change.after(), was: None, start: &ROOT, steps: Vec::new() }, visit);
    }
    for edit in change.edits().iter().filter(|edit| edit.variation.is_none()) {
        if let Some(value) = &edit.after {
            let was = edit.before.as_ref().filter(|_| !value.is_container());
            walk(&mut NewValue { value, was, start: &edit.path, steps: Vec::new() }, visit);
        }
    }
}

fn walk<'a>(written: &mut NewValue<'a>, visit: &mut impl FnMut(&NewValue<'a>)) {
    let value = written.value;
    if !value.is_container() {
        return visit(written);
    }
    let items = value.items().iter().enumerate().map(|(position, item)| (BorrowedStep::Item(position, item), item));
    for (step, member) in items.chain(value.entries().map(|(name, member)| (BorrowedStep::Field(name), member))) {
        written.steps.push(step);
        written.value = member;
        walk(written, visit);
        written.steps.pop();
    }
}
