//! Which `.github/kubeplan.yml` applies to a branch. A mistake in the file never loosens a review.

use std::collections::BTreeMap;

use kubeplan_engine::Config;
use kubeplan_engine::report::code;

use crate::base::crypto::sha256;
use crate::db::configs::Cached;
use crate::db::policy_files;
use crate::error::{Error, Result};

#[derive(Default)]
pub struct EffectiveConfig {
    pub config: Config,
    mistake: Option<Mistake>,
    files: ConfigFiles,
}

/// The texts from which a CI job gets the same configuration as the server.
#[derive(Default)]
pub struct ConfigFiles {
    /// The last valid version.
    pub valid: Option<String>,
    /// The present version, if it has a mistake. Only its `hide` counts.
    pub mistaken: Option<String>,
    /// By path.
    pub policies: BTreeMap<String, String>,
}

impl ConfigFiles {
    /// Differs whenever any text does.
    pub fn digest(&self) -> String {
        hex::encode(&sha256(format!("{:?}", (&self.valid, &self.mistaken, &self.policies)))[..16])
    }
}

/// The branch's present file cannot be read.
struct Mistake {
    /// Names the line, or the wrong file name.
    message: String,
    has_good_version: bool,
    is_hide_readable: bool,
}

/// With a mistake in the file, its last valid version applies. What the mistaken file hides is hidden too.
pub fn effective(cached: Option<&Cached>) -> EffectiveConfig {
    let Some((content, cached)) = cached.and_then(|cached| Some((cached.content.as_ref()?, cached))) else {
        return EffectiveConfig::default();
    };
    let text = |content: &[u8]| encoding_rs::UTF_8.decode(content).0.into_owned();
    let message = match Config::from_file(content) {
        _ if cached.is_misnamed => misnamed(),
        Ok(config) => {
            return EffectiveConfig {
                config,
                mistake: None,
                files: ConfigFiles { valid: Some(text(content)), ..ConfigFiles::default() },
            };
        }
        Err(error) => error.to_string(),
    };
    let good_version = cached.usable_content.as_deref().and_then(|content| Config::from_file(content).ok());
    let has_good_version = good_version.is_some();
    let mut config = good_version.unwrap_or_default();
    let is_hide_readable = config.add_hide_of(content);
    let valid = cached.usable_content.as_deref().filter(|_| has_good_version).map(text);
    let files = ConfigFiles { valid, mistaken: Some(text(content)), ..ConfigFiles::default() };
    EffectiveConfig { config, mistake: Some(Mistake { message, has_good_version, is_hide_readable }), files }
}

pub fn misnamed() -> String {
    format!("the file is named {}, which kubeplan does not read; rename it to {}", Config::MISNAMED_PATH, Config::PATH)
}

impl EffectiveConfig {
    /// Only a review runs the policies, so [`effective`] leaves their files out.
    pub async fn with_policies(mut self, db: &sqlx::PgPool, repository_id: i64, branch: &str) -> Result<Self> {
        if self.config.policy_paths().next().is_some() {
            for file in policy_files::of_branch(db, repository_id, branch).await? {
                self.config.add_policy_file(&file.path, &file.content);
            }
            self.files.policies = self.config.policy_files().map(|(path, text)| (path.into(), text.into())).collect();
        }
        Ok(self)
    }

    /// As prose.
    pub fn problem(&self) -> Option<String> {
        let Mistake { message, has_good_version, .. } = self.mistake.as_ref()?;
        let consequence = match has_good_version {
            true => "so its last valid version applies",
            false => "and kubeplan has no earlier valid version, so the check fails until the file is fixed",
        };
        Some(format!("`{}` on the base branch has a mistake, {consequence}: {}.", Config::PATH, code(message)))
    }

    /// The defaults then stand in, and they may ask less than the team does.
    pub fn lacks_good_version(&self) -> bool {
        self.mistake.as_ref().is_some_and(|mistake| !mistake.has_good_version)
    }

    /// The configuration to review a plan under, unless it is unknown which values the team wants hidden.
    pub fn for_upload(self) -> Result<(Config, ConfigFiles)> {
        match self.mistake {
            Some(Mistake { message, has_good_version: false, is_hide_readable: false }) => {
                Err(Error::Invalid(format!(
                    "the server accepts no plans until {} on the base branch is fixed, because the file's `hide` \
                     setting cannot be read: {message}",
                    Config::PATH
                )))
            }
            _ => Ok((self.config, self.files)),
        }
    }
}
