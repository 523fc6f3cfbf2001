//! Retries a request after a transient failure. Use it only for requests that do no harm when repeated.

use std::io::ErrorKind;
use std::iter;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use backon::{BackoffBuilder, BlockingRetryable, ExponentialBuilder};

const FIRST_WAIT: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(30);

pub enum Failure {
    Permanent(anyhow::Error),
    Transient {
        error: anyhow::Error,
        /// What the server asked for, with `Retry-After`.
        wait: Option<Duration>,
    },
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Failure::Permanent(error)
    }
}

impl Failure {
    pub(super) fn of_connection(error: ureq::Error, host: &str) -> Self {
        use ureq::Error::{ConnectProxyFailed, ConnectionFailed, HostNotFound, Io, Timeout};
        let is_transient = match &error {
            // That is how TLS reports a certificate that it does not trust.
            Io(error) => error.kind() != ErrorKind::InvalidData,
            other => matches!(other, Timeout(_) | HostNotFound | ConnectionFailed | ConnectProxyFailed(_)),
        };
        let error = anyhow::anyhow!("cannot reach {host}: {}", error.into_io());
        if is_transient { Failure::Transient { error, wait: None } } else { Failure::Permanent(error) }
    }

    pub fn into_error(self) -> anyhow::Error {
        match self {
            Failure::Permanent(error) | Failure::Transient { error, .. } => error,
        }
    }
}

#[derive(Clone, Copy, clap::Args)]
#[command(next_help_heading = "Retries")]
pub struct RetryPolicy {
    /// How many times to retry a request when the server is unreachable or fails.
    #[arg(long, value_name = "N", env = "KUBEPLAN_RETRIES", default_value_t = 6)]
    retries: usize,
    /// How long to keep retrying while the server is busy and answers with `Retry-After`.
    #[arg(long, value_name = "SECONDS", env = "KUBEPLAN_MAX_WAIT", default_value_t = 300)]
    max_wait: u64,
}

impl RetryPolicy {
    pub fn run<T>(self, attempt: impl FnMut() -> Result<T, Failure>) -> anyhow::Result<T> {
        let began = Instant::now();
        let backoff = ExponentialBuilder::new().with_min_delay(FIRST_WAIT).with_max_delay(LONGEST_WAIT);
        let mut backoff = backoff.with_max_times(self.retries).build();
        // A wait that the server asks for counts against `max_wait`, and not against `retries`.
        let retry_after: Mutex<Option<Duration>> = Mutex::default();
        let retry_after = || retry_after.lock().unwrap_or_else(PoisonError::into_inner);
        let waits = iter::from_fn(|| match *retry_after() {
            Some(wait) => {
                (began.elapsed().saturating_add(wait).as_secs() < self.max_wait).then(|| wait.max(FIRST_WAIT))
            }
            None => backoff.next(),
        });
        let is_transient = |failure: &Failure| {
            let Failure::Transient { wait, .. } = failure else { return false };
            *retry_after() = *wait;
            true
        };
        attempt
            // Jobs that were turned away together should not come back together.
            .retry(waits.map(|wait| wait.mul_f64(1.0 + fastrand::f64() / 4.0)))
            .when(is_transient)
            .notify(|(Failure::Transient { error, .. } | Failure::Permanent(error)), wait| {
                eprintln!("kubeplan: {error:#}. Trying again in {:.1} s.", wait.as_secs_f64());
            })
            .call()
            .map_err(Failure::into_error)
    }
}
