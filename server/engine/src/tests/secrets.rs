//! Tests which values are hidden as secrets, and which must stay visible.

use serde_json::json;

use super::changes::drifting;
use super::support::{TestPlan, config_map, deployment, object};

fn with_sensitive(value: &str) -> TestPlan {
    TestPlan::new()
        .top("variables", json!({"input": {"value": value}}))
        .top("configuration", json!({"root_module": {"variables": {"input": {"sensitive": true}}}}))
}

#[test]
fn a_secrets_keys_show_and_its_values_do_not() {
    let secret = |data: &str| object("v1/Secret", "db", &format!("stringData: {{user: app, {data}}}"));
    assert_eq!(
        TestPlan::new().update(&secret("pin: '12'"), &secret("pin: '13', mode: ro")).fields(),
        ["stringData.mode: - -> ‹hidden›", "stringData.pin: ‹hidden› -> ‹hidden›"]
    );
}

#[test]
fn a_secret_is_found_wherever_it_is_nested() {
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {greeting: open sesame}}";
    let plans = [
        TestPlan::new().create(&object("example.com/v1/Object", "o", &format!("spec: {{manifest: {secret}}}"))),
        TestPlan::new().create(&config_map("extra.yaml", &format!("items:\n- {secret}\n"))),
        TestPlan::new().helm(json!({}), json!({"values": [format!("extraObjects: [{secret}]")]})),
    ];
    for outputs in plans.iter().map(TestPlan::outputs) {
        assert!(outputs.contains("greeting") && !outputs.contains("sesame"), "{outputs}");
    }
}

#[test]
fn only_the_secret_part_of_a_text_is_hidden() {
    let plan = with_sensitive("Zebra-Quilt")
        .update(&config_map("url", "x"), &config_map("url", "https://feed/Zebra-Quilt/rss"));
    assert!(plan.fields()[0].ends_with("-> https://feed/‹hidden›/rss"));
}

#[test]
fn a_variable_that_only_a_module_marks_sensitive_is_hidden() {
    let module = json!({"variables": {"inner": {"sensitive": true}}});
    let call = json!({"expressions": {"inner": {"references": ["var.input"]}}, "module": module});
    let code = json!({"root_module": {"module_calls": {"app": call}}});
    let shows = |value: &str| {
        with_sensitive(value)
            .top("configuration", code.clone())
            .create(&config_map("a", value))
            .outputs()
            .contains(value)
    };
    assert!(!shows("Zebra-Quilt") && shows("staging"));
}

#[test]
fn a_long_secret_is_found_too() {
    let prose: String = (0..60).map(|at| format!("word{at} ")).collect();
    let shown =
        |text: &str| with_sensitive(&prose).update(&config_map("a", ""), &config_map("a", text)).fields().remove(0);
    assert!(shown(&format!("before {prose}after")).ends_with("-> before ‹hidden› after"));
    assert!(!shown(&prose[8..]).contains("hidden"));
}

#[test]
fn the_old_value_of_a_rotated_secret_is_hidden_too() {
    let greeting = |word: &str| config_map("greeting", &format!("say {word} twice"));
    let plan = with_sensitive("Zebra-Quilt").update(&greeting("Mango-Stilt"), &greeting("Zebra-Quilt"));
    assert_eq!(plan.fields(), ["data.greeting: say ‹hidden› twice -> say ‹hidden› twice"]);
}

#[test]
fn copies_of_a_short_or_common_secret_are_shown() {
    for secret in ["true", "1", "web", "shop", "Deployment"] {
        let plan = with_sensitive(secret).create(&deployment("web", "args: ['true', '1']", ""));
        assert!(!plan.outputs().contains("hidden"), "{secret}");
    }
}

#[test]
fn drift_keeps_the_marks_of_the_manifest() {
    let plan = drifting(&config_map("tier", "gold"), &config_map("tier", "iron"), &json!({"manifest": true}));
    let outputs = plan.outputs();
    assert!(outputs.contains("tier") && !outputs.contains("gold") && !outputs.contains("iron"), "{outputs}");
}

#[test]
fn a_report_is_the_same_whatever_the_secret() {
    let outputs = |value: &str| {
        let secret = |value: &str| object("v1/Secret", "db", &format!("stringData: {{password: {value}}}"));
        TestPlan::new().update_manifest(&secret("hunter22"), &secret(value)).outputs()
    };
    assert_eq!(outputs("hunter23"), outputs("a-much-longer-one-42"));
}

