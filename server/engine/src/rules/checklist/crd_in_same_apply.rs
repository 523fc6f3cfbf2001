//! `crd-in-same-apply`: one Terraform state manages both a CRD and custom resources of its kind.

use crate::report::{Effect, Route, Severity};
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "crd-in-same-apply",
    severity: Severity::Note,
    checklist: true,
    summary: "One state holds both a CRD and objects of its kind.",
    why: "`kubernetes_manifest` cannot plan an object until its CRD is in the cluster, so the state cannot be applied \
          to a new cluster. Other resource types can try to create the object before the CRD is established.",
    remedy: "Install CRDs from a separate state, or in a separate apply.",
    acceptable: "When the objects use `kubectl_manifest`, with a `depends_on` for the CRD.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let after = &context.graph().after;
    let definitions = after.of_kind("CustomResourceDefinition").filter(|definition| {
        after.members(definition).iter().any(|object| {
            let are_new = definition.change.effect == Effect::Create && object.change.effect == Effect::Create;
            object.change.route == Route::Manifest
                || are_new && object.change.resource.address != definition.change.resource.address
        })
    });
    let names = definitions.map(|definition| definition.key.name.to_owned());
    super::note(names, |names| format!("This state installs {names} along with objects of that kind."), RULE.remedy)
}

#[cfg(test)]
mod tests {
    use super::{RULE, Severity};
    use crate::tests::support::{TestPlan, object};

    #[test]
    fn a_definition_and_its_object_are_created_together() {
        let definition = object(
            "apiextensions.k8s.io/v1/CustomResourceDefinition",
            "vaults.example.com",
            "spec: {group: example.com, scope: Namespaced, names: {kind: Vault, plural: vaults}, versions: [{name: v1, \
             served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}",
        );
        let vault = object("example.com/v1/Vault", "cards", "");
        TestPlan::new().create(&definition).create(&vault).fires(RULE.id, Severity::Note, "`vaults.example.com`");
        TestPlan::new().keep(&definition).create(&vault).quiet(RULE.id);
    }
}
