//! Tests that the Report is a stable stored format: old Reports still load, ids do not change, and equal plans give
//! equal bytes.

use std::collections::HashSet;
use std::fs;

use kubeplan_engine::Report;
use serde_json::Value;

use crate::recorded::{every_format, in_project, review, scenario, scenario_names};

#[test]
fn equal_input_gives_equal_bytes_which_read_back_whole() {
    for name in scenario_names() {
        let report = review(&scenario(&name));
        assert!(every_format(&report) == every_format(&review(&scenario(&name))), "{name}");
        assert!(serde_json::from_slice::<Report>(&serde_json::to_vec(&report).unwrap()).unwrap() == report, "{name}");
    }
}

#[test]
fn ids_are_unique_and_findings_point_at_changes() {
    for name in scenario_names() {
        let report = review(&scenario(&name));
        let changes: HashSet<_> = report.changes.iter().map(|change| &change.id).collect();
        let findings: HashSet<_> = report.findings.iter().map(|finding| &finding.id).collect();
        assert_eq!((changes.len(), findings.len()), (report.changes.len(), report.findings.len()), "{name}");
        assert!(report.findings.iter().flat_map(|finding| &finding.change).all(|id| changes.contains(id)), "{name}");
    }
}

#[test]
fn a_stored_report_opens_whole() {
    let stored = fs::read_to_string(in_project("fixtures/reports/format-1.jsonl")).unwrap();
    assert!(stored.lines().count() > 1);
    for line in stored.lines() {
        let report: Report = serde_json::from_str(line).unwrap();
        assert_eq!(serde_json::to_value(&report).unwrap(), serde_json::from_str::<Value>(line).unwrap());
    }
}

/// Stored acknowledgements and history refer to these. If this test fails, an upgrade would void them.
#[test]
fn ids_stay_what_they_were_in_earlier_releases() {
    let report = review(&scenario("selector-three-ways"));
    let changes: Vec<&str> = report.changes.iter().map(|change| change.id.as_str()).collect();
    let findings: Vec<&str> = report.findings.iter().map(|finding| finding.id.as_str()).collect();
    assert_eq!(changes, ["8a213d6146f5", "2b18898344e9", "38a56a3c5046"]);
    assert_eq!(
        findings,
        [
            "9b1b15f1c598",
            "7a8025de082f",
            "770c71ccee18",
            "3f3e51049f5f",
            "90d6971b96b7",
            "f4d6daaf6b91",
            "620d6d5cfb6c",
            "2ef29a5a22b9",
            "3d425bb7c0f0"
        ]
    );
}
