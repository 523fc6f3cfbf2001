//! Runs many small requests on several threads, since each spends most of its time waiting.

use anyhow::{Result, anyhow};

const THREADS: usize = 12;

/// The results are in the order of the items.
pub fn map<Item: Sync, Output: Send>(
    items: &[Item],
    work: impl Fn(&Item) -> Result<Output> + Sync,
) -> Result<Vec<Output>> {
    std::thread::scope(|scope| {
        let chunks = items.chunks(items.len().div_ceil(THREADS).max(1));
        let threads: Vec<_> =
            chunks.map(|chunk| scope.spawn(|| chunk.iter().map(&work).collect::<Result<Vec<_>>>())).collect();
        let mut all = Vec::new();
        for thread in threads {
            all.extend(thread.join().map_err(|_| anyhow!("a thread panicked"))??);
        }
        Ok(all)
    })
}
