//! Draws a compact diff: only the changed fields, grouped under the paths that they share.

use super::yaml::{Label, Writer};
use super::{Line, Mark, emphasis};
use crate::report::{Change, Field, Path, Shown, Side, Step};

/// The diff of a change's fields, or the whole object if it is created or deleted.
pub fn diff(change: &Change) -> Vec<Line> {
    let Some((side, object)) = change.whole.zip(change.object.as_ref()) else { return fields(&change.fields) };
    let mut writer = Writer::default();
    writer.value(if side == Side::After { Mark::Added } else { Mark::Removed }, 0, Label::Root, object);
    writer.lines
}

pub fn fields<'a>(fields: impl IntoIterator<Item = &'a Field>) -> Vec<Line> {
    let mut writer = Writer::default();
    group(&mut writer, &fields.into_iter().collect::<Vec<_>>(), 0, 0);
    emphasis::add(&mut writer.lines);
    writer.lines
}

/// Writes fields whose paths share their first `depth` steps.
fn group(writer: &mut Writer, fields: &[&Field], depth: usize, indent: usize) {
    let is_deeper = |field: &Field| field.path.0.len() > depth + 1;
    for run in fields.chunk_by(|a, b| is_deeper(a) && is_deeper(b) && a.path.0[depth] == b.path.0[depth]) {
        let steps = &run[0].path.0;
        if !is_deeper(run[0]) {
            writer.field(indent, steps.last().map_or(Label::Root, Label::of), run[0], false);
            continue;
        }
        let is_shared =
            |at: &usize| run.iter().all(|field| field.path.0.len() > at + 1 && field.path.0[*at] == steps[*at]);
        let end = (depth..steps.len()).find(|at| !is_shared(at)).unwrap_or(steps.len());
        if let Some(name) = item_name(&steps[depth]) {
            writer.value(Mark::Context, indent, Label::Dash, &name);
            group(writer, run, depth + 1, indent + 2);
            continue;
        }
        writer.line(Mark::Context, indent, &format!("{}:", Path(steps[depth..end].to_vec())));
        group(writer, run, end, indent + 2);
    }
}

/// The keys that identify a list item, which are drawn as the item's first lines.
fn item_name(step: &Step) -> Option<Shown> {
    let Step::Item(key) = step else { return None };
    Some(Shown::Map(key.clone().into_iter().collect()))
}
