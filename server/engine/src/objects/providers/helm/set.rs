//! Puts the entries of `set`, `set_list` and `set_sensitive` into a release's values.

use std::collections::BTreeMap;

use super::strvals::{self, Assignment, Fault, Place, Typing};
use crate::value::{Text, Value, yaml};

/// A longer name is cut off here, so that the values do not nest without bound.
const MOST_PLACES: usize = 60;

pub struct Assignments {
    values: Node,
    /// How many more list items may be passed over. Real lists end up full, so few are.
    spare_items: usize,
}

/// The values while keys are added in any order, which in a [`Value`]'s sorted map would take quadratic time.
enum Node {
    Leaf(Value),
    Map(BTreeMap<Text, Node>),
    List(Vec<Node>),
}

/// Why the provider refuses an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Refusal {
    Syntax(Fault),
    /// The name leads through a value that is no map, or no list.
    Obstructed,
    NotYaml,
}

impl Assignments {
    pub fn new(values: Value, count: usize) -> Self {
        Assignments { values: values.into(), spare_items: 64 + 4 * count }
    }

    pub fn into_values(self) -> Value {
        self.values.into()
    }

    /// A refused entry is put in as it is written, so that the diff shows it.
    pub fn assign(&mut self, name: &str, value: &Value, typing: Typing) -> Result<(), Refusal> {
        let text = if value.is_null() { Some("".into()) } else { value.scalar_text() };
        let Some(text) = text else { return self.put_whole(name, value) };
        match strvals::parse(&format!("{name}={text}"), typing) {
            // After a comma Helm reads another `name=value`. In a secret that name would be a part of the secret.
            Ok(assignments) if assignments.len() > 1 && value.is_sensitive() => self.put_whole(name, value),
            Ok(assignments) => assignments.into_iter().try_for_each(|assignment| {
                self.put(Assignment { value: assignment.value.marked_like(value), ..assignment })
            }),
            Err(fault) => self.put_whole(name, value).and(Err(Refusal::Syntax(fault))),
        }
    }

    /// The provider joins the items with commas, and has Helm split them again.
    pub fn assign_list(&mut self, name: &str, items: &Value) -> Result<(), Refusal> {
        if items.holds_unknown() {
            return self.put_whole(name, items);
        }
        let texts: Vec<_> = items.items().iter().filter_map(Value::scalar_text).collect();
        let marked = items.items().iter().find(|item| item.is_sensitive()).unwrap_or(&Value::Null);
        self.assign(name, &Value::from(&format!("{{{}}}", texts.join(","))[..]).marked_like(marked), Typing::Auto)
    }

    /// The provider reads `name: value` as YAML, and takes the name for one key, dots and all.
    pub fn assign_literal(&mut self, name: &str, value: &Value) -> Result<(), Refusal> {
        let read = value.scalar_text().map(|text| yaml::go::first_document(&format!("{name}: {text}")));
        let is_refused = matches!(&read, Some(Err(unreadable)) if unreadable.is_refused);
        let read = read.and_then(Result::ok).map(|mut document| document.take(name));
        // The keys of a map would be parts of a secret.
        let read = read.filter(|read| !(read.is_container() && value.is_sensitive()));
        *member(&mut self.values, name) = read.map_or_else(|| value.clone(), |read| read.marked_like(value)).into();
        if is_refused { Err(Refusal::NotYaml) } else { Ok(()) }
    }

    fn put_whole(&mut self, name: &str, value: &Value) -> Result<(), Refusal> {
        let places = strvals::places(name).unwrap_or_else(|| vec![Place::Key(name.into())]);
        self.put(Assignment { places, value: value.clone() })
    }

    fn put(&mut self, Assignment { places, value }: Assignment) -> Result<(), Refusal> {
        // Helm passes over an empty key.
        if places.iter().any(|place| matches!(place, Place::Key(key) if key.is_empty())) {
            return Ok(());
        }
        let is_obstructed = is_obstructed(&self.values, &places);
        let mut place = &mut self.values;
        for step in places.into_iter().take(MOST_PLACES) {
            let length = if let Node::List(items) = place { items.len() } else { 0 };
            let skipped = |index: usize| index.saturating_sub(length);
            place = match step {
                Place::Index(index) if skipped(index) <= self.spare_items => {
                    self.spare_items -= skipped(index);
                    item(place, index)
                }
                Place::Index(index) => member(place, &format!("[{index}]")),
                Place::Key(key) => member(place, &key),
            };
        }
        *place = value.into();
        if is_obstructed { Err(Refusal::Obstructed) } else { Ok(()) }
    }
}

