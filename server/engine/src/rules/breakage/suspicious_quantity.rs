//! `suspicious-quantity`: a quantity is valid, but its unit is probably a typo, such as `512m` of memory.

use crate::kube::quantity::{Quantity, split_suffix};
use crate::predict::PredictedChange;
use crate::report::{Route, Severity, code};
use crate::rules::support::new_values::{self, NewValue};
use crate::rules::{Context, RawFinding, Rule};

pub static RULE: Rule = Rule {
    id: "suspicious-quantity",
    severity: Severity::Danger,
    checklist: false,
    summary: "A quantity is valid, but its unit is probably a mistake.",
    why: "`512m` of memory is half a byte, and `500` of CPU is five hundred cores. The API server accepts both, and \
          the pods never start.",
    remedy: "Write memory and storage in `Mi` or `Gi`, and fractions of a core in `m`.",
    acceptable: "When you intend that amount.",
    check,
};

/// The maps whose values are quantities.
const QUANTITY_MAPS: [&str; 8] = ["limits", "requests", "hard", "max", "min", "default", "defaultRequest", "capacity"];
/// A step from one unit to the next is a factor of a thousand, and the number may change with it.
const SUSPICIOUS_FACTOR: i128 = 400;

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let mut findings = Vec::new();
    // A release with a rendered manifest is checked through its objects, not its values.
    for change in context
        .with_effect()
        .filter(|change| change.route != Route::Other && (change.route != Route::HelmRelease || change.lacks_manifest))
    {
        new_values::each(change, &mut |written| findings.extend(finding(change, written)));
    }
    findings
}

fn finding(change: &PredictedChange, written: &NewValue<'_>) -> Option<RawFinding> {
    let mut fields = written.fields();
    let (name, parent) = (fields.next()?, fields.next()?);
    let resource = name.rsplit('.').next().filter(|_| QUANTITY_MAPS.contains(&parent) || name == "sizeLimit")?;
    let amount = Quantity::of(written.value).filter(|amount| amount.0 > 0)?;
    let text = written.value.scalar_text()?;
    let (number, unit) = split_suffix(&text);
    let whole = amount.0 / Quantity::ONE.0;
    let is_bytes = matches!(resource, "memory" | "storage" | "ephemeral-storage" | "sizeLimit");
    // Quotas and node pools cap whole fleets.
    let is_for_one_pod =
        matches!(parent, "limits" | "requests") && change.kind() != "NodePool" && change.kind() != "Provisioner";
    let factor =
        written.was.and_then(Quantity::of).filter(|was| was.0 > 0).map(|was| amount.0.max(was.0) / amount.0.min(was.0));
    let has_new_unit = written.was.and_then(|was| was.scalar_text()).is_some_and(|was| split_suffix(&was).1 != unit);
    let (reading, meant) = match (resource, unit) {
        (_, "m") if is_bytes && whole < 100_000 => ("`m` means thousandths of a byte", Some("Mi")),
        (_, "") if is_bytes && whole < 100_000 => ("a number without a unit counts bytes", Some("Mi")),
        ("memory", _) if whole < 1_000_000 && is_for_one_pod => ("that is less than a megabyte", Some("Mi")),
        ("cpu", "M" | "Mi" | "G" | "Gi" | "k" | "Ki") => ("that unit makes it thousands of cores or more", Some("m")),
        ("cpu", "") if whole >= 100 && is_for_one_pod => ("a number without a unit counts whole cores", Some("m")),
        ("cpu", "m") if amount.0 < Quantity::ONE.0 / 1000 => ("that is less than a thousandth of a core", Some("")),
        ("memory", "Gi" | "G") if whole >= 500_000_000_000 && is_for_one_pod => {
            ("few nodes have that much memory", Some("Mi"))
        }
        _ if (is_bytes || resource == "cpu") && has_new_unit && factor >= Some(SUSPICIOUS_FACTOR) => {
            ("that is hundreds of times more or less than the old value", None)
        }
        _ => return None,
    };
    let message = format!(
        "{} sets {} to {}, which is probably a mistake: {reading}.",
        change.label(),
        code(format!("{parent}.{name}")),
        code(written.value)
    );
    let remedy = match meant.filter(|_| !written.value.is_sensitive()) {
        Some(unit) => format!("Write {} if that is what you mean.", code(format!("{number}{unit}"))),
        None => "Check the unit.".to_owned(),
    };
    let cannot_start = parent == "limits" && resource == "memory" && whole < 1_000_000
        || parent == "requests" && resource == "cpu" && whole >= 100;
    Some(RawFinding::new(change, message, remedy).at(written.path()).severity(if cannot_start {
        Severity::Danger
    } else {
        Severity::Warning
    }))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Severity::{Danger, Warning};
    use crate::tests::support::{TestPlan, deployment, object};

    const RULE: &str = super::RULE.id;

    fn asking(resources: &str) -> String {
        deployment("web", &format!("resources: {{{resources}}}"), "")
    }

    #[test]
    fn typos_are_found_in_new_objects_and_in_edits() {
        let finding =
            TestPlan::new().create(&asking("limits: {memory: 512m}")).fires(RULE, Danger, "thousandths of a byte");
        assert_eq!(finding.path.to_string(), "spec.template.spec.containers[app].resources.limits.memory");
        assert!(finding.remedy.contains("`512Mi`"));
        TestPlan::new().update(&asking("requests: {cpu: 250m}"), &asking("requests: {cpu: 500}")).fires(
            RULE,
            Danger,
            "whole cores",
        );
        TestPlan::new().update(&asking("requests: {memory: 256Mi}"), &asking("requests: {memory: 256Gi}")).fires(
            RULE,
            Warning,
            "hundreds of times",
        );
        let values = |memory: &str| json!({"values": [format!("resources: {{requests: {{memory: {memory}}}}}")]});
        TestPlan::new().helm(values("1Gi"), values("512")).fires(RULE, Warning, "counts bytes");
    }

    #[test]
    fn odd_spellings_of_sane_amounts_raise_nothing() {
        for resources in [
            "limits: {memory: 1181116006400m}",
            "limits: {memory: 536870912}",
            "limits: {cpu: 0.5}",
            "limits: {cpu: 16}",
        ] {
            TestPlan::new().create(&asking(resources)).quiet(RULE);
        }
        TestPlan::new()
            .create(&object("v1/ResourceQuota", "cap", "spec: {hard: {limits.cpu: 400, limits.memory: 900Gi}}"))
            .quiet(RULE);
        let old_typo = asking("requests: {memory: 512m}");
        TestPlan::new().update(&old_typo, &old_typo.replace("web:1", "web:2")).quiet(RULE);
    }
}
