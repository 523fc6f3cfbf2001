//! Gets a release's chart from wherever the release names it: a repository, an OCI registry, a URL, or the disk.
//!
//! `repository`, `oci` and `folder` each read one sort of place. `history` finds the deployed version of a local chart in
//! `git`, `versions` chooses from a version range, and `cache` keeps archives by their digest.

mod cache;
mod download;
mod folder;
mod git;
mod history;
mod oci;
mod repository;
mod versions;

use std::collections::HashMap;
use std::hash::Hash;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock};

use kubeplan_engine::evidence::{ChartSource, Release, parse_yaml};
use kubeplan_engine::report::code;

pub use history::Deployed;

use crate::chart::{Chart, scalar_text};
use crate::missing::{Result, missing};
use crate::options::Options;

/// Local charts that depend on each other in a circle end here.
const MAX_DEPENDENCY_DEPTH: usize = 5;

/// Fetches each chart and each index once, however many releases use it.
pub struct Sources {
    options: Options,
    charts: Once<ChartSource, Result<Arc<Chart>>>,
    indexes: Once<(String, Option<String>), Result<Arc<str>>>,
}

impl Sources {
    pub fn new(options: Options) -> Self {
        Sources { options, charts: Once(Mutex::default()), indexes: Once(Mutex::default()) }
    }

    /// The chart that the apply will use.
    pub fn planned(&self, source: &ChartSource) -> Result<Arc<Chart>> {
        if source.chart.is_empty() {
            let reason = "the release's name, chart, version or repository is known only after apply";
            return Err(missing(reason, "Apply what it depends on first, or review the release by hand."));
        }
        self.charts.get(source.clone(), || {
            let chart = match self.local_path(source) {
                Some(path) => self.with_dependencies(folder::read(&path)?, source, &path, None, 0)?,
                None => self.remote(source)?,
            };
            Ok(Arc::new(chart))
        })
    }

    /// The chart that the release runs now. The place that the state names may have closed, and an import names none, so
    /// the place of the `planned` chart is tried too.
    pub fn deployed(&self, release: &Release, planned: Option<&ChartSource>) -> Result<Deployed> {
        let stated = &release.chart;
        self.deployed_from(stated, release.deployed_at).or_else(|missing| {
            let moved = planned.map(|planned| ChartSource { version: stated.version.clone(), ..planned.clone() });
            let found =
                moved.filter(|moved| moved != stated).and_then(|it| self.deployed_from(&it, release.deployed_at).ok());
            found.filter(|it| stated.chart.rsplit('/').next() == Some(it.chart.name())).ok_or(missing)
        })
    }

    fn deployed_from(&self, source: &ChartSource, deployed_at: Option<i64>) -> Result<Deployed> {
        if let Some(path) = self.local_path(source) {
            return history::deployed(self, source, deployed_at, &path);
        }
        let chart = self.planned(source)?;
        // A URL ignores the version, and what it serves may have changed.
        match source
            .version
            .as_ref()
            .filter(|it| source.chart.contains("://") && !versions::are_same(it, &chart.version()))
        {
            Some(version) => Err(missing(
                format!("the chart's address no longer serves the deployed version {}", code(version)),
                "Give each version of the chart its own address.",
            )),
            None => Ok(Deployed { chart, is_assumed: false, is_edited_here: false }),
        }
    }

    /// Where the chart is, or was, on the disk. Like the provider, this prefers a chart on the disk to a repository's.
    pub fn local_path(&self, source: &ChartSource) -> Option<PathBuf> {
        let path = match source.repository.as_deref().map(|it| it.strip_prefix("file://").unwrap_or(it)) {
            _ if source.chart.is_empty() || source.chart.contains("://") => return None,
            Some(registry) if registry.starts_with("oci://") => return None,
            Some(repository) if repository.contains("://") => {
                return Some(self.working_folder().join(&source.chart)).filter(|it| it.join("Chart.yaml").is_file());
            }
            Some(folder) if !source.chart.contains('/') => Path::new(folder).join(&source.chart),
            _ => PathBuf::from(&source.chart),
        };
        let is_alias = || self.in_folders(&path).is_none() && repository::by_alias(source, self).is_some();
        (!is_alias()).then(|| self.resolve(&path))
    }

