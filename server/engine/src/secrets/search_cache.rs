//! Remembers the credentials found in long texts: marking, comparing, the rules and the Report each ask for them.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use super::detect::scan::{self, Found};
use crate::value::Text;

/// A shorter text costs little more to search again than to keep.
const SHORTEST: usize = 256;
/// Of all the texts that are kept.
const MOST_BYTES: usize = 32 << 20;

/// Clones share what is remembered.
#[derive(Clone, Default)]
pub struct SearchCache(Arc<Mutex<Kept>>);

#[derive(Default)]
struct Kept {
    found: HashMap<Text, Vec<Found>>,
    bytes: usize,
}

impl SearchCache {
    /// The same as [`scan::find`].
    pub fn find(&self, text: &str) -> Vec<Found> {
        if text.len() < SHORTEST {
            return scan::find(text);
        }
        let kept = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(found) = kept().found.get(text) {
            return found.clone();
        }
        let found = scan::find(text);
        let mut kept = kept();
        if kept.bytes + text.len() <= MOST_BYTES {
            kept.bytes += text.len();
            kept.found.insert(text.into(), found.clone());
        }
        found
    }
}
