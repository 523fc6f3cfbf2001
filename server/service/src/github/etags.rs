//! Remembers GitHub's answers with their ETags. Asking again with the ETag costs no quota while the answer is the same.

use std::sync::{Mutex, MutexGuard, PoisonError};

use hashlink::LruCache;
use http::HeaderValue;

const MOST_BYTES: usize = 8 << 20;
/// What an entry takes beside its path and its body.
const ENTRY_BYTES: usize = 256;

/// An installation's id, and a path with its query.
pub type Key = (i64, String);

#[derive(Clone)]
pub struct TaggedAnswer {
    pub etag: HeaderValue,
    pub body: String,
}

pub struct Etags(Mutex<Answers>);

struct Answers {
    by_key: LruCache<Key, TaggedAnswer>,
    bytes: usize,
}

impl Default for Etags {
    fn default() -> Self {
        Etags(Mutex::new(Answers { by_key: LruCache::new_unbounded(), bytes: 0 }))
    }
}

impl Etags {
    pub fn get(&self, key: &Key) -> Option<TaggedAnswer> {
        self.answers().by_key.get(key).cloned()
    }

    pub fn remember(&self, key: Key, answer: TaggedAnswer) {
        let size = |key: &Key, answer: &TaggedAnswer| ENTRY_BYTES + key.1.len() + answer.body.len();
        let mut answers = self.answers();
        if let Some(replaced) = answers.by_key.remove(&key) {
            answers.bytes -= size(&key, &replaced);
        }
        answers.bytes += size(&key, &answer);
        answers.by_key.insert(key, answer);
        while answers.bytes > MOST_BYTES
            && let Some((key, oldest)) = answers.by_key.remove_lru()
        {
            answers.bytes -= size(&key, &oldest);
        }
    }

    fn answers(&self) -> MutexGuard<'_, Answers> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::{Etags, HeaderValue, MOST_BYTES, TaggedAnswer};

    #[test]
    fn the_answer_that_was_needed_longest_ago_makes_room() {
        let (etags, key) = (Etags::default(), |number: u8| (1, format!("/pulls/{number}")));
        let answer = TaggedAnswer { etag: HeaderValue::from_static("\"a\""), body: "x".repeat(MOST_BYTES / 3) };
        for number in [1, 2, 2, 2] {
            etags.remember(key(number), answer.clone());
        }
        assert!(etags.get(&key(1)).is_some());
        etags.remember(key(3), answer);
        assert_eq!([1, 2, 3].map(|number| etags.get(&key(number)).is_some()), [true, false, true]);
    }
}
