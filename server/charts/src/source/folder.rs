//! Reads a chart from the disk, as Helm does, except that no symbolic link may lead out of the chart.

use std::fs::{self, File};
use std::path::Path;

use globset::{GlobBuilder, GlobMatcher};
use kubeplan_engine::report::code;

use crate::chart::{Budget, Chart, Files, unreadable};
use crate::missing::{Result, missing};

/// A link to a folder above it would go on for ever.
const MAX_FOLDER_DEPTH: usize = 40;

/// `path` is a chart's folder or its archive.
pub fn read(path: &Path) -> Result<Chart> {
    let mut budget = Budget::new();
    if path.is_file() {
        return Chart::from_archive(&budget.read(File::open(path).map_err(unreadable)?)?);
    }
    if !path.join("Chart.yaml").exists() {
        let reason = format!("there is no chart at {}, and no repository has such an alias", code(path.display()));
        return Err(missing(
            reason,
            "Run kubeplan in the folder where Terraform ran, or keep the plan's JSON in that folder.",
        ));
    }
    let root = path.canonicalize().map_err(unreadable)?;
    let ignores = Ignores::parse(&fs::read_to_string(root.join(".helmignore")).unwrap_or_default());
    let mut reader = Reader { root: &root, ignores, files: Files::new(), budget };
    reader.folder("")?;
    Chart::from_files(reader.files, &mut reader.budget)
}

struct Reader<'a> {
    root: &'a Path,
    ignores: Ignores,
    files: Files,
    budget: Budget,
}

impl Reader<'_> {
    /// `prefix` is empty, or ends in a slash.
    fn folder(&mut self, prefix: &str) -> Result<()> {
        for entry in fs::read_dir(self.root.join(prefix)).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let (path, relative) = (entry.path(), format!("{prefix}{}", entry.file_name().display()));
            if self.ignores.covers(&relative, path.is_dir()) {
                continue;
            }
            let is_inside = path.canonicalize().is_ok_and(|target| target.starts_with(self.root));
            if !is_inside || relative.split('/').count() > MAX_FOLDER_DEPTH {
                let reason =
                    format!("the chart's {} is a symbolic link that does not end inside the chart", code(relative));
                return Err(missing(
                    reason,
                    "Copy the file into the chart. For a subchart, declare a dependency with a `file://` repository.",
                ));
            }
            if path.is_dir() {
                self.budget.read(std::io::empty())?;
                self.folder(&format!("{relative}/"))?;
            } else if path.is_file() {
                self.files.insert(relative, self.budget.read(File::open(&path).map_err(unreadable)?)?);
            }
        }
        Ok(())
    }
}

/// The patterns of `.helmignore`, each with whether it is only for folders.
struct Ignores(Vec<(GlobMatcher, bool)>);

impl Ignores {
    fn parse(text: &str) -> Self {
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(['#', '!']));
        let pattern = |line: &str| {
            let name = line.trim_end_matches('/');
            let glob = if name.contains('/') { name.trim_start_matches('/').to_owned() } else { format!("**/{name}") };
            Some((GlobBuilder::new(&glob).literal_separator(true).build().ok()?.compile_matcher(), line.ends_with('/')))
        };
        // Helm always ignores the first. No chart needs the others, which can be large and can hold secrets.
        Ignores(lines.chain(["templates/.?*", ".git", ".terraform/"]).filter_map(pattern).collect())
    }

    fn covers(&self, path: &str, is_folder: bool) -> bool {
        self.0.iter().any(|(glob, is_for_folders)| (is_folder || !is_for_folders) && glob.is_match(path))
    }
}
