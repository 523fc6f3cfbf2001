//! Reads the server's secrets, and generates the admin token and the secret key at first start if they are not set.

use std::fs::DirBuilder;
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use kubeplan_environment::ADMIN_TOKEN_FILE;
use secrecy::SecretString;

use super::Settings;
use crate::base::crypto::random_token;

const SECRET_KEY_FILE: &str = "secret-key";

pub(super) fn read(setting: &str, value: &Option<String>, file: &Option<String>) -> Result<Option<SecretString>> {
    Ok(kubeplan_environment::secret(setting, value, file)?.map(SecretString::from))
}

fn read_file(path: &Path) -> Result<SecretString> {
    kubeplan_environment::read_secret(path).map(SecretString::from)
}

/// Reads the file, which is first filled with a new secret if there is none.
fn kept_in(folder: &Path, name: &str) -> Result<SecretString> {
    let path = folder.join(name);
    if !path.exists() {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(file, "{}", random_token())?;
        file.as_file().sync_all()?;
        // A server that starts at the same moment may win; both then read its secret.
        if let Err(failure) = file.persist_noclobber(&path)
            && !path.exists()
        {
            return Err(failure.error.into());
        }
    }
    read_file(&path)
}

impl Settings {
    /// The admin token, and the file that holds it where it was not given. That is in the data folder, or `instead`.
    pub(crate) fn admin_token(&self, instead: Option<&Path>) -> Result<(SecretString, Option<PathBuf>)> {
        if let Some(token) = &self.admin_token {
            return Ok((token.clone(), None));
        }
        let folder = instead.map_or_else(|| self.data_dir(), |folder| Ok(folder.to_owned()))?;
        let token = kept_in(&folder, ADMIN_TOKEN_FILE).with_context(|| {
            format!(
                "cannot store the admin token in {}; set KUBEPLAN_ADMIN_TOKEN or KUBEPLAN_DATA_DIR",
                folder.display()
            )
        })?;
        Ok((token, Some(folder.join(ADMIN_TOKEN_FILE))))
    }

    /// The key as it is now, with none made.
    pub(crate) fn existing_secret_key(&self) -> Option<SecretString> {
        let kept = || read_file(&self.data_dir().ok()?.join(SECRET_KEY_FILE)).ok();
        self.secret_key.clone().or_else(|| kept().filter(|_| self.database_url.is_none()))
    }

    /// None is made for a database that replicas may share: each would have its own.
    pub(crate) fn secret_key(&self) -> Result<Option<SecretString>> {
        match (&self.secret_key, &self.database_url) {
            _ if self.demo => Ok(Some(random_token().into())),
            (None, None) => kept_in(&self.data_dir()?, SECRET_KEY_FILE)
                .context(
                    "cannot store the secret key in the data folder; set KUBEPLAN_SECRET_KEY or \
                          KUBEPLAN_DATA_DIR",
                )
                .map(Some),
            (given, _) => Ok(given.clone()),
        }
    }
}
