//! Finds objects that Helm's `force_update` cannot send whole, because the API server has filled in an immutable field.

use crate::diff::DiffedChange;
use crate::objects::{Doubt, Problem, ProblemKind};
use crate::report::Path;

const FIX: &str = "Remove `force_update = true`, so that Helm patches only what changes.";

/// `seems_bound` is whether the plan's other objects show that a claim is bound.
pub fn problem(change: &DiffedChange, seems_bound: impl FnOnce() -> bool) -> Option<Problem> {
    let lacks = |dotted| change.after().at(dotted).is_null() || change.after().at(dotted).as_str() == Some("");
    let (field, filled, doubt) = match (change.group(), change.kind()) {
        _ if !change.provider_facts.is_put => return None,
        ("", "Pod") if lacks("spec.serviceAccountName") && lacks("spec.serviceAccount") => {
            ("spec.serviceAccountName", "when it creates the Pod", None)
        }
        ("", "PersistentVolumeClaim") if lacks("spec.volumeName") => {
            let is_bound = change.provider_facts.was_awaited || seems_bound();
            ("spec.volumeName", "once the claim is bound", (!is_bound).then_some(Doubt::Possible))
        }
        ("batch", "Job") if lacks("spec.selector") => ("spec.selector", "when it creates the Job", None),
        ("", "Pod") if lacks("spec.nodeName") => ("spec.nodeName", "once the Pod is scheduled", Some(Doubt::Possible)),
        _ => return None,
    };
    let description = format!(
        "is set by the API server {filled}, and is immutable. With `force_update = true`, Helm sends the whole object \
         without this field"
    );
    Some(Problem::new(ProblemKind::Immutable, Path::dotted(field), description, FIX).doubted(doubt))
}
