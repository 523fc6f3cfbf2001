//! The memory budget that all uploads and webhook deliveries share. Each waits until its share is free.
//!
//! An upload holds one share while its body arrives, and trades it for another while it is reviewed. Nothing waits
//! for the first while it holds the second, so there is no deadlock, and a slow client never holds up a review.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use crate::base::metrics::METRICS;
use crate::error::{Error, Result};

/// Semaphores count in 32 bits.
const UNIT: usize = 1024;
/// The peak of a review, with its plan and its rows, for each byte of the plan.
const REVIEW_BYTES_PER_BYTE: usize = 4;
const RETRY_AFTER: Duration = Duration::from_secs(5);

pub struct Memory {
    receiving: Stage,
    reviewing: Stage,
    /// Apart from the uploads, because anyone can send a delivery: its signature is checked only once it has arrived.
    deliveries: Pool,
    /// Two, since each can hold a decompressor's window of up to 128 MiB.
    measuring: Pool,
    queue_timeout: Duration,
    is_closing: watch::Sender<bool>,
}

/// Small plans have a pool of their own, so that they never queue behind large ones.
struct Stage {
    small: Pool,
    large: Pool,
}

struct Pool {
    free: Arc<Semaphore>,
    units: usize,
}

/// Given back when it is dropped.
pub struct Reservation {
    _permit: OwnedSemaphorePermit,
}

impl Pool {
    fn new(units: usize) -> Self {
        Pool { free: Arc::new(Semaphore::new(units)), units }
    }

    fn held(&self) -> usize {
        self.units - self.free.available_permits()
    }
}

impl Stage {
    fn new(bytes: usize) -> Self {
        let units = bytes / UNIT;
        Stage { small: Pool::new(units / 8), large: Pool::new(units - units / 8) }
    }

    fn share(&self, bytes: usize) -> (&Pool, usize) {
        let units = bytes.div_ceil(UNIT).max(1);
        // What is larger than the whole pool takes all of it, and runs alone.
        if units <= self.small.units / 8 { (&self.small, units) } else { (&self.large, units.min(self.large.units)) }
    }
}

impl Memory {
    pub fn new(bytes: usize, queue_timeout: Duration) -> Self {
        Memory {
            receiving: Stage::new(bytes / 16 * 5),
            deliveries: Pool::new(bytes / 16 / UNIT),
            reviewing: Stage::new(bytes / 8 * 5),
            measuring: Pool::new(2),
            queue_timeout,
            is_closing: watch::Sender::new(false),
        }
    }

    pub async fn to_receive(&self, body_bytes: usize) -> Result<Reservation> {
        self.take(self.receiving.share(body_bytes)).await
    }

    pub async fn to_receive_delivery(&self, body_bytes: usize) -> Result<Reservation> {
        self.take((&self.deliveries, body_bytes.div_ceil(UNIT).min(self.deliveries.units))).await
    }

    /// A turn at finding out how large a compressed body is.
    pub async fn to_measure(&self) -> Result<Reservation> {
        self.take((&self.measuring, 1)).await
    }

    pub async fn to_review(&self, plan_bytes: usize) -> Result<Reservation> {
        self.take(self.reviewing.share(plan_bytes.saturating_mul(REVIEW_BYTES_PER_BYTE))).await
    }

    pub fn reserved_bytes(&self) -> usize {
        let of_uploads = [&self.receiving, &self.reviewing].map(|stage| stage.small.held() + stage.large.held());
        (of_uploads.iter().sum::<usize>() + self.deliveries.held()) * UNIT
    }

    /// Sends away those that wait, so that they go to another replica.
    pub(super) fn close(&self) {
        self.is_closing.send_replace(true);
    }

    async fn take(&self, (pool, units): (&Pool, usize)) -> Result<Reservation> {
        let units = u32::try_from(units).unwrap_or(u32::MAX);
        let busy = |why: &str| Error::Busy { why: format!("{why}; try again"), retry_after: RETRY_AFTER };
        let mut is_closing = self.is_closing.subscribe();
        let _waiting = METRICS.upload_waits();
        tokio::select! {
            biased;
            Ok(permit) = pool.free.clone().acquire_many_owned(units) => Ok(Reservation { _permit: permit }),
            _ = is_closing.wait_for(|is_closing| *is_closing) => Err(busy("this server is shutting down")),
            () = tokio::time::sleep(self.queue_timeout) => Err(busy("other requests are using all of the server's \
                                                                     memory budget")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1 << 20;

    #[tokio::test]
    async fn a_plan_larger_than_the_budget_runs_alone_but_beside_small_ones() {
        let memory = Memory::new(64 * MIB, Duration::ZERO);
        let huge = memory.to_review(500 * MIB).await.unwrap();
        assert!(matches!(memory.to_review(2 * MIB).await, Err(Error::Busy { .. })));
        assert!(memory.to_review(30_000).await.is_ok());
        drop(huge);
        assert!(memory.to_review(2 * MIB).await.is_ok());
        assert_eq!(memory.reserved_bytes(), 0);
    }

    #[tokio::test]
    async fn closing_sends_away_only_those_that_would_wait() {
        let memory = Memory::new(64 * MIB, Duration::from_secs(3600));
        memory.close();
        let _first = memory.to_receive(100 * MIB).await.unwrap();
        let second = memory.to_receive(100 * MIB).await;
        assert!(second.is_err_and(|error| error.to_string().contains("shutting down")));
    }

    #[tokio::test]
    async fn reservations_never_exceed_the_budget() {
        let mut random = fastrand::Rng::with_seed(8);
        let memory = Memory::new(64 * MIB, Duration::ZERO);
        let mut held = Vec::new();
        for _ in 0..300 {
            let size = 1 << random.usize(8..25);
            let taken = if random.bool() { memory.to_receive(size).await } else { memory.to_review(size / 4).await };
            held.extend(taken.map(|reservation| (size, reservation)));
            assert!(held.iter().map(|(size, _)| size).sum::<usize>() <= 64 * MIB);
            if random.usize(..3) == 0 && !held.is_empty() {
                held.swap_remove(random.usize(..held.len()));
            }
        }
    }
}
