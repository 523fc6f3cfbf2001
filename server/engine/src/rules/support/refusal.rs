//! Puts what the API server refuses into words.

use crate::objects::{Doubt, Objection, Subject};
use crate::plan::Operation;
use crate::report::{Route, Severity, code};
use crate::rules::Draft;

/// An object with more faults than this has one cause for them.
const MOST_FINDINGS: usize = 5;

/// The subject's objections that pass the test, certain ones first.
pub fn objections(subject: &Subject, test: impl Fn(&Objection) -> bool) -> impl Iterator<Item = &Objection> {
    let mut found: Vec<&Objection> = subject.objections.iter().filter(|objection| test(objection)).collect();
    found.sort_by_key(|objection| objection.doubt.is_some());
    found.into_iter().take(MOST_FINDINGS)
}

/// ``` `spec.replicas` cannot be `-1` ```, without a full stop.
pub fn fault(objection: &Objection) -> String {
    let place = if objection.path.is_empty() { "The object".into() } else { code(&objection.path) };
    format!("{place} {}", objection.problem)
}

pub fn severity(objection: &Objection, if_certain: Severity) -> Severity {
    match objection.doubt {
        None | Some(Doubt::OneOfSeveral) => if_certain,
        Some(Doubt::Possible) => Severity::Warning,
        Some(Doubt::Remote) => Severity::Note,
    }
}

pub fn draft(subject: &Subject, objection: &Objection) -> Draft {
    let verb = if objection.doubt.is_none() { "will" } else { "may" };
    let deletes_first = matches!(subject.operation, Operation::Replace { create_first: false } | Operation::Readdress);
    let headline = match subject.label() {
        label if deletes_first => format!("{label} is deleted, and creating it again {verb} fail"),
        label => format!("{label} {verb} fail at apply"),
    };
    let versions = match (objection.since, objection.until) {
        (Some(first), _) => format!(" Kubernetes refuses that from version 1.{first} on."),
        (_, Some(last)) => format!(" Kubernetes refuses that up to version 1.{last}."),
        _ => String::new(),
    };
    let aftermath = match subject.route {
        _ if objection.doubt == Some(Doubt::OneOfSeveral) => " The apply fails at whichever of them comes last.",
        _ if objection.doubt.is_some() => "",
        _ if deletes_first => " The old object is gone by then, and nothing takes its place.",
        Route::Helm => " That fails the whole release.",
        _ => "",
    };
    let draft = Draft::new(subject, format!("{headline}. {}.{versions}{aftermath}", fault(objection)), &objection.fix)
        .at(objection.path.clone())
        .severity(severity(objection, Severity::Danger));
    if objection.doubt.is_none() { draft.fails(deletes_first) } else { draft }
}
