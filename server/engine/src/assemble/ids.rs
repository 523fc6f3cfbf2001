//! The ids of changes and findings. Acknowledgements and history refer to them, so what goes into an id must not change
//! between releases: `tests/it/report.rs` pins some.

use foldhash::HashSet;
use sha2::{Digest, Sha256};

/// Ids are hashes of what the Report shows anyway, so they give no secret away.
#[derive(Default)]
pub struct Ids(HashSet<String>);

impl Ids {
    /// A hash of `origin`. If that id is taken, the hash also covers `tie_breaker`, or else a counter.
    pub fn unique(&mut self, origin: &str, tie_breaker: &str) -> String {
        let mut id = short_hash(&[origin]);
        if self.0.contains(&id) {
            id = short_hash(&[origin, tie_breaker]);
        }
        if self.0.contains(&id) {
            id = short_hash(&[origin, &self.0.len().to_string()]);
        }
        self.0.insert(id.clone());
        id
    }
}

fn short_hash(parts: &[&str]) -> String {
    let digest =
        parts.iter().fold(Sha256::new(), |hasher, part| hasher.chain_update(part).chain_update([0])).finalize();
    hex::encode(&digest[..6])
}
