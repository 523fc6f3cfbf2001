//! Tests that a plan is read however CI saved it, and that any other file gets the right error.

use kubeplan_engine::{Config, InputError};
use serde_json::{Value, json};

use crate::recorded::{review, scenario};

fn clean() -> String {
    String::from_utf8(scenario("selector-three-ways")).unwrap()
}

fn edited(edit: impl FnOnce(&mut Value)) -> String {
    let mut plan: Value = serde_json::from_str(&clean()).unwrap();
    edit(&mut plan);
    serde_json::to_string_pretty(&plan).unwrap()
}

#[test]
fn a_saved_plan_gives_the_clean_files_result() {
    let plan = clean();
    let pretty = edited(|_| {}).replace('\n', "\r\n");
    let utf16 = |order: fn(u16) -> [u8; 2]| format!("\u{feff}{pretty}").encode_utf16().flat_map(order).collect();
    let forms: [(&str, Vec<u8>); 8] = [
        ("pretty, with CRLF", pretty.clone().into()),
        ("a byte order mark", format!("\u{feff}{plan}").into()),
        ("PowerShell", utf16(u16::to_le_bytes)),
        ("big-endian UTF-16", utf16(u16::to_be_bytes)),
        ("the wrapper", format!("[command]/bin/terraform-bin show -json p\n{plan}::debug::stdout: {plan}::set-output name=stdout::{plan}").into()),
        ("no version", edited(|plan| drop(plan.as_object_mut().unwrap().remove("format_version"))).into()),
        ("an old version", edited(|plan| plan["format_version"] = json!("0.1")).into()),
        ("new keys", edited(|plan| (plan["novel"], plan["resource_changes"][0]["change"]["novel"]) = (json!([1]), json!({}))).into()),
    ];
    for (form, bytes) in forms {
        assert!(review(&bytes) == review(plan.as_bytes()), "{form}");
    }
}

#[test]
fn a_plan_without_resource_changes_has_none() {
    assert!(!review(br#"{"format_version":"1.2","planned_values":{"root_module":{}}}"#).has_changes());
}

#[test]
fn a_file_that_is_not_a_plan_is_identified() {
    let plan = clean();
    let files: [(Vec<u8>, InputError); 13] = [
        (" \n".into(), InputError::Empty),
        (b"PK\x03\x04\x14\0".into(), InputError::BinaryPlan),
        (b"\x1f\x8b\x08\0".into(), InputError::Compressed),
        (r#"{"format_version":"1.0"}"#.into(), InputError::State),
        (r#"{"format_version":"1.0","values":{"root_module":{}}}"#.into(), InputError::State),
        (r#"{"version":4,"serial":1,"lineage":"x","resources":[]}"#.into(), InputError::State),
        ("{\"@level\":\"info\",\"type\":\"version\"}\n{\"@level\":\"info\"}\n".into(), InputError::StreamingLog),
        ("Terraform will perform the following actions:\n  + resource \"a\" \"b\" {\n".into(), InputError::HumanPlan),
        ("Error: Failed to read the given file as a state or plan file".into(), InputError::Diagnostics),
        (plan.repeat(2).into(), InputError::SeveralPlans),
        (format!("[{plan},{plan}]").into(), InputError::SeveralPlans),
        (r#"{"name":"a package"}"#.into(), InputError::NotAPlan),
        (edited(|plan| plan["format_version"] = json!("2.0")).into(), InputError::NewerFormat(2)),
    ];
    for (bytes, cause) in files {
        assert_eq!(kubeplan_engine::review(bytes, &Config::default()).unwrap_err(), cause);
    }
}

#[test]
fn a_truncated_plan_is_reported_as_cut_off() {
    let plan = clean();
    for end in (1..plan.trim_end().len()).step_by(211) {
        for ending in ["", "\n"] {
            let cut = format!("{}{ending}", &plan[..end]);
            assert_eq!(
                kubeplan_engine::review(cut.as_bytes(), &Config::default()),
                Err(InputError::CutOff),
                "at {end}"
            );
        }
    }
}

#[test]
fn deep_nesting_hides_only_its_resource_and_does_not_panic() {
    let deep = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    let resource =
        format!(r#"{{"address":"a.b","type":"a","change":{{"actions":["create"],"after":{{"x":{deep}}}}}}}"#);
    let report = review(format!(r#"{{"resource_changes":[{resource}]}}"#).as_bytes());
    assert!(report.changes[0].notes[0].contains("128 levels"));
    let refused = kubeplan_engine::review(format!(r#"{{"variables":{deep}}}"#).as_bytes(), &Config::default());
    assert!(refused.unwrap_err().to_string().contains("nested too deeply"));
}
