//! A change together with what its apply is predicted to do.

use std::ops::Deref;

use crate::diff::DiffedChange;
use crate::objects::Problem;
use crate::plan::Operation;
use crate::report::Effect;

/// A [`DiffedChange`], to which it dereferences, and its prediction. This is the type that rules read.
pub struct PredictedChange {
    pub(super) change: DiffedChange,
    /// Why the change does not go as planned.
    pub problems: Vec<Problem>,
    /// This starts as the effect that the change has if nothing refuses it. The `apply` rules then correct it.
    pub effect: Effect,
    /// Whether the cluster is altered, which can be true of a change that fails.
    pub reaches_cluster: bool,
    /// The API server has accepted one of its pods in a dry run.
    pub are_pods_admitted: bool,
}

impl PredictedChange {
    /// Whether the apply deletes the old object, even if it then creates it again.
    pub fn loses_old(&self) -> bool {
        let is_replaced = matches!(self.operation, Operation::Replace { .. } | Operation::Readdress);
        let fails_midway = self.effect == Effect::Fails && self.reaches_cluster && is_replaced;
        self.old.is_some() && (matches!(self.effect, Effect::Delete | Effect::Replace) || fails_midway)
    }
}

impl Deref for PredictedChange {
    type Target = DiffedChange;

    fn deref(&self) -> &DiffedChange {
        &self.change
    }
}
