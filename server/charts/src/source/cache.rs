//! Keeps downloaded charts by their SHA-256. The cache holds nothing else: no index, no value and no rendered object.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use ring::digest::{SHA256, digest};

fn sha256(bytes: &[u8]) -> String {
    hex::encode(digest(&SHA256, bytes))
}

/// `None` if the archive is absent or damaged.
pub fn get(cache: &Path, wanted: &str) -> Option<Vec<u8>> {
    let wanted = wanted.trim_start_matches("sha256:");
    hex::decode(wanted).ok()?;
    fs::read(cache.join(format!("{wanted}.tgz"))).ok().filter(|archive| sha256(archive) == wanted)
}

pub fn put(cache: &Path, archive: &[u8]) -> io::Result<()> {
    fs::create_dir_all(cache)?;
    let mut file = tempfile::NamedTempFile::new_in(cache)?;
    file.write_all(archive)?;
    file.persist(cache.join(format!("{}.tgz", sha256(archive))))?;
    Ok(())
}
