//! Tests the team's own policies. `in_plan` tests those that the plan holds.

mod in_plan;

use serde_json::json;

use crate::Config;
use crate::check::{Acknowledgement, Seen, Stack};
use crate::report::Severity::{Danger, Note, Warning};
use crate::report::{Effect, Finding};
use crate::tests::support::{TestPlan, config_map, definition, deployment, namespace, object, service};

const RULE: &str = "policy/ours";
const OUR_IMAGES: &str = "object.spec.template.spec.containers.all(c, c.image.startsWith('ours/'))";

/// `covered` is such as `apps/deployments CREATE,UPDATE`, and `more` is YAML for the rest of the spec.
fn policy(covered: &str, expression: &str, more: &str) -> String {
    let ((group, resource), operations) =
        covered.split_once(' ').map(|(it, rest)| (it.split_once('/').unwrap(), rest)).unwrap();
    let rule =
        format!("{{apiGroups: ['{group}'], apiVersions: [v1], resources: ['{resource}'], operations: [{operations}]}}");
    let validation =
        if expression.starts_with('{') { expression.to_owned() } else { json!({"expression": expression}).to_string() };
    let spec = format!("{{matchConstraints: {{resourceRules: [{rule}]}}, validations: [{validation}], {more}}}");
    format!(
        "{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {{name: ours}}, spec: {spec}}}"
    )
}

fn binding(action: &str, more: &str) -> String {
    let spec = format!("{{policyName: ours, validationActions: [{action}], {more}}}");
    format!(
        "{{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {{name: ours}}, spec: {spec}}}"
    )
}

fn our_images() -> String {
    policy("apps/deployments CREATE,UPDATE", OUR_IMAGES, "")
}

fn web(image: &str) -> String {
    deployment("web", "", "").replace("web:1", image)
}

fn unknown_object() -> TestPlan {
    let change = json!({"actions": ["create"], "after": {}, "after_unknown": {"yaml_body": true}});
    TestPlan::new().resource("kubectl_manifest.unknown", change)
}

#[track_caller]
fn passes(plan: &TestPlan) {
    let is_of_policy = |it: &&Finding| it.rule.starts_with("policy") || it.rule == "admission-refusal";
    let report = plan.review();
    assert_eq!(report.findings.iter().find(is_of_policy), None);
}

#[test]
fn a_violation_has_the_bindings_severity_and_the_offending_field() {
    let plan = TestPlan::new().create(&web("theirs/web"));
    for (action, severity) in [("Deny", Danger), ("Warn", Warning), ("Audit", Note)] {
        let finding = plan.clone().policies(&[&our_images(), &binding(action, "")]).fires(
            RULE,
            severity,
            "failed expression: object.spec",
        );
        assert_eq!(finding.path.to_string(), "spec.template.spec.containers[app].image");
    }
    let report = plan.policies(&[&our_images()]).review();
    assert_eq!(
        (report.changes[0].effect, report.findings[0].severity, report.sources.policies),
        (Effect::Create, Danger, 1)
    );
    passes(&TestPlan::new().create(&web("ours/web")).policies(&[&our_images()]));
}

#[test]
fn a_policy_sees_defaults_on_every_route() {
    let defaults = "object.spec.type == 'ClusterIP' && object.spec.ports[0].protocol == 'TCP' && object.metadata.namespace == 'default'";
    let typed =
        json!({"actions": ["create"], "after": {"metadata": [{"name": "web"}], "spec": [{"port": [{"port": 80}]}]}});
    let bare = service("web", "").replace(", namespace: shop", "");
    for plan in [TestPlan::new().create(&bare), TestPlan::new().resource("kubernetes_service_v1.web", typed)] {
        passes(&plan.clone().policies(&[&policy("/services CREATE", defaults, "")]));
        plan.policies(&[&policy("/services CREATE", &format!("!({defaults})"), "")]).fires(RULE, Danger, "breaks");
    }
    let rendered = |image| crate::tests::support::rendered(&[&web(image)]);
    TestPlan::new()
        .helm(rendered("ours/web"), rendered("theirs/web"))
        .policies(&[&our_images()])
        .fires(RULE, Danger, "shop/web");
}

