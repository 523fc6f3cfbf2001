//! What the command line and the environment say about the clusters.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use kubeplan_engine::evidence::cluster::Alias;

#[derive(Default)]
pub struct Options {
    /// The kubeconfig's context for a provider alias, from `--context`.
    pub contexts: BTreeMap<Alias, String>,
    pub allows_dry_runs: bool,
    /// Whether the review uses what Helm has installed, which means reading Helm's Secrets.
    pub reads_releases: bool,
    /// For all the waiting on clusters in one review.
    pub time_limit: Duration,
    /// Where a relative path in the plan may start, likeliest first.
    pub folders: Vec<PathBuf>,
    /// The job's environment.
    pub variables: BTreeMap<String, String>,
}

impl Options {
    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        self.variables.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }
}
