//! Reviews each plan in `fixtures/scenarios`, and checks the result against the `expect.json` beside it.

use std::collections::BTreeMap;
use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use kubeplan_engine::render;
use kubeplan_engine::report::{Effect, Severity};
use serde::Deserialize;

use crate::recorded::{every_format, in_project, review, scenario, scenario_names};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Expected {
    /// By `Kind/name`.
    effects: BTreeMap<String, Effect>,
    fields: Option<usize>,
    /// The least number of warnings and dangers, by rule.
    rules: BTreeMap<String, usize>,
    /// Rules that raise no warning or danger; `*` for all.
    never: Vec<String>,
    shows: Vec<String>,
    omits: Vec<String>,
}

fn mismatches(name: &str) -> Vec<String> {
    let expected = fs::read(in_project(&format!("fixtures/scenarios/{name}/expect.json"))).unwrap();
    let expected: Expected = serde_json::from_slice(&expected).unwrap();
    let report = review(&scenario(name));
    let text = render::text(&report, false);
    let raised = |rule: &str| {
        let alarms = report.findings.iter().filter(|finding| finding.severity > Severity::Note);
        alarms.filter(|finding| rule == "*" || finding.rule == rule).count()
    };
    let mut mismatches = Vec::new();
    let mut check = |holds: bool, what: String| mismatches.extend((!holds).then(|| format!("{name}: {what}")));
    for (object, effect) in &expected.effects {
        let (kind, name) = object.split_once('/').unwrap();
        let changes = report
            .changes
            .iter()
            .filter(|c| c.name.kind.as_deref() == Some(kind) && c.name.name.as_deref() == Some(name));
        let said: Vec<Effect> = changes.map(|change| change.effect).collect();
        check(said == [*effect], format!("{object} is {effect:?}, not {said:?}"));
    }
    let fields: usize = report.changes.iter().map(|change| change.fields.len()).sum();
    check(expected.fields.is_none_or(|count| count == fields), format!("{fields} changed fields"));
    expected.rules.iter().for_each(|(rule, least)| check(raised(rule) >= *least, format!("too few of {rule}")));
    expected.never.iter().for_each(|rule| check(raised(rule) == 0, format!("raises {rule}")));
    expected.shows.iter().for_each(|words| check(text.contains(words), format!("does not show {words:?}")));
    expected.omits.iter().for_each(|words| check(!text.contains(words), format!("shows {words:?}")));
    mismatches
}

#[test]
fn every_scenario_matches_its_expectations() {
    assert_eq!(scenario_names().iter().flat_map(|name| mismatches(name)).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn no_planted_secret_shows_in_clear_or_in_base64() {
    // The base64 digits that depend only on the word, at each of base64's three alignments.
    let encoded = [0, 1, 2].map(|shift| {
        BASE64_STANDARD.encode(format!("{}CANARY", " ".repeat(shift)))[2 * shift.min(1) + shift / 2..8].to_owned()
    });
    for name in scenario_names() {
        let outputs = every_format(&review(&scenario(&name)));
        for form in encoded.iter().map(String::as_str).chain(["CANARY"]) {
            assert!(!outputs.contains(form), "{name} shows {form}");
        }
    }
}
