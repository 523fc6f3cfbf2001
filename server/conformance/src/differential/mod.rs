//! Differential testing: plans and applies random edits with real Terraform, and compares the results with kubeplan's
//! predictions.

pub mod cases;
pub mod compare;
mod custom;
mod dry_run;
pub mod edits;
mod history;
pub mod log;
mod outside;
pub mod record;
mod routes;
mod values;

use std::path::PathBuf;

use anyhow::Result;
use fastrand::Rng;

use crate::api::Api;
use crate::openapi::Model;
use crate::tables::typed::{Mapping, PROVIDER_VERSIONS};
use crate::{parallel, specimens};
use cases::{Case, Cases};
use custom::CustomKind;
use edits::Editor;
use history::History;
use record::Batch;
use routes::Route;

/// How many cases share one Terraform run.
const BATCH: usize = 150;
/// Some edits crash Terraform, which loses the whole batch. A run gives up after this many lost batches.
const LOST_BATCHES: usize = 5;
const HISTORIES: &str = "applied,applied,applied,applied,applied,applied,applied,applied,applied,applied,\
    failed,failed,failed,imported,imported,tainted,large";

/// Added to the histories when the cluster is asked, so that they make up about one case in seven.
const OUTSIDE_STATE: [History; 6] = [
    History::Taken,
    History::Overwritten,
    History::Overwritten,
    History::Policed,
    History::NoNamespace,
    History::OverQuota,
];

#[derive(clap::Args)]
pub struct Options {
    /// The seed for the random edits. The same seed gives the same cases.
    #[arg(long)]
    seed: u64,
    /// Keep going until this many edits have been planned and applied.
    #[arg(long, default_value_t = 1000)]
    edits: usize,
    /// The ways to manage each object, picked at random. A route that is listed twice is picked twice as often.
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "typed,typed,typed,typed,manifest,manifest,manifest,manifest,kubectl,kubectl,kubectl,kubectl-server-side,helm,helm-force"
    )]
    routes: Vec<Route>,
    /// What happens to each resource before its edit, picked at random in the same way as the routes.
    #[arg(long, value_delimiter = ',', default_value = HISTORIES)]
    histories: Vec<History>,
    /// Edit only these kinds, each equally often.
    #[arg(long, value_delimiter = ',')]
    kinds: Vec<String>,
    /// Instead of random edits, make one valid edit to each attribute of each typed resource.
    #[arg(long)]
    sweep: bool,
    /// Send the edited objects as dry runs, without Terraform, and tell kubeplan the server's version.
    #[arg(long, conflicts_with = "sweep")]
    dry_run: bool,
    /// Instead of random edits, send the objects of `specimens/probes.yaml`.
    #[arg(long, requires = "dry_run")]
    probes: bool,
    /// Also review each plan with this `kubeplan` command and all three of its evidence flags, and add the histories
    /// that put something outside the state.
    #[arg(long, conflicts_with = "dry_run")]
    kubeplan: Option<PathBuf>,
    /// The version of the kubernetes provider.
    #[arg(long, default_value = PROVIDER_VERSIONS[0])]
    provider: String,
    /// The folder for the recordings. `compare` can score them again without the lab.
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/differential"))]
    out: PathBuf,
}

/// Records a run, and returns its files.
pub fn record(api: &Api, mut model: Model, options: &Options) -> Result<Vec<PathBuf>> {
    let namespace = format!("edits-{}", std::process::id());
    api.make_namespace(&namespace)?;
    let custom = CustomKind::install(api, &namespace)?;
    model.add_definition(&custom.definition);
    let files = record_in(api, &model, &custom, options, &namespace);
    custom.remove(api)?;
    api.delete(&format!("/api/v1/namespaces/{namespace}"))?;
    files
}

fn record_in(
    api: &Api,
    model: &Model,
    custom: &CustomKind,
    options: &Options,
    namespace: &str,
) -> Result<Vec<PathBuf>> {
    let mapping = &Mapping::derive(model)?;
    let built_in = specimens::all(model, namespace)?.into_iter().filter(|it| options.dry_run || !it.dry_run_only);
    let objects = built_in.map(|specimen| specimen.object).chain(custom.objects(namespace));
    let editor = Editor::new(model, objects, &options.kinds)?;
    let kubeplan = options.kubeplan.as_deref();
    let histories = &match kubeplan {
        _ if options.dry_run => vec![History::Applied],
        Some(_) => [&options.histories, &options.histories, &OUTSIDE_STATE[..]].concat(),
        None => options.histories.clone(),
    };
    let cases = Cases { api, model, mapping, editor, namespace };
    let mut swept = if options.sweep { cases.sweep(options.seed)? } else { Vec::new() };
    let mut rng = Rng::with_seed(options.seed);
    std::fs::create_dir_all(&options.out)?;
    let (provider, definition) = (&options.provider, &custom.definition);
    if options.probes {
        let case = |probe: specimens::Specimen| Case::new(Route::Kubectl, probe.patch.to_string(), None, probe.object);
        let probes = specimens::probes(model, namespace)?.into_iter().map(case).collect();
        let batch = Batch { api, model, mapping, provider, definition, namespace: namespace.into(), kubeplan };
        let file = options.out.join("probes.json");
        std::fs::write(&file, serde_json::to_vec(&dry_run::record(&batch, probes, namespace, true)?)?)?;
        return Ok(vec![file]);
    }

    let (mut files, mut applied, mut batches) = (Vec::new(), 0, 0);
    while if options.sweep { !swept.is_empty() } else { applied < options.edits } {
        let drawn = if options.sweep {
            swept.split_off(swept.len().saturating_sub(BATCH))
        } else {
            // About a quarter of the cases never reach an apply.
            let wanted = BATCH.min((options.edits - applied) * 3 / 2 + 5);
            let seeds: Vec<u64> = (0..wanted).map(|_| rng.u64(..)).collect();
            parallel::map(&seeds, |seed| cases.draw(&mut Rng::with_seed(*seed), &options.routes, histories))?
        };
        batches += 1;
        let batch =
            Batch { api, model, mapping, provider, definition, namespace: format!("{namespace}-{batches}"), kubeplan };
        let recording =
            if options.dry_run { dry_run::record(&batch, drawn, namespace, false) } else { batch.record(drawn) };
        let recording = match recording {
            Ok(recording) => recording,
            Err(error) if batches - files.len() <= LOST_BATCHES => {
                eprintln!("skipping a batch that could not be recorded: {error:#}");
                continue;
            }
            Err(error) => return Err(error),
        };
        applied += recording.observed.len();
        let file = options.out.join(format!("seed-{}-{}.json", options.seed, files.len()));
        std::fs::write(&file, serde_json::to_vec(&recording)?)?;
        eprintln!("{applied} edits applied; wrote {}", file.display());
        files.push(file);
    }
    Ok(files)
}
