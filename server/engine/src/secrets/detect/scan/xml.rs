//! Finds credentials in XML. It matches tags with patterns and uses no parser, because a template is often not well
//! formed.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Found;
use crate::secrets::detect::names::{self, Hint, STEMS};
use crate::secrets::{Span, pattern};

static TAG: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"<(/?)([A-Za-z][\w:.-]*)((?:\s+[\w:.-]+\s*=\s*(?:"[^"]*"|'[^']*'))*)\s*(/?)>"#));
static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| pattern(r#"([\w:.-]+)\s*=\s*("[^"]*"|'[^']*')"#));

/// How deep elements are followed.
const MAX_DEPTH: usize = 64;

/// An element whose closing tag has not been reached.
#[derive(Default)]
struct Element<'a> {
    tag: &'a str,
    hint: Hint,
    /// The hint of its last `<name>` or `<key>` child, for a `<value>` that follows.
    label: Hint,
    /// Its last `<value>`, for a `<name>` that follows.
    value: Option<Span>,
}

pub fn find(text: &str, found: &mut Vec<Found>) {
    if !text.contains("</") && !text.contains("/>") || !STEMS.is_match(text) {
        return;
    }
    let mut open = vec![Element::default()];
    for captures in TAG.captures_iter(text.as_bytes()) {
        let [whole, closes, tag, attributes, is_empty] =
            [0, 1, 2, 3, 4].map(|group| captures.get(group).map_or(0..0, |found| found.range()));
        let tag = text[tag].rsplit(':').next().unwrap_or_default();
        if !closes.is_empty() {
            open.truncate(open.iter().rposition(|element| element.tag == tag).unwrap_or(open.len()));
            continue;
        }
        let Some(parent) = open.last_mut() else { return };
        let mut hint = parent.hint.for_member(tag);
        if names::is_value_key(tag) || tag == "string" {
            hint = hint.or(std::mem::take(&mut parent.label));
        }
        let attributes = attributes_in(text, attributes);
        let labels = attributes.iter().filter(|(name, _)| names::is_name_key(name));
        hint = labels.fold(hint, |hint, (_, label)| hint.or(Hint::of(&text[label.clone()])));
        let mut values: Vec<Span> =
            attributes.into_iter().filter(|(name, _)| names::is_value_key(name)).map(|(_, value)| value).collect();
        if is_empty.is_empty() {
            match content(text, whole.end) {
                Some(label) if names::is_name_key(tag) && hint.own <= Some(names::Likelihood::IfRandom) => {
                    let named = Hint::of(&text[label.clone()]);
                    // A `<type>` can come between a name and its value.
                    parent.label = if tag.ends_with("ype") { parent.label.or(named) } else { named };
                    values.extend(named.own.is_none().then_some(label));
                    let earlier = parent.value.take().filter(|_| parent.tag == "property").zip(parent.label.own);
                    found.extend(earlier.and_then(|(value, likelihood)| Found::if_credential(text, value, likelihood)));
                }
                Some(value) if tag == "value" => values.push(parent.value.insert(value).clone()),
                content => values.extend(content),
            }
            if open.len() < MAX_DEPTH {
                open.push(Element { tag, hint, ..Element::default() });
            }
        }
        found.extend(values.into_iter().filter_map(|value| Found::if_credential(text, value, hint.own?)));
    }
}

fn attributes_in(text: &str, span: Span) -> Vec<(&str, Span)> {
    let attribute = |captures: regex::bytes::Captures<'_>| {
        let (name, quoted) = (captures.get(1)?, captures.get(2)?);
        let name = &text[span.start + name.start()..span.start + name.end()];
        Some((name, span.start + quoted.start() + 1..span.start + quoted.end() - 1))
    };
    ATTRIBUTE.captures_iter(text[span.clone()].as_bytes()).filter_map(attribute).collect()
}

/// The text of an element that holds nothing else.
fn content(text: &str, start: usize) -> Option<Span> {
    let mut rest = text[start..].trim_start();
    if let Some((_, after)) = rest.strip_prefix("<!--").and_then(|comment| comment.split_once("-->")) {
        rest = after.trim_start();
    }
    let (rest, length) = match rest.strip_prefix("<![CDATA[") {
        Some(data) => (data, data.find("]]>").unwrap_or(data.len())),
        None => (rest, rest.find('<').filter(|at| rest[*at..].starts_with("</"))?),
    };
    let start = text.len() - rest.len();
    Some(start..start + rest[..length].trim_end().len())
}
