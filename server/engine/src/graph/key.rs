//! The key by which the graph looks an object up: its cluster, group, kind, namespace and name.

use crate::objects::ObjectState;
use crate::predict::PredictedChange;
use crate::report::{ObjectName, Route};

/// The cluster of a deleted object whose provider the plan does not name. No provider alias can have this name.
pub(super) const ANY_CLUSTER: &str = "?";

/// A part that the object does not have is empty.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Key<'a> {
    pub cluster: &'a str,
    pub group: &'a str,
    pub kind: &'a str,
    pub namespace: &'a str,
    pub name: &'a str,
}

impl<'a> Key<'a> {
    /// The group and kind that the graph gives to Helm releases.
    pub const RELEASE: (&'static str, &'static str) = ("helm.sh", "Release");

    pub fn of(change: &PredictedChange, state: &'a ObjectState) -> Self {
        let ObjectName { cluster, group, kind, namespace, name } = &state.name;
        let part = |part: &'a Option<String>| part.as_deref().unwrap_or_default();
        let (group, kind) = if change.route == Route::HelmRelease { Key::RELEASE } else { (part(group), part(kind)) };
        let cluster = if change.resource.cluster.is_uncertain { ANY_CLUSTER } else { part(cluster) };
        Key { cluster, group, kind, namespace: part(namespace), name: part(name) }
    }

    /// The key of another object in the same cluster and namespace.
    pub fn sibling(self, (group, kind): (&'a str, &'a str), name: &'a str) -> Self {
        Key { group, kind, name, ..self }
    }

    /// The key of a cluster-scoped object in the same cluster.
    pub fn cluster_scoped(self, group_and_kind: (&'a str, &'a str), name: &'a str) -> Self {
        Key { namespace: "", ..self.sibling(group_and_kind, name) }
    }

    pub fn is(self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group == group
    }

    pub fn in_any_cluster(self) -> Self {
        Key { cluster: ANY_CLUSTER, ..self }
    }

    pub fn may_share_cluster(self, other: Key<'_>) -> bool {
        self.cluster == other.cluster || self.cluster == ANY_CLUSTER || other.cluster == ANY_CLUSTER
    }

    pub fn to_name(self) -> ObjectName {
        let part = |part: &str| (!part.is_empty() && part != ANY_CLUSTER).then(|| part.to_owned());
        ObjectName {
            cluster: part(self.cluster),
            group: Some(self.group.to_owned()),
            kind: part(self.kind),
            namespace: part(self.namespace),
            name: part(self.name),
        }
    }
}
