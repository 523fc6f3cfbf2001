//! Reads `.github/kubeplan.yml` and its policies from a pull request's base branch. The checkout has the pull request's own version, with
//! which a pull request could turn off the rule that it breaks.

use anyhow::{anyhow, ensure};
use kubeplan_engine::Config;
use kubeplan_engine::render::printable;
use kubeplan_engine::report::code;

use crate::forge::{Forge, PullRequest};

pub struct PullConfig {
    pub config: Config,
    /// What is wrong with the version that the pull request proposes, as prose. That fails the job.
    pub mistake: Option<String>,
}

pub fn load(forge: &dyn Forge, pull: &PullRequest) -> anyhow::Result<PullConfig> {
    let (base, proposed) = (forge.file(Config::PATH, &pull.base)?, forge.file(Config::PATH, &pull.head)?);
    ensure!(
        proposed.is_some() || forge.file(Config::MISNAMED_PATH, &pull.head)?.is_none(),
        "kubeplan does not read {}; rename it to {}",
        Config::MISNAMED_PATH,
        Config::PATH
    );
    let parse = |content: &Option<Vec<u8>>| Config::from_file(content.as_deref().unwrap_or_default());
    let (mut config, mistake) = match (parse(&base), parse(&proposed)) {
        (Ok(config), own) => (config, own.err()),
        // The pull request that fixes the file has to be able to pass.
        (Err(_), Ok(fixed)) if proposed.is_some() => (fixed, None),
        (Err(mistake), _) => {
            return Err(anyhow!(
                "{} on {} has a mistake, {}",
                Config::PATH,
                printable(&pull.base),
                printable(&mistake.to_string())
            ));
        }
    };
    // To hide more is always safe.
    base.iter().chain(&proposed).for_each(|content| _ = config.add_hide_of(content));
    for listed in config.policy_paths().map(str::to_owned).collect::<Vec<_>>() {
        let mut files = match Config::is_policy_file(&listed) {
            true => vec![listed],
            false => forge.files_in(&listed, &pull.base)?,
        };
        files.retain(|file| Config::is_policy_file(file));
        // The review reports a path that has no files.
        for file in files.iter().filter(|_| files.len() <= Config::MAX_POLICY_FILES) {
            forge.file(file, &pull.base)?.into_iter().for_each(|content| config.add_policy_file(file, &content));
        }
    }
    let mistake =
        mistake.map(|mistake| format!("`{}` in this pull request has a mistake: {}.", Config::PATH, code(mistake)));
    Ok(PullConfig { config, mistake })
}
