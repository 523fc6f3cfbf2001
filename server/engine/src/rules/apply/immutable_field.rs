//! `immutable-field`: an update changes a field that cannot change. A workload's selector has its own rule,
//! `immutable-selector`.

use super::immutable_selector::is_about_selector;
use crate::objects::ProblemKind;
use crate::plan::Operation;
use crate::predict::PredictedChange;
use crate::report::Severity;
use crate::rules::support::refusal;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "immutable-field",
    severity: Severity::Danger,
    checklist: false,
    summary: "An update changes a field that Kubernetes or a CustomResourceDefinition makes immutable.",
    why: "Terraform plans an in-place update, and the API server refuses it. The apply stops halfway, and skips \
          everything that depends on the object.",
    remedy: "Undo the change, or create the object under a new name and remove the old one. `-replace` also works if \
             the object holds no data and can be absent for a moment.",
    acceptable: "When the finding says \"may fail\", and you know that the cluster's state allows the change. Examples \
                 are a bound claim whose StorageClass allows expansion, and a suspended Job that has never started.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let findings = |change: &PredictedChange| -> Vec<RawFinding> {
        let found = refusal::problems(change, |problem| {
            problem.kind == ProblemKind::Immutable && !is_about_selector(change, problem)
        });
        found.map(|problem| refusal::finding(change, problem)).collect()
    };
    // A create is an update if it takes over an object that exists.
    let may_update = |change: &&PredictedChange| matches!(change.operation, Operation::Update | Operation::Create);
    context.acted_on().filter(may_update).flat_map(findings).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Effect;
    use crate::report::Severity::{Danger, Note, Warning};
    use crate::tests::support::{TestPlan, object};

    const RULE: &str = super::RULE.id;
    const CLAIM: &str = "spec: {accessModes: [ReadWriteOnce], storageClassName: fast, volumeName: a, resources: {requests: {storage: 2Gi}}}";
    const JOB: &str = "spec: {parallelism: 1, completions: 1, template: {spec: {restartPolicy: Never, nodeSelector: {pool: a}, containers: [{name: a, image: 'a:1'}]}}}";
    const POD: &str =
        "spec: {activeDeadlineSeconds: 60, tolerations: [{key: a}], containers: [{name: a, image: 'a:1', args: [x]}]}";

    fn edited(typed: &str, fields: &str, from: &str, to: &str) -> TestPlan {
        assert!(fields.contains(from));
        TestPlan::new().update(&object(typed, "a", fields), &object(typed, "a", &fields.replace(from, to)))
    }

    #[test]
    fn each_refused_edit_has_a_near_miss_that_passes() {
        let binding = "roleRef: {kind: Role, name: view}, subjects: [{kind: User, name: ann}]";
        let service = "spec: {type: ClusterIP, clusterIP: 10.0.0.1, ports: [{port: 80}]}";
        let cases = [
            (
                "v1/ConfigMap",
                "immutable: true, data: {k: v}",
                ("k: v", "k: w"),
                "data",
                ("data", "binaryData: {}, data"),
            ),
            (
                "v1/Secret",
                "type: Opaque, data: {k: YQ==}",
                ("Opaque", "example.com/a"),
                "type",
                ("type: Opaque", "immutable: true"),
            ),
            ("rbac.authorization.k8s.io/v1/RoleBinding", binding, ("view", "edit"), "roleRef", ("ann", "bob")),
            ("v1/Service", service, ("10.0.0.1", "10.0.0.2"), "spec.clusterIP", ("type: ClusterIP", "type: NodePort")),
            ("v1/PersistentVolumeClaim", CLAIM, ("2Gi", "1Gi"), "spec.resources.requests.storage", ("2Gi", "2048Mi")),
            ("batch/v1/Job", JOB, ("a:1", "a:2"), "spec.template", ("parallelism: 1", "parallelism: 2")),
            ("v1/Pod", POD, ("[x]", "[z]"), "spec.containers[a].args", ("a:1", "a:2")),
            ("v1/Pod", POD, ("60", "90"), "spec.activeDeadlineSeconds", ("60", "30")),
            ("v1/Pod", POD, ("{key: a}", "{key: b}"), "spec.tolerations", ("{key: a}", "{key: a}, {key: b}")),
        ];
        for (typed, fields, refused, path, taken) in cases {
            let plan = edited(typed, fields, refused.0, refused.1);
            assert_eq!(plan.fires(RULE, Danger, "will fail").path.to_string(), path);
            assert_eq!(plan.review().changes[0].effect, Effect::Fails);
            edited(typed, fields, taken.0, taken.1).quiet(RULE);
        }
    }

    #[test]
    fn a_claim_grows_only_if_its_class_lets_it() {
        let [small, large] =
            ["2Gi", "3Gi"].map(|size| object("v1/PersistentVolumeClaim", "a", &CLAIM.replace("2Gi", size)));
        let grown = TestPlan::new().update_manifest(&small, &large);
        let class = |more: &str| object("storage.k8s.io/v1/StorageClass", "fast", &format!("provisioner: a, {more}"));
        grown.fires(RULE, Note, "may fail");
        grown.clone().keep(&class("")).fires(RULE, Danger, "does not allow expansion");
        grown.keep(&class("allowVolumeExpansion: true")).quiet(RULE);
    }

    #[test]
    fn a_suspended_job_may_still_be_placed() {
        edited("batch/v1/Job", JOB, "pool: a", "pool: b").fires(RULE, Danger, "will fail");
        edited("batch/v1/Job", &JOB.replace("parallelism: 1", "suspend: true"), "pool: a", "pool: b")
            .fires(RULE, Note, "may fail");
    }

    #[test]
    fn a_field_that_the_server_may_drop_only_may_fail() {
        edited("batch/v1/Job", JOB, "nodeSelector", "hostnameOverride: a, nodeSelector")
            .fires(RULE, Warning, "may fail");
        let overridden = JOB.replace("nodeSelector", "hostnameOverride: a, nodeSelector");
        edited("batch/v1/Job", &overridden, "Override: a", "Override: b").fires(RULE, Warning, "may fail");
    }

    #[test]
    fn an_unknown_value_only_may_fail() {
        let class = object("scheduling.k8s.io/v1/PriorityClass", "a", "value: 1");
        let unknown = json!({"manifest": {"value": true}, "object": {"value": true}});
        let plan = TestPlan::new().update_manifest(&class, &class).with("change/after_unknown", unknown);
        plan.fires(RULE, Warning, "may fail");
        assert_eq!(plan.review().changes[0].effect, Effect::Update);
    }

    #[test]
    fn what_only_old_versions_refuse_is_certain_for_a_stated_one() {
        let plan = edited("storage.k8s.io/v1/CSIDriver", "spec: {podInfoOnMount: false}", "false", "true");
        plan.fires(RULE, Note, "1.28 and earlier");
        plan.clone().config("kubernetes_version: '1.28'").fires(RULE, Danger, "will fail");
        plan.config("kubernetes_version: '1.29'").quiet(RULE);
    }

    #[test]
    fn a_crd_validation_rule_is_quoted_unless_it_cannot_be_evaluated() {
        let moved = |rule: &str| {
            let region =
                format!("{{type: string, x-kubernetes-validations: [{{rule: '{rule}', message: it stays put}}]}}");
            let schema =
                format!("{{type: object, properties: {{spec: {{type: object, properties: {{region: {region}}}}}}}}}");
            let spec = format!(
                "spec: {{group: example.com, names: {{kind: Vault, plural: vaults}}, versions: [{{name: v1, schema: {{openAPIV3Schema: {schema}}}}}]}}"
            );
            let definition = object("apiextensions.k8s.io/v1/CustomResourceDefinition", "vaults.example.com", &spec);
            edited("example.com/v1/Vault", "spec: {region: north}", "north", "south").keep(&definition)
        };
        moved("self == oldSelf").fires(RULE, Danger, "it stays put");
        for rule in ["size(self) == size(oldSelf)", "newFunction(self) == oldSelf", "self == == oldSelf"] {
            moved(rule).quiet(RULE);
        }
    }
}
