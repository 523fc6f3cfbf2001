//! What is hidden, and what is not.

use serde_json::json;

use super::changes::drifting;
use crate::testing::{TestPlan, config_map, deployment, object};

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
fn a_variable_that_only_a_module_calls_sensitive_is_one() {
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
fn a_short_or_common_secret_blanks_nothing() {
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
