use super::immutable_selector::is_about_selector;
use super::{Context, Draft, Rule, refusal};
use crate::foresee::Sort;
use crate::plan::Operation;
use crate::report::Severity;
use crate::subject::Subject;

pub static RULE: Rule = Rule {
    id: "immutable-field",
    severity: Severity::Danger,
    checklist: false,
    summary: "An update changes a field that Kubernetes, or a custom resource's definition, does not let change.",
    why: "Terraform plans it as an update in place, and the API server refuses it. The apply stops halfway, with \
          everything that depends on the object left undone.",
    remedy: "Undo the change, or create the object under a new name and remove the old one. `-replace` also works \
             where the object may be gone for a moment and holds no data.",
    acceptable: "When it only may fail, and you know that the cluster is in the state that allows it: a bound claim \
                 whose class can expand, or a suspended Job that has never started.",
    check,
};

fn check(context: &Context<'_>) -> Vec<Draft> {
    let findings = |subject: &Subject| -> Vec<Draft> {
        let found = refusal::objections(subject, |it| it.sort == Sort::Immutable && !is_about_selector(subject, it));
        found.map(|objection| refusal::draft(subject, objection)).collect()
    };
    context.changed().filter(|subject| subject.operation == Operation::Update).flat_map(findings).collect()
}
