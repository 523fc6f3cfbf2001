//! Fetches the charts of a plan's Helm releases and renders them with `helm`, for `kubeplan review --render`.
//!
//! The engine says which releases it wants, and [`render`] adds the evidence for them. Nothing here reaches a cluster.

mod chart;
mod missing;
mod options;
mod process;
mod release;
mod source;
mod template;

use std::num::NonZero;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use kubeplan_engine::evidence::{Purpose, ReleaseRequest, Rendering};
use kubeplan_engine::{Config, Evidence, InputError, releases_to_render};

pub use options::Options;
use source::Sources;
use template::Helm;

/// Renders the releases that the review of a plan needs, and adds them to `evidence`. A release that cannot be rendered has
/// the reason there. `on_progress` gets the number of releases that are done, and of all that are known so far.
pub fn render(
    plan: &[u8],
    config: &Config,
    options: &Options,
    evidence: &mut Evidence,
    on_progress: &(dyn Fn(usize, usize) + Sync),
) -> Result<(), InputError> {
    let (sources, done) = (Sources::new(options.clone()), AtomicUsize::new(0));
    let mut requests = releases_to_render(plan, evidence, config)?;
    let has = |purpose| requests.iter().any(|request| request.purpose == purpose);
    let may_find_neighbours = has(Purpose::Change) && has(Purpose::LocalEdits);
    for is_last_round in [!may_find_neighbours, true] {
        let total = done.load(Ordering::Relaxed) + requests.len();
        let count = || on_progress(done.fetch_add(1, Ordering::Relaxed) + 1, total);
        on_progress(total - requests.len(), total);
        evidence.releases.extend(in_parallel(&requests, &sources, &Helm(options), &count));
        if is_last_round {
            break;
        }
        requests = releases_to_render(plan, evidence, config)?;
        requests.retain(|request| request.purpose == Purpose::Neighbour);
    }
    Ok(())
}

fn in_parallel(
    requests: &[ReleaseRequest],
    sources: &Sources,
    helm: &Helm<'_>,
    on_done: &(dyn Fn() + Sync),
) -> Vec<(String, Rendering)> {
    let (next, renderings) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let work = || {
        while let Some(request) = requests.get(next.fetch_add(1, Ordering::Relaxed)) {
            let rendering = release::render(request, sources, helm).map(|it| (request.address.clone(), it));
            renderings.lock().expect("no holder panics").extend(rendering);
            on_done();
        }
    };
    // Two more than the cores, because a worker also waits for downloads.
    let workers = std::thread::available_parallelism().map_or(1, NonZero::get).min(8) + 2;
    std::thread::scope(|scope| (0..workers.min(requests.len())).for_each(|_| drop(scope.spawn(work))));
    renderings.into_inner().expect("no holder panics")
}
