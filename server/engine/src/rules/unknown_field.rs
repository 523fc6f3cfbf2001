use super::{Context, Draft, Rule, refusal};
use crate::foresee::{Objection, Sort};
use crate::report::Severity;
use crate::subject::Subject;

pub static RULE: Rule = Rule {
    id: "unknown-field",
    severity: Severity::Danger,
    checklist: false,
    summary: "An object has a field that its kind does not have, usually by a slip of indentation.",
    why: "The API server drops the field and the apply succeeds, so the setting silently has no effect. With \
          server-side apply it refuses the whole object.",
    remedy: "Move the field to where it belongs. When a template splices in `yamlencode` output, wrap it in `indent`, \
             or use `jsonencode`.",
    acceptable: "When the cluster runs a newer Kubernetes that has the field. Such findings say \"may\".",
    check,
};

fn check(context: &Context<'_>) -> Vec<Draft> {
    let findings = context.changed().flat_map(|subject| {
        let found = refusal::objections(subject, |objection| matches!(objection.sort, Sort::UnknownField { .. }));
        found.map(move |objection| finding(subject, objection))
    });
    findings.collect()
}

fn finding(subject: &Subject, objection: &Objection) -> Draft {
    if objection.sort == (Sort::UnknownField { is_refused: true }) {
        return refusal::draft(subject, objection);
    }
    let verb = if objection.doubt.is_none() { "has" } else { "may have" };
    let (label, fault) = (subject.label(), refusal::fault(objection));
    let message = format!(
        "{label} gets a field that {verb} no effect. {fault}. The API server drops what it does not know, without an error."
    );
    Draft::new(subject, message, &objection.fix).at(objection.path.clone()).severity(Severity::Warning)
}
