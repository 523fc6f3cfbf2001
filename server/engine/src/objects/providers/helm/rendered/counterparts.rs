//! Finds the same object, or the same item of a list, in another render of a chart.

use foldhash::{HashMap, HashSet};

use super::{Identity, identity};
use crate::kube::manifest::Document;
use crate::value::Value;

/// The item of `list` that corresponds to `item`, which is at `index` in a list of `count` items.
pub fn same_item<'a>(item: &Value, index: usize, count: usize, list: &'a Value) -> &'a Value {
    let items = list.items();
    if items.len() == count {
        return &items[index];
    }
    let has_same_name = |other: &&Value| !item.get("name").is_null() && item.get("name").plain() == other.get("name");
    items
        .iter()
        .find(|other| item.equals_unmarked(other))
        .or_else(|| items.iter().find(has_same_name))
        .unwrap_or(&Value::Null)
}

/// For each object, the same object in another render: the one of its name, or else the one at its place in its file.
pub fn counterparts<'a>(documents: &[Document<'_>], probe: &'a [Document<'_>]) -> Vec<Option<&'a Value>> {
    let place = |document: &Document<'_>| (document.source.to_owned(), document.body.get("kind").scalar_text());
    let own: HashSet<Identity> = documents.iter().map(|document| identity(&document.body)).collect();
    let mut by_name = HashMap::default();
    let mut renamed: HashMap<_, Vec<&Value>> = HashMap::default();
    for document in probe.iter().rev() {
        match identity(&document.body) {
            name if own.contains(&name) => drop(by_name.insert((place(document), name), &document.body)),
            _ => renamed.entry(place(document)).or_default().push(&document.body),
        }
    }
    let counterpart = |document: &Document<'_>| {
        let named = by_name.get(&(place(document), identity(&document.body))).copied();
        named.or_else(|| renamed.get_mut(&place(document))?.pop())
    };
    documents.iter().map(counterpart).collect()
}
