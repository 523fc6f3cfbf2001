//! Finds the deployed version of a local chart in git. The disk has only the new version, and the state has only the
//! deployed version's number and time.

use std::path::Path;
use std::sync::Arc;

use kubeplan_engine::evidence::ChartSource;
use kubeplan_engine::report::code;

use super::git::Repository;
use super::{Sources, folder, versions};
use crate::chart::Chart;
use crate::missing::{Result, missing};

const FETCH_MORE: &str = "Fetch the repository's history in the job. For `actions/checkout`, set `fetch-depth: 0`.";

pub struct Deployed {
    pub chart: Arc<Chart>,
    /// Git does not have the chart, so this is the one on the disk, which has the deployed version's number.
    pub is_assumed: bool,
    /// The chart on the disk differs from the one on the base branch.
    pub is_edited_here: bool,
}

pub fn deployed(sources: &Sources, source: &ChartSource, deployed_at: Option<i64>, path: &Path) -> Result<Deployed> {
    let version = source.version.as_deref().unwrap_or_default();
    let has_version = |chart: &Chart| version.is_empty() || versions::are_same(&chart.version(), version);
    let not_found = |remedy: &str| {
        let [version, chart] = [version, &source.chart].map(code);
        missing(format!("git does not have the deployed version {version} of the chart {chart}"), remedy)
    };
    let as_on_disk = |is_assumed| {
        let chart = sources.planned(source).ok().filter(|chart| has_version(chart))?;
        Some(Deployed { chart, is_assumed, is_edited_here: false })
    };
    // A module that Terraform has downloaded is a clone with no history.
    let is_downloaded = path.components().any(|part| part.as_os_str() == ".terraform");
    let history = Repository::around(path, sources).filter(|_| !is_downloaded).map(|git| (git.commits("HEAD"), git));
    let Some((up_to_head, git)) = history.filter(|(commits, _)| !commits.is_empty()) else {
        return as_on_disk(!path.is_file())
            .ok_or_else(|| not_found("Commit the chart, or publish it in a chart repository."));
    };
    let base = git.base();
    if base.is_none() && git.is_shallow() && !path.is_file() {
        return Err(not_found(FETCH_MORE));
    }

    // The deployed commit is the last one before the deployment, unless someone applied first and committed afterwards,
    // or applied this branch.
    let up_to_base = base.as_ref().map_or_else(|| up_to_head.clone(), |base| git.commits(base));
    let was_before = |time: i64| deployed_at.is_none_or(|at| time <= at);
    let (before, after): (Vec<_>, Vec<_>) = up_to_base.iter().partition(|(_, time)| was_before(*time));
    let on_branch = up_to_head.iter().filter(|commit| !up_to_base.contains(commit) && was_before(commit.1));
    let found =
        (before.iter().take(1).chain(after.iter().rev()).chain(before.iter().skip(1)).copied().chain(on_branch))
            .filter_map(|commit| Some((commit, git.chart(&commit.0).ok()?)))
            .find(|(_, chart)| has_version(chart));
    let Some((commit, chart)) = found else { return as_on_disk(true).ok_or_else(|| not_found(FETCH_MORE)) };

    // A dependency in another folder may have changed between the chart's last commit and the deployment.
    let folders: Vec<_> = chart.dependencies().iter().filter_map(local_dependency).map(|it| path.join(it)).collect();
    let tip = base.as_deref().unwrap_or("HEAD");
    let is_last = before.first() == Some(&commit) && !folders.is_empty();
    let revision = is_last.then(|| git.last_commit(tip, deployed_at)).flatten().unwrap_or(commit.0.clone());
    let source = ChartSource { dependency_update: false, ..source.clone() };
    let chart = sources.with_dependencies(with_untracked_subcharts(chart, path), &source, path, Some(&revision), 0)?;
    let is_edited_here = base.as_ref().is_none_or(|base| {
        let fork_point = git.fork_point(base);
        let mut dependencies = folders.iter().filter_map(|folder| Repository::around(folder, sources));
        git.is_head(base) || git.differs_from(&fork_point) || dependencies.any(|git| git.differs_from(&fork_point))
    });
    Ok(Deployed { chart: Arc::new(chart), is_assumed: false, is_edited_here })
}

fn local_dependency(dependency: &serde_json::Value) -> Option<&str> {
    dependency["repository"].as_str()?.strip_prefix("file://")
}

/// The chart at `path`, as it was in a commit.
pub fn chart_at(sources: &Sources, path: &Path, commit: &str) -> Result<Chart> {
    Repository::around(path, sources).map_or_else(|| folder::read(path), |git| git.chart(commit))
}

/// Git usually ignores the archives in `charts/`. Those on the disk serve if the chart asked for the same ones then.
fn with_untracked_subcharts(mut chart: Chart, path: &Path) -> Chart {
    let Ok(on_disk) = folder::read(path) else { return chart };
    for (folder, subchart) in &on_disk.subcharts {
        let entry = |chart: &Chart| chart.dependencies().iter().find(|it| it["name"] == subchart.name()).cloned();
        let is_same =
            entry(&chart).is_some_and(|old| Some(&old) == entry(&on_disk).as_ref() && local_dependency(&old).is_none());
        if is_same && chart.subcharts.values().all(|own| own.name() != subchart.name()) {
            chart.subcharts.insert(folder.clone(), subchart.clone());
        }
    }
    chart
}
