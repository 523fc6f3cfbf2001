use super::{Context, Draft, Rule, refusal};
use crate::foresee::Sort;
use crate::report::Severity;

pub static RULE: Rule = Rule {
    id: "invalid-object",
    severity: Severity::Danger,
    checklist: false,
    summary: "An object that is created or updated breaks the API server's validation, or that of its definition.",
    why: "Terraform does not ask the server while it plans, so the apply is the first to find out, and stops halfway. \
          In a replacement the old object has been deleted by then.",
    remedy: "Correct the field that the finding names.",
    acceptable: "When a mutating webhook corrects the object first, or the cluster runs another version than kubeplan \
                 assumes. State yours as `kubernetes_version` in the configuration.",
    check,
};

fn check(context: &Context<'_>) -> Vec<Draft> {
    let findings = context.changed().flat_map(|subject| {
        let found = refusal::objections(subject, |objection| matches!(objection.sort, Sort::Invalid | Sort::Missing));
        found.map(move |objection| refusal::draft(subject, objection))
    });
    findings.collect()
}
