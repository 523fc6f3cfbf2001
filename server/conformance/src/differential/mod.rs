//! Differential testing: seeded edits, planned and applied with real Terraform, against what kubeplan foresaw.

mod cases;
pub mod compare;
mod custom;
mod dry_run;
mod edits;
mod record;
mod routes;
mod values;

use std::path::PathBuf;

use anyhow::Result;
use fastrand::Rng;

use crate::api::Api;
use crate::openapi::Model;
use crate::tables::typed::{Mapping, PROVIDER_VERSIONS};
use crate::{parallel, specimens};
use cases::Cases;
use custom::CustomKind;
use edits::Editor;
use record::Batch;
use routes::Route;

/// How many cases share one Terraform run.
const BATCH: usize = 150;
/// Some edits crash Terraform, which then says nothing of the others. A run gives up after this many.
const LOST_BATCHES: usize = 5;

#[derive(clap::Args)]
pub struct Options {
    #[arg(long)]
    seed: u64,
    /// Go on until this many edits were planned and applied.
    #[arg(long, default_value_t = 1000)]
    edits: usize,
    /// The routes to draw from. One that is named twice is drawn twice as often.
    #[arg(
        long,
        value_delimiter = ',',
        default_value = "typed,typed,typed,manifest,manifest,manifest,kubectl,kubectl,kubectl-server-side,helm"
    )]
    routes: Vec<Route>,
    /// Instead of random edits, make one valid edit to each attribute of each typed resource.
    #[arg(long)]
    sweep: bool,
    /// Send the edited objects as dry runs, without Terraform, and tell kubeplan the server's version.
    #[arg(long, conflicts_with = "sweep")]
    dry_run: bool,
    /// The version of the kubernetes provider.
    #[arg(long, default_value = PROVIDER_VERSIONS[0])]
    provider: String,
    /// Where to keep the recordings, which `compare` reads again without the lab.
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
    let built_in = specimens::all(model, namespace)?.into_iter().map(|specimen| specimen.object);
    let editor = Editor::new(model, built_in.chain(custom.objects(namespace)))?;
    let cases = Cases { api, model, mapping, editor, namespace };
    let mut swept = if options.sweep { cases.sweep(options.seed)? } else { Vec::new() };
    let mut rng = Rng::with_seed(options.seed);
    std::fs::create_dir_all(&options.out)?;

    let (mut files, mut applied, mut batches) = (Vec::new(), 0, 0);
    while if options.sweep { !swept.is_empty() } else { applied < options.edits } {
        let drawn = if options.sweep {
            swept.split_off(swept.len().saturating_sub(BATCH))
        } else {
            // About a quarter never reach an apply.
            let wanted = BATCH.min((options.edits - applied) * 3 / 2 + 5);
            let seeds: Vec<u64> = (0..wanted).map(|_| rng.u64(..)).collect();
            parallel::map(&seeds, |seed| cases.draw(&mut Rng::with_seed(*seed), &options.routes))?
        };
        batches += 1;
        let (provider, definition) = (&options.provider, &custom.definition);
        let batch = Batch { api, model, mapping, provider, definition, namespace: format!("{namespace}-{batches}") };
        let recording = if options.dry_run { dry_run::record(&batch, drawn, namespace) } else { batch.record(drawn) };
        let recording = match recording {
            Ok(recording) => recording,
            Err(error) if batches - files.len() <= LOST_BATCHES => {
                eprintln!("a batch is lost: {error:#}");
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