fn with_variables(variables: &str) -> String {
    deployment("web", &format!("env: [{{name: MODE, value: live}}, {variables}]"), "")
}

#[test]
fn a_password_set_by_hand_is_hidden_in_drift() {
    let live = with_variables("{name: DB_PASSWORD, value: marmalade}");
    let outputs = drifting(&with_variables(""), &live, &json!({})).outputs();
    assert!(outputs.contains("DB_PASSWORD") && !outputs.contains("marmalade"), "{outputs}");
}

#[test]
fn what_the_team_hides_is_hidden_in_drift() {
    let plan = drifting(&with_variables(""), &with_variables("{name: GREETING, value: marmalade}"), &json!({}));
    assert!(plan.outputs().contains("marmalade"));
    let outputs = plan.config("hide: [{path: spec.template.spec.containers.env.value}]").outputs();
    assert!(outputs.contains("GREETING") && !outputs.contains("marmalade"), "{outputs}");
}

#[test]
fn the_old_value_of_a_newly_sensitive_setting_is_hidden() {
    let side = |word: &str| json!({"repository_username": word, "postrender": {"args": [word]}});
    let plan = TestPlan::new().helm(side("marmalade"), side("porridge"));
    assert!(plan.outputs().contains("marmalade"));
    let marks = json!({"repository_username": true, "postrender": {"args": [true]}});
    let outputs = plan.with("change/after_sensitive", marks).outputs();
    assert!(!outputs.contains("marmalade") && !outputs.contains("porridge"), "{outputs}");
}

#[test]
fn a_short_sensitive_number_is_hidden_where_it_stands_alone() {
    let copies =
        json!({"number": 48213, "json": "{\"code\":48213}", "line": "code=48213\n", "other": "1.48213 482130"});
    let plan = with_sensitive("").top("variables", json!({"input": {"value": 48213}}));
    let outputs = plan.resource("other.a", json!({"actions": ["create"], "after": copies})).outputs();
    assert!(
        outputs.contains("1.48213 482130") && !outputs.replace("1.48213 482130", "").contains("48213"),
        "{outputs}"
    );
}

#[test]
fn a_literal_that_becomes_a_reference_to_a_secret_is_hidden_and_so_is_the_reverse() {
    let literal = with_variables("{name: MAIL, value: marmalade}");
    let read_from =
        |source: &str| with_variables(&format!("{{name: MAIL, valueFrom: {{{source}: {{name: mail, key: login}}}}}}"));
    let reference = read_from("secretKeyRef");
    let values = |value| json!({"values": [json!({"mail": value}).to_string()]});
    let typed =
        |variable| json!({"metadata": [{"name": "a"}], "spec": [{"container": [{"name": "a", "env": [variable]}]}]});
    let source = json!([{"secret_key_ref": [{"name": "mail", "key": "login"}]}]);
    let before = typed(json!({"name": "MAIL", "value": "marmalade", "value_from": []}));
    let after = typed(json!({"name": "MAIL", "value": "", "value_from": source}));
    let plans = [
        TestPlan::new()
            .resource("kubernetes_pod_v1.a", json!({"actions": ["update"], "before": before, "after": after})),
        TestPlan::new().update(&literal, &reference),
        TestPlan::new().update_manifest(&reference, &literal),
        TestPlan::new().helm(values(json!("marmalade")), values(json!({"secretKeyRef": {"key": "login"}}))),
    ];
    for outputs in plans.iter().map(TestPlan::outputs) {
        assert!(outputs.contains("login") && !outputs.contains("marmalade"), "{outputs}");
    }
    assert!(!TestPlan::new().update(&literal, &read_from("configMapKeyRef")).outputs().contains("hidden"));
}

#[test]
fn the_placeholder_that_replaces_a_credential_is_shown() {
    let changed =
        |key: &str, old: &str, new: &str| TestPlan::new().update(&config_map(key, old), &config_map(key, new)).fields();
    assert_eq!(changed("password", "marmalade", "$(FROM_VAULT)"), ["data.password: ‹hidden› -> $(FROM_VAULT)"]);
    assert_eq!(
        changed("run", "PGPASSWORD=marmalade psql", "PGPASSWORD=$DB_PASS psql"),
        ["data.run: PGPASSWORD=‹hidden› psql -> PGPASSWORD=$DB_PASS psql"]
    );
}

