//! The settings that bound what the server takes on and keeps.

use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::Result;
use secrecy::SecretString;

use super::secrets;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Operations")]
pub struct OperationsOptions {
    /// The memory that all uploads share. An upload waits until enough of this memory is free
    #[arg(long, env = "KUBEPLAN_MEMORY_BUDGET_BYTES", value_name = "BYTES", default_value_t = 1 << 30)]
    #[arg(value_parser = clap::value_parser!(u64).range(1 << 20..=1 << 40))]
    memory_budget_bytes: u64,
    /// How long an upload may wait for memory before the server tells the client to retry
    #[arg(long, env = "KUBEPLAN_QUEUE_TIMEOUT", value_name = "SECONDS", default_value_t = 30)]
    queue_timeout: u32,
    /// How long a client may pause while it sends a request's body
    #[arg(long, env = "KUBEPLAN_STALL_TIMEOUT", value_name = "SECONDS", default_value = "10")]
    stall_timeout: NonZeroU32,
    /// How many requests each token may make in a minute, or 0 for no limit. The admin token has no limit
    #[arg(long, env = "KUBEPLAN_REQUESTS_PER_MINUTE", value_name = "N", default_value_t = 1200)]
    requests_per_minute: u32,
    /// How many uploads each token may have in progress at once
    #[arg(long, env = "KUBEPLAN_UPLOADS_PER_TOKEN", value_name = "N", default_value = "128")]
    uploads_per_token: NonZeroU32,
    /// Delete plans after this many days, except plans that are still current. 0 keeps all plans
    #[arg(long, env = "KUBEPLAN_RETENTION_DAYS", value_name = "DAYS", default_value_t = 0)]
    retention_days: u16,
    /// The bearer token that /metrics requires [default: /metrics needs no token]
    #[arg(long, env = "KUBEPLAN_METRICS_TOKEN", value_name = "TOKEN", hide_env_values = true)]
    metrics_token: Option<String>,
    /// Read the metrics token from this file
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
