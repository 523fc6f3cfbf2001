//! Finds and reads the team's `.github/kubeplan.yml` and its policies, so that a review on a laptop agrees with the check.

use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use kubeplan_engine::Config;
use kubeplan_engine::render::printable;
use walkdir::WalkDir;

/// The file that is named, or else the checkout's, if it has one. A mistake in the file is an error.
pub fn load(named: Option<&Path>, plan: &Path) -> anyhow::Result<Option<Config>> {
    find(named, plan)?.map(|path| read(&path)).transpose()
}

pub fn find(named: Option<&Path>, plan: &Path) -> anyhow::Result<Option<PathBuf>> {
    if let Some(path) = named {
        return Ok(Some(path.to_owned()));
    }
    let plan = path::absolute(plan)?;
    for folder in [path::absolute(".")?.as_path()].into_iter().chain(plan.parent()) {
        if let Some(path) = find_above(folder)? {
            eprintln!("kubeplan: using {}", printable(&path.to_string_lossy()));
            return Ok(Some(path));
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

pub fn read(path: &Path) -> anyhow::Result<Config> {
    let content = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let mut config = Config::from_file(&content)
        .map_err(|mistake| anyhow!("{}, {}", path.display(), printable(&mistake.to_string())))?;
    let root = root_of(path)?;
    for listed in config.policy_paths().map(str::to_owned).collect::<Vec<_>>() {
        // The review reports a path that has no files.
        let files = yaml_files(&root.join(listed), Config::is_policy_file);
        for file in
            files.inspect_err(|error| eprintln!("kubeplan: {}", printable(&error.to_string()))).unwrap_or_default()
        {
            add_policy_file(&mut config, &file.strip_prefix(&root)?.to_string_lossy(), &file)?;
        }
    }
    Ok(config)
}

/// The folder from which a configuration's paths start.
pub fn root_of(config_file: &Path) -> anyhow::Result<PathBuf> {
    let (file, here) = (path::absolute(config_file)?, path::absolute(".")?);
    let of_file = file.ancestors().nth(2).filter(|_| file.ends_with(Config::PATH));
    Ok(of_file.or(crate::ci::git::root_around(&here)).unwrap_or(&here).to_owned())
}

/// For `--policy`. A file that is named counts, whatever its name.
pub fn add_named_policies(config: &mut Config, path: &Path) -> anyhow::Result<()> {
    let files = if path.is_file() { vec![path.to_owned()] } else { yaml_files(path, Config::is_policy_file)? };
    ensure!(!files.is_empty(), "{} has no .yaml or .yml file with policies", path.display());
    files.iter().try_for_each(|file| add_policy_file(config, &file.to_string_lossy(), file))
}

pub fn yaml_files(path: &Path, is_wanted: fn(&str) -> bool) -> anyhow::Result<Vec<PathBuf>> {
    let entries = WalkDir::new(path).sort_by_file_name().into_iter().collect::<Result<Vec<_>, _>>();
    let entries = entries.with_context(|| format!("cannot read {}", path.display()))?;
    if let Some(link) = entries.iter().find(|it| it.depth() > 0 && it.path_is_symlink() && it.path().is_dir()) {
        bail!(
            "{} is a link to a folder, which kubeplan does not follow; name that folder itself",
            link.path().display()
        );
    }
    let files = entries.into_iter().map(walkdir::DirEntry::into_path);
    let files: Vec<PathBuf> = files.filter(|file| file.is_file() && is_wanted(&file.to_string_lossy())).collect();
    ensure!(
        files.len() <= Config::MAX_POLICY_FILES,
        "{} has more than {} such files; join some",
        path.display(),
        Config::MAX_POLICY_FILES
    );
    Ok(files)
}

fn add_policy_file(config: &mut Config, name: &str, file: &Path) -> anyhow::Result<()> {
    let is_small = file.metadata().is_ok_and(|file| file.len() <= Config::MAX_POLICY_FILE_BYTES as u64);
    ensure!(is_small, "{} is larger than the limit of 1 MB for a file of policies; split it", file.display());
    config.add_policy_file(name, &fs::read(file).with_context(|| format!("cannot read {}", file.display()))?);
    Ok(())
}
