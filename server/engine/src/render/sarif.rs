//! Draws the findings as SARIF 2.1.0, for GitHub's code scanning and for editors.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};

use crate::report::{Finding, Report, Severity};
use crate::rules;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub struct SarifStack<'a> {
    pub name: &'a str,
    /// GitHub refuses a result that names no file, so a finding whose line is not known names the plan.
    pub plan_file: &'a str,
    pub report: &'a Report,
}

/// `is_complete` is false if another plan could not be reviewed.
pub fn sarif(stacks: &[SarifStack<'_>], is_complete: bool) -> Json {
    let findings = || stacks.iter().flat_map(|stack| stack.report.findings.iter().map(move |finding| (stack, finding)));
    let ids: BTreeSet<&str> = findings().map(|(_, finding)| finding.rule.as_str()).collect();
    let rule = |(id, rule): (&str, &rules::Rule)| {
        json!({
            "id": id,
            "shortDescription": {"text": rule.summary},
            "fullDescription": {"text": rule.why},
            "help": {"text": format!("{} When it is fine: {}", rule.remedy, rule.acceptable)},
            "defaultConfiguration": {"level": level(rule.severity)},
        })
    };
    let rules: Vec<Json> = ids.into_iter().filter_map(|id| Some((id, rules::find(id)?))).map(rule).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "kubeplan", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "invocations": [{"executionSuccessful": is_complete}],
            "results": findings().map(|(stack, finding)| result(stack, finding)).collect::<Vec<_>>(),
        }],
    })
}

fn result(stack: &SarifStack<'_>, finding: &Finding) -> Json {
    let file = finding.location.as_ref().map_or(stack.plan_file, |location| &location.file);
    let mut location =
        json!({"physicalLocation": {"artifactLocation": {"uri": utf8_percent_encode(file, ESCAPED).to_string()}}});
    if let Some(known) = &finding.location {
        location["physicalLocation"]["region"] = json!({"startLine": known.line});
    }
    if let Some(address) = &finding.address {
        location["logicalLocations"] = json!([{"fullyQualifiedName": address, "kind": "resource"}]);
    }
    // In a message, brackets make a link.
    let text =
        format!("{} {}", finding.message, finding.remedy).replace('\\', "\\\\").replace('[', "\\[").replace(']', "\\]");
    json!({
        "ruleId": finding.rule,
        "level": level(finding.severity),
        "message": {"text": text},
        "locations": [location],
        "partialFingerprints": {"kubeplan/v1": format!("{}:{}", stack.name, finding.id)},
        "properties": {"stack": stack.name},
    })
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Danger => "error",
        Severity::Warning => "warning",
        Severity::Note => "note",
    }
}
