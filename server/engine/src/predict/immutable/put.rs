//! Objects that cannot be sent whole, because the server has filled in fields that may not change.

use crate::objects::{Doubt, Objection, Sort, Subject};
use crate::report::Path;

const FIX: &str = "Remove `force_update = true`, so that Helm patches only what changes.";

/// `seems_bound` is whether the plan's other objects show that a claim is bound.
pub fn objection(subject: &Subject, seems_bound: impl FnOnce() -> bool) -> Option<Objection> {
    let lacks = |dotted| subject.after().at(dotted).is_null() || subject.after().at(dotted).as_str() == Some("");
    let (field, filled, doubt) = match (subject.group(), subject.kind()) {
        _ if !subject.circumstances.is_put => return None,
        ("", "Pod") if lacks("spec.serviceAccountName") && lacks("spec.serviceAccount") => {
            ("spec.serviceAccountName", "when it creates the Pod", None)
        }
        ("", "PersistentVolumeClaim") if lacks("spec.volumeName") => {
            let is_bound = subject.circumstances.was_awaited || seems_bound();
            ("spec.volumeName", "once the claim is bound", (!is_bound).then_some(Doubt::Possible))
        }
        ("batch", "Job") if lacks("spec.selector") => ("spec.selector", "when it creates the Job", None),
        ("", "Pod") if lacks("spec.nodeName") => ("spec.nodeName", "once the Pod is scheduled", Some(Doubt::Possible)),
        _ => return None,
    };
    let problem = format!(
        "is set by the server {filled} and is immutable, but `force_update = true` sends the object without it"
    );
    Some(Objection::new(Sort::Immutable, Path::dotted(field), problem, FIX).doubted(doubt))
}
