//! Reads a YAML text, or a template of one, for its lines.

use std::path::Path;
use std::rc::Rc;

use granit_parser::{Event, Parser};

use super::node::{ANY_KEY, Content, Node, only};

const MAX_DEPTH: usize = 200;

/// A mapping or a sequence that has not ended yet. A mapping's keys and values take turns in `children`.
struct Open {
    line: u32,
    children: Vec<Node>,
}

/// `None` unless the text is one mapping or one sequence.
pub fn read(file: &Rc<Path>, text: &str, first_line: u32, is_template: bool) -> Option<Rc<Node>> {
    // A directive can leave lines out, or repeat them.
    if is_template && text.contains("%{") {
        return None;
    }
    let mut open = vec![Open { line: first_line, children: Vec::new() }];
    for parsed in Parser::new_from_str(text) {
        let (event, span) = parsed.ok()?;
        let line = first_line + u32::try_from(span.start.line()).ok()?.saturating_sub(1);
        let (line, content) = match event {
            Event::Scalar { value, .. } if is_template && value.contains("${") => (line, Content::Unknown),
            Event::Scalar { value, .. } => (line, Content::Scalar(value.into())),
            Event::Alias { .. } => (line, Content::Unknown),
            Event::MappingStart { .. } | Event::SequenceStart { .. } if open.len() > MAX_DEPTH => return None,
            Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                open.push(Open { line, children: Vec::new() });
                continue;
            }
            Event::SequenceEnd { .. } => {
                open.pop().map(|it| (it.line, Content::List(it.children.into_iter().map(Rc::new).collect())))?
            }
            Event::MappingEnd { .. } => open.pop().map(|it| (it.line, mapping(it.children)))?,
            _ => continue,
        };
        open.last_mut()?.children.push(Node { file: file.clone(), line, content });
    }
    let is_collection = |document: &Node| matches!(document.content, Content::Map(_) | Content::List(_));
    only(open.pop()?.children.into_iter().filter(is_collection)).map(Rc::new)
}

fn mapping(keys_and_values: Vec<Node>) -> Content {
    let (mut rest, mut members) = (keys_and_values.into_iter(), Vec::new());
    while let Some((key, value)) = rest.next().zip(rest.next()) {
        members.push((key.text().unwrap_or(ANY_KEY).to_owned(), Rc::new(Node { line: key.line, ..value })));
    }
    Content::Map(members)
}