#[test]
fn a_role_without_rules_has_null_for_them() {
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: idle, namespace: shop}}";
    let of_rules = "!has(object.rules) || object.rules.all(rule, has(rule.verbs))";
    let plan =
        TestPlan::new().create(role).policies(&[&policy("rbac.authorization.k8s.io/roles CREATE", of_rules, "")]);
    plan.fires(RULE, Danger, "ends in an error");
}

#[test]
fn a_policy_for_pods_judges_a_workloads_template() {
    let of_pods = policy(
        "/pods CREATE",
        "object.spec.containers.all(c, c.image.startsWith('ours/')) && object.spec.volumes.all(v, !has(v.hostPath))",
        "",
    );
    let finding =
        TestPlan::new().create(&web("theirs/web")).policies(&[&of_pods]).fires(RULE, Danger, "A pod of Deployment");
    assert_eq!(finding.path.to_string(), "spec.template.spec.containers[app].image");
    passes(&TestPlan::new().create(&web("ours/web")).policies(&[&of_pods]));
}

#[test]
fn an_old_violation_is_quiet_until_the_change_touches_it_or_adds_another() {
    let (old, plan) = (web("theirs/web:1"), TestPlan::new().policies(&[&our_images()]));
    passes(&plan.clone().update(&old, &old.replace("replicas: 2", "replicas: 3")));
    passes(&plan.clone().replace(&old, &old.replace("replicas: 2", "replicas: 3")));
    plan.clone().update(&old, &web("theirs/web:2")).fires(RULE, Danger, "breaks");
    let with_proxy = old.replace("containers: [", "containers: [{name: proxy, image: 'theirs/proxy'}, ");
    assert_eq!(
        plan.update(&old, &with_proxy).fires(RULE, Danger, "breaks").path.to_string(),
        "spec.template.spec.containers[proxy].image"
    );
}

#[test]
fn a_policy_on_the_change_itself_is_never_an_old_violation() {
    let (old, new) = (web("a"), web("a").replace("replicas: 2", "replicas: 1"));
    let about_changes = [
        policy("apps/deployments UPDATE", "object.spec.replicas >= oldObject.spec.replicas", ""),
        policy("apps/deployments UPDATE", "false", ""),
        policy(
            "apps/deployments CREATE,UPDATE",
            "kubeplan.effect != 'update' || object.metadata.namespace != 'shop'",
            "",
        ),
    ];
    about_changes
        .iter()
        .for_each(|it| drop(TestPlan::new().update(&old, &new).policies(&[it]).fires(RULE, Danger, "breaks")));
    let no_deletes = policy("apps/deployments DELETE", "oldObject.metadata.name != 'web' || object != null", "");
    for plan in [TestPlan::new().delete(&old), TestPlan::new().replace(&old, &new)] {
        plan.policies(&[&no_deletes]).fires(RULE, Danger, "Deleting Deployment");
    }
}

#[test]
fn a_short_policy_asks_for_the_effect_the_stack_and_the_address() {
    let config = "policies:\n- name: ours\n  deny: kubeplan.stack == 'default' && kubeplan.effect == 'delete' && kubeplan.address.startsWith('aws_')";
    let bucket = |action| {
        TestPlan::new().resource("aws_s3_bucket.a", json!({"actions": [action], "before": {"a": 1}, "after": null}))
    };
    bucket("delete").config(config).fires(RULE, Danger, "`aws_s3_bucket.a` breaks the policy `ours`");
    passes(&TestPlan::new().delete(&web("a")).config(config));
    bucket("delete").config(&config.replace("deny", "warn")).fires(RULE, Warning, "breaks");
    bucket("delete").config(&config.replace("kubeplan.stack", "stack")).fires(
        "policy-error",
        Danger,
        "uses `stack`, which is not declared",
    );
}

