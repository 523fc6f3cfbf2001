//! Remembers the credentials found in long texts: marking, comparing, the rules and the Report each ask for them.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use super::detect::scan::{self, Found};
use crate::value::Text;

/// A shorter text costs little more to search again than to keep.
const MIN_TEXT_BYTES: usize = 256;
/// Of all the texts that are kept.
const MAX_TOTAL_BYTES: usize = 32 << 20;

/// Clones share what is remembered.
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
