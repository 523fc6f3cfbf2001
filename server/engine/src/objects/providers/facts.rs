//! What a provider's own attributes say of an object, beside its two sides.

use std::rc::Rc;

use super::kubectl::hashes::LiveHashes;
use super::kubectl::managed_fields::Conflict;
use crate::value::Value;

#[derive(Debug, Clone, Default)]
pub struct ProviderFacts {
    /// `kubectl_manifest` only.
    pub hashes: Option<LiveHashes>,
    /// Where `kubectl_manifest` imports the object: what a server-side apply would take from others.
    pub conflicts: Vec<Conflict>,
    /// Helm's `force_update`: each object of the release is sent whole, with a PUT, changed or not.
    pub is_put: bool,
    /// kubeplan was asked to render the release's chart. Terraform's own output then shows none of its objects.
    pub is_rendered: bool,
    /// The chart uses `lookup` on objects outside the release, so a field that seems random may keep its value.
    pub looks_outside: bool,
    /// Helm waited until the release's objects were ready.
    pub was_awaited: bool,
    /// The release's last operation did not succeed, so its old manifest may never have reached the cluster.
    pub retry: Option<Retry>,
    /// In a retry, the new values of the keys that the failed revision did not change.
    pub untried_values: Rc<[Value]>,
}

/// How an upgrade stands to the one that failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Retry {
    Repeats,
    /// It keeps all that the failed one changed, and changes more.
    Extends,
    /// It goes back to the values that last succeeded.
    Undoes,
    Differs,
}
