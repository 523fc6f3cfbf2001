//! `major-upgrade`: a chart, a Crossplane package or an image crosses a major version, or is downgraded.

mod image;

use semver::Version;

use foldhash::HashSet;

use crate::diff::Edit;
use crate::predict::PredictedChange;
use crate::report::{Route, Severity, code};
use crate::rules::{Context, RawFinding, Rule};
use crate::value::Value;

pub static RULE: Rule = Rule {
    id: "major-upgrade",
    severity: Severity::Warning,
    checklist: false,
    summary: "A chart, a Crossplane package or an image crosses a major version, or a chart or a package is \
              downgraded.",
    why: "A major version may change selectors and CRDs, or rename values so that the old names are silently ignored. \
          An older version may be unable to read data that the newer version has stored. In both cases the diff is \
          only one line.",
    remedy: "Read the upgrade notes of every version in between.",
    acceptable: "When you have read the upgrade notes, and your values follow them.",
    check,
};

fn check(context: &Context<'_>) -> Vec<RawFinding> {
    let (mut findings, mut reported) = (Vec::new(), HashSet::default());
    for (change, edit) in context.with_effect().flat_map(|change| change.edits().iter().map(move |edit| (change, edit)))
    {
        // A chart often runs one image in many workloads. One finding is enough for all of them.
        let jump = (&change.resource.address, edit.old_value().scalar_text(), edit.new_value().scalar_text());
        let finding = version_jump(change, edit).or_else(|| image::version_jump(change, edit));
        findings.extend(finding.filter(|_| !change.provider_facts.is_rendered || reported.insert(jump)));
    }
    findings
}

/// Whether the edit sets the version of a `chart` or of a `package`.
fn versioned_artifact(change: &PredictedChange, edit: &Edit) -> Option<&'static str> {
    let is_at = |dotted: &str| edit.path.fields().eq(dotted.split('.'));
    match change.group() {
        _ if change.route == Route::HelmRelease => (is_at("version") && !is_other_chart(change)).then_some("chart"),
        "pkg.crossplane.io" => is_at("spec.package").then_some("package"),
        "helm.crossplane.io" | "helm.m.crossplane.io" => is_at("spec.forProvider.chart.version").then_some("chart"),
        "helm.toolkit.fluxcd.io" => is_at("spec.chart.spec.version").then_some("chart"),
        "argoproj.io" => {
            let spec = change.after().get("spec");
            let has_chart = spec
                .get("sources")
                .items()
                .iter()
                .chain([spec.get("source")])
                .any(|source| !source.get("chart").is_null());
            (has_chart && (is_at("spec.source.targetRevision") || is_at("spec.sources.targetRevision")))
                .then_some("chart")
        }
        _ => None,
    }
}

/// Whether the release switches charts, whose versions cannot be compared. A path or a URL may change while the chart
/// stays the same.
fn is_other_chart(release: &PredictedChange) -> bool {
    let name = |side: &Value| side.get("chart").as_str().filter(|chart| !chart.contains('/')).map(str::to_owned);
    name(release.before()).zip(name(release.after())).is_some_and(|(old, new)| old != new)
}

/// Parses `1.2.3`, `v1.2`, `~> 1.2`, or the tag of a package.
fn version(value: &Value) -> Option<Version> {
    let text = value.scalar_text()?;
    let tag = text.split('@').next()?.rsplit(':').next()?.trim_start_matches(|c: char| "v~>=^ ".contains(c));
    Version::parse(tag).ok().or_else(|| {
        let mut numbers = tag.split(['.', ',', ' ']).map(|number| number.parse().ok());
        Some(Version::new(
            numbers.next()??,
            numbers.next().flatten().unwrap_or(0),
            numbers.next().flatten().unwrap_or(0),
        ))
    })
}

fn version_jump(change: &PredictedChange, edit: &Edit) -> Option<RawFinding> {
    let what = versioned_artifact(change, edit)?;
    let (before, after) = edit.before.as_ref().zip(edit.after.as_ref())?;
    let (from, to) = (version(before)?, version(after)?);
    let (severity, step, why) = match () {
        () if to.cmp_precedence(&from).is_lt() => (
            Severity::Warning,
            "is downgraded",
            "The older version may be unable to read data that the newer version has stored.",
        ),
        () if to.major > from.major => {
            (Severity::Warning, "crosses a major version", "A new major version usually has breaking changes.")
        }
        () if to.major == 0 && to.minor > from.minor => (
            Severity::Note,
            "crosses a minor version before 1.0",
            "Before 1.0, a minor version may have breaking changes.",
        ),
        () => return None,
    };
    let tag = |side: &Value| {
        code(
            side.to_string()
                .rsplit(':')
                .next()
                .filter(|_| !side.to_string().contains('@'))
                .unwrap_or(&side.to_string()),
        )
    };
    let unseen =
        if change.lacks_manifest { " The plan does not show which of the chart's objects change." } else { "" };
    let message =
        format!("The {what} of {} {step}, from {} to {}. {why}{unseen}", change.label(), tag(before), tag(after));
    Some(RawFinding::new(change, message, RULE.remedy).severity(severity).at(edit.path.clone()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::report::Severity::{Note, Warning};
    use crate::tests::support::{TestPlan, object};

    const RULE: &str = super::RULE.id;

    fn chart(from: &str, to: &str) -> TestPlan {
        TestPlan::new().helm(json!({"version": from}), json!({"version": to}))
    }

    #[test]
    fn versions_compare_as_numbers() {
        chart("1.9.0", "2.0.0").fires(RULE, Warning, "crosses a major version, from `1.9.0` to `2.0.0`");
        chart("v1.10.0", "v1.9.3").fires(RULE, Warning, "is downgraded");
        chart("0.4.1", "0.5.0").fires(RULE, Note, "before 1.0");
        chart("1.9.0", "1.10.0").quiet(RULE);
        chart("2.0.0-rc.1", "2.0.0").quiet(RULE);
        chart("1.0.0", "main").quiet(RULE);
    }

    #[test]
    fn a_package_has_its_version_in_its_tag() {
        let provider = |tag: &str| {
            object("pkg.crossplane.io/v1/Provider", "tf", &format!("spec: {{package: 'r.example.com:5000/tf:{tag}'}}"))
        };
        TestPlan::new().update(&provider("v0.19.2"), &provider("v1.0.1")).fires(
            RULE,
            Warning,
            "from `v0.19.2` to `v1.0.1`",
        );
        TestPlan::new().update(&provider("v1.0.1"), &provider("v1.2.0")).quiet(RULE);
    }
}
