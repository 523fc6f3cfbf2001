//! Corrects the plan's own prediction with what the cluster says.
//!
//! `preconditions` finds by reading whether the object's kind, namespace and name allow the write. `request` builds the
//! request that the provider sends, and `dry_run` has the API server judge it. `refusal` reads the server's answer, and
//! `same_plan` knows which other changes may remove its cause. `pods` tries a workload's pod. `node_ports` and `conflicts`
//! find by reading what a dry run passes, or what it would find if it were allowed.

mod conflicts;
mod dry_run;
mod message;
mod node_ports;
mod pods;
mod preconditions;
mod refusal;
mod request;
mod same_plan;

use super::{PlanContext, Prediction};
use crate::diff::DiffedChange;
use crate::objects::{ClusterView, Clusters, Lookup, ProblemKind};
use crate::plan::{Configuration, Operation};
use crate::report::Route;
use crate::secrets::Redactor;
use preconditions::Namespace;
use same_plan::SamePlan;

const ADOPTED: &str = "The cluster already has this object, and the apply takes it over.";

/// One cluster, and what the plan does in it.
pub struct LiveCluster<'a> {
    view: &'a ClusterView<'a>,
    same_plan: SamePlan<'a>,
    redactor: &'a Redactor,
}

impl<'a> LiveCluster<'a> {
    pub fn new(
        view: &'a ClusterView<'a>,
        clusters: &Clusters<'_>,
        changes: &'a [DiffedChange],
        code: &'a Configuration,
        redactor: &'a Redactor,
    ) -> Self {
        let aliases: Vec<_> = clusters.aliases_of(view).collect();
        LiveCluster { view, same_plan: SamePlan::new(changes, &aliases, code), redactor }
    }

    fn note_untried(&self, change: &DiffedChange, reason: &'static str) {
        if self.view.cluster.allows_dry_runs {
            self.view.note_untried(change.label(), reason);
        }
    }

    /// For a change that writes an object.
    pub(super) fn correct(&self, prediction: &mut Prediction, change: &DiffedChange, context: &PlanContext) {
        // A token is asked of a ServiceAccount, and is no object of its own.
        if change.kind() == "TokenRequest"
            || change.resource.resource_type.starts_with("kubernetes_default_service_account")
        {
            return;
        }
        let Some(api) = self.view.api_of(change.after()) else {
            return preconditions::unserved(self, change, prediction);
        };
        let namespace = preconditions::namespace(self, change, ClusterView::namespace_of(api, change, change.latest()));
        let live = match &namespace {
            Namespace::Unusable(problem) => return prediction.problems.extend(problem.clone()),
            Namespace::New => Lookup::Absent,
            Namespace::Existing => self.view.live(change),
        };
        if let Some(problem) = preconditions::of_name(self, change, live) {
            prediction.problems.retain(|problem| !problem.would_refuse());
            return prediction.problems.push(problem);
        }
        if let Some(live) = live.found().filter(|_| matches!(change.operation, Operation::Create | Operation::Update)) {
            let is_adopted = change.operation == Operation::Create;
            prediction.cluster_notes.extend(is_adopted.then(|| ADOPTED.to_owned()));
            prediction.problems.extend(preconditions::being_deleted(live));
            conflicts::correct(prediction, change, live);
        }
        node_ports::correct(self, prediction, change);
        let is_defined = preconditions::is_built_in_or_defined(self, api);
        if !self.view.cluster.allows_dry_runs {
            return;
        }
        if context.crd_of(change).is_some_and(|crd| crd.is_acted_on() && crd.changes("spec")) {
            return self.note_untried(change, "this plan changes the CRD");
        }
        if !is_defined {
            // An aggregated API server is free to ignore `dryRun`.
            return self.note_untried(change, "no readable CRD defines the kind");
        }
        dry_run::of_write(self, prediction, change, api, live, matches!(namespace, Namespace::New));
    }

    /// The problems of a Helm release itself, and of deleting the old object.
    pub(super) fn add_other_problems(&self, prediction: &mut Prediction, change: &DiffedChange) {
        if change.route == Route::HelmRelease {
            let problem = preconditions::of_release(self, change).or_else(|| preconditions::of_revision(self, change));
            return prediction.problems.extend(problem);
        }
        if change.new.is_some() && change.after().get("apiVersion").as_str().is_none() {
            self.note_untried(change, request::UNKNOWN_VALUES);
        }
        if let Some(problem) = dry_run::of_delete(self, change) {
            // The create of a replacement is never reached.
            prediction.problems.retain(|problem| !problem.would_refuse() || problem.kind == ProblemKind::Immutable);
            prediction.problems.push(problem);
        }
    }
}

/// Reads each deleted object too, for what it holds now: a node port, or a share of a quota.
pub fn cluster_of<'a, 'v>(change: &DiffedChange, clusters: &'v Clusters<'a>) -> Option<&'v ClusterView<'a>> {
    let view = (change.is_acted_on() && change.route != Route::Other).then(|| clusters.of(change))??;
    if change.operation == Operation::Delete {
        view.live(change);
    }
    Some(view)
}
