//! A randomised test that no copy of a secret reaches an output. Each case takes a secret from one of the `SOURCES`,
//! encodes it with two `WRAPPERS`, and writes it to one of the `PLACES`.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use fastrand::Rng;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use super::support::{TestPlan, config_map, deployment, object, yaml};

const CASES: u64 = 900;

const SOURCES: [fn(&str) -> TestPlan; 8] = [
    |secret| {
        let code = json!({"root_module": {"variables": {"input": {"sensitive": true}}}});
        TestPlan::new().top("variables", json!({"input": {"value": {"nested": [secret]}}})).top("configuration", code)
    },
    |secret| {
        let change = json!({"actions": ["no-op"], "after": {"result": secret}, "after_sensitive": {"result": true}});
        TestPlan::new().resource("random_string.a", change)
    },
    |secret| {
        let data = json!({"address": "data.vault.a", "mode": "data", "type": "vault", "values": {"x": secret}, "sensitive_values": {"x": true}});
        TestPlan::new()
            .top("prior_state", json!({"values": {"root_module": {"child_modules": [{"resources": [data]}]}}}))
    },
    |secret| {
        TestPlan::new().top("prior_state", json!({"values": {"outputs": {"a": {"sensitive": true, "value": secret}}}}))
    },
    |secret| {
        TestPlan::new().keep(&object("v1/Secret", "s", &format!("data: {{a: {}}}", BASE64_STANDARD.encode(secret))))
    },
    |secret| TestPlan::new().delete(&object("v1/Secret", "s", &format!("stringData: {}", json!({"a": secret})))),
    |secret| {
        let release = json!({"name": "r", "set_sensitive": [{"name": "a", "value": secret}]});
        TestPlan::new().resource("helm_release.source", json!({"actions": ["create"], "after": release}))
    },
    |secret| TestPlan::new().keep(&config_map("source", secret)).config("hide: [{path: data.source}]"),
];

const WRAPPERS: [fn(&str) -> String; 8] = [
    |text| text.to_owned(),
    |text| format!("--greeting={text} --loud"),
    |text| format!("line one\nsay {text};\nline three\n"),
    |text| json!({"a": {"b": [text]}}).to_string(),
    |text| format!("a:\n  b: {}\n", json!(text)),
    |text| BASE64_STANDARD.encode(format!("user:{text}")),
    |text| BASE64_URL_SAFE_NO_PAD.encode(text),
    |text| format!("https://example.com/?q={}", utf8_percent_encode(text, NON_ALPHANUMERIC)),
];

const PLACES: [fn(TestPlan, &str, &str) -> TestPlan; 14] = [
    |plan, old, new| plan.update(&config_map("a", old), &config_map("a", new)),
    |plan, old, new| plan.update_manifest(&with_variable(old), &with_variable(new)),
    |plan, old, new| plan.replace(&with_arguments(old), &with_arguments(new)),
    |plan, old, new| plan.delete(&config_map("a", old)).create(&with_variable(new)),
    |plan, old, new| plan.update(&with_variable(old), &with_variable(new).replace("app: web", "app: other")),
    |plan, old, new| {
        plan.helm(
            json!({"values": [json!({"a": old}).to_string()]}),
            json!({"values": [json!({"a": new}).to_string()]}),
        )
    },
    |plan, old, new| {
        plan.resource("other.a", json!({"actions": ["update"], "before": {"a": [old]}, "after": {"a": [new, "b"]}}))
    },
    |plan, old, new| plan.top("output_changes", json!({"a": {"actions": ["update"], "before": old, "after": new}})),
    |plan, old, new| plan.update(&with_image(old), &with_image(new)),
    |plan, old, new| plan.update(&with_selector(old), &with_selector(new)),
    |plan, old, new| plan.top("resource_drift", drift(&with_variable(old), &with_variable(new))),
    |plan, old, new| plan.top("resource_drift", drift(&with_arguments(new), &with_arguments(&format!("{old} -v")))),
    |plan, old, new| plan.helm(json!({"description": old}), json!({"description": new})),
    |plan, old, new| plan.helm(json!({"postrender": {"args": [old]}}), json!({"postrender": {"args": ["-v", new]}})),
];

