//! A Report from another program is checked before anything draws it.

use kubeplan_engine::report::{ReadError, Verdict};
use kubeplan_engine::{Report, render};
use serde_json::{Value, json};

use crate::recorded::{review, scenario, scenario_names};

fn dangerous() -> Value {
    serde_json::to_value(review(&scenario("selector-three-ways"))).unwrap()
}

fn read(report: &Value) -> Result<Report, ReadError> {
    Report::read(report.to_string().as_bytes())
}

#[test]
fn every_report_of_the_engine_is_read_as_it_is() {
    for name in scenario_names() {
        let report = review(&scenario(&name));
        assert_eq!(Report::read(&serde_json::to_vec(&report).unwrap()).as_ref(), Ok(&report), "{name}");
    }
}

#[test]
fn the_verdict_is_worked_out_again_and_newer_fields_are_dropped() {
    let mut report = dangerous();
    (report["verdict"], report["from_the_future"]) = (json!("no-changes"), json!(1));
    report["findings"][0]["rule"] = json!("policy/a-newer-rule");
    let read = read(&report).unwrap();
    assert_eq!(read.verdict, Verdict::Danger);
    assert!(render::markdown(&read).contains("policy/a-newer-rule"));
}

#[test]
fn what_a_renderer_relies_on_is_checked() {
    let first_id = dangerous()["changes"][0]["id"].clone();
    let faults = [
        ("/format_version", json!(2), "format version 2"),
        ("/format_version", json!("1.2"), "a Terraform plan"),
        ("/changes/1/id", first_id, "the same id"),
        ("/changes/0/id", json!("../../x"), "hexadecimal"),
        ("/changes/0/effect", json!("vanishes"), "not what this version"),
        ("/changes/0/related/links/0/to", json!(99), "leads to no object"),
        ("/findings/0/change", json!("000000000000"), "names a change"),
        ("/findings/0/rule", json!("<b>"), "not a rule's id"),
        ("/findings/0/message", json!("One.\n/merge"), "line break"),
    ];
    for (pointer, value, words) in faults {
        let mut report = dangerous();
        *report.pointer_mut(pointer).unwrap() = value;
        let error = read(&report).unwrap_err().to_string();
        assert!(error.contains(words), "{pointer}: {error}");
    }
    let deep = format!("{{\"changes\":{}", "[".repeat(100_000));
    assert!(Report::read(deep.as_bytes()).unwrap_err().to_string().contains("nested"));
}
