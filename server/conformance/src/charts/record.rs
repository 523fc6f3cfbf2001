//! Applies each case with real Terraform, and writes down what happened to each object of its release.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::cases::{self, Case};
use super::objects::{self, Object};
use super::{claims, repository};
use crate::api::Api;
use crate::differential::log::errors;
use crate::differential::record::{apply, effect};
use crate::terraform::Terraform;

const PLAN: [&str; 3] = ["plan", "-input=false", "-out=plan"];

#[derive(clap::Args)]
pub struct Options {
    /// Such as server/conformance/charts/public.yaml.
    cases: PathBuf,
    /// A folder of packaged charts, with their index.yaml.
    #[arg(long)]
    repository: PathBuf,
    /// Each case gets a folder in this one.
    #[arg(long)]
    out: PathBuf,
    /// Where to serve the charts. The plans hold it.
    #[arg(long, default_value_t = 18791)]
    port: u16,
    /// Record only the cases with these names.
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
}

/// What `observed.json` holds.
#[derive(Serialize, Deserialize)]
pub struct Observed {
    pub namespace: String,
    pub port: u16,
    pub plan_seconds: f64,
    pub error: Option<String>,
    /// The effect on each object, by key, from before the apply to after any rollback.
    pub objects: BTreeMap<String, String>,
}

pub fn run(options: &Options) -> Result<()> {
    let mut cases = cases::read(&options.cases)?;
    if let Some(name) = options.only.iter().find(|name| cases.iter().all(|case| case.name != **name)) {
        bail!("there is no case {name}");
    }
    cases.retain(|case| options.only.is_empty() || options.only.contains(&case.name));
    let api = Api::connect()?;
    let url = repository::serve(&options.repository, options.port)?;
    claims::add_class(&api)?;
    let mut lost = Vec::new();
    // One at a time, because two releases of a chart would claim the same cluster-wide objects.
    for case in &cases {
        let mut trial = Trial { api: &api, case, objects: BTreeMap::new() };
        api.make_namespace(&case.name)?;
        match trial.record(&url, options.port, &options.out.join(&case.name)) {
            Ok(observed) => println!("{}: {}", case.name, observed.summary()),
            Err(error) => {
                eprintln!("{}: {error:#}", case.name);
                lost.push(case.name.as_str());
            }
        }
        trial.clean_up()?;
    }
    claims::remove_class(&api)?;
    ensure!(lost.is_empty(), "not recorded: {}", lost.join(", "));
    Ok(())
}

struct Trial<'a> {
    api: &'a Api,
    case: &'a Case,
    /// Those of every revision so far.
    objects: BTreeMap<String, Object>,
}

impl Trial<'_> {
    fn record(&mut self, url: &str, port: u16, folder: &Path) -> Result<Observed> {
        let terraform = self.install(url)?;
        let before = objects::stored(self.api, &self.objects)?;

        terraform.write("main.tf.json", &self.case.code_after(url)?)?;
        let started = Instant::now();
        terraform.succeed(&PLAN)?;
        let plan_seconds = started.elapsed().as_secs_f64();
        let plan = terraform.succeed(&["show", "-json", "plan"])?;
        let error = self.apply(&terraform)?;
        let after = objects::stored(self.api, &self.objects)?;

        let outcome = |key: &String, object: &Object| match (before.get(key), after.get(key)) {
            _ if error.as_ref().is_some_and(|error| object.is_named_in(error)) => "fails",
            // A failed upgrade never got to it, or a rollback took it away.
            (None, None) => "none",
            (before, after) => effect(before, after),
        };
        let objects = self.objects.iter().map(|(key, object)| (key.clone(), outcome(key, object).into())).collect();
        let observed = Observed { namespace: self.case.name.clone(), port, plan_seconds, error, objects };
        std::fs::create_dir_all(folder)?;
        std::fs::write(folder.join("plan.json"), plan)?;
        std::fs::write(folder.join("stored.json"), json!({"before": before, "after": after}).to_string())?;
        std::fs::write(folder.join("observed.json"), serde_json::to_vec_pretty(&observed)?)?;
        Ok(observed)
    }

    fn install(&mut self, url: &str) -> Result<Terraform> {
        let providers = json!({
            "helm": {"source": "hashicorp/helm", "version": self.case.provider},
            "random": {"source": "hashicorp/random"},
        });
        let terraform = Terraform::with_settings(&json!({"required_providers": providers}))?;
        let helm = json!({"kubernetes": {"config_context": "lab"}});
        terraform.write("providers.tf.json", &json!({"provider": {"helm": helm}}).to_string())?;
        terraform.write("main.tf.json", &self.case.code_before(url)?)?;
        terraform.succeed(&PLAN)?;
        if let Some(error) = self.apply(&terraform)? {
            bail!("the first install failed: {error}");
        }
        for claim in self.objects.values().filter(|object| object.kind == "PersistentVolumeClaim") {
            claims::bind(self.api, &claim.url)?;
        }
        Ok(terraform)
    }

    /// Applies the saved plan, notes the objects that it rendered, and returns its error.
    fn apply(&mut self, terraform: &Terraform) -> Result<Option<String>> {
        let error = errors(&apply(terraform)?).into_values().next();
        // A replacement starts again at 1. The third revision could only be a rollback to the first.
        for revision in [1, 2] {
            self.objects.extend(objects::of_revision(self.api, self.case, revision)?);
        }
        Ok(error)
    }

    /// An uninstall would leave what the chart asks Helm to keep.
    fn clean_up(&self) -> Result<()> {
        self.objects.values().try_for_each(|object| self.api.delete(&object.url))?;
        self.api.delete(&format!("/api/v1/namespaces/{}", self.case.name))
    }
}

impl Observed {
    fn summary(&self) -> String {
        let mut counts = BTreeMap::<&str, usize>::new();
        self.objects.values().for_each(|effect| *counts.entry(effect).or_default() += 1);
        let counts: Vec<String> = counts.iter().map(|(effect, count)| format!("{count} {effect}")).collect();
        let error = self.error.as_ref().map(|error| format!("; {:.300}", error.replace('\n', " ")));
        counts.join(", ") + &error.unwrap_or_default()
    }
}