#[test]
fn selectors_conditions_and_parameters_decide_what_is_covered() {
    let bad = web("theirs/web");
    let in_production = binding("Deny", "matchResources: {namespaceSelector: {matchLabels: {env: prod}}}");
    let plan = TestPlan::new().create(&bad).policies(&[&our_images(), &in_production]);
    plan.fires("policy-undecided", Warning, "the plan does not have those of this namespace");
    plan.clone().keep(&namespace("env: prod")).fires(RULE, Danger, "breaks");
    passes(&plan.keep(&namespace("env: dev")));

    let plan = TestPlan::new().create(&bad);
    passes(
        &plan
            .clone()
            .policies(&[&our_images(), &binding("Deny", "matchResources: {objectSelector: {matchLabels: {a: b}}}")]),
    );
    let conditional = |condition| {
        policy(
            "apps/deployments CREATE",
            "false",
            &format!("matchConditions: [{{name: a, expression: \"{condition}\"}}]"),
        )
    };
    passes(&plan.clone().policies(&[&conditional("object.metadata.name != 'web'")]));
    plan.clone().policies(&[&conditional("request.userInfo.username != 'admin'")]).fires(
        "policy-undecided",
        Warning,
        "a match condition",
    );

    let limited = policy(
        "apps/deployments CREATE",
        "object.spec.replicas <= int(params.data.most)",
        "paramKind: {apiVersion: v1, kind: ConfigMap}",
    );
    let with_parameter = binding("Deny", "paramRef: {name: settings, parameterNotFoundAction: Deny}");
    passes(&plan.clone().policies(&[&limited, &with_parameter, &config_map("most", "2")]));
    plan.clone().policies(&[&limited, &with_parameter, &config_map("most", "1")]).fires(RULE, Danger, "breaks");
    plan.policies(&[&limited, &with_parameter]).fires("policy-undecided", Warning, "parameter is not among");
}

#[test]
fn an_error_is_a_violation_unless_the_policy_ignores_failures() {
    let plan = TestPlan::new().create(&web("a"));
    let erring = |more| policy("apps/deployments CREATE", "object.metadata.labels.owner != ''", more);
    plan.clone().policies(&[&erring("")]).fires(RULE, Danger, "no such key: labels");
    passes(&plan.policies(&[&erring("failurePolicy: Ignore")]));
}

#[test]
fn an_absent_field_of_a_custom_resource_proves_nothing_without_its_crd() {
    let plan = TestPlan::new().create(&object("example.com/v1/Vault", "a", "spec: {size: 1}"));
    let plan = plan.policies(&[&policy("example.com/vaults CREATE", "has(object.spec.tier)", "")]);
    plan.fires("policy-undecided", Warning, "may give `spec.tier` a default");
    passes(&plan.clone().keep(&definition("properties: {size: {type: integer}, tier: {type: string, default: a}}")));
    plan.keep(&definition("properties: {size: {type: integer}, tier: {type: string}}")).fires(RULE, Danger, "breaks");
}

#[test]
fn an_unknown_value_matters_only_to_a_policy_that_needs_it() {
    let change = json!({
        "actions": ["create"], "after": {"metadata": [{"name": "a", "labels": {"tier": "web"}}], "data": {"known": "1"}},
        "after_unknown": {"data": {"open": true}},
    });
    let with = |expression| {
        TestPlan::new().resource("kubernetes_config_map_v1.a", change.clone()).policies(&[&policy(
            "/configmaps CREATE",
            expression,
            "",
        )])
    };
    passes(&with("object.metadata.labels.tier == 'web' && has(object.data.open)"));
    with("object.data.open == 'a'").fires("policy-undecided", Warning, "`data.open` is known only after apply");
    with("object.data.open == 'a' && object.data.known == '2'").fires(RULE, Danger, "breaks");
}

