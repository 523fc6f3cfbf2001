//! Compares what kubeplan predicts for a recorded plan with what its apply did.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::{Context, Result};
use kubeplan_engine::report::{Effect, Finding, Route, Severity};
use kubeplan_engine::{Config, Report};

use super::record::{Observed, Recording};
use crate::openapi::text;

#[derive(clap::Args)]
pub struct Options {
    /// Recording files that `differential` wrote.
    #[arg(required = true)]
    pub files: Vec<PathBuf>,
}

/// For each figure that is printed: how many cases met it, and how many it covers.
#[derive(Default)]
pub struct Tally(pub BTreeMap<String, (usize, usize)>);

impl Tally {
    pub fn count(&mut self, figure: impl Into<String>, holds: bool) {
        let (right, all) = self.0.entry(figure.into()).or_default();
        *right += usize::from(holds);
        *all += 1;
    }

    pub fn print(&self) {
        for (figure, (right, all)) in &self.0 {
            println!("{figure}: {right} of {all} ({:.1}%)", 100.0 * *right as f64 / *all as f64);
        }
    }
}

/// Prints every disagreement, then the figures.
pub fn run(options: &Options) -> Result<()> {
    tally(&options.files)?.print();
    Ok(())
}

fn tally(files: &[PathBuf]) -> Result<Tally> {
    let (mut tally, mut kinds) = (Tally::default(), BTreeSet::new());
    for file in files {
        let recording: Recording =
            serde_json::from_slice(&std::fs::read(file).with_context(|| file.display().to_string())?)?;
        let stated = recording.kubernetes_version.map(|version| format!("kubernetes_version: {version}"));
        let config = Config::parse(&stated.unwrap_or_default())?;
        let plan_only = kubeplan_engine::review(serde_json::to_vec(&recording.plan)?, &config)?;
        let file = file.file_stem().unwrap_or_default().display();
        for (address, observed) in &recording.observed {
            kinds.insert(text(&observed.case.after["kind"]));
            let of_plan = if observed.case.history.is_outside_state() {
                "plan alone, cause outside the state"
            } else {
                "plan alone"
            };
            let reviews = [(of_plan, Some(&plan_only)), ("with the cluster", recording.with_cluster.as_ref())];
            for (review, report) in reviews.into_iter().filter_map(|(review, report)| Some((review, report?))) {
                let (predicted, was_warned) = score(&mut tally, review, report, address, observed);
                if predicted != observed.effect && !review.ends_with("outside the state") {
                    let may = if was_warned { " (with a warning of the real effect)" } else { "" };
                    print!("{file} {address}, {review}: predicted {predicted}{may}, ");
                    describe(report, address, observed);
                }
            }
        }
    }
    println!("{} kinds: {}", kinds.len(), Vec::from_iter(kinds).join(", "));
    Ok(tally)
}

/// Returns the predicted effect, and whether a warning named the real one.
fn score(tally: &mut Tally, review: &str, report: &Report, address: &str, observed: &Observed) -> (String, bool) {
    let mut count = |figure: &str, holds: bool| tally.count(format!("{review}: {figure}"), holds);
    let predicted = effect(report, address, observed);
    let agrees = predicted == observed.effect;
    let warned = warned_outcomes(report, address);
    let was_warned = !agrees && warned.contains(&observed.effect.as_str());
    count("predicted effect was right", agrees);
    count("predicted effect was right, or a warning named the real one", agrees || was_warned);
    count(&format!("predicted effect was right, for route {:?}", observed.case.route), agrees);
    count(&format!("predicted effect was right, for history {:?}", observed.case.history), agrees);
    count(&format!("predicted effect was right, where the real effect was {}", observed.effect), agrees);
    if observed.effect == "fails" {
        let is_named = |it: &Finding| it.address.as_deref() == Some(address) && it.severity > Severity::Note;
        count("failed apply was predicted to fail, or had a warning that it may", agrees || was_warned);
        count("failed apply had a warning or a danger", report.findings.iter().any(is_named));
    } else {
        count("successful apply was not predicted to fail", predicted != "fails");
        count(
            "successful apply was not predicted to fail, and had no warning that it may",
            predicted != "fails" && !warned.contains(&"fails"),
        );
    }
    (predicted, was_warned)
}

fn effect(report: &Report, address: &str, observed: &Observed) -> String {
    let name = observed.case.after["metadata"]["name"].as_str();
    // The recording says only that the resource failed, and a Helm release can fail whatever happens to its objects.
    if report.changes.iter().any(|it| it.address == address && it.effect == Effect::Fails) {
        return "fails".into();
    }
    // An object that a Helm upgrade leaves as it is has no change.
    let mut objects = report.changes.iter().filter(|it| it.route != Route::HelmRelease);
    let change = objects.find(|it| it.address == address && it.name.name.as_deref() == name);
    change.map_or("none".into(), |change| text(&serde_json::json!(change.effect)))
}

/// The effects that a warning's headline calls possible, because the plan does not hold what decides them.
fn warned_outcomes(report: &Report, address: &str) -> Vec<&'static str> {
    let findings = report.findings.iter().filter(|it| it.address.as_deref() == Some(address));
    let headlines: Vec<&str> = findings.filter(|it| it.severity > Severity::Note).map(|it| it.headline().0).collect();
    let outcomes = [("may fail", "fails"), ("may have no effect", "none")].into_iter();
    outcomes.filter(|(words, _)| headlines.iter().any(|headline| headline.contains(words))).map(|(_, it)| it).collect()
}

fn describe(report: &Report, address: &str, observed: &Observed) {
    let case = &observed.case;
    let made = if case.before.is_some() { "edited" } else { "new" };
    let (route, history, kind) = (case.route, case.history, text(&case.after["kind"]));
    println!("observed {} ({route:?}, {history:?}, {made} {kind})\n  edit: {}", observed.effect, case.edit);
    if let Some(error) = &observed.error {
        println!("  error: {:.500}", error.replace('\n', " "));
    }
    let findings =
        report.findings.iter().filter(|it| it.address.as_deref() == Some(address) && it.severity > Severity::Note);
    findings.for_each(|finding| println!("  {}: {}", finding.rule, finding.message));
}

#[cfg(test)]
mod tests {
    /// Edits that were really applied, chosen because they are hard to predict or are to the custom kind.
    #[test]
    fn the_recorded_edits_agree() {
        assert_all_agree("edits.json");
    }

    /// What the server answered to `specimens/probes.yaml`.
    #[test]
    fn the_recorded_probes_agree() {
        assert_all_agree("probes.json");
    }

    /// Edits after a failed apply, to a tainted or imported resource, and by a forced upgrade.
    #[test]
    fn the_recorded_histories_agree() {
        assert_all_agree("histories.json");
    }

    /// Edits whose outcome depends on something that the plan does not hold.
    #[test]
    fn the_recorded_undecidable_edits_have_a_warning() {
        assert_all_count_as("undecidable.json", "predicted effect was right, or a warning named the real one");
    }

    fn assert_all_agree(fixture: &str) {
        assert_all_count_as(fixture, "predicted effect was right");
    }

    fn assert_all_count_as(fixture: &str, figure: &str) {
        let tally = super::tally(&[format!("{}/../../fixtures/{fixture}", env!("CARGO_MANIFEST_DIR")).into()]).unwrap();
        let (right, all) = tally.0[&format!("plan alone: {figure}")];
        assert_eq!(right, all);
    }
}
