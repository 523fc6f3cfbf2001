//! Recognises an approved edit that another merge has moved.
//!
//! Suppose one pull request adds `--a` at the start of `args`, and another adds `--b` at the end. After both merges, `--b`
//! has another position than was approved. In the same way, two edits to different lines of one file give a text that
//! neither plan had.

use super::ChangeCheck;
use crate::report::{Field, Shown, Step};
use crate::verify::{Approved, Merge, paths};

impl ChangeCheck<'_> {
    pub(super) fn is_merged_with_others(&self, allowing: &[usize], field: &Field) -> bool {
        let approvals: Vec<&Approved<'_>> = allowing.iter().map(|index| &self.approved[*index]).collect();
        approvals.iter().any(|approved| self.is_moved_item(approved, field))
            || has_only_approved_lines(&approvals, field)
    }

    fn is_moved_item(&self, approved: &Approved<'_>, field: &Field) -> bool {
        let Some(end) = field.path.0.iter().position(|step| matches!(step, Step::Index(_))) else { return false };
        let list = &field.path.0[..end];
        let length = paths::in_value(self.change.after(), list).map(|planned| planned.items().len());
        // In a list of the approved length, nothing else has come or gone that could have moved the item.
        let has_other_length = matches!(paths::in_shown(approved.change.object.as_ref(), list).0, Some(Shown::List(items)) if Some(items.len()) != length);
        let is_same = |own: &Field| {
            paths::overlap(&own.path, &field.path)
                && own.path.0.len() == field.path.0.len()
                && (&own.before, &own.after) == (&field.before, &field.after)
        };
        has_other_length && !field.hides_something() && approved.change.fields.iter().any(is_same)
    }
}

fn has_only_approved_lines(approvals: &[&Approved<'_>], field: &Field) -> bool {
    let Some(Shown::String(text)) = field.after.as_ref().filter(|_| !field.lines.is_empty()) else { return false };
    let edits: Vec<(Merge, &Field)> = (approvals.iter())
        .flat_map(|approved| approved.change.fields.iter().map(|own| (approved.approval.merge, own)))
        .filter(|(_, own)| own.path == field.path)
        .collect();
    // One approval of the same old text would have had the same new text.
    if matches!(edits[..], [(_, only)] if only.before == field.before) {
        return false;
    }
    let count = |text: &str, wanted: &str| text.lines().filter(|line| *line == wanted).count();
    let mut approved: Vec<_> = edits.iter().flat_map(|(_, own)| placed_lines(own)).collect();
    let is_approved = |(line, above): ((bool, &str), Option<&str>)| {
        // The line must follow the line that it followed in the approval, unless another merge has changed that one.
        let is_in_place = |known: Option<&str>| known == above || known.is_none_or(|known| count(text, known) == 0);
        let position = approved.iter().position(|known| known.0 == line && is_in_place(known.1));
        let position = position.filter(|_| !line.1.contains(crate::report::HIDDEN_PART));
        position.map(|position| approved.swap_remove(position)).is_some()
    };
    let is_made = |own: &Field| {
        let old = own.before.as_ref().map(Shown::to_string).unwrap_or_default();
        let has_line =
            |(is_added, line)| if is_added { count(text, line) > 0 } else { count(text, line) < count(&old, line) };
        // A line that only moves is both removed and added.
        changed_lines(own).all(|line| has_line(line) || changed_lines(own).any(|other| other == (!line.0, line.1)))
    };
    placed_lines(field).all(is_approved)
        && edits.iter().filter(|(merge, _)| *merge == Merge::Own).all(|(_, own)| is_made(own))
}

/// Each line's text, with whether the line is added.
fn changed_lines(field: &Field) -> impl Iterator<Item = (bool, &str)> {
    placed_lines(field).map(|(line, _)| line)
}

/// Each changed line, with the nearest unchanged line above it.
fn placed_lines(field: &Field) -> impl Iterator<Item = ((bool, &str), Option<&str>)> {
    let mut above = None;
    field.lines.iter().filter_map(move |line| {
        if line.before.is_some() && line.after.is_some() {
            above = Some(line.text.as_str());
            return None;
        }
        Some(((line.before.is_none(), line.text.as_str()), above))
    })
}
