//! Checks predictions against `fixtures/matrix`, which makes single changes through each sort of resource and records
//! what the real apply did.

use std::collections::BTreeMap;
use std::fs;

use kubeplan_engine::Report;
use kubeplan_engine::report::{Change, Effect, Severity};
use serde::Deserialize;

use crate::recorded::{in_project, review};

#[derive(Deserialize)]
struct Observed {
    kind: String,
    effect: Effect,
    #[serde(default)]
    error: String,
    /// The fields that the author edited.
    edited: Vec<Vec<String>>,
}

fn each_change(check: impl Fn(&Report, &Change, &Observed) -> bool) {
    let mut mismatches = Vec::new();
    for route in ["typed", "manifest", "kubectl", "helm"] {
        let read = |file| fs::read(in_project(&format!("fixtures/matrix/{route}.{file}.json"))).unwrap();
        let report = review(&read("plan"));
        for (address, observed) in serde_json::from_slice::<BTreeMap<String, Observed>>(&read("observed")).unwrap() {
            let is_it =
                |change: &&Change| change.address == address && change.name.kind.as_ref() == Some(&observed.kind);
            if !report.changes.iter().find(is_it).is_some_and(|change| check(&report, change, &observed)) {
                mismatches.push(address);
            }
        }
    }
    assert_eq!(mismatches, [""; 0]);
}

#[test]
fn every_effect_is_what_happened() {
    each_change(|_, change, observed| change.effect == observed.effect);
}

#[test]
fn a_failure_reaches_the_cluster_only_where_the_provider_raised_it() {
    each_change(|_, change, observed| {
        observed.effect != Effect::Fails || change.reaches_cluster == observed.error.contains("inconsistent")
    });
}

#[test]
fn each_failure_and_each_ignored_change_has_a_finding_with_a_field_and_a_remedy() {
    each_change(|report, change, observed| {
        let least = match observed.effect {
            Effect::Fails => Severity::Danger,
            Effect::None if !change.fields.is_empty() => Severity::Warning,
            _ => return true,
        };
        let mut findings = report.findings.iter().filter(|finding| finding.change.as_ref() == Some(&change.id));
        findings.any(|finding| finding.severity >= least && !finding.path.is_empty() && !finding.remedy.is_empty())
    });
}

#[test]
fn every_diff_is_the_authors_edit() {
    each_change(|_, change, observed| {
        let covers = |edited: &Vec<String>, at: usize| change.fields[at].path.fields().take(edited.len()).eq(edited);
        let fields = || 0..change.fields.len();
        let is_respelled = change.address.contains("spelled");
        fields().all(|at| observed.edited.iter().any(|edited| covers(edited, at)))
            && (is_respelled || observed.edited.iter().all(|edited| fields().any(|at| covers(edited, at))))
    });
}
