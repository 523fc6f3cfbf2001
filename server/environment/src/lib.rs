//! How settings and secrets are read from flags, environment variables and files.
//!
//! The server and the client commands must agree on this, and the client can be built without the server.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};

pub const DEFAULT_LISTEN: &str = "127.0.0.1:8080";
/// In the data folder. The server keeps the admin token there, unless it is given one.
pub const ADMIN_TOKEN_FILE: &str = "admin-token";

/// A setting, trimmed. An empty one counts as not set, since CI systems and Compose pass on unset variables as empty.
pub fn given(value: &Option<String>) -> Option<&str> {
    value.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

/// An environment variable, if it is [`given`].
pub fn variable(name: &str) -> Option<String> {
    given(&env::var(name).ok()).map(str::to_owned)
}

/// A secret from the setting `NAME`, or from the file that `NAME_FILE` names.
pub fn secret(name: &str, value: &Option<String>, file: &Option<String>) -> Result<Option<String>> {
    match (given(value), given(file)) {
        (Some(_), Some(_)) => bail!("set {name} or {name}_FILE, not both"),
        (None, Some(path)) => read_secret(path).map(Some).with_context(|| format!("cannot use {name}_FILE")),
        (value, None) => Ok(value.map(str::to_owned)),
    }
}

/// A [`secret`] that has no flags.
pub fn secret_variable(name: &str) -> Result<Option<String>> {
    secret(name, &variable(name), &variable(&format!("{name}_FILE")))
}

pub fn read_secret(path: impl AsRef<Path>) -> Result<String> {
    let path = path.as_ref();
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    let secret = text.trim_start_matches('\u{feff}').trim();
    ensure!(!secret.is_empty(), "{} is empty", path.display());
    Ok(secret.to_owned())
}

/// The data folder, where `KUBEPLAN_DATA_DIR` does not name one.
pub fn default_data_dir() -> Option<PathBuf> {
    Some(dirs::data_local_dir()?.join("kubeplan"))
}

/// Where kubeplan keeps what it can fetch again, such as charts.
pub fn cache_folder() -> Option<PathBuf> {
    let stated = std::env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    Some(stated.or_else(dirs::cache_dir)?.join("kubeplan"))
}
