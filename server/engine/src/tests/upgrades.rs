//! What makes a large plan quick to read: the overview, outlines of roles and CRDs, and findings grouped by cause.

use serde_json::json;

use super::support::{TestPlan, config_map, definition, deployment, object};
use crate::render::{self, Extent};

fn role(rules: &str) -> String {
    object("rbac.authorization.k8s.io/v1/Role", "reader", &format!("rules: [{rules}]"))
}

fn outline(plan: &TestPlan) -> Vec<String> {
    let outline = plan.review().changes.remove(0).outline.expect("the change has an outline");
    outline.lines.iter().map(|line| format!("{} {}", line.sign.as_str(), line.text)).collect()
}

fn with_image(name: &str, image: &str) -> String {
    deployment(name, "", "").replace("web:1", image)
}

#[test]
fn a_role_is_compared_by_what_it_allows_however_its_rules_are_split() {
    let together = role("{apiGroups: ['', apps], resources: [pods], verbs: [get, list]}");
    let apart =
        "{apiGroups: [apps], resources: [pods], verbs: [list, get]}, {apiGroups: [''], resources: [pods], verbs: [get";
    assert_eq!(outline(&TestPlan::new().update(&together, &role(&format!("{apart}, list]}}")))), [""; 0]);
    assert_eq!(
        outline(&TestPlan::new().update(&together, &role(&format!("{apart}, delete]}}")))),
        ["removed pods: list", "added pods: delete"]
    );
    let everything = role("{apiGroups: ['*'], resources: ['*'], verbs: ['*']}");
    assert_eq!(outline(&TestPlan::new().update(&together, &everything)), ["added *.*: every verb"]);
}

#[test]
fn a_binding_is_compared_by_who_gets_the_role() {
    let binding = |subjects: &str| {
        let fields = format!(
            "roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}}, subjects: [{subjects}]"
        );
        object("rbac.authorization.k8s.io/v1/RoleBinding", "reader", &fields)
    };
    let plan =
        TestPlan::new().update(&binding("{kind: User, name: ann}"), &binding("{kind: ServiceAccount, name: web}"));
    assert_eq!(outline(&plan), ["removed User ann: Role reader", "added ServiceAccount shop/web: Role reader"]);
}

#[test]
fn a_crd_is_compared_by_the_fields_that_it_loses_restricts_and_gains() {
    let plan = TestPlan::new().update(
        &definition("properties: {old: {type: string}, size: {type: integer, maximum: 9}, tier: {type: string, enum: [a, b]}}"),
        &definition(
            "required: [size], properties: {new: {type: boolean}, size: {type: integer, maximum: 5, description: Size.}, \
             tier: {type: string, enum: [a, c]}}",
        ),
    );
    let expected = [
        "removed spec.old",
        "tightened spec.size has maximum: 5 (was 9)",
        "tightened spec.tier: no longer takes b",
        "tightened spec.size: required",
        "added spec.new (boolean)",
        "changed spec.tier: also takes c",
    ];
    assert_eq!(outline(&plan), expected);
    let report = plan.review();
    assert!(!render::text(&report, false).contains("openAPIV3Schema"));
    assert!(render::text_of(&report, Extent::Full, false).contains("openAPIV3Schema"));
}

#[test]
fn an_outline_shows_nothing_that_the_configuration_hides() {
    let named =
        |name: &str| role(&format!("{{apiGroups: [''], resources: [pods], resourceNames: [{name}], verbs: [get]}}"));
    let plan = TestPlan::new().update(&named("first-name"), &named("other-name"));
    assert!(plan.outputs().contains("other-name"));
    assert!(!plan.config("hide: [{path: rules.resourceNames}]").outputs().contains("other-name"));
}

