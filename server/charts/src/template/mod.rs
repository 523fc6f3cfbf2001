//! Runs `helm template` so that it prints what the provider's own Helm would send to the cluster.
//!
//! Plain `helm template` differs from a real upgrade: `lookup` finds nothing, the revision is always 1, the list of APIs
//! is wrong, and Helm 4 treats `null` defaults in its own way. So Helm gets an altered copy of the chart. `rewrite`
//! changes the templates' calls, `prelude` adds a template that runs before the others, and `schema` leaves out the schemas
//! that would read outside the chart. `post_render` then runs the release's own program.

mod post_render;
mod prelude;
pub mod rewrite;
mod schema;

use std::io::{self, Write};
use std::path::Path;
use std::process::Command;

use command_fds::{CommandFdExt, FdMapping};
use flate2::Compression;
use flate2::write::GzEncoder;
use kubeplan_engine::evidence::Release;
use kubeplan_engine::report::code;
use serde_json::Value as Json;

pub use prelude::merge;
pub use schema::is_any_left_out as leaves_out_schema;

use crate::chart::{Chart, unreadable};
use crate::missing::{Result, missing};
use crate::options::Options;
use crate::process;

pub struct Helm<'a>(pub &'a Options);

/// One run of `helm template`.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub chart: &'a Chart,
    pub release: &'a Release,
    /// In place of the release's own.
    pub values: &'a Json,
    pub is_upgrade: bool,
    pub kubernetes_version: u32,
    /// What `lookup` finds.
    pub live_objects: &'a [Json],
    pub outside_lookups: OutsideLookups,
    /// Fail at the first call of a random function, to learn whether there is one.
    pub stops_at_random: bool,
    /// The sides and their probes each get another time and other draws, so that no field is the same by chance.
    pub is_deployed: bool,
    pub is_probe: bool,
    /// Take it that the cluster has any API that is not built in.
    pub is_lenient: bool,
    pub checks_kube_version: bool,
    pub checks_schemas: bool,
    pub includes_crds: bool,
    pub working_folder: &'a Path,
}

/// What `lookup` does for an object that is not among the live ones.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OutsideLookups {
    FindNothing,
    FindEmptyObject,
    /// Fail, to learn whether there is such a call.
    Stop,
}

/// The manifest, or the message with which Helm refused.
pub type Rendered = std::result::Result<String, String>;

impl Helm<'_> {
    pub fn template(&self, run: &Run<'_>) -> Result<Rendered> {
        let post_renderer = post_render::allowed(run.release, &self.0.allowed_post_renderers)?;
        let archive = process::unnamed_file(&archive(run).map_err(unreadable)?).map_err(unreadable)?;
        let mut helm = Command::new(&self.0.helm);
        isolate(&mut helm);
        // A render is over before collecting its garbage would pay.
        helm.env("GOGC", "400").env("GOMEMLIMIT", "1GiB");
        helm.fd_mappings(vec![FdMapping { parent_fd: archive.into(), child_fd: 3 }]).expect("there is one mapping");
        helm.args(["template", "--skip-tests", "--values=-", &format!("--namespace={}", run.release.namespace)]);
        helm.arg(format!("--kube-version=v1.{}.0", run.kubernetes_version));
        helm.arg(format!("--api-versions={}", run.release.api_versions.join(",")));
        helm.args(run.is_upgrade.then_some("--is-upgrade")).args(run.includes_crds.then_some("--include-crds"));
        helm.args(["--", &run.release.name, "/dev/fd/3"]);
        let output = process::run(&mut helm, as_yaml(run.values).as_bytes(), self.0.time_limit)?;
        if !output.succeeded {
            return refusal(&output.stderr).map(Err);
        }
        let manifest = String::from_utf8_lossy(&output.stdout).into_owned();
        match post_renderer {
            Some(program) => post_render::run(program, &manifest, run.working_folder, self.0.time_limit).map(Ok),
            None => Ok(Ok(manifest)),
        }
    }
}

/// Leaves Helm with no secret of the job, no plugin, no kubeconfig and no cache. What stays is what a version manager's
/// `helm` needs to find the real one.
fn isolate(helm: &mut Command) {
    let is_kept = |name: &str| {
        let is_of_manager = ["ASDF_", "MISE_", "AQUA_", "XDG_"].iter().any(|prefix| name.starts_with(prefix));
        ["PATH", "HOME"].contains(&name) || is_of_manager && !name.contains("TOKEN")
    };
    helm.env_clear().envs(std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_kept)));
    helm.envs(["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME"].map(|name| (name, "/nonexistent")));
    helm.env("KUBECONFIG", "/dev/null");
}

/// JSON is YAML, except that YAML takes a few more characters for control characters or line breaks.
fn as_yaml(values: &Json) -> String {
    let escape = |character: char| match character {
        '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' | '\u{feff}' => format!("\\u{:04x}", u32::from(character)),
        _ => character.to_string(),
    };
    values.to_string().chars().map(escape).collect()
}

/// Helm's message, if the chart is what refused.
fn refusal(stderr: &str) -> Result<String> {
    let before_message = stderr.split("Error: ").next().unwrap_or_default();
    if before_message.contains("fatal error: ") || before_message.contains("cannot allocate memory") {
        return Err(missing(
            "the chart needs more than the limit of 2 GiB of memory",
            "Look in the chart for a loop that repeats too often.",
        ));
    }
    let Some((_, message)) = stderr.split_once("Error: ").filter(|(_, it)| !it.starts_with("unknown ")) else {
        return Err(missing(
            format!("{} ended without a result", code("helm")),
            "Check that the job has Helm 3.7 or later.",
        ));
    };
    Ok(message.split("Use --debug flag").next().unwrap_or_default().trim().to_owned())
}

fn archive(run: &Run<'_>) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::none()));
    add_chart(&mut archive, run.chart, "chart", run)?;
    add_file(&mut archive, &format!("chart/{}", prelude::path()), prelude::text(run).as_bytes())?;
    archive.into_inner()?.finish()
}

fn add_chart(archive: &mut tar::Builder<impl Write>, chart: &Chart, folder: &str, run: &Run<'_>) -> io::Result<()> {
    for (path, content) in &chart.files {
        let text = || String::from_utf8_lossy(content);
        let altered = match path.as_str() {
            "values.schema.json" if !run.checks_schemas || schema::reads_outside(content) => continue,
            "Chart.yaml" if !run.checks_kube_version => {
                Some(format!("\n{}", text()).replace("\nkubeVersion:", "\nformerKubeVersion:"))
            }
            _ if path.starts_with("templates/") => Some(rewrite::template(&text(), run)),
            _ => None,
        };
        add_file(archive, &format!("{folder}/{path}"), altered.as_ref().map_or(content, |text| text.as_bytes()))?;
    }
    chart
        .subcharts
        .iter()
        .try_for_each(|(name, subchart)| add_chart(archive, subchart, &format!("{folder}/charts/{name}"), run))
}

fn add_file(archive: &mut tar::Builder<impl Write>, path: &str, content: &[u8]) -> io::Result<()> {
    let mut header = tar::Header::new_gnu();
    header.set_size(content.len() as u64);
    header.set_mode(0o600);
    archive.append_data(&mut header, path, content)
}
