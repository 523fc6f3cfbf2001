//! Polls until a condition holds, so that no test has to sleep for a fixed time.

use std::time::{Duration, Instant};

/// Generous, since it only ends tests that have already failed.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(120);

/// Waits until the probe gives something.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + TIMEOUT;
    loop {
        if let Some(found) = probe().await {
            return found;
        }
        assert!(Instant::now() < deadline, "waited in vain for {what}");
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
}
