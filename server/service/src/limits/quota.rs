//! Limits each token's requests per minute and concurrent uploads, so that one token cannot crowd out the others.

use std::collections::HashMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use uuid::Uuid;

use crate::error::{Error, Result};
use crate::settings::Operations;

/// Whom a request counts against. There are only as many as there are tokens, repositories and people.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum QuotaKey {
    Admin,
    Token(Uuid),
    /// Every job of one repository, by GitHub's id: each has an OIDC token of its own.
    Actions(i64),
    /// By GitHub's id.
    Person(i64),
}

pub struct Quotas {
    rate: Option<(u32, DefaultKeyedRateLimiter<QuotaKey>)>,
    most_uploads: u32,
    uploads: Mutex<HashMap<QuotaKey, u32>>,
}

/// One upload under way.
pub struct UploadSlot<'a> {
    quotas: &'a Quotas,
    quota_key: QuotaKey,
}

impl Quotas {
    pub fn new(settings: &Operations) -> Self {
        Quotas {
            rate: settings.requests_per_minute.map(|most| (most.get(), RateLimiter::keyed(Quota::per_minute(most)))),
            most_uploads: settings.uploads_per_token.get(),
            uploads: Mutex::default(),
        }
    }

    /// The admin token has no rate: it is what ends a flood, by revoking the token that makes it.
    pub fn count_request(&self, quota_key: QuotaKey) -> Result<()> {
        let Some((most, limiter)) = self.rate.as_ref().filter(|_| quota_key != QuotaKey::Admin) else { return Ok(()) };
        limiter.check_key(&quota_key).map_err(|refusal| Error::TooMany {
            why: format!(
                "this token has made more than {most} requests a minute; \
                 the server's KUBEPLAN_REQUESTS_PER_MINUTE sets that limit"
            ),
            retry_after: refusal.wait_time_from(limiter.clock().now()),
        })
    }

    pub fn begin_upload(&self, quota_key: QuotaKey) -> Result<UploadSlot<'_>> {
        let mut uploads = self.uploads();
        let under_way = uploads.entry(quota_key).or_default();
        if *under_way >= self.most_uploads {
            return Err(Error::TooMany {
                why: format!(
                    "this token has {under_way} uploads in progress; the server's KUBEPLAN_UPLOADS_PER_TOKEN sets \
                     that limit"
                ),
                retry_after: Duration::from_secs(1),
            });
        }
        *under_way += 1;
        Ok(UploadSlot { quotas: self, quota_key })
    }

    fn uploads(&self) -> MutexGuard<'_, HashMap<QuotaKey, u32>> {
        self.uploads.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for UploadSlot<'_> {
    fn drop(&mut self) {
        self.quotas.uploads().entry(self.quota_key).and_modify(|under_way| *under_way -= 1);
    }
}