#[test]
fn no_result_and_no_message_depends_on_a_secret() {
    type Holder = fn(&str) -> String;
    let holders: [(&str, &str, Holder); 3] = [
        ("/secrets", "object.data.a", |secret| object("v1/Secret", "a", &format!("stringData: {{a: {secret}}}"))),
        ("/configmaps", "object.data.url", |secret| config_map("url", &format!("postgres://app:{secret}@db/app"))),
        ("/configmaps", "object.data['a.yaml']", |secret| {
            config_map("a.yaml", &format!("user: app\npassword: {secret}\n"))
        }),
    ];
    for (resource, field, holder) in holders {
        for test in [format!("{field}.contains('Mango')"), format!("{field}.size() % 2 == 0"), "false".into()] {
            let validation =
                json!({"expression": test, "message": "Fixed", "messageExpression": format!("{field}.upperAscii()")});
            let policy = policy(&format!("{resource} CREATE"), &validation.to_string(), "");
            let [one, other] = ["Mango-Stilt-77", "Zr7aQ-plain-91xk4"]
                .map(|secret| TestPlan::new().create(&holder(secret)).policies(&[&policy]).outputs());
            assert_eq!(one, other, "{test}");
            assert!(one.contains("Fixed"), "{one}");
        }
    }
}

#[test]
fn a_policy_that_cannot_be_run_is_a_danger() {
    let cases = [
        (our_images().replace("startsWith", "startswith"), "calls `startswith`"),
        (our_images().replace("validations", "validation"), "`spec.validation` is not a field"),
        (our_images().replace("UPDATE", "update"), "cannot be `update`"),
        (our_images().replace("apiVersions: [v1], ", ""), "has no `apiVersions`"),
        (
            format!("{}\n---\n{}", our_images(), binding("Deny", "").replace("policyName: ours", "policyName: our")),
            "no policy is named `our`",
        ),
        (our_images().replace("spec: {match", "validations: [], spec: {match"), "not a field at the top level"),
        (our_images().replace("'deployments'", "'deployment'"), "a resource is plural"),
        (our_images().replace("'deployments'", "'Deployments'"), "a resource is plural"),
        (our_images().replace("'apps'", "'apps/v1'"), "a group has no version"),
        (format!("{}\n---\n{}", our_images(), our_images().replace("Admission", "Admision")), "is not a kind"),
        (policy("apps/deployments CREATE", "true", "paramKind: {apiVersion: v1, kind: ConfigMap}"), "needs a binding"),
        ("# nothing yet".into(), "have no `ValidatingAdmissionPolicy`"),
        ("kind: [".into(), "not valid YAML"),
        (config_map("a", "b"), "have no `ValidatingAdmissionPolicy`"),
        (
            policy("apps/deployments CREATE", "lists.range(2000).all(a, lists.range(2000).all(b, true))", ""),
            "too costly",
        ),
    ];
    for (file, words) in cases {
        let findings = TestPlan::new().create(&web("ours/web")).policies(&[&file]).findings("policy-error");
        assert!(
            findings.iter().any(|it| it.severity == Danger && it.message.contains(words)),
            "{words}: {findings:#?}"
        );
    }
    TestPlan::new().create(&web("a")).config("policies: [./rules/]").fires(
        "policy-error",
        Danger,
        "No policy was read from `rules`",
    );
}

