//! Helm's `--set` syntax, which the provider hands each `name=value` to.

use crate::value::{Map, Value};

/// Helm's own limit on the steps of a name.
const DEEPEST: usize = 30;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Typing {
    Auto,
    String,
    /// No commas, braces or escapes either.
    Literal,
}

pub struct Assignments {
    pub values: Value,
    /// How many more list items may be passed over. Real lists end up full, so few are.
    spare_items: usize,
}

enum Place {
    Key(String),
    Index(usize),
}

impl Assignments {
    pub fn new(values: Value, count: usize) -> Self {
        Assignments { values, spare_items: 64 + 4 * count }
    }

    pub fn assign(&mut self, name: &str, value: &Value, typing: Typing) {
        let Some(text) = value.as_str().filter(|_| typing != Typing::Literal) else {
            let typed =
                |item: &Value| item.as_str().map_or(item.clone(), |text| scalar(text, typing).marked_like(item));
            let value = if value.is_container() {
                Value::List(value.items().iter().map(typed).collect())
            } else {
                value.clone()
            };
            return self.put(name, if value.is_null() { "".into() } else { value });
        };
        if let Some(list) = text.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) {
            let items = split(list, ',').into_iter().map(|item| scalar(&unescape(item), typing));
            return self.put(name, Value::List(items.collect()).marked_like(value));
        }
        // After a comma Helm reads another `name=value`. In a secret that name would be a part of the secret.
        let parts = split(text, ',');
        let more: Option<Vec<_>> = parts[1..].iter().map(|part| part.split_once('=')).collect();
        match more.filter(|_| !value.is_sensitive()) {
            Some(more) => {
                for (name, text) in [(name, parts[0])].into_iter().chain(more) {
                    self.put(name, scalar(&unescape(text), typing));
                }
            }
            None => self.put(name, scalar(&unescape(text), typing).marked_like(value)),
        }
    }

    fn put(&mut self, name: &str, value: Value) {
        let steps = split(name, '.').into_iter().flat_map(|segment| {
            let (key, indexes) =
                segment.split_at(segment.find('[').filter(|_| segment.ends_with(']')).unwrap_or(segment.len()));
            let indexes = indexes.split(['[', ']']).filter_map(|index| index.parse().ok());
            [Place::Key(unescape(key))].into_iter().chain(indexes.map(Place::Index))
        });
        let mut place = &mut self.values;
        for step in steps.take(DEEPEST) {
            let skipped = |index: usize| index.saturating_sub(place.items().len());
            place = match step {
                Place::Index(index) if skipped(index) <= self.spare_items => {
                    self.spare_items -= skipped(index);
                    item(place, index)
                }
                Place::Index(index) => member(place, &format!("[{index}]")),
                Place::Key(key) => member(place, &key),
            };
        }
        *place = value;
    }
}

fn member<'a>(place: &'a mut Value, key: &str) -> &'a mut Value {
    match place {
        Value::Map(map) => map.entry(key),
        other => {
            *other = Value::Map(Map::default());
            member(other, key)
        }
    }
}

fn item(place: &mut Value, index: usize) -> &mut Value {
    match place {
        Value::List(items) => {
            items.resize(items.len().max(index + 1), Value::Null);
            &mut items[index]
        }
        other => {
            *other = Value::List(Vec::new());
            item(other, index)
        }
    }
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
    use super::{Assignments, Typing};
    use crate::value::Value;

    #[test]
    fn names_and_values_follow_helm() {
        let mut merged = Assignments::new(Value::Null, 4);
        for (name, text) in [(r"a.example\.com/x", "007"), ("b[1].c", "true"), ("d", r"{1,x\,y}"), ("e", "1,f=2")] {
            merged.assign(name, &text.into(), Typing::Auto);
        }
        assert_eq!(
            merged.values.to_string(),
            "{a: {example.com/x: 007}, b: [null, {c: true}], d: [1, x,y], e: 1, f: 2}"
        );
        assert_eq!(merged.values.get("e").as_i64(), Some(1));
    }

    #[test]
    fn a_huge_index_makes_no_huge_list() {
        let mut merged = Assignments::new(Value::Null, 1);
        merged.assign("a[60000][60000]", &"x".into(), Typing::Auto);
        assert_eq!(merged.values.to_string(), "{a: {[60000]: {[60000]: x}}}");
    }
}
