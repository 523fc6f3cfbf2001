//! A CRD that changes under objects which stay as they are.

use crate::graph::{Graph, Node};
use crate::objects::{Problem, ProblemKind};
use crate::plan::Operation;
use crate::predict;
use crate::predict::PredictedChange;
use crate::report::{Path, Severity, code};
use crate::rules::RawFinding;
use crate::rules::support::refusal;
use crate::rules::support::wording::{agreeing, listed};

/// A change with more faults than this has one cause for them.
const MOST_FINDINGS: usize = 5;

pub fn findings(graph: &Graph<'_>, change: &PredictedChange) -> Vec<RawFinding> {
    let is_changed = change.kind() == "CustomResourceDefinition"
        && change.operation == Operation::Update
        && change.changes("spec.versions");
    let Some(definition) = graph.after.node(change).filter(|_| is_changed) else { return Vec::new() };
    let mut objects = graph.after.members(definition);
    objects.retain(|object| matches!(object.change.operation, Operation::Keep | Operation::Update));
    let is_unserved = |object: &&Node| {
        [change.before(), change.after()].map(|side| predict::serves(side, object.body)) == [Some(true), Some(false)]
    };
    let (unserved, served): (Vec<&Node>, Vec<&Node>) = objects.into_iter().partition(is_unserved);

    let mut faults: Vec<(Problem, Vec<String>)> = Vec::new();
    for object in served {
        // An object's own edits are judged with the object.
        let is_judged = |fault: &Problem| object.change.problems.iter().any(|own| own.path == fault.path);
        for fault in predict::newly_refused(change, object.body).into_iter().filter(|fault| !is_judged(fault)) {
            match faults
                .iter_mut()
                .find(|(first, _)| first.kind == fault.kind && first.path.fields().eq(fault.path.fields()))
            {
                Some((_, labels)) if labels.last() == Some(&object.label()) => {}
                Some((_, labels)) => labels.push(object.label()),
                None => faults.push((fault, vec![object.label()])),
            }
        }
    }
    let of_schema = faults.into_iter().take(MOST_FINDINGS).map(|(fault, labels)| of_schema(change, &fault, labels));
    of_version(change, &unserved)
        .into_iter()
        .chain(of_schema)
        .map(|finding| finding.at(Path::dotted("spec.versions")))
        .collect()
}

fn of_version(definition: &PredictedChange, objects: &[&Node<'_>]) -> Option<RawFinding> {
    let labels: Vec<String> = objects.iter().map(|object| object.label()).collect();
    let message = format!(
        "{} {} written as {}, which {} no longer serves. Terraform, and every other client of that version, can then \
         neither read nor change {}.",
        listed(labels.iter().cloned()),
        agreeing(labels.len(), "is", "are"),
        code(objects.first()?.body.get("apiVersion")),
        definition.label(),
        agreeing(labels.len(), "it", "them"),
    );
    let remedy = "Move the objects to a version that stays, and stop serving this one in a later apply.";
    Some(RawFinding::new(definition, message, remedy).naming(labels))
}

fn of_schema(definition: &PredictedChange, fault: &Problem, labels: Vec<String>) -> RawFinding {
    let (objects, owner, count) = (listed(labels.iter().cloned()), definition.label(), labels.len());
    let (message, severity) = match fault.kind {
        ProblemKind::UnknownField { .. } => (
            format!(
                "{objects} {} {}, which this plan removes from {owner}. The server drops the value without an error.",
                agreeing(count, "sets", "set"),
                code(&fault.path),
            ),
            Severity::Danger,
        ),
        _ => (
            format!(
                "{objects} no longer {} {owner}. {}. What is stored stays, but it cannot be created again, and an \
                 update to that part is refused.",
                agreeing(count, "satisfies", "satisfy"),
                refusal::fault(fault),
            ),
            Severity::Warning,
        ),
    };
    let finding = RawFinding::new(definition, message, "Change the objects first, or in this same apply.");
    finding.severity(severity).naming(labels).naming([fault.path.to_string()])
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
    fn what_an_unchanged_object_uses_is_missed() {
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
    fn what_it_does_not_use_or_gets_by_default_is_not() {
        changed(", tier: {type: string}", "").quiet(RULE);
        changed("tier: {type: string}}", "tier: {type: string, default: a}}, required: [tier]").quiet(RULE);
    }
}
