//! The part of a Report that says what the review looked at beside the plan.

use serde::{Deserialize, Serialize};

use super::{code, counted, joined};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Sources {
    /// How many Helm releases had their charts rendered.
    pub charts: usize,
    /// How many of the team's own policies were run.
    #[serde(skip_serializing_if = "is_zero")]
    pub policies: usize,
    /// The clusters that answered.
    pub clusters: Vec<ClusterSource>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ClusterSource {
    /// The provider's alias; absent for the unaliased one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub alias: Option<String>,
    /// The kubeconfig's context, or else the server's host.
    pub name: String,
    /// Such as `1.34`.
    pub version: String,
    /// The cluster has objects of the Terraform state, so it is the plan's cluster.
    pub confirmed: bool,
    pub dry_runs: usize,
    /// Sentences on what could not be read or tried.
    pub not_looked_at: Vec<String>,
}

impl Sources {
    pub fn is_plan_only(&self) -> bool {
        self.charts == 0 && self.policies == 0 && self.clusters.is_empty()
    }

    /// Such as ``the plan, 2 Helm charts and the cluster `prod` (Kubernetes 1.34, 12 dry runs)``. A context's name can
    /// hold an account's id, so a public page does without `names_clusters`.
    pub fn describe(&self, names_clusters: bool) -> String {
        let cluster = |cluster: &ClusterSource| {
            let name = if names_clusters { format!(" {}", code(&cluster.name)) } else { String::new() };
            let alias = cluster.alias.as_ref().map(|alias| format!(" for {}", code(alias))).unwrap_or_default();
            let dry_runs =
                if cluster.dry_runs == 0 { "no dry run".into() } else { counted(cluster.dry_runs, "dry run") };
            let doubt = if cluster.confirmed { "" } else { ", not confirmed by the state" };
            format!("the cluster{name}{alias} (Kubernetes {}, {dry_runs}{doubt})", cluster.version)
        };
        let mut parts = vec!["the plan".to_owned()];
        parts.extend((self.charts > 0).then(|| counted(self.charts, "Helm chart")));
        parts.extend((self.policies > 0).then(|| format!("{} of the team's policies", self.policies)));
        parts.extend(self.clusters.iter().map(cluster));
        joined(parts, "and")
    }

    pub fn not_looked_at(&self) -> impl Iterator<Item = &String> {
        self.clusters.iter().flat_map(|cluster| &cluster.not_looked_at)
    }
}

/// What a finding rests on, if that is more than the plan. Ordered from the least to the most direct.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    Chart,
    Cluster,
    DryRun,
}

impl Basis {
    pub fn describe(self) -> &'static str {
        match self {
            Basis::Chart => "from the rendered chart",
            Basis::Cluster => "from the cluster",
            Basis::DryRun => "from a dry run",
        }
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}
