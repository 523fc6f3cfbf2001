//! Highlights a line of a diff: its YAML key, its changed words, and its hidden and unknown values.

use std::ops::Range;

use kubeplan_engine::render::Line;
use kubeplan_engine::report::{HIDDEN_PART, Shown};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    Key,
    /// The words that differ from the line that this one replaces.
    Changed,
    Hidden,
    Unknown,
}

pub fn pieces(line: &Line) -> Vec<(Style, String)> {
    let text = line.text.as_str();
    let hidden = text.match_indices(HIDDEN_PART).map(|(at, part)| (at..at + part.len(), Style::Hidden));
    let changed = line.emphasis.iter().map(|range| (range.clone(), Style::Changed));
    // Where two overlap, the first wins.
    let styled: Vec<(Range<usize>, Style)> = hidden
        .chain(unknown(text).map(|range| (range, Style::Unknown)))
        .chain(changed)
        .chain(key(text).map(|range| (range, Style::Key)))
        .collect();
    let mut cuts: Vec<usize> =
        styled.iter().flat_map(|(range, _)| [range.start, range.end]).chain([0, text.len()]).collect();
    cuts.sort_unstable();
    cuts.dedup();

    let mut pieces: Vec<(Style, String)> = Vec::new();
    for cut in cuts.windows(2) {
        let style = styled.iter().find(|(range, _)| range.contains(&cut[0])).map_or(Style::Plain, |(_, style)| *style);
        match pieces.last_mut() {
            Some((last, piece)) if *last == style => piece.push_str(&text[cut[0]..cut[1]]),
            _ => pieces.push((style, text[cut[0]..cut[1]].to_owned())),
        }
    }
    // The space before an unknown value is no change of its own.
    if let [.., (space @ Style::Changed, text), (Style::Unknown, _)] = &mut pieces[..]
        && text == " "
    {
        *space = Style::Plain;
    }
    pieces
}

/// Only as a whole value: a string that reads the same is written in quotes.
fn unknown(text: &str) -> Option<Range<usize>> {
    let before = text.strip_suffix(&Shown::Unknown.to_string())?;
    (before.ends_with(": ") || ["", "-"].contains(&before.trim())).then_some(before.len()..text.len())
}

fn key(text: &str) -> Option<Range<usize>> {
    let content = text.trim_start_matches([' ', '-']);
    let end = content.find(": ").or_else(|| content.strip_suffix(':').map(str::len))?;
    let start = text.len() - content.len();
    (!content[..end].contains(' ')).then_some(start..start + end)
}

#[cfg(test)]
mod tests {
    use kubeplan_engine::render;
    use kubeplan_engine::report::Field;
    use serde_json::{Value, json};

    use super::{Style, pieces};

    fn added(before: Value, after: Value) -> Vec<(Style, String)> {
        let field: Field = serde_json::from_value(json!({"path": ["url"], "before": before, "after": after})).unwrap();
        let line = render::fields([&field]).pop().unwrap();
        let pieces = pieces(&line);
        assert_eq!(pieces.iter().map(|(_, text)| text.as_str()).collect::<String>(), line.text);
        pieces.into_iter().filter(|(style, _)| *style != Style::Plain).collect()
    }

    #[test]
    fn keys_changed_words_and_hidden_parts_are_told_apart() {
        assert_eq!(
            added(json!("é/v1/‹hidden›"), json!("é/v2/‹hidden›")),
            [(Style::Key, "url".into()), (Style::Changed, "v2".into()), (Style::Hidden, "‹hidden›".into())]
        );
    }

    #[test]
    fn a_string_cannot_pass_for_an_unknown_value() {
        let is_unknown = |after| added(json!(1), after).iter().any(|(style, _)| *style == Style::Unknown);
        assert!(is_unknown(json!({"$kubeplan": "unknown"})));
        assert!(!is_unknown(json!("(known after apply)")));
        assert!(!is_unknown(json!("a: (known after apply)")));
    }
}