fn drift(declared: &str, live: &str) -> serde_json::Value {
    let side = |object: &str| json!({"manifest": yaml(declared), "object": yaml(object)});
    let change = json!({"actions": ["update"], "before": side(declared), "after": side(live)});
    json!([{"address": "kubernetes_manifest.drifted", "type": "kubernetes_manifest", "change": change}])
}

fn with_variable(value: &str) -> String {
    deployment("web", &format!("env: [{}]", json!({"name": "A", "value": value})), "")
}

fn with_arguments(value: &str) -> String {
    deployment("web", &format!("args: {}", json!(["serve", value])), "")
}

fn with_image(value: &str) -> String {
    deployment("web", "", "").replace("'web:1'", &json!(value).to_string())
}

/// Rules quote a node selector, and what is wrong with it.
fn with_selector(value: &str) -> String {
    deployment("web", "", &format!("nodeSelector: {}", json!({"pool": value})))
}

/// A secret, and the part of it that no escaping alters. The secret does not look generated, so kubeplan can know it
/// only from its source.
fn secret(random: &mut Rng) -> (String, String) {
    let core: String =
        (0..random.usize(8..40)).map(|at| if at == 0 { random.uppercase() } else { random.lowercase() }).collect();
    let affixes = ["", "", "!", "p@ss/", "é", "a b ", "<&>", "\"'\\", "+=", ",x"];
    (
        format!(
            "{}{core}{}",
            affixes[random.usize(..affixes.len())],
            affixes[random.usize(..affixes.len())].trim_end()
        ),
        core,
    )
}

fn reveals(text: &str, core: &str, layers: u32) -> bool {
    let runs = text.split(|c: char| !c.is_ascii_alphanumeric() && !"+/-_".contains(c)).filter(|run| run.len() >= 12);
    let mut decoded = runs.flat_map(|run| (0..4).map(move |skipped| &run[skipped..])).filter_map(|run| {
        let digits = run[..run.len() / 4 * 4].replace('-', "+").replace('_', "/");
        Some(String::from_utf8_lossy(&BASE64_STANDARD.decode(digits).ok()?).into_owned())
    });
    text.contains(&core[..8]) || layers > 0 && decoded.any(|text| reveals(&text, core, layers - 1))
}

#[test]
fn no_copy_of_a_secret_reaches_an_output() {
    let mut leaks = Vec::new();
    for seed in 0..CASES {
        let mut random = Rng::with_seed(seed);
        let (secret, core) = secret(&mut random);
        let [inner, outer] = [(); 2].map(|()| WRAPPERS[random.usize(..WRAPPERS.len())]);
        let (copy, harmless) = (outer(&inner(&secret)), outer(&inner("harmless")));
        let (old, new) = [(&copy, &harmless), (&harmless, &copy), (&copy, &copy)][random.usize(..3)];
        let source = SOURCES[random.usize(..SOURCES.len())](&secret);
        let outputs = PLACES[random.usize(..PLACES.len())](source, old, new).outputs();
        if reveals(&outputs, &core, 2) {
            leaks.push(format!("seed {seed}: {secret:?} in {copy:?}"));
        }
    }
    assert!(leaks.is_empty(), "{}", leaks.join("\n"));
}

#[test]
fn a_copy_without_its_source_is_shown() {
    let (secret, core) = secret(&mut Rng::with_seed(0));
    for (at, place) in PLACES.iter().enumerate() {
        let outputs = place(TestPlan::new(), "a", &WRAPPERS[5](&secret)).outputs();
        assert!(reveals(&outputs, &core, 2), "place {at}");
    }
}
