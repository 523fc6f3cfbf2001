//! Explains why Terraform replaces a resource, for Kubernetes objects and cloud resources alike.

use super::wording::singular_or_plural;
use crate::objects::ProblemKind;
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Path, Route, code};

/// The fields whose change forces the replacement.
pub fn forcing_fields(change: &PredictedChange) -> Vec<Path> {
    let is_identity = |path: &&Path| path.is_within("metadata.name") || path.is_within("metadata.namespace");
    match &change.forcing_paths[..] {
        [] => change.edits().iter().map(|edit| &edit.path).filter(is_identity).cloned().collect(),
        forcing_paths => forcing_paths.to_vec(),
    }
}

/// A sentence on why the resource is replaced, and one on how to avoid the replacement.
pub fn cause(change: &PredictedChange) -> (String, &'static str) {
    let unchanged = if change.edits().is_empty() { " None of the resource's fields change." } else { "" };
    let fields = forcing_fields(change);
    match change.resource.reason.as_str() {
        "replace_because_tainted" => (
            format!("The resource is tainted, which usually means that its creation failed or timed out.{unchanged}"),
            "If the resource is healthy, run `terraform untaint`.",
        ),
        "replace_by_request" => {
            (format!("The plan was made with `-replace`.{unchanged}"), "Plan again without `-replace`.")
        }
        "replace_by_triggers" => (
            format!("A value in `replace_triggered_by` changes.{unchanged}"),
            "To restart pods without downtime, put the trigger's value in a pod annotation instead.",
        ),
        _ if change.setting("force_new").is_true() && fields.is_empty() => (
            "With `force_new = true`, any change to the YAML replaces the object.".into(),
            match change.problems.iter().any(|problem| problem.kind == ProblemKind::Immutable) {
                true => {
                    "Kubernetes would refuse this change as an in-place update, so undo the change if you do not need \
                     it."
                }
                false => "Remove `force_new`, because Kubernetes would accept this change as an in-place update.",
            },
        ),
        _ if fields.is_empty() => (
            "The plan does not say what forces the replacement.".into(),
            "Look for the cause in Terraform's own plan output.",
        ),
        _ => {
            let verb = singular_or_plural(fields.len(), "forces", "force");
            let noun = singular_or_plural(fields.len(), "change", "changes");
            let (who, remedy) = match is_possible_in_place(change) {
                true => (
                    ", but only in the provider: Kubernetes would accept an in-place update",
                    "Make the same change with `kubectl` first, so that the next plan has nothing to replace.",
                ),
                false => ("", "Undo the change that forces the replacement if you do not need it."),
            };
            (format!("The {noun} to {} {verb} the replacement{who}.", listed(fields.iter().map(code))), remedy)
        }
    }
}

/// Whether Kubernetes would accept the change as an update, so that only the provider forces the replacement.
fn is_possible_in_place(change: &PredictedChange) -> bool {
    change.route == Route::Typed
        && !change.is_renamed()
        && !change.edits().is_empty()
        && change.problems.is_empty()
        && !change.changes("metadata.generateName")
        && !["CertificateSigningRequest", "TokenRequest"].contains(&change.kind())
}