#[test]
fn a_secrets_user_host_and_port_are_ordinary_elsewhere() {
    let data = json!({"username": "grafana", "port": "5432", "region": "eu-west-1", "LOG": "verbose", "password": "marmalade"});
    let typed = json!({"actions": ["no-op"], "after": {"metadata": [{"name": "db"}], "data": data}, "after_sensitive": {"data": true}});
    let sources = [
        TestPlan::new().keep(&object("v1/Secret", "db", &format!("stringData: {data}"))),
        TestPlan::new().resource("kubernetes_secret_v1.db", typed),
    ];
    for source in sources {
        let plan = source.update(&config_map("a", ""), &config_map("a", "grafana 5432 eu-west-1 verbose marmalade"));
        assert_eq!(plan.fields(), ["data.a:  -> grafana 5432 eu-west-1 verbose ‹hidden›"]);
    }
}

#[test]
fn a_role_is_shown_though_a_secret_is_the_same_word() {
    for role in ["admin", "deployer"] {
        let binding = |role: &str| {
            object("rbac.authorization.k8s.io/v1/RoleBinding", "devs", &format!("roleRef: {{name: {role}}}"))
        };
        let plan = with_sensitive(role).replace(&binding("view"), &binding(role));
        assert_eq!(plan.fields(), [format!("roleRef.name: view -> {role}")]);
    }
}

#[test]
fn a_generated_id_is_hidden_only_where_terraform_cannot_mark_it() {
    let (old, new) = (with_variables(""), with_variables("{name: CLIENT_ID, value: Zq7madeUpXk29vT4w}"));
    assert!(TestPlan::new().update_manifest(&old, &new).outputs().contains("madeUp"));
    let plan = TestPlan::new().update(&new, &old).with("change/before/yaml_body_parsed", json!(new));
    assert!(!plan.outputs().contains("madeUp"));
    plan.quiet("plaintext-secret");
}

#[test]
fn debugging_prints_no_value_and_no_key() {
    let value: crate::value::Value = serde_json::from_str(r#"{"marmalade": ["porridge", 48213]}"#).unwrap();
    assert_eq!(format!("{value:?}"), "{[String, Number]}");
}

#[test]
fn the_name_of_a_secret_in_the_plan_is_shown() {
    let pointing = TestPlan::new().create(&object("example.com/v1/Shop", "main", "spec: {secret: lighthouse}"));
    assert!(pointing.outputs().contains("hidden"));
    assert!(!pointing.keep(&object("v1/Secret", "lighthouse", "")).outputs().contains("hidden"));
}

#[test]
fn what_a_secret_replaces_is_hidden_in_a_long_text_too() {
    let text = |indent: &str, word: &str| {
        let line = |at| if at == 700 { format!("say {word} now\n") } else { format!("{indent}deny 10.0.{at}.0/24;\n") };
        json!({"metadata": [{"name": "app"}], "data": {"app.conf": (0..1500).map(line).collect::<String>()}})
    };
    let change =
        json!({"actions": ["update"], "before": text("  ", "quincejelly"), "after": text("    ", "marmalade")});
    let plan = TestPlan::new().keep(&object("v1/Secret", "db", "stringData: {password: marmalade}"));
    let shown = plan.resource("kubernetes_config_map_v1.app", change).outputs();
    assert!(shown.contains("say ‹hidden› now") && shown.contains("deny 10.0.699.0/24;"));
    assert!(!shown.contains("quincejelly") && !shown.contains("marmalade"));
}

#[test]
fn a_plan_whose_aliases_pass_the_limit_says_so() {
    let with_aliases = |at: usize| {
        let fields = format!("spec: {{a: &a {}, b: [{}]}}", "x".repeat(30_000), ["*a"; 120].join(", "));
        let body = object("example.com/v1/Widget", &format!("w{at}"), &fields);
        json!({"actions": ["no-op"], "after": {"yaml_body": body}})
    };
    let plan =
        (0..20).fold(TestPlan::new(), |plan, at| plan.resource(&format!("kubectl_manifest.w{at}"), with_aliases(at)));
    let last = object("v1/Secret", "db", "stringData: {a: &a marmalade, b: *a}");
    let shown = plan.create(&last).outputs();
    assert!(shown.contains("aliases of the whole plan") && !shown.contains("marmalade"));
}

#[test]
fn a_copy_that_is_escaped_for_xml_is_hidden() {
    for copy in ["Zebra&amp;Quilt's", "Zebra&amp;Quilt&apos;s", "Zebra&amp;Quilt&#39;s"] {
        let plan = with_sensitive("Zebra&Quilt's").create(&config_map("page", &format!("<motto>{copy}</motto>")));
        assert!(plan.outputs().contains("motto") && !plan.outputs().contains("Quilt"), "{copy}");
    }
}
