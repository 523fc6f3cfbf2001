//! Asks git about the history of one local chart.

use std::path::{Component, Path, PathBuf};
use std::process::Command;

use kubeplan_engine::report::code;

use super::{Sources, folder};
use crate::chart::{Chart, unreadable};
use crate::missing::{Result, missing};
use crate::process;

/// How many of the commits that touch the chart are searched.
const MAX_COMMITS: usize = 100;
const USUAL_BASES: [&str; 5] = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];

pub struct Repository<'a> {
    sources: &'a Sources,
    root: PathBuf,
    /// The chart's path from the root.
    inside: String,
}

impl<'a> Repository<'a> {
    /// The repository that `path` is in. The path itself may be gone.
    pub fn around(path: &Path, sources: &'a Sources) -> Option<Self> {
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

    fn command(&self) -> Command {
        let mut git = Command::new("git");
        // The checkout of a container job belongs to another user.
        git.args(["-c", "safe.directory=*", "-c", "core.hooksPath=/dev/null", "--literal-pathspecs", "-C"])
            .arg(&self.root);
        git
    }

    /// `None` if git fails.
    fn text(&self, arguments: &[&str]) -> Option<String> {
        let output = process::run(self.command().args(arguments), b"", self.sources.options.time_limit).ok()?;
        output.succeeded.then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    pub fn is_shallow(&self) -> bool {
        self.text(&["rev-parse", "--is-shallow-repository"]).as_deref() == Some("true")
    }

    pub fn is_head(&self, commit: &str) -> bool {
        self.text(&["rev-parse", "HEAD"]).as_deref() == Some(commit)
    }

    /// The tip of the branch that this one is based on.
    pub fn base(&self) -> Option<String> {
        let stated = self.sources.options.base_revision.iter().flat_map(|it| [format!("origin/{it}"), it.clone()]);
        let commit =
            |name: String| self.text(&["rev-parse", "--verify", "--end-of-options", &format!("{name}^{{commit}}")]);
        // In a clone of depth 1, `HEAD` seems to have added every file, which tells nothing.
        let is_depth_one = self.is_shallow() && commit("HEAD^".into()).is_none();
        let mut tips = stated.chain(USUAL_BASES.map(String::from)).filter_map(commit);
        tips.find(|tip| !(is_depth_one && self.is_head(tip)))
    }

    /// The commit at which this branch left the base. A shallow clone may have only the base's tip.
    pub fn fork_point(&self, base: &str) -> String {
        self.text(&["merge-base", "HEAD", base]).unwrap_or_else(|| base.to_owned())
    }

    /// The last commit up to `tip` that was made by that time, whatever it touches.
    pub fn last_commit(&self, tip: &str, time: Option<i64>) -> Option<String> {
        let Some(time) = time else { return Some(tip.to_owned()) };
        self.text(&["rev-list", "-1", "--first-parent", &format!("--min-age={time}"), tip]).filter(|it| !it.is_empty())
    }

    /// The commits up to `tip` that touch the chart, newest first, each with its time.
    pub fn commits(&self, tip: &str) -> Vec<(String, i64)> {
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

    /// Whether the chart on the disk differs from that in the commit.
    pub fn differs_from(&self, commit: &str) -> bool {
        let untracked = || self.text(&["ls-files", "--others", "--exclude-standard", "--", &self.inside]);
        self.text(&["diff", "--quiet", commit, "--", &self.inside]).is_none()
            || untracked().is_some_and(|it| !it.is_empty())
    }

    /// The files are checked out into a folder, so that links, `.helmignore` and `.gitattributes` work as on the disk.
    pub fn chart(&self, commit: &str) -> Result<Chart> {
        let scratch = tempfile::tempdir().map_err(unreadable)?;
        let copy = scratch.path().join("files");
        std::fs::create_dir(&copy).map_err(unreadable)?;
        let mut git = self.command();
        git.env("GIT_INDEX_FILE", scratch.path().join("index")).arg("--work-tree").arg(&copy);
        git.args(["-c", "core.sparseCheckout=false", "restore", "--source", commit, "--", &self.inside]);
        let is_restored = process::run(&mut git, b"", self.sources.options.time_limit)?.succeeded;
        let path = copy.join(&self.inside);
        if !is_restored || path.is_symlink() {
            return Err(missing(format!("git has no chart at {}", code(&self.inside)), "Commit the chart."));
        }
        folder::read(&path)
    }
}
