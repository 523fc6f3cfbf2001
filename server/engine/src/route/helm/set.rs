//! Helm's `--set` syntax, which the provider hands each `name=value` to.

use crate::value::{Map, Value};

/// Helm's own limits.
const LARGEST_INDEX: usize = 65_536;
const DEEPEST: usize = 30;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Typing {
    Auto,
    String,
    /// No commas, braces or escapes either.
    Literal,
}

pub fn assign(values: &mut Value, name: &str, value: &Value, typing: Typing) {
    let Some(text) = value.as_str().filter(|_| typing != Typing::Literal) else {
        let typed = |item: &Value| item.as_str().map_or(item.clone(), |text| scalar(text, typing).marked_like(item));
        let value =
            if value.is_container() { Value::List(value.items().iter().map(typed).collect()) } else { value.clone() };
        return put(values, name, if value.is_null() { "".into() } else { value });
    };
    if let Some(list) = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
        let items = split(list, ',').into_iter().map(|item| scalar(&unescape(item), typing));
        return put(values, name, Value::List(items.collect()).marked_like(value));
    }
    // After a comma Helm reads another `name=value`. In a secret that name would be a part of the secret.
    let parts = split(text, ',');
    let more: Option<Vec<_>> = parts[1..].iter().map(|part| part.split_once('=')).collect();
    match more.filter(|_| !value.is_sensitive()) {
        Some(more) => {
            for (name, text) in [(name, parts[0])].into_iter().chain(more) {
                put(values, name, scalar(&unescape(text), typing));
            }
        }
        None => put(values, name, scalar(&unescape(text), typing).marked_like(value)),
    }
}

fn put(values: &mut Value, name: &str, value: Value) {
    let mut place = values;
    for segment in split(name, '.').into_iter().take(DEEPEST) {
        let (key, indexes) =
            segment.split_at(segment.find('[').filter(|_| segment.ends_with(']')).unwrap_or(segment.len()));
        if place.as_map().is_none() {
            *place = Value::Map(Map::default());
        }
        let Value::Map(map) = place else { return };
        place = map.entry(&unescape(key));
        for index in indexes.split(['[', ']']).filter_map(|index| index.parse::<usize>().ok()).take(DEEPEST) {
            if !matches!(place, Value::List(_)) {
                *place = Value::List(Vec::new());
            }
            let Value::List(items) = place else { return };
            let index = index.min(LARGEST_INDEX);
            items.resize(items.len().max(index + 1), Value::Null);
            place = &mut items[index];
        }
    }
    *place = value;
}

/// Splits at each separator that has no backslash before it.
fn split(text: &str, separator: char) -> Vec<&str> {
    let mut escaped = false;
    let separates = |character: char| {
        let was_escaped = escaped;
        escaped = !escaped && character == '\\';
        character == separator && !was_escaped
    };
    text.split(separates).collect()
}

fn unescape(text: &str) -> String {
    let mut escaped = false;
    let is_text = |character: &char| {
        escaped = !escaped && *character == '\\';
        !escaped
    };
    text.chars().filter(is_text).collect()
}

fn scalar(text: &str, typing: Typing) -> Value {
    let is = |word: &str| text.eq_ignore_ascii_case(word);
    match text.parse::<i64>() {
        _ if typing != Typing::Auto => text.into(),
        Ok(number) if text == "0" || !text.starts_with('0') => number.into(),
        _ if is("true") || is("false") => is("true").into(),
        _ if is("null") => Value::Null,
        _ => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::{Typing, assign};
    use crate::value::Value;

    #[test]
    fn names_and_values_follow_helm() {
        let mut values = Value::Null;
        for (name, text) in [(r"a.example\.com/x", "007"), ("b[1].c", "true"), ("d", r"{1,x\,y}"), ("e", "1,f=2")] {
            assign(&mut values, name, &text.into(), Typing::Auto);
        }
        assert_eq!(values.to_string(), "{a: {example.com/x: 007}, b: [null, {c: true}], d: [1, x,y], e: 1, f: 2}");
        assert_eq!(values.get("e").as_i64(), Some(1));
    }
}
