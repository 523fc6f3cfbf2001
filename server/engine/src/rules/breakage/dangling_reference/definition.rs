//! Finds custom resources that their changed CRD no longer serves or accepts.

use crate::graph::{Graph, Node};
use crate::objects::{Problem, ProblemKind};
use crate::plan::Operation;
use crate::predict;
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Path, Severity, code};
use crate::rules::RawFinding;
use crate::rules::support::refusal;
use crate::rules::support::wording::singular_or_plural;

/// More problems than this usually have one cause, so the rest are left out.
const MAX_FINDINGS: usize = 5;

pub fn findings(graph: &Graph<'_>, change: &PredictedChange) -> Vec<RawFinding> {
    let is_changed = change.kind() == "CustomResourceDefinition"
        && change.operation == Operation::Update
        && change.changes("spec.versions");
    let Some(crd) = graph.after.node(change).filter(|_| is_changed) else { return Vec::new() };
    let mut objects = graph.after.members(crd);
    objects.retain(|object| matches!(object.change.operation, Operation::Keep | Operation::Update));
    let is_unserved = |object: &&Node| {
        [change.before(), change.after()].map(|side| predict::serves(side, object.body)) == [Some(true), Some(false)]
    };
    let (unserved, served): (Vec<&Node>, Vec<&Node>) = objects.into_iter().partition(is_unserved);

    let mut problems: Vec<(Problem, Vec<String>)> = Vec::new();
    for object in served {
        // Problems that the object's own change causes are reported with that change.
        let is_already_reported = |problem: &Problem| object.change.problems.iter().any(|own| own.path == problem.path);
        for problem in
            predict::newly_refused(change, object.body).into_iter().filter(|problem| !is_already_reported(problem))
        {
            match problems
                .iter_mut()
                .find(|(first, _)| first.kind == problem.kind && first.path.fields().eq(problem.path.fields()))
            {
                Some((_, labels)) if labels.last() == Some(&object.label()) => {}
                Some((_, labels)) => labels.push(object.label()),
                None => problems.push((problem, vec![object.label()])),
            }
        }
    }
    let of_schema =
        problems.into_iter().take(MAX_FINDINGS).map(|(problem, labels)| schema_finding(change, &problem, labels));
    unserved_version_finding(change, &unserved)
        .into_iter()
        .chain(of_schema)
        .map(|finding| finding.at(Path::dotted("spec.versions")))
        .collect()
}

fn unserved_version_finding(crd: &PredictedChange, objects: &[&Node<'_>]) -> Option<RawFinding> {
    let labels: Vec<String> = objects.iter().map(|object| object.label()).collect();
    let message = format!(
        "{} {} written as {}, which {} no longer serves. Terraform and other clients of that API version can then \
         neither read nor change {}.",
        listed(labels.iter().cloned()),
        singular_or_plural(labels.len(), "is", "are"),
        code(objects.first()?.body.get("apiVersion")),
        crd.label(),
        singular_or_plural(labels.len(), "it", "them"),
    );
    let remedy =
        "Move the objects to a version that is still served, and stop serving the old version in a later apply.";
    Some(RawFinding::new(crd, message, remedy).naming(labels))
}

fn schema_finding(crd: &PredictedChange, problem: &Problem, labels: Vec<String>) -> RawFinding {
    let (objects, owner, count) = (listed(labels.iter().cloned()), crd.label(), labels.len());
    let (message, severity) = match problem.kind {
        ProblemKind::UnknownField { .. } => (
            format!(
                "{objects} {} {}, which this plan removes from {owner}. The API server drops the value without an \
                 error.",
                singular_or_plural(count, "sets", "set"),
                code(&problem.path),
            ),
            Severity::Danger,
        ),
        _ => (
            format!(
                "{objects} no longer {} {owner}. {}. A stored object stays as it is, but the API server refuses to \
                 create it again or to update that field.",
                singular_or_plural(count, "satisfies", "satisfy"),
                refusal::describe(problem),
            ),
            Severity::Warning,
        ),
    };
    let finding =
        RawFinding::new(crd, message, "Update the objects to fit the new schema, in this apply or an earlier one.");
    finding.severity(severity).naming(labels).naming([problem.path.to_string()])
}

#[cfg(test)]
mod tests {
    use crate::report::Severity::{Danger, Warning};
    use crate::tests::support::{TestPlan, definition, object};

    const RULE: &str = "dangling-reference";
    const SPEC: &str = "properties: {size: {type: integer}, tier: {type: string}}";

    fn changed(from: &str, to: &str) -> TestPlan {
        let vault = object("example.com/v1/Vault", "cards", "spec: {size: 3}");
        TestPlan::new().update(&definition(SPEC), &definition(SPEC).replace(from, to)).keep(&vault)
    }

    #[test]
    fn removing_what_an_unchanged_object_uses_is_reported() {
        changed("served: true", "served: false").fires(
            RULE,
            Danger,
            "Vault `shop/cards` is written as `example.com/v1`",
        );
        changed("size: {type: integer}, ", "").fires(RULE, Danger, "sets `spec.size`, which this plan removes");
        changed("properties: {size", "required: [tier], properties: {size").fires(
            RULE,
            Warning,
            "`spec.tier` is required",
        );
        changed("type: integer", "type: integer, maximum: 2").fires(RULE, Warning, "cannot be `3`");
    }

    #[test]
    fn unused_and_defaulted_fields_raise_nothing() {
        changed(", tier: {type: string}", "").quiet(RULE);
        changed("tier: {type: string}}", "tier: {type: string, default: a}}, required: [tier]").quiet(RULE);
    }
}
