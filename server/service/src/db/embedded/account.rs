//! Whom PostgreSQL runs as. It refuses to run as root.

use std::fs::{self, DirBuilder, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use nix::fcntl::{FcntlArg, FdFlag, fcntl};
use nix::unistd::{User, geteuid};

/// The user and group to switch to, if any.
pub struct Account(Option<(u32, u32)>);

/// A path by which the account reaches a folder, for as long as this is kept.
pub struct FolderPath {
    pub path: PathBuf,
    _handle: Option<File>,
}

impl Account {
    /// Ourselves; for root, the owner of existing data, or else an unprivileged user.
    pub fn for_data(data: &Path) -> Result<Self> {
        if !geteuid().is_root() {
            return Ok(Account(None));
        }
        let owner = fs::metadata(data).ok().map(|data| (data.uid(), data.gid())).filter(|(user, _)| *user != 0);
        let named = |name| User::from_name(name).ok().flatten().map(|user| (user.uid.as_raw(), user.gid.as_raw()));
        let ids = owner.or_else(|| named("postgres")).or_else(|| named("nobody"));
        Ok(Account(Some(ids.context(
            "PostgreSQL cannot run as root, and there is no user `postgres` or `nobody`; run kubeplan as another \
             user, or set DATABASE_URL",
        )?)))
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        // No secret and no PG* variable is passed on. Its own process group keeps Ctrl-C from reaching it before us.
        command.env_clear().env("PATH", "/usr/bin:/bin").env("LC_ALL", "C").current_dir("/").process_group(0);
        if let Some((user, group)) = self.0 {
            command.uid(user).gid(group);
        }
        command
    }

    /// Makes a folder, if need be, that only the account may enter.
    pub fn own(&self, folder: &Path) -> Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        Ok(self.0.map_or(Ok(()), |(user, group)| chown(folder, Some(user), Some(group)))?)
    }

    /// Root's data folder lies below folders that others may not enter. An inherited handle leads
    /// past them, so that their permissions can stay as they are.
    pub fn path_to(&self, folder: &Path) -> Result<FolderPath> {
        if self.0.is_none() || !cfg!(target_os = "linux") {
            return Ok(FolderPath { path: folder.to_owned(), _handle: None });
        }
        let handle = File::open(folder)?;
        fcntl(&handle, FcntlArg::F_SETFD(FdFlag::empty()))?;
        Ok(FolderPath { path: format!("/proc/self/fd/{}", handle.as_raw_fd()).into(), _handle: Some(handle) })
    }
}
