//! Tests plans that are large enough to be reviewed on several threads.

use kubeplan_engine::Report;
use serde_json::{Value, json};

use crate::recorded::{every_format, review, scenario, scenario_names};

const FILLERS: usize = 300;

fn created(resource_type: &str, name: &str, attributes: Value) -> Value {
    json!({
        "address": format!("{resource_type}.{name}"), "mode": "managed", "type": resource_type,
        "change": {"actions": ["create"], "after": attributes},
    })
}

fn filler(number: usize) -> Value {
    created("terraform_data", &format!("filler{number}"), json!({"input": "nothing"}))
}

fn review_resources(mut plan: Value, resources: Vec<Value>) -> Report {
    plan["resource_changes"] = resources.into();
    review(plan.to_string().as_bytes())
}

#[test]
fn a_secret_is_hidden_in_the_part_of_the_plan_that_another_thread_reads() {
    let password = "blue heron marching";
    let secret =
        created("kubernetes_secret_v1", "db", json!({"metadata": [{"name": "db"}], "data": {"password": password}}));
    let copy =
        created("kubernetes_config_map_v1", "app", json!({"metadata": [{"name": "app"}], "data": {"motto": password}}));
    let shown = |first: &Value, last: &Value| {
        let resources = [first.clone()].into_iter().chain((0..FILLERS).map(filler)).chain([last.clone()]).collect();
        every_format(&review_resources(json!({"format_version": "1.2"}), resources))
    };
    assert!(shown(&filler(FILLERS), &copy).contains(password));
    assert!(!shown(&secret, &copy).contains(password));
    assert!(!shown(&copy, &secret).contains(password));
}

#[test]
fn a_recorded_plan_has_the_same_changes_however_it_is_split() {
    let mut random = fastrand::Rng::with_seed(20);
    for name in scenario_names() {
        let plan: Value = serde_json::from_slice(&scenario(&name)).unwrap();
        let Some(mut resources) = plan["resource_changes"].as_array().cloned() else { continue };
        let alone = review_resources(plan.clone(), resources.clone());
        (0..FILLERS).for_each(|number| resources.insert(random.usize(..=resources.len()), filler(number)));
        let mut split = review_resources(plan, resources);
        split.changes.retain(|change| !change.address.contains(".filler"));
        assert!(split.changes == alone.changes, "{name}");
        let of_changes = |report: Report| report.findings.into_iter().filter(|it| it.change.is_some() && !it.checklist);
        assert!(of_changes(split).eq(of_changes(alone)), "{name}");
    }
}
