//! Cursor paging, which every list in the API uses.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::IntoParams;

use crate::error::{Error, Result};

const USUAL_LIMIT: usize = 50;
const LARGEST_LIMIT: usize = 200;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `next_cursor` of the previous page.
    cursor: Option<String>,
    /// The largest number of items to return.
    #[param(minimum = 1, maximum = 200, default = 50)]
    limit: Option<usize>,
}

#[derive(Serialize)]
pub struct Page<T> {
    items: Vec<T>,
    next_cursor: Option<String>,
}

/// A handler declares its answer as an array, and this is what it really is.
pub fn schema(items: Value) -> Value {
    let next_cursor =
        json!({ "type": ["string", "null"], "description": "The `cursor` of the next page. Null on the last page." });
    json!({
        "type": "object",
        "required": ["items", "next_cursor"],
        "properties": { "items": items, "next_cursor": next_cursor },
    })
}

impl Paging {
    pub fn limit(&self) -> Result<usize> {
        let limit = Some(self.limit.unwrap_or(USUAL_LIMIT)).filter(|limit| (1..=LARGEST_LIMIT).contains(limit));
        limit.ok_or_else(|| Error::Malformed(format!("`limit` must be between 1 and {LARGEST_LIMIT}")))
    }

    /// One more than the limit, which tells whether there is another page.
    pub fn to_fetch(&self) -> Result<usize> {
        Ok(self.limit()? + 1)
    }

    /// The key of the last item of the page before.
    pub fn after<K: DeserializeOwned>(&self) -> Result<Option<K>> {
        let decode = |cursor: &str| serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(cursor).ok()?).ok();
        let foreign = || Error::Malformed("`cursor` must be a `next_cursor` of this list".into());
        self.cursor
            .as_deref()
            .filter(|cursor| !cursor.is_empty())
            .map(|cursor| decode(cursor).ok_or_else(foreign))
            .transpose()
    }

    /// For a list whose order is computed, and so has no key.
    pub fn offset(&self) -> Result<usize> {
        Ok(self.after::<u32>()?.unwrap_or_default() as usize)
    }

    /// From the items that follow `after`.
    pub fn keyed<T, K: Serialize>(&self, items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Result<Page<T>> {
        let mut rest = items.into_iter();
        let items: Vec<T> = rest.by_ref().take(self.limit()?).collect();
        let encode = |last| BASE64_URL_SAFE_NO_PAD.encode(serde_json::to_vec(&key(last)).expect("a key is plain data"));
        Ok(Page { next_cursor: rest.next().and(items.last()).map(encode), items })
    }

    /// From the items that follow `offset`.
    pub fn counted<T>(&self, items: impl IntoIterator<Item = T>) -> Result<Page<T>> {
        let next = self.offset()? + self.limit()?;
        self.keyed(items, |_| next)
    }

    /// From the whole list.
    pub fn cut<T>(&self, all: impl IntoIterator<Item = T>) -> Result<Page<T>> {
        self.counted(all.into_iter().skip(self.offset()?))
    }
}

impl<T> Page<T> {
    pub fn items(&self) -> &[T] {
        &self.items
    }

    pub fn map<U>(self, convert: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(convert).collect(), next_cursor: self.next_cursor }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn following_the_cursors_gives_every_item_once() {
        for (count, limit) in (0..12).flat_map(|count| (1..6).map(move |limit| (count, limit))) {
            let (mut seen, mut paging) = (Vec::new(), Paging { cursor: None, limit: Some(limit) });
            loop {
                let page = paging.cut(0..count).unwrap();
                assert!(page.items.len() <= limit && (count == 0 || !page.items.is_empty()));
                seen.extend(page.items);
                paging.cursor = page.next_cursor;
                if paging.cursor.is_none() {
                    break;
                }
            }
            assert_eq!(seen, (0..count).collect::<Vec<_>>());
        }
    }
}
