//! Any string of a recorded plan is swapped for a secret and marked; no rule or renderer may show it.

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

/// A mirror of the value that marks the secret.
fn mirror(value: &Value, old: &Value, secret: &str) -> Value {
    match value {
        _ if old == true || value == secret => json!(true),
        Value::Array(items) => items.iter().enumerate().map(|(at, item)| mirror(item, &old[at], secret)).collect(),
        Value::Object(map) => {
            map.iter().map(|(key, member)| (key.clone(), mirror(member, &old[key], secret))).collect()
        }
        _ => json!(false),
    }
}

#[test]
fn a_marked_value_reaches_no_output() {
    for name in scenario_names() {
        let recorded: Value = serde_json::from_slice(&scenario(&name)).unwrap();
        for seed in 0..TRIES_EACH {
            let (mut plan, mut random) = (recorded.clone(), Rng::with_seed(seed));
            let secret = ["planted", "Planted/Value 7", "pl4nted9Zq81xW"][random.usize(..3)];
            for resource in plan["resource_changes"].as_array_mut().into_iter().flatten() {
                let (change, side) = (&mut resource["change"], ["before", "after"][random.usize(..2)]);
                let mut places = Vec::new();
                strings(&change[side], "", &mut places);
                let Some(place) = random.choice(places) else { continue };
                *change[side].pointer_mut(&place).unwrap() = json!(secret);
                let marks = format!("{side}_sensitive");
                change[&marks] = mirror(&change[side], &change[&marks], secret);
            }
            let outputs = every_format(&review(plan.to_string().as_bytes()));
            let leak = outputs.find(secret).map(|at| &outputs[outputs.floor_char_boundary(at.saturating_sub(200))..at]);
            assert_eq!(leak, None, "{name}, seed {seed}");
        }
    }
}
