//! `kubeplan policy test`, which checks the team's policies against example objects. `case` turns an example into a plan,
//! so that a test runs the very code that a review does.

mod case;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, anyhow, ensure};
use kubeplan_engine::Config;
use kubeplan_engine::policy::TeamPolicies;
use kubeplan_engine::render::printable;
use kubeplan_engine::report::counted;

use crate::team_config;
use case::TestFile;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Compile the policies, and run the cases in their *.test.yaml files. Exits with 1 if a policy or a case fails.
    Test {
        /// Files and folders with policies and tests [default: the configuration's `policies`]
        paths: Vec<PathBuf>,
        /// The team's settings [default: the repository's .github/kubeplan.yml]
        #[arg(long, value_name = "FILE")]
        config: Option<PathBuf>,
    },
}

pub fn run(Command::Test { paths, config }: &Command) -> anyhow::Result<ExitCode> {
    let (config, test_files) = load(paths, config.as_deref())?;
    let policies = TeamPolicies::read(&config);
    let (summaries, mut failed) = (policies.summaries(), policies.errors().count());
    ensure!(
        failed + summaries.len() > 0,
        "found no policy; name a file or a folder, or list one under `policies` in {}",
        Config::PATH
    );
    policies.errors().for_each(|error| println!("FAILED  {}", printable(error)));
    policies.notes().for_each(|note| println!("note    {}", printable(note)));
    let mut passed = 0;
    for path in test_files {
        let text = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let file: TestFile = serde_saphyr::from_str(&encoding_rs::UTF_8.decode(&text).0)
            .map_err(|error| anyhow!("{}: {}", path.display(), printable(&error.without_snippet().to_string())))?;
        let is_run = summaries.iter().any(|summary| summary.rule == format!("policy/{}", file.policy));
        for case in &file.cases {
            let fault =
                if is_run { case.fault(&file.policy, &config)? } else { Some("no policy of that name is run".into()) };
            let title = printable(&format!("{}: {}", file.policy, case.name)).into_owned();
            match &fault {
                Some(fault) => println!("FAILED  {title}\n        {} ({})", printable(fault), path.display()),
                None => println!("ok      {title}"),
            }
            *if fault.is_none() { &mut passed } else { &mut failed } += 1;
        }
    }
    let noun = if summaries.len() == 1 { "policy" } else { "policies" };
    println!("{} {noun} compiled, {} passed, {failed} failed", summaries.len(), counted(passed, "case"));
    Ok(ExitCode::from(u8::from(failed > 0)))
}

/// The tests of a file `a.yaml` are in `a.test.yaml`, and those of a folder are anywhere in it.
fn load(paths: &[PathBuf], named_config: Option<&Path>) -> anyhow::Result<(Config, Vec<PathBuf>)> {
    let file = team_config::find(named_config, Path::new("."))?;
    let mut config = file.as_deref().map(team_config::read).transpose()?.unwrap_or_default();
    paths
        .iter()
        .try_for_each(|path| path.metadata().map(drop).with_context(|| format!("cannot read {}", path.display())))?;
    let mut places = paths.to_vec();
    for path in paths.iter().filter(|path| !Config::is_policy_test(&path.to_string_lossy())) {
        if path.is_file() || !team_config::yaml_files(path, Config::is_policy_file)?.is_empty() {
            team_config::add_named_policies(&mut config, path)?;
        }
    }
    if let Some(file) = file.filter(|_| paths.is_empty()) {
        let root = team_config::root_of(&file)?;
        places.extend(config.policy_paths().map(|path| root.join(path)).chain([file]));
    }
    let mut tests = Vec::new();
    for place in places {
        let beside = ["test.yaml", "test.yml"].map(|ending| place.with_extension(ending));
        for candidate in beside.iter().chain([&place]).filter(|candidate| candidate.exists()) {
            tests.extend(team_config::yaml_files(candidate, Config::is_policy_test)?);
        }
    }
    tests.sort();
    tests.dedup();
    Ok((config, tests))
}
