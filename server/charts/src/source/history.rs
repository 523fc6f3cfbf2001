//! Finds the deployed version of a local chart in git. The disk has only the new version, and the state has only the
//! deployed version's number and time.

use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::sync::Arc;

use kubeplan_engine::evidence::{ChartSource, Release};
use kubeplan_engine::report::code;

use super::{Sources, folder, versions};
use crate::chart::{Chart, unreadable};
use crate::missing::{Result, missing};
use crate::process;

/// How many of the commits that touch the chart are searched.
const MAX_COMMITS: usize = 100;
const USUAL_BASES: [&str; 5] = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];

pub struct Deployed {
    pub chart: Arc<Chart>,
    /// Git does not have the chart, so this is the one on the disk, which has the deployed version's number.
    pub is_assumed: bool,
    /// The chart on the disk differs from the one on the base branch.
    pub is_edited_here: bool,
}

pub fn deployed(sources: &Sources, release: &Release, path: &Path) -> Result<Deployed> {
    let version = release.chart.version.as_deref().unwrap_or_default();
    let has_version = |chart: &Chart| version.is_empty() || versions::are_same(&chart.version(), version);
    let not_found = |remedy: &str| {
        missing(
            format!(
                "git does not have the deployed version {} of the chart {}",
                code(version),
                code(&release.chart.chart)
            ),
            remedy,
        )
    };
    let as_on_disk = |is_assumed| {
        let chart = sources.planned(&release.chart).ok().filter(|chart| has_version(chart))?;
        Some(Deployed { chart, is_assumed, is_edited_here: false })
    };
    // A module that Terraform has downloaded is a clone with no history.
    let is_downloaded = path.components().any(|part| part.as_os_str() == ".terraform");
    let history = Repository::around(path, sources).filter(|_| !is_downloaded).map(|git| (git.base(), git));
    let commits =
        history.as_ref().map(|(base, git)| git.commits(base.as_deref().unwrap_or("HEAD"))).unwrap_or_default();
    let Some((base, git)) = history.filter(|_| !commits.is_empty()) else {
        return as_on_disk(!path.is_file())
            .ok_or_else(|| not_found("Commit the chart, or publish it in a chart repository."));
    };
    let fetch_more = "Fetch the repository's history in the job. For `actions/checkout`, set `fetch-depth: 0`.";
    let is_shallow = git.text(&["rev-parse", "--is-shallow-repository"]).as_deref() == Some("true");
    if is_shallow && base.is_none() && !path.is_file() {
        return Err(not_found(fetch_more));
    }

    // The deployed commit is the last one before the deployment, unless someone applied first and committed afterwards.
    let (before, after): (Vec<_>, Vec<_>) =
        commits.iter().partition(|(_, time)| release.deployed_at.is_none_or(|at| *time <= at));
    let candidates = before.iter().take(1).chain(after.iter().rev()).chain(before.iter().skip(1));
    let found = candidates
        .filter_map(|(commit, _)| Some((commit, git.chart(commit).ok()?)))
        .find(|(_, chart)| has_version(chart));
    let Some((commit, chart)) = found else { return as_on_disk(true).ok_or_else(|| not_found(fetch_more)) };
    let source = ChartSource { dependency_update: false, ..release.chart.clone() };
    let chart = sources.with_dependencies(with_untracked_subcharts(chart, path), &source, path, Some(commit), 0)?;
    let is_on_base = base.is_none() || base == git.text(&["rev-parse", "HEAD"]);
    let differs_from =
        |base: &String| git.text(&["diff", "--quiet", base, "--", &git.inside]).is_none() || git.has_untracked_files();
    Ok(Deployed {
        chart: Arc::new(chart),
        is_assumed: false,
        is_edited_here: is_on_base || base.iter().any(differs_from),
    })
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
        let is_same = entry(&chart).is_some_and(|old| {
            Some(&old) == entry(&on_disk).as_ref()
                && !old["repository"].as_str().unwrap_or_default().starts_with("file://")
        });
        if is_same && chart.subcharts.values().all(|own| own.name() != subchart.name()) {
            chart.subcharts.insert(folder.clone(), subchart.clone());
        }
    }
    chart
}

