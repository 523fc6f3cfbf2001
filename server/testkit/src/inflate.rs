//! Builds a plan of any size from a recorded one, for benchmarks.

use std::fs;

use serde_json::{Value, json};

const MATRIX: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/matrix");
const TEAM: &str = "TEAM_OF_THIS_COPY";
const LISTS: [&str; 4] = ["CHANGES", "DRIFT", "PLANNED", "PRIOR"];

/// Repeats the recorded matrix plans in numbered modules and namespaces, with the prior state and the planned values
/// grown alike, until at least this many resources change. 5,000 changes make 100 MB.
pub fn inflated_plan(changes: usize) -> Vec<u8> {
    let parts = ["helm", "kubectl", "manifest", "typed"].map(Part::read);
    let (mut lists, mut changed) = ([const { Vec::new() }; 4], 0);
    for (number, part) in parts.iter().cycle().enumerate() {
        if changed >= changes {
            break;
        }
        for (list, items) in lists.iter_mut().zip(&part.items).filter(|(_, items)| !items.is_empty()) {
            list.push(items.replace(TEAM, &format!("team{number}")));
        }
        changed += part.changes;
    }

    let mut plan = parts[0].plan.clone();
    let [changes, drift, planned, prior] = LISTS.map(|name| json!([name]));
    (plan["resource_changes"], plan["resource_drift"]) = (changes, drift);
    plan["planned_values"] = json!({"root_module": {"child_modules": planned}});
    plan["prior_state"]["values"] = json!({"root_module": {"child_modules": prior}});
    plan["configuration"] = json!({"root_module": {}});
    let fill = |text: String, (name, list): (&&str, Vec<String>)| text.replace(&format!("\"{name}\""), &list.join(","));
    LISTS.iter().zip(lists).fold(plan.to_string(), fill).into_bytes()
}

struct Part {
    plan: Value,
    /// What a copy adds to each of the lists, as JSON without the brackets.
    items: [String; 4],
    changes: usize,
}

impl Part {
    fn read(route: &str) -> Self {
        let text = fs::read_to_string(format!("{MATRIX}/{route}.plan.json")).unwrap();
        let namespace = format!("m-{route}-a");
        let pieces: Vec<_> = text.split(&namespace).map(|piece| piece.trim_start_matches(char::is_numeric)).collect();
        let plan: Value = serde_json::from_str(&pieces.join(TEAM)).unwrap();

        let module = format!("module.{TEAM}");
        let moved = |resources: &Value| {
            let mut resources = resources.as_array().cloned().unwrap_or_default();
            for resource in &mut resources {
                resource["address"] = json!(format!("{module}.{}", resource["address"].as_str().unwrap()));
                resource["module_address"] = json!(module);
            }
            resources
        };
        let child =
            |values: &Value| vec![json!({"address": module, "resources": moved(&values["root_module"]["resources"])})];
        let lists = [
            moved(&plan["resource_changes"]),
            moved(&plan["resource_drift"]),
            child(&plan["planned_values"]),
            child(&plan["prior_state"]["values"]),
        ];
        let changes = lists[0].iter().filter(|resource| resource["change"]["actions"] != json!(["no-op"])).count();
        let items = lists.map(|list| list.iter().map(Value::to_string).collect::<Vec<_>>().join(","));
        Part { plan, items, changes }
    }
}
