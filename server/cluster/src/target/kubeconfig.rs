//! Reads kubeconfig files, and picks a context from them.

use std::path::{Path, PathBuf};

use kube::config::{KubeConfigOptions, Kubeconfig, KubeconfigError};
use kubeplan_engine::report::code;

use super::Target;
use crate::missing::{Result, missing};
use crate::options::Options;

pub struct Kubeconfigs {
    merged: Kubeconfig,
    /// The users of the files that only the plan names.
    users_of_plan: Vec<(String, PathBuf)>,
}

/// What is left out comes from the current context.
#[derive(Default)]
pub struct Selection {
    pub context: Option<String>,
    pub cluster: Option<String>,
    pub user: Option<String>,
}

impl Selection {
    pub fn context(name: &str) -> Self {
        Selection { context: Some(name.to_owned()), ..Selection::default() }
    }
}

/// The files that the job's environment names, for kubectl or for a provider.
pub fn files_of_job(options: &Options) -> Vec<PathBuf> {
    let named = ["KUBECONFIG", "KUBE_CONFIG_PATH", "KUBE_CONFIG_PATHS", "KUBE_CONFIG"]
        .into_iter()
        .filter_map(|it| options.variable(it));
    let usual = options.variable("KUBECONFIG").is_none().then(|| PathBuf::from("~/.kube/config"));
    named.flat_map(std::env::split_paths).chain(usual).collect()
}

fn locate(path: &Path, options: &Options) -> Option<PathBuf> {
    let candidates: Vec<PathBuf> = match path.strip_prefix("~") {
        Ok(below_home) => vec![Path::new(options.variable("HOME")?).join(below_home)],
        Err(_) => options.folders.iter().map(|folder| folder.join(path)).chain([path.to_owned()]).collect(),
    };
    candidates.into_iter().find(|file| file.is_file())
}

impl Kubeconfigs {
    /// As in kubectl, a file that does not exist is skipped, and the first file that has a name decides.
    pub fn read(files: impl IntoIterator<Item = PathBuf>, options: &Options) -> Result<Self> {
        let real = |file: &PathBuf| locate(file, options)?.canonicalize().ok();
        let of_job: Vec<PathBuf> = files_of_job(options).iter().filter_map(real).collect();
        let home = options.variable("HOME").and_then(|home| Path::new(home).join(".kube").canonicalize().ok());
        let mut all = Kubeconfigs { merged: Kubeconfig::default(), users_of_plan: Vec::new() };
        for file in files.into_iter().filter_map(|file| locate(&file, options)) {
            // The parser's own message quotes the file.
            let invalid = |_| {
                missing(
                    format!("{} is not a valid kubeconfig", code(file.display())),
                    "Check the file with `kubectl config view`.",
                )
            };
            let config = Kubeconfig::read_from(&file).map_err(invalid)?;
            if !real(&file)
                .is_some_and(|file| of_job.contains(&file) || home.as_ref().is_some_and(|home| file.starts_with(home)))
            {
                let is_first = |name: &&String| all.merged.auth_infos.iter().all(|known| known.name != **name);
                all.users_of_plan.extend(
                    config
                        .auth_infos
                        .iter()
                        .map(|user| &user.name)
                        .filter(is_first)
                        .map(|it| (it.clone(), file.clone())),
                );
            }
            all.merged = all.merged.merge(config).map_err(invalid)?;
        }
        Ok(all)
    }

    /// A context whose server is this host. The current context comes first.
    pub fn context_of(&self, host: &url::Url) -> Option<&str> {
        let has_host = |name: &str| {
            let cluster =
                self.merged.clusters.iter().find(|cluster| cluster.name == name).and_then(|it| it.cluster.as_ref());
            cluster.and_then(|it| url::Url::parse(it.server.as_deref()?).ok()).is_some_and(|server| server == *host)
        };
        let contexts =
            self.merged.contexts.iter().filter(|it| it.context.as_ref().is_some_and(|it| has_host(&it.cluster)));
        contexts.min_by_key(|it| Some(&it.name) != self.merged.current_context.as_ref()).map(|it| it.name.as_str())
    }

    /// `None` if the files have no such context.
    pub async fn target(&self, Selection { context, cluster, user }: Selection) -> Result<Option<Target>> {
        let name = context.as_ref().or(self.merged.current_context.as_ref());
        let Some(entry) = self.merged.contexts.iter().find(|entry| Some(&entry.name) == name) else { return Ok(None) };
        let user_name = user.clone().or_else(|| entry.context.as_ref()?.user.clone());
        let options = KubeConfigOptions { context: Some(entry.name.clone()), cluster, user };
        let config = kube::Config::from_custom_kubeconfig(self.merged.clone(), &options).await.map_err(|error| {
            let what = match error {
                KubeconfigError::LoadCertificateAuthority(_) | KubeconfigError::ParseCertificates(_) => {
                    "certificate authority"
                }
                _ => "cluster",
            };
            missing(
                format!("the context {} has no usable {what}", code(&entry.name)),
                "Check the file with `kubectl config view`.",
            )
        })?;
        // A pull request can bring a kubeconfig of its own.
        let login = &config.auth_info;
        let reaches_further = login.exec.is_some() || login.auth_provider.is_some() || login.token_file.is_some();
        if let Some((_, file)) =
            self.users_of_plan.iter().find(|(name, _)| reaches_further && Some(name) == user_name.as_ref())
        {
            return Err(missing(
                format!(
                    "the kubeconfig {} runs a program or reads a token file, and only the plan names that kubeconfig",
                    code(file.display())
                ),
                "If you trust the file, list it in the job's `KUBECONFIG`.",
            ));
        }
        Ok(Some(Target { name: entry.name.clone(), config, is_guess: false }))
    }
}
