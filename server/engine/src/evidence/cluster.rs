//! What the engine asks of a cluster, and what the cluster answers.
//!
//! [`crate::clusters_to_ask`] says which clusters a plan changes, and the `kubeplan-cluster` crate connects to each.
//! [`crate::cluster_questions`] then says what the review still wants to know. An answer can raise further questions, so
//! the two take turns until none is left. Requests and answers hold secrets in clear, so none can be printed.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::Missing;

/// A provider's alias, which stands for a cluster. `None` is the provider without one.
pub type Alias = Option<String>;

/// One cluster that the plan changes.
pub struct ClusterRequest {
    pub alias: Alias,
    pub providers: Vec<ProviderSettings>,
    /// Objects of the Terraform state. A cluster that has none of them is another cluster.
    pub state_objects: Vec<StateObject>,
    pub releases: Vec<StateRelease>,
}

/// How one provider block says to connect.
pub struct ProviderSettings {
    /// `kubernetes`, `kubectl` or `helm`.
    pub provider: String,
    /// By the attribute's name. `None` for an attribute that is set to something that the plan does not show.
    pub attributes: BTreeMap<String, Option<Json>>,
    /// The block may set further attributes. One reference hides the whole `kubernetes` object of helm 3.x.
    pub is_partial: bool,
}

pub struct StateObject {
    pub api_version: String,
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    /// The state of a `kubernetes_manifest` has none.
    pub uid: Option<String>,
}

pub struct StateRelease {
    pub address: String,
    pub namespace: String,
    pub name: String,
    pub revision: i64,
    /// In seconds since 1970.
    pub first_deployed: Option<i64>,
    pub is_changed: bool,
}

/// What is known of one cluster so far.
#[derive(Default)]
pub struct Cluster {
    /// The kubeconfig's context, or else the server's host.
    pub name: String,
    /// The API server's address. It is only compared, and never shown.
    pub server: String,
    /// The minor version of Kubernetes. `None` if the cluster was not reached, or is not the plan's.
    pub version: Option<u32>,
    /// Why the cluster gave no answers, or stopped giving them.
    pub missing: Option<Missing>,
    /// The cluster has an object or a release of the Terraform state.
    pub is_confirmed: bool,
    pub allows_dry_runs: bool,
    /// Each group's preferred version comes first.
    pub apis: Vec<Api>,
    /// Groups whose kinds the API server could not list.
    pub unlisted_groups: Vec<String>,
    /// By the address of the `helm_release`.
    pub releases: BTreeMap<String, InstalledRelease>,
    /// Sentences on what could not be read while connecting.
    pub not_looked_at: Vec<String>,
    pub answers: BTreeMap<Question, Answer>,
}

impl Cluster {
    /// The name alone does not tell, because two kubeconfigs can each have a context called `default`.
    pub fn is_same_as(&self, other: &Cluster) -> bool {
        self.name == other.name && self.server == other.server
    }
}

/// One kind in one version.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Api {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub is_namespaced: bool,
}

impl Api {
    pub fn group(&self) -> &str {
        self.api_version.rsplit_once('/').unwrap_or_default().0
    }
}

/// What Helm has stored of a release.
#[derive(Clone)]
pub struct InstalledRelease {
    /// The objects of the revision that the Terraform state names.
    pub manifest: String,
    /// The objects of the last revision that succeeded, if that is an earlier one. Helm patches from those.
    pub last_successful_manifest: Option<String>,
    /// The chart may have put a random or a looked-up value into the objects.
    pub may_hold_unmarked_secrets: bool,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Question {
    pub api: Api,
    /// `None` for a cluster-scoped kind, and for a list over all namespaces.
    pub namespace: Option<String>,
    pub action: Action,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    Get { name: String, detail: Detail },
    List { detail: Detail, filter: Filter },
    DryRun(Write),
}

/// How much of an object is needed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Detail {
    Metadata,
    /// The object, with an empty string for each value of a Secret or a ConfigMap.
    WithoutValues,
    Whole,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Filter {
    None,
    Labels(String),
    /// Only shortens the list. An API server that does not know the field may leave it out.
    Fields(String),
}

/// A request that the apply sends. Each `body` is JSON.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Write {
    Create { body: String, refuses_unknown_fields: bool },
    Replace { name: String, body: String },
    MergePatch { name: String, body: String },
    Apply { name: String, body: String, field_manager: String, force: bool },
    Delete { name: String },
}

pub enum Answer {
    /// One object, or the items of a list. `has_more` is set if the list was cut short.
    Objects { items: Vec<Json>, has_more: bool },
    /// The API server's `Status`.
    Error { code: u16, status: Json },
    /// The question could not be sent, or got no answer in time.
    None,
}

impl Answer {
    pub fn message(&self) -> &str {
        match self {
            Answer::Error { status, .. } => status["message"].as_str().unwrap_or_default(),
            _ => "",
        }
    }

    /// Whether the API server refuses the identity that asks, which says nothing about the identity that applies.
    pub fn is_denied_to_caller(&self) -> bool {
        const WORDS: [&str; 4] = [
            "\" cannot ",
            "is attempting to grant RBAC permissions not currently held",
            "must have cluster-admin privileges",
            "an ownerReference refers to a resource you can't",
        ];
        let message = self.message();
        matches!(self, Answer::Error { code: 403, .. })
            && !message.contains(" denied ")
            && (message.is_empty() || WORDS.iter().any(|words| message.contains(words)))
    }
}

#[cfg(test)]
mod tests {
    use super::Cluster;

    #[test]
    fn contexts_of_one_name_on_two_servers_are_two_clusters() {
        let on = |server: &str| Cluster { name: "default".into(), server: server.into(), ..Cluster::default() };
        assert!(on("https://east").is_same_as(&on("https://east")));
        assert!(!on("https://east").is_same_as(&on("https://west")));
    }
}
