//! The flags for asking a cluster, and the turns that the engine and the clusters take.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use indicatif::ProgressBar;
use kubeplan_cluster::{Options, Session};
use kubeplan_engine::evidence::cluster::Alias;
use kubeplan_engine::{Config, Evidence, InputError};

/// Reads lead to dry runs, those to the dry runs of pods, and a refusal to one more read. This leaves room to spare.
const MAX_TURNS: usize = 10;

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
#[command(group = clap::ArgGroup::new("asks_cluster").args(["cluster", "cluster_dry_run"]).multiple(true))]
pub struct ClusterFlags {
    /// Read the live objects that the changes touch or rely on. This changes nothing in the cluster
    #[arg(long)]
    cluster: bool,
    /// As --cluster, and also send each change to the API server as a dry run. This needs write permissions
    #[arg(long)]
    cluster_dry_run: bool,
    /// The kubeconfig's context for a provider alias, or for `default`. Repeat the flag for each alias [default: where
    /// the provider connects]
    #[arg(long, value_name = "ALIAS=CONTEXT", requires = "asks_cluster", value_parser = alias_and_context)]
    context: Vec<(Alias, String)>,
    /// Give up on the clusters of one plan after waiting this long for them
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..=3600))]
    cluster_timeout: u64,
}

/// A context alone is for the provider without an alias.
fn alias_and_context(text: &str) -> Result<(Alias, String), &'static str> {
    match text.split_once('=').unwrap_or(("default", text)) {
        ("", _) | (_, "") => Err("write ALIAS=CONTEXT, such as east=prod-east or default=prod"),
        (alias, context) => Ok(((alias != "default").then(|| alias.to_owned()), context.to_owned())),
    }
}

impl ClusterFlags {
    /// Without a cluster flag, this reaches nothing.
    pub fn connect(
        &self,
        plan: &[u8],
        folders: &[PathBuf],
        renders: bool,
        evidence: &mut Evidence,
        config: &Config,
    ) -> anyhow::Result<Option<Session>> {
        if !self.cluster && !self.cluster_dry_run {
            return Ok(None);
        }
        let requests = kubeplan_engine::clusters_to_ask(plan, config)?;
        let mut contexts: std::collections::BTreeMap<Alias, String> = self.context.iter().cloned().collect();
        // `default` is also a possible alias.
        contexts.extend(contexts.get(&None).cloned().map(|context| (Some("default".to_owned()), context)));
        let options = Options {
            contexts,
            allows_dry_runs: self.cluster_dry_run,
            reads_releases: renders,
            time_limit: Duration::from_secs(self.cluster_timeout),
            folders: folders.to_vec(),
            variables: std::env::vars_os()
                .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
                .collect(),
        };
        let _progress = spinner("Connecting to the cluster");
        let session;
        (session, evidence.clusters) =
            Session::connect(&requests, &options).context("cannot start the cluster's client")?;
        Ok(Some(session))
    }
}

pub fn ask(mut session: Session, plan: &[u8], evidence: &mut Evidence, config: &Config) -> Result<(), InputError> {
    let _progress = spinner("Asking the cluster");
    for _ in 0..MAX_TURNS {
        let questions = kubeplan_engine::cluster_questions(plan, evidence, config)?;
        if questions.is_empty() {
            break;
        }
        session.answer(questions, &mut evidence.clusters);
    }
    Ok(())
}

/// Shows only on a terminal, and goes when it is dropped.
fn spinner(message: &'static str) -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_message(message);
    spinner.tick();
    spinner
}
