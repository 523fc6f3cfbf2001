//! `scheduling-change`: a workload's scheduling constraints change, and the plan cannot show whether any node meets
//! them.

use crate::kube::workload::Pods;
use crate::predict::PredictedChange;
use crate::report::listed;
use crate::report::{Severity, code};
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "scheduling-change",
    severity: Severity::Note,
    checklist: false,
    summary: "A node selector, affinity, toleration or spread constraint moves a workload's pods.",
    why: "The plan does not list the cluster's nodes. If no node fits, the new pods stay pending.",
    remedy: "Check that matching nodes exist and have room for the pods.",
    acceptable: "When matching nodes exist and have room.",
    check,
};

const FIELDS: [&str; 6] =
    ["nodeSelector", "affinity", "tolerations", "topologySpreadConstraints", "nodeName", "schedulerName"];

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    context.with_effect().filter_map(moved).collect()
}

fn moved(change: &PredictedChange) -> Option<RawFinding> {
    let field_of =
        |edit: &crate::diff::Edit| FIELDS.into_iter().find(|field| edit.path.fields().any(|own| own == *field));
    let edits = || change.edits().iter().filter(|edit| edit.variation.is_none());
    let mut fields: Vec<&str> = edits().filter_map(field_of).collect();
    let pods = Pods::of(change.after()).filter(|_| !fields.is_empty())?;
    fields.dedup();
    let path = edits().find(|edit| field_of(edit).is_some() && edit.path.starts_with(&pods.path("spec")))?.path.clone();
    let selector = pods.spec().get("nodeSelector");
    let needs = match fields.contains(&"nodeSelector") {
        true if selector.is_empty() => " The pods no longer need any node label.".to_owned(),
        true => format!(" The pods now need nodes with all of the labels {}.", code(selector)),
        false => String::new(),
    };
    let message = format!(
        "The pods of {} may move to other nodes, because of the change to {}.{needs}",
        change.label(),
        listed(fields.into_iter().map(code))
    );
    Some(RawFinding::new(change, message, RULE.remedy).at(path))
}

#[cfg(test)]
mod tests {
    use crate::report::Severity::Note;
    use crate::tests::support::{TestPlan, deployment};

    const RULE: &str = super::RULE.id;

    #[test]
    fn a_changed_placement_is_a_note_and_a_first_one_is_not() {
        let placed = |pod: &str| deployment("web", "", pod);
        let (one, two) = (placed("nodeSelector: {pool: a}"), placed("nodeSelector: {pool: a, arch: arm64}"));
        TestPlan::new().update(&one, &two).fires(RULE, Note, "`{arch: arm64, pool: a}`");
        TestPlan::new().update(&placed(""), &placed("tolerations: [{operator: Exists}]")).fires(
            RULE,
            Note,
            "`tolerations`",
        );
        TestPlan::new().create(&two).quiet(RULE);
        TestPlan::new().update(&one, &one.replace("web:1", "web:2")).quiet(RULE);
    }
}