/// Helm overwrites only the last place, and a list's item that it needs as a map. A key that holds `null` is in the way.
fn is_obstructed(values: &Node, places: &[Place]) -> bool {
    // A map with a key such as `[9]` stands in for a list that is too sparse to hold.
    let is_sparse_list =
        |map: &BTreeMap<Text, Node>| map.range(Text::from("[")..).next().is_some_and(|(key, _)| key.starts_with('['));
    let (mut node, mut is_item) = (values, false);
    for place in places {
        let next = match (place, node) {
            (Place::Key(key), Node::Map(map)) => map.get(key.as_str()),
            (Place::Index(index), Node::List(items)) => {
                items.get(*index).filter(|item| !matches!(item, Node::Leaf(value) if value.is_null()))
            }
            (Place::Index(_), Node::Map(map)) if is_sparse_list(map) => None,
            (Place::Key(_), _) if is_item => None,
            _ => return !matches!(node, Node::Leaf(value) if value.is_unknown()),
        };
        let Some(next) = next else { return false };
        (node, is_item) = (next, matches!(place, Place::Index(_)));
    }
    false
}

fn member<'a>(place: &'a mut Node, key: &str) -> &'a mut Node {
    match place {
        Node::Map(map) => map.entry(key.into()).or_insert(Node::Leaf(Value::Null)),
        other => {
            *other = Node::Map(BTreeMap::new());
            member(other, key)
        }
    }
}

fn item(place: &mut Node, index: usize) -> &mut Node {
    match place {
        Node::List(items) => {
            items.resize_with(items.len().max(index + 1), || Node::Leaf(Value::Null));
            &mut items[index]
        }
        other => {
            *other = Node::List(Vec::new());
            item(other, index)
        }
    }
}

impl From<Value> for Node {
    fn from(value: Value) -> Self {
        match value {
            Value::Map(map) => Node::Map(map.into_iter().map(|(key, member)| (key, member.into())).collect()),
            Value::List(items) => Node::List(items.into_iter().map(Node::from).collect()),
            leaf => Node::Leaf(leaf),
        }
    }
}

impl From<Node> for Value {
    fn from(node: Node) -> Self {
        match node {
            Node::Map(map) => Value::Map(map.into_iter().map(|(key, member)| (key, member.into())).collect()),
            Node::List(items) => Value::List(items.into_iter().map(Value::from).collect()),
            Node::Leaf(leaf) => leaf,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{Assignments, Refusal, Typing};
    use crate::value::{Map, Value, yaml};

    fn empty() -> Assignments {
        Assignments::new(Value::Map(Map::default()), 4)
    }

    #[test]
    fn names_and_values_follow_helm() {
        let mut merged = empty();
        for (name, text) in [(r"a.example\.com/x", "007"), ("b[1].c", "true"), ("d", r"{1,x\,y}"), ("e", "1,f=2")] {
            merged.assign(name, &text.into(), Typing::Auto).unwrap();
        }
        let values = merged.into_values();
        assert_eq!(values.to_string(), "{a: {example.com/x: 007}, b: [null, {c: true}], d: [1, x,y], e: 1, f: 2}");
        assert_eq!(values.get("e").as_i64(), Some(1));
    }

    #[test]
    fn a_huge_index_makes_no_huge_list() {
        let mut merged = empty();
        merged.assign("a[60000][60000]", &"x".into(), Typing::Auto).unwrap();
        assert_eq!(merged.into_values().to_string(), "{a: {[60000]: {[60000]: x}}}");
    }

    #[test]
    fn a_list_is_split_again_and_a_literal_is_yaml_under_one_key() {
        let mut merged = empty();
        merged.assign_list("zones", &Value::List(vec!["east,west".into(), "3".into()])).unwrap();
        merged.assign_literal("image.tag", &"[a, b]".into()).unwrap();
        assert_eq!(merged.into_values().to_string(), "{image.tag: [a, b], zones: [east, west, 3]}");
        assert_eq!(empty().assign_literal("a", &"b: c".into()), Err(Refusal::NotYaml));
    }

    #[test]
    fn a_name_cannot_lead_through_another_type() {
        let assigned = |name: &str| {
            let values = yaml::go::first_document("{text: a, nothing: null, list: [a], map: {}}").unwrap();
            Assignments::new(values, 1).assign(name, &"x".into(), Typing::Auto)
        };
        for name in ["text.a", "nothing.a", "list.a", "map[0]", "list[0][0]"] {
            assert_eq!(assigned(name), Err(Refusal::Obstructed), "{name}");
        }
        for name in ["text", "map", "map.a.b", "list[0].a", "list[1][0]", "new[0]"] {
            assert_eq!(assigned(name), Ok(()), "{name}");
        }
    }
}
