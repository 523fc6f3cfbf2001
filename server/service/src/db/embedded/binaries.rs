//! Finds an installed PostgreSQL.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, bail};

/// Folders with one entry per version, and how those entries' names begin.
const VERSIONED: [(&str, &str); 4] = [
    ("/usr/lib/postgresql", ""),
    ("/usr", "pgsql-"),
    ("/opt/homebrew/opt", "postgresql"),
    ("/usr/local/opt", "postgresql"),
];

const HOW_TO_INSTALL: &str = "Install PostgreSQL, or set DATABASE_URL to a database that you run.
  Debian, Ubuntu:  sudo apt-get install postgresql
  macOS:           brew install postgresql@17
  Fedora:          sudo dnf install postgresql-server
If PostgreSQL is installed somewhere unusual, set KUBEPLAN_POSTGRES_BIN to the folder that holds initdb.";

/// The folder of the newest version, or of the major version that existing data needs.
pub fn find(given: Option<&Path>, needed: Option<u32>) -> Result<PathBuf> {
    let folders = given.map_or_else(usual_folders, |folder| vec![folder.to_owned()]);
    let installed = folders.into_iter().filter_map(|folder| Some((major_version(&folder)?, folder)));
    let fitting = installed.filter(|(major, _)| needed.is_none_or(|needed| needed == *major));
    match (fitting.max(), needed) {
        (Some((_, folder)), _) => Ok(folder),
        (None, Some(major)) => bail!("the data folder needs PostgreSQL {major}, which was not found. {HOW_TO_INSTALL}"),
        (None, None) => bail!("PostgreSQL's server programs were not found. {HOW_TO_INSTALL}"),
    }
}

fn usual_folders() -> Vec<PathBuf> {
    let mut folders: Vec<PathBuf> = env::var_os("PATH").iter().flat_map(env::split_paths).collect();
    for (parent, prefix) in VERSIONED {
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        let versions = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
        folders.extend(versions.map(|entry| entry.path().join("bin")));
    }
    folders
}

fn major_version(folder: &Path) -> Option<u32> {
    if !folder.join("initdb").is_file() {
        return None;
    }
    let output = Command::new(folder.join("postgres")).arg("--version").output().ok()?;
    let banner = String::from_utf8_lossy(&output.stdout);
    banner.split(|c: char| !c.is_ascii_digit()).find_map(|digits| digits.parse().ok())
}
