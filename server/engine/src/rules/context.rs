//! What a rule's check is given: the plan, every change in it, and the graph of how the objects rely on each other.

use std::cell::OnceCell;

use super::policy::Results;
use crate::graph::Graph;
use crate::objects::Clusters;
use crate::plan::Plan;
use crate::policy::TeamPolicies;
use crate::predict::PredictedChange;
use crate::report::Effect;
use crate::secrets::Redactor;

pub(crate) struct Context<'a> {
    pub plan: &'a Plan,
    /// Every object of the plan, changed or not, and those that were read from a cluster.
    pub changes: &'a [PredictedChange],
    pub redactor: &'a Redactor,
    pub clusters: &'a Clusters<'a>,
    pub team: Team<'a>,
    graph: OnceCell<Graph<'a>>,
    policy_results: OnceCell<Results>,
}

/// What only the team's own policies need.
#[derive(Clone, Copy)]
pub(crate) struct Team<'a> {
    pub policies: &'a TeamPolicies,
    pub stack: &'a str,
}

impl<'a> Context<'a> {
    pub fn new(
        plan: &'a Plan,
        redactor: &'a Redactor,
        clusters: &'a Clusters<'a>,
        team: Team<'a>,
        changes: &'a [PredictedChange],
    ) -> Self {
        Context { plan, changes, redactor, clusters, team, graph: OnceCell::new(), policy_results: OnceCell::new() }
    }

    pub(super) fn policy_results(&self) -> &Results {
        self.policy_results.get_or_init(|| Results::of(self))
    }

    /// The graph is built on first use.
    pub fn graph(&self) -> &Graph<'a> {
        self.graph.get_or_init(|| Graph::new(self.changes))
    }

    /// The changed objects whose change the cluster sees, or would if it did not fail.
    pub fn with_effect(&self) -> impl Iterator<Item = &'a PredictedChange> + use<'a> {
        self.acted_on().filter(|change| change.effect != Effect::None)
    }

    /// The objects that the apply acts on.
    pub fn acted_on(&self) -> impl Iterator<Item = &'a PredictedChange> + use<'a> {
        self.changes.iter().filter(|change| change.is_acted_on())
    }
}