#[test]
fn an_upgrade_leads_with_images_then_permissions_then_restarts() {
    let upgraded = |plan: TestPlan, name| plan.update(&with_image(name, "web:1.1"), &with_image(name, "web:1.2"));
    let plan = ["a", "b", "c"].into_iter().fold(TestPlan::new(), upgraded);
    let plan = plan
        .update(&with_image("cache", "redis:7.0"), &with_image("cache", "mirror.example/redis:7.0"))
        .update(&role(""), &role("{apiGroups: [''], resources: [pods], verbs: [get]}"));
    let expected = "OK: 4 roll out, 1 updated

Images
  `redis:7.0` becomes `mirror.example/redis:7.0`, from another registry, in Deployment `shop/cache`.
  `web:1.1` becomes `web:1.2`, in 3 workloads.

Permissions
  Role `shop/reader` gains `pods: get`.

Restarts
  New pods roll out in Deployment `shop/a`, Deployment `shop/b`, Deployment `shop/c` and Deployment `shop/cache`.
";
    assert_eq!(render::text_of(&plan.review(), Extent::Summary, false), expected);
    assert!(render::markdown(&plan.review()).contains("**Images**\n- `redis:7.0` becomes"));
}

#[test]
fn a_first_install_shows_its_workloads_first() {
    let report = TestPlan::new().create(&config_map("a", "b")).create(&deployment("web", "", "")).review();
    for drawn in [render::text(&report, false), render::markdown(&report)] {
        assert!(drawn.find("shop/web").unwrap() < drawn.find("shop/settings").unwrap(), "{drawn}");
    }
}

#[test]
fn a_loss_of_data_comes_first_and_findings_of_one_cause_take_the_room_of_one() {
    let relabelled = |plan: TestPlan, name: &str| {
        let old = deployment(name, "", "");
        plan.update(&old, &old.replace(&format!("app: {name}"), "app: other"))
    };
    let claim = object("v1/PersistentVolumeClaim", "data", "spec: {resources: {requests: {storage: 1Gi}}}");
    let report = ["a", "b", "c", "d", "e"].into_iter().fold(TestPlan::new(), relabelled).delete(&claim).review();
    assert_eq!(report.findings[0].rule, "data-loss");
    let count = |extent| render::text_of(&report, extent, false).matches("[immutable-selector]").count();
    assert_eq!([count(Extent::Usual), count(Extent::Full), count(Extent::Object("deployment/c"))], [1, 5, 1]);
    assert!(render::text(&report, false).contains("4 more like it"));
    let markdown = render::markdown(&report);
    assert!(markdown.matches("[!CAUTION]").count() == 2 && markdown.contains("shop/e"), "{markdown}");
}

#[test]
fn a_failure_that_the_configuration_ignores_is_not_called_ok() {
    let old = deployment("web", "", "");
    let plan = TestPlan::new().update(&old, &old.replace("app: web", "app: other"));
    let report = plan.config("ignore: [{rule: immutable-selector, reason: known}]").review();
    assert!(render::text(&report, false).starts_with("THE APPLY WILL FAIL: 1 fail"));
    assert!(!render::markdown(&report).lines().next().unwrap().contains("✅"));
}

#[test]
fn two_stars_in_a_path_stand_for_any_depth() {
    let side = |text: &str| {
        object(
            "example.com/v1/Vault",
            "a",
            &format!("spec: {}", json!({"note": text, "a": [{"b": {"note": text, "size": text}}]})),
        )
    };
    let plan = TestPlan::new().update(&side("old"), &side("new"));
    assert_eq!(plan.clone().config("omit: [{path: '**.note'}]").fields(), ["spec.a[0].b.size: old -> new"]);
    assert_eq!(plan.clone().config("omit: [{path: 'spec.a.**.note'}]").fields().len(), 2);
    let hidden = plan.config("hide: [{path: '**.size'}]").fields();
    assert!(hidden.iter().all(|field| field.contains("size") != field.contains("new")), "{hidden:?}");
}

#[test]
fn a_narrowed_wildcard_says_what_is_kept() {
    let pods = |verbs: &str| role(&format!("{{apiGroups: [''], resources: [pods], verbs: [{verbs}]}}"));
    assert_eq!(
        outline(&TestPlan::new().update(&pods("'*'"), &pods("get"))),
        ["removed pods: every verb", "changed keeps pods: get"]
    );
}

