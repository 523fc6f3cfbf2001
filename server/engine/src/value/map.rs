//! The map inside a [`Value`]. It is a sorted list, because Kubernetes' maps are small and a plan can hold millions of
//! them.

use super::{Text, Value};

#[derive(Clone, Default, PartialEq)]
pub struct Map(Vec<(Text, Value)>);

/// Up to this size a scan for an equal key beats a binary search.
const MAX_SCANNED: usize = 24;

impl Map {
    fn position(&self, key: &str) -> Option<usize> {
        if self.0.len() <= MAX_SCANNED {
            self.0.iter().position(|(name, _)| name == key)
        } else {
            self.search(key).ok()
        }
    }

    fn search(&self, key: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(name, _)| name.as_str().cmp(key))
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.position(key).map(|at| &self.0[at].1)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Value> {
        self.position(key).map(|at| &mut self.0[at].1)
    }

    /// The value under `key`, which is `Null` if the key is new.
    pub fn entry(&mut self, key: &str) -> &mut Value {
        let at = self.search(key).unwrap_or_else(|at| {
            self.0.insert(at, (key.into(), Value::Null));
            at
        });
        &mut self.0[at].1
    }

    pub fn insert(&mut self, key: &str, value: Value) {
        *self.entry(key) = value;
    }

    pub fn remove(&mut self, key: &str) -> Option<Value> {
        self.position(key).map(|at| self.0.remove(at).1)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str, &mut Value) -> bool) {
        self.0.retain_mut(|(key, value)| keep(key, value));
    }

    pub fn shrink(&mut self) {
        self.0.shrink_to_fit();
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut Value)> {
        self.0.iter_mut().map(|(key, value)| (key.as_str(), value))
    }
}

/// If two entries have the same key, the later one wins.
impl From<Vec<(Text, Value)>> for Map {
    fn from(mut entries: Vec<(Text, Value)>) -> Self {
        if !entries.is_sorted_by(|a, b| a.0 < b.0) {
            entries.reverse();
            entries.sort_by(|a, b| a.0.cmp(&b.0));
            entries.dedup_by(|a, b| a.0 == b.0);
        }
        Map(entries)
    }
}

impl<Key: Into<Text>> FromIterator<(Key, Value)> for Map {
    fn from_iter<Entries: IntoIterator<Item = (Key, Value)>>(entries: Entries) -> Self {
        entries.into_iter().map(|(key, value)| (key.into(), value)).collect::<Vec<_>>().into()
    }
}

impl IntoIterator for Map {
    type Item = (Text, Value);
    type IntoIter = std::vec::IntoIter<(Text, Value)>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
