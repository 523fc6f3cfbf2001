//! What the engine asks to have rendered: each side of a Helm release, as the provider hands it to Helm.

use serde_json::Value as Json;

pub struct ReleaseRequest {
    pub address: String,
    pub purpose: Purpose,
    /// The deployed release. `None` for an install.
    pub old: Option<Release>,
    /// `None` for an uninstall, and for a release that does not change.
    pub new: Option<Release>,
    /// What Helm has really installed, if the job has read that from the cluster.
    pub installed: Option<super::cluster::InstalledRelease>,
    /// The minor version from the cluster, or else from the team's configuration.
    pub stated_kubernetes_version: Option<u32>,
    /// The APIs are the cluster's own, and no other release in the plan can add one.
    pub has_exact_apis: bool,
    /// The minor version to render for.
    pub kubernetes_version: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The plan installs, upgrades, replaces or uninstalls the release.
    Change,
    /// The release stays as it is, but the plan changes objects that the release's objects may rely on.
    Neighbour,
    /// The release stays as it is. If its chart is a local one, the chart may have been edited all the same.
    LocalEdits,
}

#[derive(Clone)]
pub struct Release {
    pub name: String,
    pub namespace: String,
    pub chart: ChartSource,
    /// 1 for an install.
    pub revision: i64,
    /// When the old side was deployed, in seconds since 1970.
    pub deployed_at: Option<i64>,
    /// The merged values. As in the provider, a number from `set` is an integer, and a number from a file is a float.
    pub values: Json,
    /// JSON pointers to the hidden values.
    pub hidden: Vec<(String, Hiding)>,
    /// JSON pointers to the values that are known only after apply. They are `null` in `values`.
    pub unknown: Vec<String>,
    /// Some values are missing from `values`, and even their keys are unknown.
    pub is_partial: bool,
    /// Under `reuse_values`, the chart gets the defaults of the deployed version in place of its own.
    pub reuses_defaults: bool,
    /// The APIs that the cluster is known to serve, as in `apps/v1` and `apps/v1/Deployment`.
    pub api_versions: Vec<String>,
    /// The version of Helm that is built into the provider.
    pub helm_version: &'static str,
    pub post_renderer: Option<PostRenderer>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hiding {
    Secret,
    /// The value is in a document that Terraform marks as a whole, so it is probably harmless itself.
    InMarkedDocument,
}

/// The attributes of `helm_release` that say where its chart is.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct ChartSource {
    /// Empty if the plan does not hold it.
    pub chart: String,
    pub repository: Option<String>,
    /// A version or a range. `None` means the newest.
    pub version: Option<String>,
    /// Pre-releases count for the newest version.
    pub devel: bool,
    pub username: Option<String>,
    pub password: Option<String>,
    pub pass_credentials: bool,
    pub ca_file: Option<String>,
    pub cert_file: Option<String>,
    pub key_file: Option<String>,
    pub dependency_update: bool,
    /// The provider's `repository_config_path`.
    pub repository_config: Option<String>,
    /// The provider's `registry_config_path`.
    pub registry_config: Option<String>,
}

#[derive(Clone, PartialEq, Eq)]
pub struct PostRenderer {
    /// Empty if the program or an argument is known only after apply.
    pub program: String,
    pub arguments: Vec<String>,
}