struct Repository<'a> {
    sources: &'a Sources,
    root: PathBuf,
    /// The chart's path from the root.
    inside: String,
}

impl<'a> Repository<'a> {
    /// The repository that `path` is in. The path itself may be gone.
    fn around(path: &Path, sources: &'a Sources) -> Option<Self> {
        let path = std::path::absolute(path).ok()?;
        let folder = path.ancestors().find(|ancestor| ancestor.is_dir())?;
        let mut whole = folder.canonicalize().ok()?;
        let near = Repository { sources, root: whole.clone(), inside: String::new() };
        let root = PathBuf::from(near.text(&["rev-parse", "--show-toplevel"])?);
        for part in path.strip_prefix(folder).ok()?.components() {
            match part {
                Component::ParentDir => _ = whole.pop(),
                name => whole.push(name),
            }
        }
        let inside = whole.strip_prefix(&root).ok()?.to_str()?;
        Some(Repository { sources, inside: if inside.is_empty() { "." } else { inside }.to_owned(), root })
    }

    fn run(&self, arguments: &[&str]) -> Result<Option<Vec<u8>>> {
        let mut git = Command::new("git");
        // The checkout of a container job belongs to another user.
        git.args(["-c", "safe.directory=*", "--literal-pathspecs", "-C"]).arg(&self.root).args(arguments);
        let output = process::run(&mut git, b"", self.sources.settings.time_limit)?;
        Ok(output.succeeded.then_some(output.stdout))
    }

    fn text(&self, arguments: &[&str]) -> Option<String> {
        Some(String::from_utf8_lossy(&self.run(arguments).ok()??).trim().to_owned())
    }

    /// The commit at which this branch left the base branch.
    fn base(&self) -> Option<String> {
        let stated =
            self.sources.settings.base_revision.iter().flat_map(|base| [format!("origin/{base}"), base.clone()]);
        let mut bases = stated.chain(USUAL_BASES.map(String::from));
        let base = bases.find_map(|base| self.text(&["merge-base", "--end-of-options", "HEAD", &base]))?;
        // In a clone of depth 1, the base branch can only be `HEAD` itself, which tells nothing.
        self.text(&["rev-parse", "--verify", "--quiet", "HEAD^"])
            .is_some()
            .then_some(base.clone())
            .or_else(|| (self.text(&["rev-parse", "--is-shallow-repository"])? == "false").then_some(base))
    }

    /// The commits up to `tip` that touch the chart, newest first, each with its time.
    fn commits(&self, tip: &str) -> Vec<(String, i64)> {
        let log = self.text(&[
            "log",
            "--first-parent",
            "--format=%H %ct",
            &format!("-{MAX_COMMITS}"),
            tip,
            "--",
            &self.inside,
        ]);
        let commit =
            |line: &str| line.split_once(' ').and_then(|(hash, time)| Some((hash.to_owned(), time.parse().ok()?)));
        log.unwrap_or_default().lines().filter_map(commit).collect()
    }

    fn has_untracked_files(&self) -> bool {
        self.text(&["ls-files", "--others", "--exclude-standard", "--", &self.inside])
            .is_some_and(|files| !files.is_empty())
    }

    /// The files go through a folder, so that links and `.helmignore` are treated as on the disk.
    fn chart(&self, commit: &str) -> Result<Chart> {
        let archive = self.run(&["archive", commit, "--", &self.inside])?.unwrap_or_default();
        let copy = tempfile::tempdir().map_err(unreadable)?;
        tar::Archive::new(&archive[..]).unpack(copy.path()).map_err(unreadable)?;
        let path = copy.path().join(&self.inside);
        if path.is_symlink() || !path.exists() {
            return Err(missing(format!("git has no chart at {}", code(&self.inside)), "Commit the chart."));
        }
        folder::read(&path)
    }
}
