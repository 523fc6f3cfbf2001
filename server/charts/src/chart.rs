//! A chart in memory: its files, with every subchart unpacked. Helm gets only these files, so a chart cannot make it
//! read anything else.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::Arc;

use flate2::read::MultiGzDecoder;
use kubeplan_engine::evidence::parse_yaml;
use kubeplan_engine::report::code;
use serde_json::Value as Json;

use crate::missing::{Missing, Result, missing};

/// Helm's own limit on an unpacked chart.
pub const MAX_CHART_BYTES: u64 = 100 << 20;
const MAX_SUBCHART_DEPTH: usize = 10;
/// What a file counts for beside its content, so that countless empty files reach the limit too.
const FILE_OVERHEAD_BYTES: u64 = 512;

/// By their paths from the chart's folder.
pub type Files = BTreeMap<String, Arc<[u8]>>;

#[derive(Clone)]
pub struct Chart {
    /// Without the files of the subcharts.
    pub files: Files,
    /// `Chart.yaml`, with the dependencies of `requirements.yaml` for a chart in Helm 2's format.
    pub metadata: Json,
    /// `values.yaml`.
    pub defaults: Json,
    /// By their folders in `charts/`.
    pub subcharts: BTreeMap<String, Chart>,
}

/// How many more bytes a chart may have.
pub struct Budget(u64);

impl Budget {
    pub fn new() -> Self {
        Budget(MAX_CHART_BYTES)
    }

    pub fn read(&mut self, file: impl Read) -> Result<Arc<[u8]>> {
        let mut content = Vec::new();
        file.take(self.0 + 1).read_to_end(&mut content).map_err(unreadable)?;
        let too_large = || {
            missing(
                format!("the chart is larger than the limit of {} MiB", MAX_CHART_BYTES >> 20),
                "Make the chart smaller.",
            )
        };
        self.0 = self.0.checked_sub(content.len() as u64 + FILE_OVERHEAD_BYTES).ok_or_else(too_large)?;
        Ok(content.into())
    }
}

pub fn unreadable(error: io::Error) -> Missing {
    missing(
        format!("the chart cannot be read: {}", code(error)),
        "Check that the release names a chart's folder or its `.tgz` archive.",
    )
}

impl Chart {
    pub fn from_archive(archive: &[u8]) -> Result<Self> {
        let mut budget = Budget::new();
        Chart::from_files(unpack(archive, &mut budget)?, &mut budget)
    }

    pub fn from_files(files: Files, budget: &mut Budget) -> Result<Self> {
        Chart::at_depth(files, budget, 0)
    }

    fn at_depth(all: Files, budget: &mut Budget, depth: usize) -> Result<Self> {
        let (mut files, mut inner) = (Files::new(), BTreeMap::<String, Files>::new());
        for (path, content) in all {
            let Some(below) = path.strip_prefix("charts/").filter(|below| !below.starts_with(['_', '.'])) else {
                files.insert(path, content);
                continue;
            };
            if let Some((folder, rest)) = below.split_once('/') {
                inner.entry(folder.to_owned()).or_default().insert(rest.to_owned(), content);
            } else if let Some(folder) = below.strip_suffix(".tgz") {
                inner.insert(folder.to_owned(), unpack(&content, budget)?);
            }
        }
        let invalid = |reason: &str| missing(reason, "Check the chart with `helm lint`.");
        if depth > MAX_SUBCHART_DEPTH {
            return Err(invalid("the chart's subcharts are nested too deeply"));
        }
        let yaml = |path: &str| files.get(path).and_then(|content| parse_yaml(&String::from_utf8_lossy(content)));
        let mut metadata =
            yaml("Chart.yaml").filter(Json::is_object).ok_or_else(|| invalid("the chart has no valid `Chart.yaml`"))?;
        if let Some(requirements) = yaml("requirements.yaml") {
            metadata["dependencies"] = requirements["dependencies"].clone();
        }
        let defaults = yaml("values.yaml").unwrap_or_default();
        let subchart = |(folder, files)| Ok((folder, Chart::at_depth(files, budget, depth + 1)?));
        Ok(Chart { subcharts: inner.into_iter().map(subchart).collect::<Result<_>>()?, files, metadata, defaults })
    }

