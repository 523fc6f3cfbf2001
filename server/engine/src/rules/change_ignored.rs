use super::{Context, Draft, Rule, refusal};
use crate::foresee::Sort;
use crate::report::{Effect, Severity};

pub static RULE: Rule = Rule {
    id: "change-ignored",
    severity: Severity::Warning,
    checklist: false,
    summary: "Terraform plans a change that never reaches the object: the provider leaves it out, or the server undoes it.",
    why: "The apply reports success while the cluster keeps the old value, so the code no longer says what runs. A \
          typed resource then shows the same change in every later plan.",
    remedy: "Make the change in the way that the finding names, or recreate the object.",
    acceptable: "When the object has been changed by hand already, and the code is only catching up.",
    check,
};

fn check(context: &Context<'_>) -> Vec<Draft> {
    let findings = context.changed().filter(|subject| subject.effect != Effect::Fails).flat_map(|subject| {
        refusal::objections(subject, |objection| objection.sort == Sort::Ignored).map(move |objection| {
            let share = if subject.effect == Effect::None { "the change" } else { "a part of the change" };
            let (label, fault) = (subject.label(), refusal::fault(objection));
            let message = format!("{label} silently does not get {share}. {fault}. The apply succeeds all the same.");
            Draft::new(subject, message, &objection.fix).at(objection.path.clone())
        })
    });
    findings.collect()
}
