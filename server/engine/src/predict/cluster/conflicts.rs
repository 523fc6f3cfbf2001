//! Finds the conflicts of a server-side apply in the live object's `managedFields`, for a review without dry runs.

use super::request::field_manager;
use crate::diff::DiffedChange;
use crate::kube::quantity::Quantity;
use crate::objects::providers::kubectl::managed_fields;
use crate::objects::{Doubt, Problem, ProblemKind};
use crate::predict::Prediction;
use crate::report::{Basis, code};
use crate::value::{Value, find};

pub fn correct(prediction: &mut Prediction, change: &DiffedChange, live: &Value) {
    let (managers, new) = (live.at("metadata.managedFields"), change.after());
    let Some(own) = field_manager(change).filter(|own| !own.is_forcing && !managers.is_empty()) else { return };
    let found = managed_fields::conflicts(live, new, managers, own.name).into_iter().filter_map(|conflict| {
        let [live, new] = [live, new].map(|side| find(side, &conflict.path));
        let is_same = |live: &Value, new: &Value| {
            live.scalar_text() == new.scalar_text()
                || Quantity::of(live).is_some_and(|it| Some(it) == Quantity::of(new))
        };
        // The API server fills defaults into a list or a map, so only a scalar certainly differs.
        let scalars = live.zip(new).filter(|(live, new)| live.scalar_text().is_some() && new.scalar_text().is_some());
        if scalars.is_some_and(|(live, new)| is_same(live, new)) {
            return None;
        }
        let description =
            format!("has another value in the cluster, and the field manager {} owns it", code(&conflict.manager));
        let is_certain = scalars.is_some() && !conflict.may_be_handed_over;
        let problem = Problem::new(ProblemKind::Conflict, conflict.path, description, own.conflict_fix);
        Some(problem.resting_on(Basis::Cluster).doubted((!is_certain).then_some(Doubt::Possible)))
    });
    let found: Vec<Problem> = found.collect();
    // A Secret's data may not have been read.
    if !found.is_empty() || !change.is("", "Secret") {
        prediction.problems.retain(|it| it.kind != ProblemKind::Conflict || found.is_empty() && it.doubt.is_none());
    }
    prediction.problems.extend(found);
}
