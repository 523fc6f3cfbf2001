//! Reads a page's query string, and builds links that change one of its parameters.

use url::form_urlencoded;

use crate::error::{Error, Result};

/// These say where in a list the reader is, so a link that changes the list drops them.
const POSITION: [&str; 6] = ["page", "at", "open", "before", "after", PINNED_PLAN];
/// Names the newest plan of the review that the reader is part way through.
pub const PINNED_PLAN: &str = "as-of";
const LAST_PAGE: usize = 1_000_000;

#[derive(Clone, Default)]
pub struct Params(Vec<(String, String)>);

impl Params {
    /// An empty value, as a form sends for "any", counts as none.
    pub fn parse(query: &str) -> Self {
        let pairs =
            form_urlencoded::parse(query.as_bytes()).map(|(key, value)| (key.into_owned(), value.trim().into()));
        Params(pairs.filter(|(_, value): &(_, String)| !value.is_empty()).collect())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    pub fn text(&self, key: &str) -> &str {
        self.get(key).unwrap_or_default()
    }

    pub fn is(&self, key: &str, value: &str) -> bool {
        self.text(key) == value
    }

    pub fn parsed<T: std::str::FromStr>(&self, key: &str) -> Result<Option<T>> {
        let parsed = self.get(key).map(str::parse).transpose();
        parsed.map_err(|_| Error::Malformed(format!("the URL's `{key}` parameter is not valid")))
    }

    /// Counted from 1.
    pub fn page(&self) -> Result<usize> {
        Ok(self.parsed("page")?.unwrap_or(1).clamp(1, LAST_PAGE))
    }

    /// A relative link with `key` set, or removed where the value is empty.
    pub fn with(&self, key: &str, value: impl ToString) -> String {
        self.with_all(&[(key, &value.to_string())])
    }

    pub fn with_all(&self, changed: &[(&str, &str)]) -> String {
        let is_kept = |name: &str| !POSITION.contains(&name) && changed.iter().all(|(key, _)| *key != name);
        let kept = self.0.iter().map(|(name, value)| (name.as_str(), value.as_str())).filter(|(name, _)| is_kept(name));
        let pairs = kept.chain(changed.iter().copied().filter(|(_, value)| !value.is_empty()));
        format!("?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish())
    }

    /// A relative link with `key` set, to the same place in the list.
    pub fn in_place(&self, key: &str, value: &str) -> String {
        format!("?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(self.and(key, value).0).finish())
    }

    pub fn without_position(&self) -> Self {
        Params(self.0.iter().filter(|(name, _)| !POSITION.contains(&name.as_str())).cloned().collect())
    }

    /// With `key` set.
    pub fn and(&self, key: &str, value: &str) -> Self {
        let others = self.0.iter().filter(|(name, _)| name != key).cloned();
        Params(others.chain([(key.into(), value.into())]).collect())
    }

    /// Only these keys.
    pub fn only(&self, keys: &[&str]) -> Self {
        Params(self.0.iter().filter(|(name, _)| keys.contains(&name.as_str())).cloned().collect())
    }

    pub fn pairs(&self) -> &[(String, String)] {
        &self.0
    }
}

/// Links to the pages on either side of this one.
#[derive(Default)]
pub struct Pager {
    pub previous: Option<String>,
    pub next: Option<String>,
}

impl Pager {
    pub fn numbered(params: &Params, page: usize, has_more: bool) -> Self {
        Pager {
            previous: (page > 1).then(|| params.with("page", page - 1)),
            next: has_more.then(|| params.with("page", page + 1)),
        }
    }

    /// For a list read from its end. `items` holds one more than fits, if there are more.
    pub fn backwards<T>(params: &Params, items: &mut Vec<T>, fits: usize, cursor: impl Fn(&T) -> String) -> Self {
        let has_more = items.len() > fits;
        items.truncate(fits);
        Pager {
            previous: params.get("before").map(|_| params.with("before", "")),
            next: items.last().filter(|_| has_more).map(|last| params.with("before", cursor(last))),
        }
    }
}
