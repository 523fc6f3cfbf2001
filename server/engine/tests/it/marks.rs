//! Replaces random strings in the recorded plans with a secret that is marked sensitive, and checks that no output
//! shows it.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::recorded::{every_format, review, scenario, scenario_names};

const TRIES_EACH: u64 = 12;
/// The kubectl provider marks this whatever it holds.
const ALWAYS_MARKED: &str = "/yaml_body";

fn strings(value: &Value, pointer: &str, found: &mut Vec<String>) {
    match value {
        Value::String(_) if pointer != ALWAYS_MARKED => found.push(pointer.to_owned()),
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, item)| strings(item, &format!("{pointer}/{at}"), found))
        }
        Value::Object(map) => {
            for (key, member) in map {
                strings(member, &format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")), found);
            }
        }
        _ => {}
    }
}

/// Terraform's tree of sensitive marks for the value: the `old` marks, and one on the secret.
fn sensitive_marks(value: &Value, old: &Value, secret: &str) -> Value {
    match value {
        _ if old == true || value == secret => json!(true),
        Value::Array(items) => {
            items.iter().enumerate().map(|(at, item)| sensitive_marks(item, &old[at], secret)).collect()
        }
        Value::Object(map) => {
            map.iter().map(|(key, member)| (key.clone(), sensitive_marks(member, &old[key], secret))).collect()
        }
        _ => json!(false),
    }
}

/// Swaps one string of one side for the secret, and marks it.
fn plant(change: &mut Value, secret: &str, random: &mut Rng) {
    let side = ["before", "after"][random.usize(..2)];
    let mut places = Vec::new();
    strings(&change[side], "", &mut places);
    let Some(place) = random.choice(places) else { return };
    *change[side].pointer_mut(&place).unwrap() = json!(secret);
    let marks = format!("{side}_sensitive");
    change[&marks] = sensitive_marks(&change[side], &change[&marks], secret);
}

#[test]
fn a_marked_value_reaches_no_output() {
    for name in scenario_names() {
        let recorded: Value = serde_json::from_slice(&scenario(&name)).unwrap();
        for seed in 0..TRIES_EACH {
            let (mut plan, mut random) = (recorded.clone(), Rng::with_seed(seed));
            let secret = ["planted", "Planted/Value 7", "pl4nted9Zq81xW"][random.usize(..3)];
            for list in ["resource_changes", "resource_drift"] {
                for resource in plan.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
                    plant(&mut resource["change"], secret, &mut random);
                }
            }
            let outputs = every_format(&review(plan.to_string().as_bytes()));
            let leak = outputs.find(secret).map(|at| &outputs[outputs.floor_char_boundary(at.saturating_sub(200))..at]);
            assert_eq!(leak, None, "{name}, seed {seed}");
        }
    }
}

/// Attributes of an updated resource that only Terraform reads, and that take any string.
fn settings(resource: &Value) -> Vec<String> {
    let change = &resource["change"];
    let is_setting =
        |name: &&String| ["field_manager", "description", "keyring", "repository_username"].contains(&name.as_str());
    let names = change["before"].as_object().into_iter().flat_map(|before| before.keys()).filter(is_setting);
    let is_release_or_kubectl = resource["type"] == "helm_release" || resource["type"] == "kubectl_manifest";
    names.filter(|_| is_release_or_kubectl && change["actions"] == json!(["update"])).cloned().collect()
}

#[test]
fn a_setting_that_is_marked_on_one_side_is_hidden_on_both() {
    let mut planted = 0;
    for name in scenario_names() {
        let (mut plan, mut random) = (serde_json::from_slice::<Value>(&scenario(&name)).unwrap(), Rng::with_seed(1));
        for resource in plan["resource_changes"].as_array_mut().into_iter().flatten() {
            for setting in settings(resource) {
                let change = &mut resource["change"];
                (change["before"][&setting], change["after"][&setting]) = (json!("planted-old"), json!("planted-new"));
                change[["before_sensitive", "after_sensitive"][random.usize(..2)]][&setting] = json!(true);
                planted += 1;
            }
        }
        assert!(!every_format(&review(plan.to_string().as_bytes())).contains("planted-"), "{name}");
    }
    assert!(planted > 10);
}
