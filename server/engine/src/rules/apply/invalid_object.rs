//! `invalid-object`: the API server's validation, or a CRD's, refuses an object. `predict` finds these problems, and
//! this rule reports them.

use crate::objects::ProblemKind;
use crate::report::Severity;
use crate::rules::support::refusal;
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "invalid-object",
    severity: Severity::Danger,
    checklist: false,
    summary: "A new or updated object does not pass the validation of the API server or of its \
              CustomResourceDefinition.",
    why: "Terraform does not validate the object with the API server while it plans, so the error first appears during \
          the apply, which stops halfway. In a replacement, the old object is already deleted by then.",
    remedy: "Correct the field that the finding names.",
    acceptable: "When a mutating webhook corrects the object first, or the cluster runs a different Kubernetes version \
                 than kubeplan assumes. Set your version as `kubernetes_version` in `kubeplan.yml`.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let findings = context.acted_on().flat_map(|change| {
        let found =
            refusal::problems(change, |problem| matches!(problem.kind, ProblemKind::Invalid | ProblemKind::Missing));
        found.map(move |problem| refusal::finding(change, problem))
    });
    findings.collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Effect;
    use crate::report::Severity::{Danger, Note, Warning};
    use crate::tests::support::{TestPlan, autoscaler, definition, deployment, object, service};

    const RULE: &str = super::RULE.id;

    /// `valid` passes, and fails at the field once a part of it is replaced.
    #[track_caller]
    fn refuses(valid: &str, (from, to): (&str, &str), field: &str) {
        let invalid = valid.replacen(from, to, 1);
        TestPlan::new().create(valid).quiet(RULE);
        for plan in [TestPlan::new().create(&invalid), TestPlan::new().update(valid, &invalid)] {
            let path = plan.fires(RULE, Danger, "will fail at apply").path.to_string();
            assert!(path.ends_with(field), "{path} is not {field}");
            assert_eq!(plan.review().changes[0].effect, Effect::Fails);
        }
    }

    #[test]
    fn containers() {
        let cases = [
            ("resources: {requests: {memory: 1024Mi}, limits: {memory: 1Gi}}", ("1024Mi", "1025Mi"), "requests.memory"),
            ("resources: {limits: {memory: 1Gi}}", ("1Gi", "1GB"), "limits.memory"),
            ("ports: [{name: metrics-export1, containerPort: 80}]", ("export1", "exporter"), "name"),
            ("ports: [{containerPort: 65535}]", ("65535", "65536"), "containerPort"),
            ("imagePullPolicy: Never", ("Never", "never"), "imagePullPolicy"),
            ("env: [{name: A, value: '1'}]", ("'1'", "1"), "value"),
            ("env: [{name: A, value: '', valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]", ("''", "b"), "env[A]"),
            (
                "readinessProbe: {tcpSocket: {port: 80}, successThreshold: 2}",
                ("readiness", "liveness"),
                "successThreshold",
            ),
            ("securityContext: {privileged: false, allowPrivilegeEscalation: false}", ("false", "true"), "Escalation"),
        ];
        for (container, edit, field) in cases {
            refuses(&deployment("web", container, ""), edit, field);
        }
    }

    #[test]
    fn pods_and_workloads() {
        let mounted = deployment("web", "volumeMounts: [{name: conf, mountPath: /a}]", "volumes: [{name: conf}]");
        refuses(&mounted, ("{name: conf}", "{name: config}"), "volumeMounts[conf].name");
        let web = deployment("web", "", "restartPolicy: Always, tolerations: [{key: a, operator: Equal, value: b}]");
        refuses(&web, ("Always", "Never"), "restartPolicy");
        refuses(&web, ("Equal", "Exists"), "value");
        refuses(&web, ("{labels: {app: web", "{labels: {app: shop"), "template.metadata.labels");
        refuses(&web, ("{labels: {", "{labels: {version: 1.0+build, "), "version");
        refuses(&web, ("replicas: 2", "strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 0%}}"), "rollingUpdate");
        let job = "jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}";
        let nightly = object("batch/v1/CronJob", "a", &format!("spec: {{schedule: '0 23 * * MON-FRI', {job}}}"));
        refuses(&nightly, ("23", "24"), "schedule");
    }

    #[test]
    fn services_ingresses_autoscalers_budgets_and_roles() {
        refuses(&service("web", "name: a}, {port: 81, name: b"), (", name: b", ""), "ports[1].name");
        refuses(&service("web", "targetPort: 8080"), ("targetPort: 8080", "nodePort: 30080"), "nodePort");
        let backend = "backend: {service: {name: web, port: {number: 80}}}";
        let rules = format!(
            "spec: {{rules: [{{host: '*.example.com', http: {{paths: [{{path: /a, pathType: Prefix, {backend}}}]}}}}]}}"
        );
        let ingress = object("networking.k8s.io/v1/Ingress", "web", &rules);
        refuses(&ingress, ("*.example", "a.*.example"), "host");
        refuses(&ingress, ("path: /a", "path: a"), "path");
        refuses(&autoscaler("web", 12), ("minReplicas: 12", "minReplicas: 13"), "maxReplicas");
        let budget = object("policy/v1/PodDisruptionBudget", "web", "spec: {minAvailable: 1}");
        refuses(&budget, ("minAvailable", "maxUnavailable: 1, minAvailable"), "spec");
        let role = object(
            "rbac.authorization.k8s.io/v1/Role",
            "a:b",
            "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]",
        );
        refuses(&role, ("apiGroups: [''], ", ""), "apiGroups");
    }

    #[test]
    fn a_default_that_stays_in_the_live_object_is_explained() {
        let web = deployment("web", "", "");
        let plan = TestPlan::new().update(&web, &web.replace("replicas: 2", "strategy: {type: Recreate}"));
        plan.quiet(RULE);
        let finding = plan.with("change/after/server_side_apply", json!(true)).fires(RULE, Danger, "rollingUpdate");
        assert!(finding.remedy.contains("The code does not set it"));
    }

    #[test]
    fn a_replacement_fails_after_the_delete() {
        let web = deployment("web", "", "");
        let plan = TestPlan::new().replace(&web, &web.replace("replicas: 2", "replicas: -1"));
        plan.fires(RULE, Danger, "The old object is already deleted by then");
        let change = &plan.review().changes[0];
        assert_eq!((change.effect, change.reaches_cluster), (Effect::Fails, true));
    }

    #[test]
    fn unknown_values_and_already_stored_values_raise_nothing() {
        let mounted = deployment("web", "volumeMounts: [{name: conf, mountPath: /a}]", "");
        let unknown = json!({"spec": {"template": {"spec": {"volumes": true}}}});
        let plan = TestPlan::new().update_manifest(&deployment("web", "", ""), &mounted);
        plan.fires(RULE, Danger, "`conf`");
        plan.with("change/after_unknown", json!({"manifest": unknown, "object": unknown})).quiet(RULE);
        TestPlan::new().update(&mounted, &mounted.replace("web:1", "web:2")).quiet(RULE);
    }

    #[test]
    fn a_value_that_depends_on_a_cluster_setting_only_may_fail() {
        let exposed = service("web", "nodePort: 8080").replace("spec: {", "spec: {type: NodePort, ");
        TestPlan::new().create(&exposed).fires(RULE, Warning, "may fail");
    }

    #[test]
    fn an_imported_stateful_set_may_already_have_its_strategy() {
        let side = |strategy| {
            let spec = json!([{"update_strategy": strategy}]);
            json!({"metadata": [{"name": "db", "namespace": "shop"}], "spec": spec, "wait_for_rollout": true})
        };
        let (before, after) = (side(json!([])), side(json!([{"type": "OnDelete"}])));
        let change = json!({"actions": ["update"], "before": before, "after": after});
        let plan = TestPlan::new().resource("kubernetes_stateful_set_v1.db", change);
        plan.fires(RULE, Danger, "will fail");
        plan.clone().with("change/importing", json!({"id": "shop/db"})).fires(RULE, Warning, "may fail");
        plan.with("change/before/wait_for_rollout", json!(null)).fires(RULE, Warning, "may fail");
    }

    #[test]
    fn a_crd_may_keep_preserving_unknown_fields_but_not_start_to() {
        let pruning = definition("");
        let preserving = pruning.replace("scope:", "preserveUnknownFields: true, scope:");
        TestPlan::new().update(&pruning, &preserving).fires(RULE, Danger, "cannot be `true`");
        TestPlan::new().update(&preserving, &preserving.replace("plural:", "shortNames: [v], plural:")).quiet(RULE);
    }

    #[test]
    fn the_teams_version_decides_where_versions_differ() {
        let plan = TestPlan::new().create(&deployment("web", "env: [{name: 1st, value: a}]", ""));
        plan.fires(RULE, Note, "1.31 and earlier");
        plan.clone().config("kubernetes_version: '1.31'").fires(RULE, Danger, "will fail");
        plan.config("kubernetes_version: '1.32'").quiet(RULE);

        let plan =
            TestPlan::new().create(&object("policy/v1beta1/PodDisruptionBudget", "web", "spec: {minAvailable: 1}"));
        plan.fires(RULE, Warning, "1.25 and later");
        plan.clone().config("kubernetes_version: '1.25'").fires(RULE, Danger, "will fail");
        plan.config("kubernetes_version: '1.24'").quiet(RULE);
    }
}