    pub fn name(&self) -> &str {
        self.metadata["name"].as_str().unwrap_or_default()
    }

    pub fn version(&self) -> String {
        scalar_text(&self.metadata["version"]).unwrap_or_default()
    }

    pub fn dependencies(&self) -> &[Json] {
        self.metadata["dependencies"].as_array().map_or(&[], Vec::as_slice)
    }

    /// Each subchart, with the key under which it gets its values.
    pub fn keyed_subcharts(&self) -> Vec<(&str, &Chart)> {
        let mut keyed = Vec::new();
        for subchart in self.subcharts.values() {
            let uses = self.dependencies().iter().filter(|dependency| dependency["name"] == subchart.name());
            let keys: Vec<&str> =
                uses.map(|dependency| dependency["alias"].as_str().unwrap_or(subchart.name())).collect();
            let keys = if keys.is_empty() { vec![subchart.name()] } else { keys };
            keyed.extend(keys.into_iter().map(|key| (key, subchart)));
        }
        keyed
    }

    /// This chart and all below it.
    pub fn with_descendants(&self) -> Vec<&Chart> {
        [self].into_iter().chain(self.subcharts.values().flat_map(Chart::with_descendants)).collect()
    }

    /// The chart's own files that are text.
    pub fn texts(&self) -> impl Iterator<Item = (&str, &str)> {
        self.files.iter().filter_map(|(path, content)| Some((path.as_str(), str::from_utf8(content).ok()?)))
    }

    /// The chart's own templates, and the other files that it may pass to `tpl`.
    pub fn template_texts(&self) -> impl Iterator<Item = (&str, &str)> {
        let is_never_rendered = |path: &str| {
            path.starts_with("crds/")
                || path.starts_with("ci/")
                || [".md", ".gotmpl"].iter().any(|end| path.ends_with(end))
        };
        self.texts().filter(move |(path, text)| {
            path.starts_with("templates/") || text.contains("{{") && !is_never_rendered(path)
        })
    }

    /// Whether a template of this chart, or of one below it, has the text.
    pub fn mentions(&self, text: &str) -> bool {
        self.with_descendants().iter().any(|chart| chart.template_texts().any(|(_, template)| template.contains(text)))
    }

    pub fn has_same_files(&self, other: &Chart) -> bool {
        let (own, others) = (self.with_descendants(), other.with_descendants());
        own.len() == others.len() && own.iter().zip(others).all(|(own, other)| own.files == other.files)
    }
}

pub fn scalar_text(value: &Json) -> Option<String> {
    match value {
        Json::String(text) => Some(text.clone()),
        // As Go prints it, without the `.0` of a whole number.
        Json::Number(number) => Some(if number.is_f64() { number.as_f64()?.to_string() } else { number.to_string() }),
        Json::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}

/// The regular files of a `.tgz`, without its top folder.
fn unpack(archive: &[u8], budget: &mut Budget) -> Result<Files> {
    // The limit also covers what the archive holds beside its files.
    let mut archive = tar::Archive::new(MultiGzDecoder::new(archive).take(2 * MAX_CHART_BYTES));
    let mut files = Files::new();
    for entry in archive.entries().map_err(unreadable)? {
        let entry = entry.map_err(unreadable)?;
        let path = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
        let steps: Vec<&str> = path.split('/').filter(|step| !["", "."].contains(step)).skip(1).collect();
        if entry.header().entry_type().is_file() && !steps.is_empty() && !steps.contains(&"..") {
            files.insert(steps.join("/"), budget.read(entry)?);
        }
    }
    Ok(files)
}
