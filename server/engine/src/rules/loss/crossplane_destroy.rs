//! `crossplane-destroy`: deleting a Crossplane object also destroys the cloud resources that it manages.

use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::Severity;
use crate::report::listed;
use crate::rules::support::crossplane::{self, Module, setting};
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "crossplane-destroy",
    severity: Severity::Danger,
    checklist: false,
    summary: "Deleting a Crossplane Workspace, managed resource or claim destroys cloud resources.",
    why: "The plan shows only that one small Kubernetes object is deleted. But the object's `deletionPolicy` is \
          `Delete` by default, so Crossplane then destroys the database or bucket that the object manages.",
    remedy: "To keep the cloud resources, set `deletionPolicy: Orphan` in a separate apply, and delete the object \
             afterwards.",
    acceptable: "When you intend to destroy the cloud resources. If the object's policy orphans them, the finding is \
                 only a note.",
    check,
};

/// Fields that only claims and composite resources have.
const COMPOSED: [&str; 5] = [
    "compositionRef",
    "compositionSelector",
    "compositeDeletePolicy",
    "crossplane.compositionRef",
    "crossplane.compositionSelector",
];

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    context.acted_on().filter(|change| change.loses_old()).filter_map(destroyed).collect()
}

fn destroyed(change: &PredictedChange) -> Option<RawFinding> {
    let old = change.old.as_ref()?;
    let is_managed = !old.body.at("spec.forProvider").is_null();
    if !is_managed && COMPOSED.iter().all(|field| setting(old, field).is_null()) {
        return None;
    }
    let module = Module::of(&old.body);
    let which = match listed(module.addresses().iter().map(|address| module.name(address))) {
        _ if !is_managed => "the cloud resources that it composes".to_owned(),
        names if !names.is_empty() => format!("its cloud resources ({names})"),
        _ if crossplane::is_workspace(change) => "all of its module's cloud resources".to_owned(),
        _ => "the resources that it manages outside the cluster".to_owned(),
    };
    let (label, doing) = (
        crate::objects::label(&old.name),
        if change.operation == Operation::Delete { "Deleting" } else { "Replacing" },
    );
    let is_orphan = setting(old, "deletionPolicy").as_str() == Some("Orphan");
    // Policies that name `Delete` override `deletionPolicy`.
    let names_delete =
        setting(old, "managementPolicies").items().iter().any(|policy| policy.as_str() == Some("Delete"));
    if is_orphan && !names_delete || !crossplane::may(old, "Delete") {
        let why = if is_orphan { "`deletionPolicy` is `Orphan`" } else { "`managementPolicies` leave out `Delete`" };
        let message = format!("{doing} {label} leaves {which} in place, unmanaged. Its {why}.");
        return Some(
            RawFinding::new(change, message, "Nothing, if something else will manage the cloud resources.")
                .severity(Severity::Note),
        );
    }
    let why = match old.body.at("spec.deletionPolicy").is_null() {
        _ if !is_managed => "A composed resource survives only if its own policy orphans it.",
        _ if names_delete => "Its `managementPolicies` include `Delete`.",
        true => "It sets no `deletionPolicy`, and the default is `Delete`.",
        false => "Its `deletionPolicy` is `Delete`.",
    };
    Some(RawFinding::new(change, format!("{doing} {label} destroys {which}. {why}"), RULE.remedy))
}

#[cfg(test)]
mod tests {
    use crate::report::Severity::{Danger, Note};
    use crate::tests::support::{TestPlan, object};

    const RULE: &str = super::RULE.id;

    fn bucket(policy: &str) -> String {
        object(
            "s3.aws.upbound.io/v1beta1/Bucket",
            "exports",
            &format!("spec: {{forProvider: {{region: north}}, {policy}}}"),
        )
    }

    #[test]
    fn the_policy_before_the_change_decides() {
        TestPlan::new().delete(&bucket("")).fires(RULE, Danger, "the default is `Delete`");
        TestPlan::new().delete(&bucket("deletionPolicy: Orphan")).fires(RULE, Note, "unmanaged");
        TestPlan::new().delete(&bucket("managementPolicies: [Observe]")).fires(RULE, Note, "leave out `Delete`");
        TestPlan::new().replace(&bucket(""), &bucket("deletionPolicy: Orphan")).fires(RULE, Danger, "Replacing");
    }

    #[test]
    fn a_claim_takes_what_it_composes() {
        let claim = object("example.com/v1/Postgres", "db", "spec: {compositionSelector: {matchLabels: {a: b}}}");
        TestPlan::new().delete(&claim).fires(RULE, Danger, "composes");
    }

    #[test]
    fn updates_and_other_custom_resources_destroy_nothing() {
        TestPlan::new().update(&bucket(""), &bucket("deletionPolicy: Orphan")).quiet(RULE);
        TestPlan::new().delete(&object("example.com/v1/Voucher", "spring", "spec: {percent: 5}")).quiet(RULE);
    }
}
