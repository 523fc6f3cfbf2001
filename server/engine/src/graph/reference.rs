//! A reference from one object to another: what it names, how it uses the target, and what happens without the target.

use super::Key;
use crate::value::Value;

#[derive(Debug, Clone, Copy)]
pub struct Reference<'a> {
    pub target: Key<'a>,
    pub part: Part<'a>,
    pub relation: Relation,
    pub need: Need,
}

/// What of the target is used.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Part<'a> {
    Whole,
    /// A key of a ConfigMap or Secret.
    Entry(&'a Value),
    /// A Service's port, by number or name.
    Port(&'a Value),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Relation {
    /// Into the environment.
    Reads,
    Mounts,
    /// With `subPath`, which the kubelet never refreshes.
    MountsCopy,
    RunsAs,
    PullsWith,
    RoutesTo,
    Calls,
    Secures,
    Scales,
    Binds,
    Grants,
    /// An operator makes the target, and removes it along with this object.
    Produces,
    /// An operator makes the target, and leaves it behind.
    Issues,
    /// A controller keeps the target as this object describes it.
    Manages,
    Uses,
}

impl Relation {
    pub fn verb(self) -> &'static str {
        match self {
            Relation::Reads => "reads",
            Relation::Mounts | Relation::MountsCopy => "mounts",
            Relation::RunsAs => "runs as",
            Relation::PullsWith => "pulls images with",
            Relation::RoutesTo => "routes to",
            Relation::Calls => "calls",
            Relation::Secures => "serves TLS with",
            Relation::Scales => "scales",
            Relation::Binds => "binds",
            Relation::Grants => "grants",
            Relation::Produces | Relation::Issues => "produces",
            Relation::Manages => "manages",
            Relation::Uses => "uses",
        }
    }
}

/// What happens without the target.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Optional,
    /// The object stays up, and does not do its job.
    Degrades,
    Breaks,
}