    fn in_folders(&self, path: &Path) -> Option<PathBuf> {
        self.options.folders.iter().map(|folder| folder.join(path)).find(|path| path.exists())
    }

    /// A path of the plan, which Terraform takes from its working directory.
    pub fn resolve(&self, path: impl AsRef<Path>) -> PathBuf {
        let path = path.as_ref();
        // A chart that the pull request removes has at most its parent folder left.
        let beside_parent = || Some(self.in_folders(path.parent()?)?.join(path.file_name()?));
        self.in_folders(path).or_else(beside_parent).unwrap_or_else(|| self.working_folder().join(path))
    }

    pub fn working_folder(&self) -> &Path {
        self.options.folders.first().map_or(Path::new("."), PathBuf::as_path)
    }

    fn remote(&self, source: &ChartSource) -> Result<Chart> {
        let is_oci = |location: &str| location.starts_with("oci://");
        let archive = match &source.repository {
            Some(registry) if is_oci(registry) => {
                oci::pull(&format!("{}/{}", registry.trim_end_matches('/'), source.chart), source, self)?
            }
            _ if is_oci(&source.chart) => oci::pull(&source.chart, source, self)?,
            _ if source.chart.contains("://") => download::get(&source.chart, source, true, self)?,
            _ => repository::archive(&repository::by_alias(source, self).unwrap_or_else(|| source.clone()), self)?,
        };
        Chart::from_archive(&archive)
    }

    /// Adds what `helm dependency update` would put into `charts/`. With a `revision`, a dependency on another folder is
    /// read from that commit.
    fn with_dependencies(
        &self,
        mut chart: Chart,
        source: &ChartSource,
        path: &Path,
        revision: Option<&str>,
        depth: usize,
    ) -> Result<Chart> {
        let lock = ["Chart.lock", "requirements.lock"]
            .iter()
            .find_map(|name| parse_yaml(str::from_utf8(chart.files.get(*name)?).ok()?));
        for dependency in chart.dependencies().to_vec() {
            let name = dependency["name"].as_str().unwrap_or_default();
            if chart.subcharts.values().any(|subchart| subchart.name() == name) {
                continue;
            }
            let repository = dependency["repository"].as_str().unwrap_or_default();
            if repository.is_empty() || depth == MAX_DEPENDENCY_DEPTH {
                let reason = format!("the chart's dependency {} is not in its `charts/` folder", code(name));
                return Err(missing(reason, "Run `helm dependency build` before you plan."));
            }
            let subchart = if let Some(folder) = repository.strip_prefix("file://") {
                let path = path.join(folder);
                let subchart = revision.map_or_else(|| folder::read(&path), |at| history::chart_at(self, &path, at))?;
                self.with_dependencies(subchart, source, &path, revision, depth + 1)?
            } else {
                // `dependency_update` resolves a range anew. The lock file tells what was deployed.
                let locked = lock
                    .iter()
                    .flat_map(|lock| lock["dependencies"].as_array())
                    .flatten()
                    .find(|it| it["name"] == name);
                let wanted = locked.filter(|_| revision.is_some() || !source.dependency_update).unwrap_or(&dependency);
                let located = ChartSource {
                    chart: name.to_owned(),
                    repository: Some(repository.trim_start_matches('@').trim_start_matches("alias:").to_owned()),
                    version: scalar_text(&wanted["version"]),
                    repository_config: source.repository_config.clone(),
                    registry_config: source.registry_config.clone(),
                    ..ChartSource::default()
                };
                self.remote(&repository::with_saved_login(located, self))?
            };
            chart.subcharts.insert(name.replace('/', "-"), subchart);
        }
        Ok(chart)
    }
}

/// Works each value out once, and makes other threads that want it wait.
struct Once<Key, Value>(Mutex<HashMap<Key, Arc<OnceLock<Value>>>>);

impl<Key: Hash + Eq, Value: Clone> Once<Key, Value> {
    fn get(&self, key: Key, make: impl FnOnce() -> Value) -> Value {
        let cell = Arc::clone(self.0.lock().expect("no holder panics").entry(key).or_default());
        cell.get_or_init(make).clone()
    }
}
