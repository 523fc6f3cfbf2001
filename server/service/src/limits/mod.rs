//! Limits on the memory and the requests that one replica takes on. Each replica counts for itself.

mod memory;
mod quota;

pub use memory::{Memory, Reservation};
pub use quota::{QuotaKey, Quotas};

use tokio::sync::{RwLock, RwLockReadGuard};

use crate::settings::Operations;

pub struct Limits {
    pub memory: Memory,
    pub quotas: Quotas,
    /// Each request holds this for reading. It is fair, so a writer that waits keeps new readers out.
    requests: RwLock<()>,
}

impl Limits {
    pub fn new(settings: &Operations) -> Self {
        Limits {
            memory: Memory::new(settings.memory_budget_bytes, settings.queue_timeout),
            quotas: Quotas::new(settings),
            requests: RwLock::default(),
        }
    }

    /// `None` once the server is stopping.
    pub fn begin_request(&self) -> Option<RwLockReadGuard<'_, ()>> {
        self.requests.try_read().ok()
    }

    /// Waits for the requests under way. None begins until the result is dropped.
    pub async fn drain(&self) -> impl Drop {
        self.memory.close();
        self.requests.write().await
    }
}
