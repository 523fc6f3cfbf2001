//! `better-in-gitops`: the plan changes only images, which a delivery tool does better than Terraform.

use crate::diff::Edit;
use crate::predict::PredictedChange;
use crate::report::Severity;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "better-in-gitops",
    severity: Severity::Note,
    checklist: true,
    summary: "The plan only bumps an application's image.",
    why: "Each application release then needs the state lock and the whole stack's credentials, and Terraform cannot \
          roll the release back.",
    remedy: "Let a delivery tool such as Argo CD or Flux release applications, and keep the platform in Terraform.",
    acceptable: "For platform components, and for teams that release rarely.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let is_image = |edit: &Edit| {
        let mut fields = edit.path.fields().rev();
        matches!((fields.next(), fields.next()), (Some("image"), _) | (Some("tag"), Some("image")))
    };
    let is_bump = |change: &PredictedChange| !change.edits().is_empty() && change.edits().iter().all(is_image);
    let bumps =
        context.with_effect().all(is_bump).then(|| context.with_effect().map(|change| change.resource.block_address()));
    super::note(
        bumps.into_iter().flatten(),
        |blocks| format!("This plan only bumps the image of {blocks}."),
        RULE.remedy,
    )
}

#[cfg(test)]
mod tests {
    use super::{RULE, Severity};
    use crate::tests::support::{TestPlan, deployment, object};

    #[test]
    fn any_other_change_makes_it_more_than_a_release() {
        let web = deployment("web", "", "");
        let bumped = TestPlan::new().update(&web, &web.replace("web:1", "web:2"));
        bumped.fires(RULE.id, Severity::Note, "only bumps");
        bumped.create(&object("v1/ConfigMap", "settings", "")).quiet(RULE.id);
    }
}
