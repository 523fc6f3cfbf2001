//! Compares multi-line strings line by line, as `git diff` does.

use similar::{DiffTag, group_diff_ops};

use crate::report::TextLine;
use crate::value::sequence;

/// How many unchanged lines are shown on each side of a change.
const CONTEXT: usize = 2;

/// A text, and the same text masked. Masking keeps the number of lines.
#[derive(Clone, Copy)]
pub struct Masked<'a> {
    pub clear: &'a str,
    pub shown: &'a str,
}

/// Compares the unmasked lines and returns the masked ones, so that a changed secret shows as a changed line.
pub fn lines(before: Masked<'_>, after: Masked<'_>) -> Vec<TextLine> {
    let split = |text| str::split_inclusive(text, '\n').collect::<Vec<_>>();
    let (old, new) = (split(before.shown), split(after.shown));
    let line = |before: Option<usize>, after: Option<usize>| {
        let text = after.map_or_else(|| old.get(before?), |at| new.get(at)).copied().unwrap_or_default();
        TextLine {
            before: before.map(|at| at + 1),
            after: after.map(|at| at + 1),
            text: text.trim_end_matches(['\n', '\r']).into(),
        }
    };
    let steps = sequence::steps(&split(before.clear), &split(after.clear));
    let mut lines = Vec::new();
    for (tag, old_range, new_range) in group_diff_ops(steps, CONTEXT).iter().flatten().map(|step| step.as_tag_tuple()) {
        if tag == DiffTag::Equal {
            lines.extend(old_range.zip(new_range).map(|(from, to)| line(Some(from), Some(to))));
        } else {
            lines.extend(old_range.map(|from| line(Some(from), None)));
            lines.extend(new_range.map(|to| line(None, Some(to))));
        }
    }
    lines
}

/// Whether two texts differ only in their line endings and in blanks at the ends of lines.
pub fn same_but_for_line_ends(before: &str, after: &str) -> bool {
    before.trim_end().lines().map(str::trim_end).eq(after.trim_end().lines().map(str::trim_end))
}

/// Whether two texts have the same comments. A changed comment is worth reading, and some, such as `#cloud-config`,
/// have a meaning.
pub(super) fn same_comments(before: &str, after: &str) -> bool {
    let comments = |text| str::lines(text).filter_map(|line| line.split_once('#')).map(|(_, comment)| comment.trim());
    comments(before).eq(comments(after))
}
