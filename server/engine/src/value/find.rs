//! Finds the value that a Report's [`Path`] points at.

use foldhash::HashMap;

use super::{Text, Value};
use crate::report::{Path, Step};

/// Returns `None` if the path leads into a string, or to a list item that cannot be identified.
pub fn find<'a>(object: &'a Value, path: &Path) -> Option<&'a Value> {
    path.0.iter().try_fold(object, below)
}

fn below<'a>(value: &'a Value, step: &Step) -> Option<&'a Value> {
    match (step, value) {
        (_, Value::Unknown) => Some(value),
        (Step::Field(name), Value::Map(_) | Value::Null) => Some(value.get(name)),
        (Step::Index(at), Value::List(items)) => items.get(*at),
        (Step::Item(key), Value::List(items)) => {
            let parts: Vec<_> = key.iter().map(|(name, part)| (name, part.to_string())).collect();
            let has = |item: &Value, name, part: &str| item.get(name).scalar_text().is_some_and(|own| own == part);
            items.iter().find(|item| parts.iter().all(|(name, part)| has(item, name, part)))
        }
        _ => None,
    }
}

/// Like [`find`], for many paths into one object. It indexes long lists, where a search for each item would be quadratic.
pub struct Finder<'a> {
    object: &'a Value,
    /// By the list's address and the names of the key's fields.
    indexes: HashMap<(*const Value, Vec<Text>), ItemsByKey<'a>>,
}

type ItemsByKey<'a> = HashMap<Vec<Text>, &'a Value>;

impl<'a> Finder<'a> {
    const LONGEST_UNINDEXED: usize = 32;

    pub fn new(object: &'a Value) -> Self {
        Finder { object, indexes: HashMap::default() }
    }

    pub fn find(&mut self, path: &Path) -> Option<&'a Value> {
        path.0.iter().try_fold(self.object, |value, step| match (step, value) {
            (Step::Item(key), Value::List(items)) if items.len() > Self::LONGEST_UNINDEXED => {
                let (names, parts): (Vec<Text>, Vec<Text>) =
                    key.iter().map(|(name, part)| (Text::from(name.as_str()), Text::from(part.to_string()))).unzip();
                let index = self.indexes.entry((items.as_ptr(), names)).or_insert_with_key(|(_, names)| {
                    let key_of = |item: &Value| names.iter().map(|name| item.get(name).scalar_text()).collect();
                    // Backwards, so that the first of equal keys wins.
                    items.iter().rev().filter_map(|item| Option::zip(key_of(item), Some(item))).collect()
                });
                index.get(&parts).copied()
            }
            _ => below(value, step),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Finder, Path, Step, Value, find};
    use crate::report::Shown;

    #[test]
    fn an_index_finds_what_a_search_finds() {
        let item = |at: usize| format!(r#"{{"name": "v{}", "at": {at}}}"#, at % 60);
        let list = Value::from_json_document(&format!("[{{}}, {}]", (0..100).map(item).collect::<Vec<_>>().join(",")));
        let list = list.unwrap();
        let mut finder = Finder::new(&list);
        for at in 0..70 {
            let key = [("name".into(), Shown::String(format!("v{at}").into()))];
            let path = Path(vec![Step::Item(key.into_iter().collect()), Step::Field("at".into())]);
            assert_eq!(finder.find(&path), find(&list, &path));
            assert_eq!(finder.find(&path).map(Value::to_string), (at < 60).then(|| at.to_string()));
        }
    }
}
