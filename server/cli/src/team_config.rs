//! Finds and reads the team's `.github/kubeplan.yml`, so that a review on a laptop agrees with the check.

use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, anyhow, ensure};
use kubeplan_engine::Config;
use kubeplan_engine::render::printable;

/// The file that is named, or else the checkout's, if it has one. A mistake in the file is an error.
pub fn load(named: Option<&Path>, plan: &Path) -> anyhow::Result<Option<Config>> {
    if let Some(path) = named {
        return read(path).map(Some);
    }
    let plan = path::absolute(plan)?;
    for folder in [path::absolute(".")?.as_path()].into_iter().chain(plan.parent()) {
        if let Some(path) = find_above(folder)? {
            eprintln!("kubeplan: using {}", printable(&path.to_string_lossy()));
            return read(&path).map(Some);
        }
    }
    Ok(None)
}

/// Looks no further up than the root of the git checkout.
fn find_above(start: &Path) -> anyhow::Result<Option<PathBuf>> {
    for folder in start.ancestors() {
        let (path, misnamed) = (folder.join(Config::PATH), folder.join(Config::MISNAMED_PATH));
        if path.symlink_metadata().is_ok() {
            return Ok(Some(path));
        }
        ensure!(!misnamed.exists(), "kubeplan does not read {}; rename it to {}", misnamed.display(), Config::PATH);
        if folder.join(".git").exists() {
            break;
        }
    }
    Ok(None)
}

fn read(path: &Path) -> anyhow::Result<Config> {
    let content = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    Config::from_file(&content).map_err(|mistake| anyhow!("{}, {}", path.display(), printable(&mistake.to_string())))
}
