//! The Report as GitHub's Markdown. Text from the plan only ever stands in code.

use super::{Line, Tally, describe_change, printable};
use crate::report::{Change, Finding, Report, Severity, Verdict, code};

pub fn markdown(report: &Report) -> String {
    let tally: Tally = report.changes.iter().map(|change| change.effect).collect();
    let title = match report.verdict {
        _ if report.plan.errored => "the plan failed".to_owned(),
        Verdict::NoChanges => "no Kubernetes changes".to_owned(),
        _ if report.changes.is_empty() => "no resource changes".to_owned(),
        _ => tally.to_string(),
    };
    let findings = report.findings.iter().filter(|finding| !finding.checklist).map(finding);
    let blocks =
        [format!("### kubeplan: {title}")].into_iter().chain(findings).chain(report.changes.iter().map(change));
    blocks.collect::<Vec<_>>().join("\n\n") + "\n"
}

fn finding(finding: &Finding) -> String {
    let alert = match finding.severity {
        Severity::Danger => "CAUTION",
        Severity::Warning => "WARNING",
        Severity::Note => "NOTE",
    };
    let (headline, rest) = finding.headline();
    format!("> [!{alert}]\n> **{headline}** {rest}\n> {}", finding.remedy)
}

fn change(change: &Change) -> String {
    let title = printable(&change.title()).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let notes: String = change.notes.iter().map(|note| format!("{note}\n")).collect();
    format!(
        "<details><summary><code>{title}</code>: {}</summary>\n\n{}\n{notes}\n{}</details>",
        describe_change(change),
        code(&change.address),
        fenced(&super::diff(change))
    )
}

fn fenced(lines: &[Line]) -> String {
    let body: String = lines.iter().map(|line| format!("{line}\n")).collect();
    let longest_run = body.split(|character| character != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest_run.max(2) + 1);
    if lines.is_empty() { String::new() } else { format!("{fence}diff\n{body}{fence}\n") }
}
