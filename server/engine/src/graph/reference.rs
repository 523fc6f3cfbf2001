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

/// The part of the target that is used.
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
    /// Reads the target into environment variables.
    Reads,
    Mounts,
    /// Mounts the target with `subPath`, which the kubelet never refreshes.
    MountsSubPath,
    RunsAs,
    PullsWith,
    RoutesTo,
    Calls,
    Secures,
    Scales,
    Binds,
    Grants,
    /// An operator creates the target, and deletes it along with this object.
    Produces,
    /// An operator creates the target, and keeps it when this object is deleted.
    Issues,
    /// A controller keeps the target as this object describes it.
    Manages,
    Uses,
}

impl Relation {
    pub fn verb(self) -> &'static str {
        match self {
            Relation::Reads => "reads",
            Relation::Mounts | Relation::MountsSubPath => "mounts",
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

/// What happens to the referring object when the target is missing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Optional,
    /// The object stays up, and does not do its job.
    Degrades,
    Breaks,
}
