//! A circuit breaker for calls that a client is waiting for: after one call has timed out, the next ones fail at once.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::{Error, Result};

/// How long the breaker stays open, in call timeouts.
const TIMEOUTS_OPEN: u32 = 2;

/// Clones share one state.
#[derive(Clone)]
pub struct Breaker {
    open_for: Duration,
    opened_at: Arc<Mutex<Option<Instant>>>,
}

impl Breaker {
    pub fn new(call_timeout: Duration) -> Self {
        Breaker { open_for: call_timeout * TIMEOUTS_OPEN, opened_at: Arc::default() }
    }

    pub async fn call<T>(&self, call: impl Future<Output = Result<T>>) -> Result<T> {
        let opened_at = || self.opened_at.lock().unwrap_or_else(PoisonError::into_inner);
        if opened_at().is_some_and(|at| at.elapsed() < self.open_for) {
            return Err(Error::TimedOut);
        }
        let result = call.await;
        if matches!(result, Err(Error::TimedOut)) {
            *opened_at() = Some(Instant::now());
        }
        result
    }
}
