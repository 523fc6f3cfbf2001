//! Turns the problems that `predict` finds in a change into sentences and findings.

use crate::objects::{Doubt, Problem};
use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::{Route, Severity, code};
use crate::rules::RawFinding;

/// More problems than this in one object usually have one cause, so the rest are left out.
const MAX_FINDINGS: usize = 5;

/// The change's problems that pass the test, certain ones first.
pub fn problems(change: &PredictedChange, test: impl Fn(&Problem) -> bool) -> impl Iterator<Item = &Problem> {
    let mut found: Vec<&Problem> = change.problems.iter().filter(|problem| test(problem)).collect();
    found.sort_by_key(|problem| problem.doubt.is_some());
    found.into_iter().take(MAX_FINDINGS)
}

/// ``` `spec.replicas` cannot be `-1` ```, without a full stop.
pub fn describe(problem: &Problem) -> String {
    let place = if problem.path.is_empty() { "The object".into() } else { code(&problem.path) };
    format!("{place} {}", problem.description)
}

pub fn severity(problem: &Problem, if_certain: Severity) -> Severity {
    match problem.doubt {
        None | Some(Doubt::OneOfSeveral) => if_certain,
        Some(Doubt::Possible) => Severity::Warning,
        Some(Doubt::Remote) => Severity::Note,
    }
}

pub fn finding(change: &PredictedChange, problem: &Problem) -> RawFinding {
    let verb = if problem.doubt.is_none() { "will" } else { "may" };
    let deletes_first = matches!(change.operation, Operation::Replace { create_first: false } | Operation::Readdress);
    let headline = match change.label() {
        label if deletes_first => format!("{label} is deleted, and creating it again {verb} fail"),
        label => format!("{label} {verb} fail at apply"),
    };
    let versions = match (problem.since, problem.until) {
        (Some(first), _) => format!(" Kubernetes 1.{first} and later refuse this."),
        (_, Some(last)) => format!(" Kubernetes 1.{last} and earlier refuse this."),
        _ => String::new(),
    };
    let aftermath = match change.route {
        _ if problem.doubt == Some(Doubt::OneOfSeveral) => {
            " The apply fails at whichever of these objects is applied last."
        }
        _ if problem.doubt.is_some() => "",
        _ if deletes_first => " The old object is already deleted by then, and nothing replaces it.",
        Route::Helm => " The whole Helm release fails as a result.",
        _ => "",
    };
    let finding =
        RawFinding::new(change, format!("{headline}. {}.{versions}{aftermath}", describe(problem)), &problem.fix)
            .at(problem.path.clone())
            .resting_on(problem.rests_on)
            .severity(severity(problem, Severity::Danger));
    if problem.doubt.is_none() { finding.fails(deletes_first) } else { finding }
}
