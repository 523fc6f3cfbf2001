//! Writes values and changed fields as lines of YAML, for the compact diff and the full listing.

use std::borrow::Cow;

use super::{Line, Mark};
use crate::report::{Field, Path, Shown, Step, TextLine, Variation};

/// Keys that people look for first.
const LEADING_KEYS: [&str; 5] = ["apiVersion", "kind", "name", "namespace", "metadata"];

/// What is written before a value: nothing, a key or a list's dash.
#[derive(Clone, Copy)]
pub enum Label<'a> {
    Root,
    Key(&'a str),
    Dash,
}

impl<'a> Label<'a> {
    pub fn of(step: &'a Step) -> Self {
        step.as_field().map_or(Label::Dash, Label::Key)
    }

    fn before(self, text: &str) -> String {
        match self {
            Label::Root => text.to_owned(),
            Label::Key(key) => format!("{}: {text}", quoted(key)).trim_end().to_owned(),
            Label::Dash => format!("- {text}").trim_end().to_owned(),
        }
    }
}

#[derive(Default)]
pub struct Writer {
    pub lines: Vec<Line>,
    /// The path of the next value. `None` if the lines do not record their paths.
    pub path: Option<Path>,
}

impl Writer {
    pub fn line(&mut self, mark: Mark, indent: usize, text: &str) {
        self.lines.push(Line::new(mark, indent, text));
    }

    /// The first line of a value.
    pub fn head(&mut self, mark: Mark, indent: usize, label: Label<'_>, text: &str) {
        self.lines
            .push(Line { path: self.path.clone().unwrap_or_default(), ..Line::new(mark, indent, &label.before(text)) });
    }

    pub fn below(&mut self, step: impl FnOnce() -> Step, write: impl FnOnce(&mut Self)) {
        if let Some(path) = &mut self.path {
            path.0.push(step());
        }
        write(self);
        self.path.as_mut().map(|path| path.0.pop());
    }

    /// Writes a container's label, and then its content one level in.
    pub fn nested(&mut self, mark: Mark, indent: usize, label: Label<'_>, content: impl FnOnce(&mut Self, usize)) {
        if matches!(label, Label::Root) {
            return content(self, indent);
        }
        let first = self.lines.len();
        self.head(mark, indent, label, "");
        content(self, indent + 2);
        // A list item starts on the line of its dash, unless that line changes on its own.
        if matches!(label, Label::Dash) && self.lines.get(first + 1).is_some_and(|line| line.mark == mark) {
            let dash = self.lines.remove(first);
            self.lines[first].text.replace_range(indent..=indent, "-");
            self.lines[first].path = dash.path;
        }
    }

    pub fn value(&mut self, mark: Mark, indent: usize, label: Label<'_>, value: &Shown) {
        match value {
            Shown::Map(entries) if !entries.is_empty() => self.nested(mark, indent, label, |writer, indent| {
                for key in in_reading_order(entries.iter().map(|(key, _)| key.as_str())) {
                    let member = value.get(key).unwrap_or(&Shown::Null);
                    writer.below(|| key.into(), |writer| writer.value(mark, indent, Label::Key(key), member));
                }
            }),
            Shown::List(items) if !items.is_empty() => self.nested(mark, indent, label, |writer, indent| {
                for (position, item) in items.iter().enumerate() {
                    writer.below(|| step_to(position, item), |writer| writer.value(mark, indent, Label::Dash, item));
                }
            }),
            Shown::Document(_, content) => {
                self.head(mark, indent, label, "|");
                self.value(mark, indent + 2, Label::Root, content);
            }
            Shown::String(text) if text.trim_end().contains('\n') => {
                self.head(mark, indent, label, "|");
                text.lines().for_each(|line| self.line(mark, indent + 2, line));
            }
            Shown::String(text) => self.head(mark, indent, label, &quoted(text)),
            scalar => self.head(mark, indent, label, &scalar.to_string()),
        }
    }