#[test]
fn a_violation_can_be_regraded_ignored_and_acknowledged_unless_it_is_enforced() {
    let report = TestPlan::new().create(&web("theirs/web")).policies(&[&our_images()]).review();
    let reviewed = |config: &str, given: &[Acknowledgement]| {
        Stack::sole("prod", &report).review(&Config::parse(config).unwrap(), given).findings
    };
    let severity =
        |config| reviewed(config, &[]).iter().find(|it| it.finding.rule == RULE).map(|it| it.finding.severity);
    assert_eq!(severity("rules: {policy: note}"), Some(Note));
    assert_eq!(severity("rules: {policy: note, policy/ours: warning, policy/our: danger}"), Some(Warning));
    assert_eq!(severity("ignore: [{rule: policy/ours, reason: a}]"), None);
    assert_eq!(
        severity("{enforce: [policy/ours], rules: {policy: note}, ignore: [{stack: '*', reason: a}]}"),
        Some(Danger)
    );

    let open = reviewed("", &[]).remove(0);
    let (finding_id, seen, created_at) = (open.finding.id.clone(), Seen::of(&open, 0), std::time::UNIX_EPOCH);
    let given = [Acknowledgement {
        stack: "prod".into(),
        finding_id,
        seen,
        reason: "a".into(),
        user_login: "b".into(),
        is_by_author: false,
        created_at,
    }];
    assert!(!reviewed("", &given)[0].fails_check() && reviewed("enforce: [policy]", &given)[0].fails_check());
}

#[test]
fn a_short_policy_with_a_misspelt_effect_is_an_error() {
    for condition in ["kubeplan.effect == 'replaced'", "kubeplan.effect in ['delete', 'replaced']"] {
        let config = format!("policies:\n- name: ours\n  deny: {condition}");
        TestPlan::new().create(&web("a")).config(&config).fires(
            "policy-error",
            Danger,
            "`replaced`, which is not an effect",
        );
    }
}

#[test]
fn a_short_policy_sees_the_old_name_of_a_replacement() {
    let config = "policies:\n- name: ours\n  deny: kubeplan.namespace == 'shop' && kubeplan.effect == 'replace'";
    let moved = web("a").replace("namespace: shop", "namespace: other");
    TestPlan::new().replace(&web("a"), &moved).config(config).fires(RULE, Danger, "breaks");
}

#[test]
fn an_object_that_is_known_only_after_apply_passes_no_policy_in_silence() {
    unknown_object().policies(&[&our_images()]).fires("policy-undecided", Warning, "known only after apply");
    let config = "policies:\n- name: ours\n  deny: kubeplan.kind == 'Deployment'";
    unknown_object().config(config).fires("policy-undecided", Warning, "kind, name or namespace is not known");
    passes(&unknown_object().config(&format!("{config} && kubeplan.effect == 'delete'")));
}

#[test]
fn a_default_that_depends_on_an_unknown_image_is_there_but_unknown() {
    let change = json!({
        "actions": ["create"], "after": {"metadata": [{"name": "a"}], "spec": [{"container": [{"name": "a"}]}]},
        "after_unknown": {"spec": [{"container": [{"image": true}]}]},
    });
    let never = policy("/pods CREATE", "object.spec.containers.all(c, c.imagePullPolicy != 'Never')", "");
    let plan = TestPlan::new().resource("kubernetes_pod_v1.a", change).policies(&[&never]);
    plan.fires("policy-undecided", Warning, "known only after apply");
    plan.quiet(RULE);
}

#[test]
fn a_binding_that_cannot_be_told_does_not_hide_one_that_denies() {
    let unsure = binding("Deny", "matchResources: {namespaceSelector: {matchLabels: {env: prod}}}");
    let plan = TestPlan::new().create(&web("theirs/web")).policies(&[&our_images(), &unsure, &binding("Deny", "")]);
    plan.fires(RULE, Danger, "breaks");
    plan.quiet("policy-undecided");
}

#[test]
fn what_a_policy_asks_about_the_apply_is_never_old() {
    let (old, new) = (web("a"), web("b"));
    let of = |expression| policy("apps/deployments CREATE,UPDATE", expression, "");
    TestPlan::new()
        .replace(&old, &new)
        .policies(&[&of("!('delete' in kubeplan.actions)")])
        .fires(RULE, Danger, "breaks");
    let by_admin = of("request.userInfo.username == 'admin'");
    TestPlan::new().update(&old, &new).policies(&[&by_admin]).fires(
        "policy-undecided",
        Warning,
        "the user who applies",
    );
}

