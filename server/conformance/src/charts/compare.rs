//! Compares what `kubeplan review --render` says of each recorded plan with what its apply did.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::cases::ADDRESS;
use super::record::Observed;
use super::{objects, repository};
use crate::differential::compare::Tally;
use crate::openapi::{list, text};

#[derive(clap::Args)]
pub struct Options {
    /// The folder that `charts record` wrote.
    recordings: PathBuf,
    /// The charts that it was given.
    #[arg(long)]
    repository: PathBuf,
    /// The binary to judge. It needs `helm` on the path.
    #[arg(long)]
    kubeplan: PathBuf,
}

/// Prints every disagreement, then the figures, then each review's time and alarms.
pub fn run(options: &Options) -> Result<()> {
    let recordings = read(&options.recordings)?;
    for port in BTreeSet::from_iter(recordings.values().map(|observed| observed.port)) {
        repository::serve(&options.repository, port)?;
    }
    let (mut tally, mut details) = (Tally::default(), Vec::new());
    for (folder, observed) in &recordings {
        let started = Instant::now();
        let report = review(&options.kubeplan, &folder.join("plan.json"))?;
        let (name, seconds) = (&observed.namespace, started.elapsed().as_secs_f64());
        score(&report, observed, &mut tally);
        details.push(format!("{name}: reviewed in {seconds:.1} s, planned in {:.1} s", observed.plan_seconds));
        for finding in list(&report["findings"]).filter(|finding| finding["severity"] != "note") {
            let [severity, rule, message] = ["severity", "rule", "message"].map(|field| text(&finding[field]));
            details.push(format!("  {severity} {rule}: {message}"));
        }
    }
    println!();
    tally.0.iter().for_each(|(figure, (right, all))| println!("{figure}: {right} of {all}"));
    println!("\n{}", details.join("\n"));
    Ok(())
}

/// By folder.
fn read(recordings: &Path) -> Result<BTreeMap<PathBuf, Observed>> {
    let mut all = BTreeMap::new();
    for entry in std::fs::read_dir(recordings).with_context(|| recordings.display().to_string())? {
        let folder = entry?.path();
        if let Ok(file) = std::fs::read(folder.join("observed.json")) {
            let observed = serde_json::from_slice(&file).with_context(|| folder.display().to_string())?;
            all.insert(folder, observed);
        }
    }
    ensure!(!all.is_empty(), "{} holds no recordings", recordings.display());
    Ok(all)
}

fn review(kubeplan: &Path, plan: &Path) -> Result<Value> {
    // With an empty cache, the time includes fetching the charts, as it does in a new CI job.
    let cache = tempfile::tempdir()?;
    let output = Command::new(kubeplan)
        .arg("review")
        .arg(plan)
        .args(["--render", "--format", "json"])
        .env("KUBECONFIG", "/dev/null")
        .env("XDG_CACHE_HOME", cache.path())
        .output()
        .with_context(|| format!("running {}", kubeplan.display()))?;
    serde_json::from_slice(&output.stdout)
        .with_context(|| format!("reviewing {}: {}", plan.display(), String::from_utf8_lossy(&output.stderr).trim()))
}

fn score(report: &Value, observed: &Observed, tally: &mut Tally) {
    let name = &observed.namespace;
    let changes = || list(&report["changes"]).filter(|change| change["address"] == ADDRESS);
    let is_said_to_fail = changes().any(|change| change["effect"] == "fails");
    tally.count(if observed.error.is_some() { "failures foreseen" } else { "false failures" }, is_said_to_fail);
    match (&observed.error, is_said_to_fail) {
        (Some(error), false) => println!("{name}: failed unforeseen: {:.500}", error.replace('\n', " ")),
        (None, true) => println!("{name}: said to fail, and did not"),
        _ => {}
    }

    let key = |it: &Value| objects::key(&text(&it["kind"]), it["namespace"].as_str(), &text(&it["name"]), name);
    let rendered = changes().filter(|change| change["route"] == "helm");
    let effects: BTreeMap<String, String> = rendered.map(|change| (key(change), text(&change["effect"]))).collect();
    // A release whose objects were not seen gets no credit for those that happened to stay the same.
    let is_blind = effects.is_empty() && changes().any(|change| change["effect"] == "unknown");
    for key in BTreeSet::from_iter(observed.objects.keys().chain(effects.keys())) {
        let was = observed.objects.get(key).map_or("none", String::as_str);
        let said = effects.get(key).map_or(if is_blind { "unknown" } else { "none" }, String::as_str);
        let figure = if was == "none" { "unchanged objects not said to change" } else { "changed objects right" };
        tally.count(figure, said == was);
        tally.count(format!("{figure}, or called unknown"), said == was || said == "unknown");
        if said != was {
            println!("{name} {key}: said {said}, was {was}");
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn missed_and_invented_changes_both_count() {
        let objects =
            json!({"Deployment/a": "rollout", "Role/other/a": "delete", "Secret/a": "update", "Service/a": "none"});
        let observed = json!({"namespace": "shop", "port": 0, "plan_seconds": 1.0, "objects": objects});
        let change = |kind, namespace, effect| json!({"address": ADDRESS, "route": "helm", "kind": kind, "namespace": namespace, "name": "a", "effect": effect});
        let changes = [
            change("Deployment", "shop", "rollout"),
            change("Role", "other", "delete"),
            change("Job", "shop", "fails"),
        ];
        let mut tally = Tally::default();
        score(&json!({"changes": changes}), &serde_json::from_value(observed).unwrap(), &mut tally);
        assert_eq!(tally.0["changed objects right"], (2, 3));
        assert_eq!(tally.0["unchanged objects not said to change"], (1, 2));
        assert_eq!(tally.0["false failures"], (1, 1));
    }
}