    /// A changed field. With `whole_text`, unchanged lines of a text are kept too.
    pub fn field(&mut self, indent: usize, label: Label<'_>, field: &Field, whole_text: bool) {
        let first = self.lines.len();
        match (field.variation, &field.before, &field.after) {
            (Some(Variation::Formatting), ..) => {
                self.head(Mark::Remark, indent, label, "(only its formatting changes)")
            }
            (Some(Variation::Reordered), Some(before), Some(after)) => {
                self.head(Mark::Remark, indent, label, "(reordered)");
                self.line(Mark::Removed, indent + 2, &before.to_string());
                self.line(Mark::Added, indent + 2, &after.to_string());
            }
            (_, _, after) if !field.lines.is_empty() => {
                self.head(Mark::Context, indent, label, "|");
                let whole = after.as_ref().filter(|_| whole_text).map(Shown::to_string);
                self.text(indent + 2, &field.lines, whole.as_deref());
            }
            (_, before, after) => {
                before.iter().for_each(|value| self.value(Mark::Removed, indent, label, value));
                after.iter().for_each(|value| self.value(Mark::Added, indent, label, value));
            }
        }
        let comment = match field {
            Field { forces_replacement: true, .. } => Some("forces replacement"),
            Field { drifted: true, .. } => Some("undoes a change made outside Terraform"),
            _ => None,
        };
        let written = &mut self.lines[first..];
        let commented = written.iter().position(|line| line.mark == Mark::Added).unwrap_or_default();
        written.get_mut(commented).into_iter().for_each(|line| line.comment = comment);
    }

    fn text(&mut self, indent: usize, lines: &[TextLine], whole: Option<&str>) {
        let whole: Option<Vec<&str>> = whole.map(|text| text.lines().collect());
        let mut done = 0;
        let fill = |writer: &mut Self, from: usize, to: usize| match &whole {
            Some(whole) => whole.iter().take(to).skip(from).for_each(|text| writer.line(Mark::Context, indent, text)),
            None if from < to && to < usize::MAX => writer.line(Mark::Remark, indent, &format!("… line {}", to + 1)),
            None => {}
        };
        for line in lines {
            if let Some(number) = line.after {
                fill(self, done, number.saturating_sub(1));
                done = number;
            }
            let mark = match (line.before, line.after) {
                (Some(_), Some(_)) => Mark::Context,
                (Some(_), None) => Mark::Removed,
                _ => Mark::Added,
            };
            self.line(mark, indent, &line.text);
        }
        fill(self, done, usize::MAX);
    }
}

/// The path step to a list item. It uses the item's name if there is one, as findings' paths do.
pub fn step_to(position: usize, item: &Shown) -> Step {
    match item.get("name") {
        Some(name @ Shown::String(_)) => Step::Item([("name".into(), name.clone())].into()),
        _ => Step::Index(position),
    }
}

pub fn in_reading_order<'a>(keys: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut keys: Vec<&str> = keys.collect();
    keys.sort_by_key(|key| {
        (LEADING_KEYS.iter().position(|leading| leading == key).unwrap_or(LEADING_KEYS.len()), *key)
    });
    keys.dedup();
    keys
}

/// Quotes a string that YAML would otherwise read as something else.
fn quoted(text: &str) -> Cow<'_, str> {
    const WORDS: [&str; 10] = ["true", "false", "yes", "no", "on", "off", "null", "y", "n", "~"];
    let is_plain = !text.is_empty()
        && text.trim() == text
        && !text.starts_with(['!', '&', '*', '{', '[', '|', '>', '\'', '"', '%', '@', '`', '#', ',', '('])
        && !["- ", "? "].iter().any(|start| text.starts_with(start))
        && !text.ends_with(':')
        && ![": ", " #", "\n"].iter().any(|part| text.contains(part))
        && !WORDS.iter().any(|word| word.eq_ignore_ascii_case(text))
        && text.parse::<f64>().is_err();
    if is_plain { Cow::Borrowed(text) } else { Cow::Owned(serde_json::to_string(text).unwrap_or_default()) }
}
