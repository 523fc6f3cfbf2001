//! The settings that bound what the server takes on and keeps.

use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::Result;
use secrecy::SecretString;

use super::secrets;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Operations")]
pub struct OperationsOptions {
    /// Memory that all uploads share; the rest wait their turn
    #[arg(long, env = "KUBEPLAN_MEMORY_BUDGET_BYTES", value_name = "BYTES", default_value_t = 1 << 30)]
    #[arg(value_parser = clap::value_parser!(u64).range(1 << 20..=1 << 40))]
    memory_budget_bytes: u64,
    /// How long an upload may wait for memory before it is told to retry
    #[arg(long, env = "KUBEPLAN_QUEUE_TIMEOUT", value_name = "SECONDS", default_value_t = 30)]
    queue_timeout: u32,
    /// How long a client may send nothing in the middle of a body
    #[arg(long, env = "KUBEPLAN_STALL_TIMEOUT", value_name = "SECONDS", default_value = "10")]
    stall_timeout: NonZeroU32,
    /// Requests that each token may make in a minute, the admin token apart; 0 for any number
    #[arg(long, env = "KUBEPLAN_REQUESTS_PER_MINUTE", value_name = "N", default_value_t = 1200)]
    requests_per_minute: u32,
    /// Uploads that each token may have under way
    #[arg(long, env = "KUBEPLAN_UPLOADS_PER_TOKEN", value_name = "N", default_value = "128")]
    uploads_per_token: NonZeroU32,
    /// Delete plans after this many days, but for those still current; 0 keeps them
    #[arg(long, env = "KUBEPLAN_RETENTION_DAYS", value_name = "DAYS", default_value_t = 0)]
    retention_days: u16,
    /// Bearer token that /metrics asks for [default: none]
    #[arg(long, env = "KUBEPLAN_METRICS_TOKEN", value_name = "TOKEN", hide_env_values = true)]
    metrics_token: Option<String>,
    /// The same, read from a file
    #[arg(long, env = "KUBEPLAN_METRICS_TOKEN_FILE", value_name = "FILE")]
    metrics_token_file: Option<String>,
}

#[derive(Clone)]
pub struct Operations {
    pub memory_budget_bytes: usize,
    pub queue_timeout: Duration,
    pub stall_timeout: Duration,
    pub requests_per_minute: Option<NonZeroU32>,
    pub uploads_per_token: NonZeroU32,
    pub retention_days: Option<u16>,
    pub metrics_token: Option<SecretString>,
}

impl OperationsOptions {
    pub(super) fn checked(&self) -> Result<Operations> {
        Ok(Operations {
            memory_budget_bytes: self.memory_budget_bytes.try_into()?,
            queue_timeout: Duration::from_secs(self.queue_timeout.into()),
            stall_timeout: Duration::from_secs(self.stall_timeout.get().into()),
            requests_per_minute: NonZeroU32::new(self.requests_per_minute),
            uploads_per_token: self.uploads_per_token,
            retention_days: Some(self.retention_days).filter(|days| *days > 0),
            metrics_token: secrets::read("KUBEPLAN_METRICS_TOKEN", &self.metrics_token, &self.metrics_token_file)?,
        })
    }
}
