//! What a provider's own attributes say about an object, apart from its old and new state.

use std::sync::Arc;

use super::kubectl::hashes::LiveHashes;
use super::kubectl::managed_fields::Conflict;
use crate::value::Value;

#[derive(Debug, Clone, Default)]
pub struct ProviderFacts {
    /// `kubectl_manifest` only.
    pub hashes: Option<LiveHashes>,
    /// For an imported `kubectl_manifest`: the fields that a server-side apply would take from other field managers.
    pub conflicts: Vec<Conflict>,
    /// Helm's `force_update`: each object of the release is sent whole, with a PUT, changed or not.
    pub is_put: bool,
    /// kubeplan was asked to render the release's chart. Terraform's own output then shows none of its objects.
    pub is_rendered: bool,
    /// The chart uses `lookup` on objects outside the release, so a field that seems random may keep its value.
    pub looks_outside: bool,
    /// A whole entry of the release's `values` or `set` is known only after apply, and a render has to do without it.
    pub has_unknown_layers: bool,
    /// A rollback goes through the old objects in order, and fails at the first that the failed upgrade meant to remove.
    /// This object is that one, comes after it, or is new.
    pub outlasts_rollback: bool,
    /// The names of the claims that are hooks, and that Helm deletes and creates again in this upgrade.
    pub recreated_claims: Arc<[String]>,
    /// Helm waited until the release's objects were ready.
    pub was_awaited: bool,
    /// The release's last operation did not succeed, so its old manifest may never have reached the cluster.
    pub retry: Option<Retry>,
    /// In a retry, the new or removed values of the keys that the failed revision did not change.
    pub untried_values: Arc<[Value]>,
    /// For a Helm release and each of its objects, if the release's name is known.
    pub release: Option<Arc<OwnRelease>>,
    /// The chart has hooks, which may create objects that the release does not list.
    pub has_hooks: bool,
    /// The group and kind of each CRD that Helm installs from the chart's `crds/` folder in this apply.
    pub installed_kinds: Arc<[(String, String)]>,
}

/// The Helm release that an object belongs to.
#[derive(Debug)]
pub struct OwnRelease {
    pub name: String,
    pub namespace: String,
    pub takes_ownership: bool,
}

/// How a Helm upgrade relates to the failed one before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    /// It makes the same change again.
    Repeats,
    /// It keeps everything that the failed upgrade changed, and changes more.
    Extends,
    /// It goes back to the values that last succeeded.
    Undoes,
    Differs,
}