#[test]
fn a_plan_cannot_exempt_itself_by_relabelling_the_namespace() {
    let in_production = binding("Deny", "matchResources: {namespaceSelector: {matchLabels: {env: prod}}}");
    let plan = TestPlan::new().update(&namespace("env: prod"), &namespace("env: dev")).create(&web("theirs/web"));
    plan.policies(&[&our_images(), &in_production]).fires(RULE, Danger, "breaks");
}

#[test]
fn a_field_that_a_partial_manifest_lacks_proves_nothing() {
    let patch = TestPlan::new().create(&object("apps/v1/Deployment", "a", "spec: {replicas: 9}"));
    patch.clone().policies(&[&our_images()]).fires("policy-undecided", Warning, "only a part of an object");
    let few = policy("apps/deployments CREATE", "object.spec.replicas < 5", "");
    patch.policies(&[&few]).fires(RULE, Danger, "breaks");
}

#[test]
fn a_violation_points_to_the_field_that_was_compared_or_to_no_single_item() {
    let two = |image| web(image).replace("containers: [", "containers: [{name: proxy, image: 'ours/proxy'}, ");
    let of = |expression: &str| {
        let expression = expression.replace("CONTAINERS", "object.spec.template.spec.containers");
        TestPlan::new().policies(&[&policy("apps/deployments CREATE,UPDATE", &expression, "")])
    };
    let path = |plan: TestPlan| plan.create(&two("theirs/web")).fires(RULE, Danger, "breaks").path.to_string();
    let by_prefixes = of("CONTAINERS.all(c, ['ours/', 'mirror/'].exists(prefix, c.image.startsWith(prefix)))");
    assert_eq!(path(by_prefixes.clone()), "spec.template.spec.containers[app].image");
    by_prefixes.update(&two("theirs/web:1"), &two("theirs/web:2")).fires(RULE, Danger, "breaks");
    let by_count = of("CONTAINERS.filter(c, c.image.startsWith('ours/')).size() == CONTAINERS.size()");
    assert_eq!(path(by_count), "spec.template.spec.containers");
}

#[test]
fn a_missing_field_stays_an_old_violation_when_it_gets_a_sibling() {
    let account = |labels| {
        format!(
            "{{apiVersion: v1, kind: ServiceAccount, metadata: {{name: a, namespace: shop, labels: {{{labels}}}}}}}"
        )
    };
    let owned = policy(
        "/serviceaccounts CREATE,UPDATE",
        "has(object.metadata.labels) && 'owner' in object.metadata.labels",
        "",
    );
    let plan = TestPlan::new().policies(&[&owned]);
    passes(&plan.clone().update(&account(""), &account("tier: web")));
    passes(&plan.clone().update(&account("tier: web"), &account("")));
    plan.update(&account("owner: a"), &account("")).fires(RULE, Danger, "breaks");
}

#[test]
fn a_pod_has_the_labels_that_its_controller_adds() {
    let of_pods = policy("/pods CREATE", "'pod-template-hash' in object.metadata.labels", "");
    passes(&TestPlan::new().create(&web("a")).policies(&[&of_pods]));
}

#[test]
fn a_pod_on_the_host_network_has_host_ports_in_its_init_containers_too() {
    let spec = "spec: {hostNetwork: true, containers: [{name: a, image: a}], initContainers: [{name: b, image: b, ports: [{containerPort: 80}]}]}";
    let no_host_port = policy("/pods CREATE", "!has(object.spec.initContainers[0].ports[0].hostPort)", "");
    TestPlan::new().create(&object("v1/Pod", "web", spec)).policies(&[&no_host_port]).fires(RULE, Danger, "breaks");
}