#[test]
fn a_field_that_goes_in_two_places_is_named_in_both() {
    let twice = |size: &str| {
        let part = format!("{{type: object, properties: {{storage: {{type: object, properties: {{{size}}}}}}}}}");
        definition(&format!("properties: {{backup: {part}, primary: {part}}}"))
    };
    let plan = TestPlan::new().update(&twice("size: {type: string}"), &twice(""));
    assert_eq!(outline(&plan), ["removed spec.backup.storage.size", "removed spec.primary.storage.size"]);
}

#[test]
fn the_overview_tells_of_downtime_and_of_a_single_new_workloads_image() {
    let recreated = |image| with_image("a", image).replace("replicas: 2", "strategy: {type: Recreate}");
    let stopped = deployment("b", "", "").replace("replicas: 2", "replicas: 0");
    let plan =
        TestPlan::new().update(&recreated("a:1.1"), &recreated("a:1.2")).update(&deployment("b", "", ""), &stopped);
    let overview = plan.create(&config_map("a", "b")).review().overview;
    assert_eq!(
        overview.restarts,
        ["All pods stop in Deployment `shop/b`.", "All pods stop and start again in Deployment `shop/a`."]
    );
    assert_eq!(
        TestPlan::new().create(&deployment("c", "", "")).review().overview.images,
        ["`web:1` is new in Deployment `shop/c`."]
    );
}

#[test]
fn findings_whose_headlines_name_other_values_have_other_causes() {
    let upgrades = [("a", "web"), ("b", "web"), ("c", "web"), ("d", "web"), ("e", "postgres")];
    let upgraded = |plan: TestPlan, (name, image)| {
        plan.update(&with_image(name, &format!("{image}:1.0.0")), &with_image(name, &format!("{image}:2.0.0")))
    };
    let text = render::text_of(&upgrades.into_iter().fold(TestPlan::new(), upgraded).review(), Extent::Summary, false);
    assert!(text.matches("[major-upgrade]").count() == 2 && text.contains("3 more like it"), "{text}");
}

#[test]
fn a_grant_on_every_object_is_not_shown_as_a_grant_on_named_ones() {
    let named = "{apiGroups: [''], resources: [secrets], resourceNames: [db], verbs: [get]}";
    let both = role(&format!("{named}, {{apiGroups: [''], resources: [secrets], verbs: [get]}}"));
    assert!(outline(&TestPlan::new().update(&role(""), &both)).contains(&"added secrets: get".to_owned()));
}

#[test]
fn a_pattern_covers_a_subresource_and_a_url() {
    let rules = |resource: &str, url: &str| {
        format!(
            "{{apiGroups: [apps], resources: ['{resource}'], verbs: [get]}}, {{nonResourceURLs: ['{url}'], verbs: [get]}}"
        )
    };
    let plan =
        TestPlan::new().update(&role(&rules("deployments/scale", "/logs/a")), &role(&rules("*/scale", "/logs/*")));
    assert_eq!(outline(&plan), ["added *.apps/scale, the URL /logs/*: get"]);
}

#[test]
fn the_overview_follows_an_image_through_a_renamed_container_and_names_a_new_aggregation() {
    let renamed = with_image("web", "example.org/web:1").replace("name: app", "name: main");
    let reader = |labels: &str| {
        format!(
            "{{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {{name: reader, labels: {{a: b, {labels}}}}}}}"
        )
    };
    let plan = TestPlan::new().update(&with_image("web", "web:1"), &renamed).create(&config_map("a", "b"));
    let overview =
        plan.update(&reader(""), &reader("rbac.authorization.k8s.io/aggregate-to-view: 'true'")).review().overview;
    assert_eq!(
        overview.images,
        ["`web:1` becomes `example.org/web:1`, from another registry, in Deployment `shop/web`."]
    );
    assert_eq!(overview.permissions, ["ClusterRole `reader` changes which roles it is aggregated with."]);
}
