//! Draws a whole object as YAML, with its changed fields marked in place.

use foldhash::HashMap;
use similar::DiffTag;

use super::yaml::{Label, Writer, in_reading_order, step_to};
use super::{Line, Mark, emphasis};
use crate::report::{Change, Field, Path, Shown, Side, Step, Variation};
use crate::value::sequence;

pub fn listing(change: &Change) -> Vec<Line> {
    let Some(object) = &change.object else { return super::fields(&change.fields) };
    let mut writer = Writer { path: Some(Path::default()), ..Writer::default() };
    match change.whole {
        Some(Side::After) => writer.value(Mark::Added, 0, Label::Root, object),
        Some(Side::Before) => writer.value(Mark::Removed, 0, Label::Root, object),
        None => Subtree { value: Some(object), fields: change.fields.iter().collect(), depth: 0 }.write(
            &mut writer,
            0,
            Label::Root,
        ),
    }
    emphasis::add(&mut writer.lines);
    writer.lines
}

/// The diff between the objects that two plans would leave. `None` if either plan leaves no object.
pub fn between(earlier: &Change, later: &Change) -> Option<Vec<Line>> {
    let planned = |change: &Change| {
        let mut writer = Writer { path: Some(Path::default()), ..Writer::default() };
        let object = change.object.as_ref().filter(|_| change.whole != Some(Side::Before))?;
        writer.value(Mark::Context, 0, Label::Root, object);
        Some(writer.lines)
    };
    let (old, new) = (planned(earlier)?, planned(later)?);
    let [old_texts, new_texts] = [&old, &new].map(|lines| lines.iter().map(|line| &line.text).collect::<Vec<_>>());
    let mut lines = Vec::new();
    let mut add = |from: &[Line], mark| lines.extend(from.iter().map(|line| Line { mark, ..line.clone() }));
    for step in sequence::steps(&old_texts, &new_texts) {
        match step.as_tag_tuple() {
            (DiffTag::Equal, _, kept) => add(&new[kept], Mark::Context),
            (_, removed, added) => {
                add(&old[removed], Mark::Removed);
                add(&new[added], Mark::Added);
            }
        }
    }
    emphasis::add(&mut lines);
    Some(lines)
}

/// A value of the planned object, and the changed fields at or below it.
struct Subtree<'a> {
    value: Option<&'a Shown>,
    fields: Vec<&'a Field>,
    depth: usize,
}

impl<'a> Subtree<'a> {
    fn write(mut self, writer: &mut Writer, indent: usize, label: Label<'_>) {
        let here: Vec<&Field> = self.fields.extract_if(.., |field| field.path.0.len() == self.depth).collect();
        for field in &here {
            writer.field(indent, label, field, true);
        }
        // A reordered list is shown after its old and new order.
        let is_reordered = |field: &&Field| field.variation == Some(Variation::Reordered);
        let (indent, label) = match here.last() {
            Some(field) if is_reordered(field) => (indent + 2, Label::Root),
            Some(_) => return,
            None => (indent, label),
        };
        match (self.value, self.fields.first().map(|field| &field.path.0[self.depth])) {
            (None, None) => {}
            (Some(value), None) => writer.value(Mark::Context, indent, label, value),
            (Some(Shown::Document(_, content)), _) => {
                writer.head(Mark::Context, indent, label, "|");
                Subtree { value: Some(content), ..self }.write(writer, indent + 2, Label::Root);
            }
            (_, Some(Step::Field(_))) => {
                writer.nested(Mark::Context, indent, label, |writer, indent| self.members(writer, indent))
            }
            _ => writer.nested(Mark::Context, indent, label, |writer, indent| self.items(writer, indent)),
        }
    }

    fn child(&self, value: Option<&'a Shown>, fields: Vec<&'a Field>) -> Self {
        Subtree { value, fields, depth: self.depth + 1 }
    }

    fn members(self, writer: &mut Writer, indent: usize) {
        let mut by_key: HashMap<&str, Vec<&Field>> = HashMap::default();
        for field in &self.fields {
            by_key.entry(field.path.0[self.depth].as_field().unwrap_or_default()).or_default().push(field);
        }
        let entries = if let Some(Shown::Map(entries)) = self.value { &entries[..] } else { &[] };
        for key in in_reading_order(entries.iter().map(|(key, _)| key.as_str()).chain(by_key.keys().copied())) {
            let child = self.child(self.value.and_then(|map| map.get(key)), by_key.remove(key).unwrap_or_default());
            writer.below(|| key.into(), |writer| child.write(writer, indent, Label::Key(key)));
        }
    }

    /// A removed item's index refers to the old list. Every other index refers to the new list.
    fn items(mut self, writer: &mut Writer, indent: usize) {
        let depth = self.depth;
        let is_whole = |field: &Field| field.path.0.len() == depth + 1;
        let mut removed: Vec<&Field> =
            self.fields.extract_if(.., |field| is_whole(field) && field.after.is_none()).collect();
        let write_removed = |writer: &mut Writer, field: &Field| {
            writer.below(|| field.path.0[depth].clone(), |writer| writer.field(indent, Label::Dash, field, true));
        };
        let items = if let Some(Shown::List(items)) = self.value { &items[..] } else { &[] };
        let mut old_position = 0;
        for (position, item) in items.iter().enumerate() {
            while let Some(at) = removed.iter().position(|field| field.path.0[depth] == Step::Index(old_position)) {
                write_removed(writer, removed.remove(at));
                old_position += 1;
            }
            let own: Vec<&Field> =
                self.fields.extract_if(.., |field| field.path.0[depth].leads_to(position, item)).collect();
            old_position += usize::from(!own.iter().any(|field| is_whole(field) && field.before.is_none()));
            let step = own.first().map_or_else(|| step_to(position, item), |field| field.path.0[depth].clone());
            writer.below(|| step, |writer| self.child(Some(item), own).write(writer, indent, Label::Dash));
        }
        removed.into_iter().for_each(|field| write_removed(writer, field));
        // No change is left out, even where masking has made its item unrecognisable.
        for run in self.fields.chunk_by(|a, b| a.path.0[depth] == b.path.0[depth]) {
            let step = || run[0].path.0[depth].clone();
            writer.below(step, |writer| self.child(None, run.to_vec()).write(writer, indent, Label::Dash));
        }
    }
}
