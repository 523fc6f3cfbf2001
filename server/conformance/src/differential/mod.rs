//! Differential testing: seeded edits, planned and applied with real Terraform, against what kubeplan foresaw.

mod cases;
pub mod compare;
mod edits;
mod record;
mod routes;
mod values;

use std::path::PathBuf;

use anyhow::Result;

use crate::api::Api;
use crate::openapi::Model;
use crate::specimens;
use crate::tables::typed::{Mapping, PROVIDER_VERSIONS};
use cases::Cases;
use edits::Editor;
use record::Batch;
use routes::Route;

/// How many cases share one Terraform run.
const BATCH: usize = 200;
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
    /// The version of the kubernetes provider.
    #[arg(long, default_value = PROVIDER_VERSIONS[0])]
    provider: String,
    /// Where to keep the recordings, which `compare` reads again without the lab.
    #[arg(long, default_value = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/differential"))]
    out: PathBuf,
}

/// Records a run, and returns its files.
pub fn record(api: &Api, model: &Model, options: &Options) -> Result<Vec<PathBuf>> {
    let namespace = format!("edits-{}", std::process::id());
    api.make_namespace(&namespace)?;
    let files = record_in(api, model, options, &namespace);
    api.delete(&format!("/api/v1/namespaces/{namespace}"))?;
    files
}

fn record_in(api: &Api, model: &Model, options: &Options, namespace: &str) -> Result<Vec<PathBuf>> {
    let mapping = &Mapping::derive(model)?;
    let editor = Editor::new(model, specimens::all(model, namespace)?, options.seed)?;
    let mut cases = Cases { api, model, mapping, editor, namespace };
    let mut swept = if options.sweep { cases.sweep()? } else { Vec::new() };
    std::fs::create_dir_all(&options.out)?;

    let (mut files, mut applied, mut batches) = (Vec::new(), 0, 0);
    while if options.sweep { !swept.is_empty() } else { applied < options.edits } {
        let drawn = if options.sweep {
            swept.split_off(swept.len().saturating_sub(BATCH))
        } else {
            // About a quarter never reach an apply.
            let wanted = BATCH.min((options.edits - applied) * 3 / 2 + 5);
            (0..wanted).map(|_| cases.draw(&options.routes)).collect::<Result<_>>()?
        };
        batches += 1;
        let batch =
            Batch { api, model, mapping, provider: &options.provider, namespace: format!("{namespace}-{batches}") };
        let recording = match batch.record(drawn) {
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
