//! The flags that make a review render its Helm charts, and the progress line while it does.

use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use kubeplan_engine::{Config, Evidence, InputError};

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
#[command(next_help_heading = "Helm charts")]
pub struct Flags {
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

impl Flags {
    /// Without `--render`, this reaches nothing and returns no evidence.
    pub fn evidence(&self, plan: &[u8], plan_file: &Path, config: &Config) -> Result<Evidence, InputError> {
        if !self.render {
            return Ok(Evidence::default());
        }
        let requests = kubeplan_engine::releases_to_render(plan, config)?;
        let from_ci =
            || BASE_VARIABLES.iter().find_map(|name| std::env::var(name).ok().filter(|base| !base.is_empty()));
        let options = kubeplan_charts::Options {
            helm: "helm".into(),
            folders: terraform_folders(plan_file),
            allowed_post_renderers: self.allow_postrender.clone(),
            base_revision: self.chart_base.clone().or_else(from_ci),
            time_limit: Duration::from_secs(self.render_timeout),
            cache: kubeplan_environment::cache_folder().map(|folder| folder.join("charts")),
        };
        let style =
            ProgressStyle::with_template("Rendering Helm releases: {pos} of {len}").expect("the template is valid");
        let progress = ProgressBar::new(requests.len() as u64).with_style(style);
        progress.tick();
        let evidence = kubeplan_charts::render(&requests, &options, &|| progress.inc(1));
        progress.finish_and_clear();
        Ok(evidence)
    }
}

/// Where Terraform may have run: in the plan's folder or in the current one. A folder that it has initialised comes first.
fn terraform_folders(plan_file: &Path) -> Vec<PathBuf> {
    let beside_plan = std::path::absolute(plan_file).ok().and_then(|file| Some(file.parent()?.to_owned()));
    let mut folders: Vec<PathBuf> = beside_plan.into_iter().chain(std::env::current_dir()).collect();
    folders.sort_by_key(|folder| !folder.join(".terraform").is_dir());
    folders
}
