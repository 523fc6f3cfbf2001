//! What every command does around the engine: it renders the Helm charts and asks the clusters if it is told to, takes the
//! fingerprint key from the environment, and finds each finding's line.

mod cluster;
mod memory;

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use kubeplan_engine::evidence::FingerprintKey;
use kubeplan_engine::{Config, Evidence, InputError, Report};
use kubeplan_environment::secret_variable;
use ring::pbkdf2;

use self::memory::ReturnedOnDrop;
use crate::plans::{Plan, ReadFlags};
use crate::source::Source;
use crate::team_config;

use cluster::ClusterFlags;
use kubeplan_cluster::Session;

const KEY_VARIABLE: &str = "KUBEPLAN_FINGERPRINT_KEY";
/// Makes each guess at the key cost as much. Fingerprints are stored, so this number can never change.
const KEY_ROUNDS: NonZero<u32> = NonZero::new(200_000).unwrap();
const SHORTEST_GOOD_KEY: usize = 20;

/// The variables in which CI systems name the branch or the commit that a pull request is based on.
const BASE_VARIABLES: [&str; 6] = [
    "CI_MERGE_REQUEST_DIFF_BASE_SHA",
    "GITHUB_BASE_REF",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
    "SYSTEM_PULLREQUEST_TARGETBRANCHNAME",
    "CHANGE_TARGET",
    "BASE_BRANCH_NAME",
];

#[derive(clap::Args)]
pub struct ReviewFlags {
    /// Also run the ValidatingAdmissionPolicies in this file or folder. Repeat the flag for each path.
    #[arg(long, value_name = "PATH")]
    policy: Vec<PathBuf>,
    #[command(flatten)]
    pub reading: ReadFlags,
    #[command(flatten)]
    rendering: RenderFlags,
    #[command(flatten)]
    cluster: ClusterFlags,
}

impl ReviewFlags {
    /// The Report has the rules' own severities. [`Config::apply`] gives it the team's.
    pub fn review(&self, stack: &str, plan: &Plan, json: impl AsRef<[u8]>, config: &Config) -> anyhow::Result<Report> {
        let mut config = config.clone();
        self.policy.iter().try_for_each(|path| team_config::add_named_policies(&mut config, path))?;
        let config = &config;
        let (mut evidence, session) = self.gather(plan, json.as_ref(), config)?;
        evidence.stack = stack.to_owned();
        if let Some(session) = session {
            cluster::ask(session, json.as_ref(), &mut evidence, config)?;
        }
        let own_folder = plan.path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let named: Vec<&Path> = self.reading.chdir.as_deref().into_iter().chain([own_folder]).collect();
        // One `--chdir` can serve the plans of several environments, each of which lies beside its own code.
        let mut folders = self.folders(plan);
        if self.reading.chdir.is_some() && plan.path != Path::new(crate::plans::STANDARD_INPUT) {
            folders.insert(0, own_folder.to_owned());
        }
        let source = Source::find(json.as_ref(), &folders, &named);
        let mut report = kubeplan_engine::review_with(ReturnedOnDrop::new(json), &evidence, config)?;
        if let Some(source) = source {
            source.locate(&mut report);
        }
        Ok(report)
    }

    fn folders(&self, plan: &Plan) -> Vec<PathBuf> {
        self.reading.chdir.iter().cloned().chain(terraform_folders(&plan.path)).collect()
    }

    /// What the diffs of a plan depend on. The clusters are asked only what rendering needs.
    pub fn evidence(&self, plan: &Plan, json: &[u8], config: &Config) -> anyhow::Result<Evidence> {
        Ok(self.gather(plan, json, config)?.0)
    }

    fn gather(&self, plan: &Plan, json: &[u8], config: &Config) -> anyhow::Result<(Evidence, Option<Session>)> {
        let mut evidence = Evidence { fingerprint_key: fingerprint_key()?, ..Evidence::default() };
        let folders = self.folders(plan);
        let session = self.cluster.connect(json, &folders, self.rendering.render, &mut evidence, config)?;
        self.rendering.add_evidence(json, folders, &mut evidence, config)?;
        Ok((evidence, session))
    }
}

fn fingerprint_key() -> anyhow::Result<Option<FingerprintKey>> {
    static KEY: OnceLock<FingerprintKey> = OnceLock::new();
    let stretch = |secret: String| {
        if secret.len() < SHORTEST_GOOD_KEY {
            eprintln!(
                "kubeplan: {KEY_VARIABLE} is short enough to be guessed. Use the output of `openssl rand -hex 32`."
            );
        }
        let mut stretched = [0; 32];
        pbkdf2::derive(
            pbkdf2::PBKDF2_HMAC_SHA256,
            KEY_ROUNDS,
            b"kubeplan fingerprints",
            secret.as_bytes(),
            &mut stretched,
        );
        FingerprintKey::new(&stretched)
    };
    Ok(secret_variable(KEY_VARIABLE)?.map(|secret| KEY.get_or_init(|| stretch(secret)).clone()))
}

#[derive(clap::Args)]
#[command(next_help_heading = "Helm charts")]
struct RenderFlags {
    /// Fetch the chart of each changed helm_release, render it with `helm`, and review its objects
    #[arg(long)]
    render: bool,
    /// Let --render run this `postrender` program, named exactly as in `binary_path`. Repeat the flag for each program
    #[arg(long, value_name = "PROGRAM", requires = "render")]
    allow_postrender: Vec<String>,
    /// The branch or commit in whose history the deployed version of a local chart is found [default: the pull request's
    /// base, or else the default branch]
    #[arg(long, value_name = "REVISION", requires = "render")]
    chart_base: Option<String>,
    /// Give up on a download, or on one run of `helm`, after this long
    #[arg(long, value_name = "SECONDS", default_value_t = 60, value_parser = clap::value_parser!(u64).range(1..=3600))]
    render_timeout: u64,
}

impl RenderFlags {
    /// Without `--render`, this reaches nothing and adds no evidence.
    fn add_evidence(
        &self,
        plan: &[u8],
        folders: Vec<PathBuf>,
        evidence: &mut Evidence,
        config: &Config,
    ) -> Result<(), InputError> {
        if !self.render {
            return Ok(());
        }
        let from_ci =
            || BASE_VARIABLES.iter().find_map(|name| std::env::var(name).ok().filter(|base| !base.is_empty()));
        let options = kubeplan_charts::Options {
            helm: "helm".into(),
            folders,
            allowed_post_renderers: self.allow_postrender.clone(),
            base_revision: self.chart_base.clone().or_else(from_ci),
            time_limit: Duration::from_secs(self.render_timeout),
            cache: kubeplan_environment::cache_folder().map(|folder| folder.join("charts")),
        };
        let style =
            ProgressStyle::with_template("Rendering Helm releases: {pos} of {len}").expect("the template is valid");
        let progress = ProgressBar::new(0).with_style(style);
        let result = kubeplan_charts::render(plan, config, &options, evidence, &|done, total| {
            progress.set_length(total as u64);
            progress.set_position(done as u64);
        });
        progress.finish_and_clear();
        result
    }
}

/// Where Terraform may have run: in the plan's folder or in the current one. A folder that it has initialised comes first.
fn terraform_folders(plan_file: &Path) -> Vec<PathBuf> {
    let beside_plan = std::path::absolute(plan_file).ok().and_then(|file| Some(file.parent()?.to_owned()));
    let mut folders: Vec<PathBuf> = beside_plan.into_iter().chain(std::env::current_dir()).collect();
    folders.sort_by_key(|folder| !folder.join(".terraform").is_dir());
    folders
}
