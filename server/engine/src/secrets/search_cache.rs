//! Caches the credentials found in long texts, because several stages search the same text.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use super::detect::scan::{self, Found};
use crate::value::Text;

/// A shorter text costs little more to search again than to keep.
const MIN_TEXT_BYTES: usize = 256;
/// The limit on the combined size of the cached texts.
const MAX_TOTAL_BYTES: usize = 32 << 20;

/// Clones share one cache.
#[derive(Clone, Default)]
pub struct SearchCache(Arc<Mutex<Entries>>);

#[derive(Default)]
struct Entries {
    found: HashMap<Text, Vec<Found>>,
    bytes: usize,
}

impl SearchCache {
    /// The same as [`scan::find`].
    pub fn find(&self, text: &str) -> Vec<Found> {
        if text.len() < MIN_TEXT_BYTES {
            return scan::find(text);
        }
        let entries = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(found) = entries().found.get(text) {
            return found.clone();
        }
        let found = scan::find(text);
        let mut entries = entries();
        if entries.bytes + text.len() <= MAX_TOTAL_BYTES {
            entries.bytes += text.len();
            entries.found.insert(text.into(), found.clone());
        }
        found
    }
}
