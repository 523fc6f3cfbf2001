//! Fetches the charts of a plan's Helm releases and renders them with `helm`, for `kubeplan review --render`.
//!
//! The engine says which releases it wants, and [`render`] returns the evidence for them. Nothing here reaches a cluster.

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

use kubeplan_engine::Evidence;
use kubeplan_engine::evidence::ReleaseRequest;

pub use options::Options;

/// Renders the releases in parallel, and calls `on_progress` after each. A release that cannot be rendered has the reason
/// in its evidence.
pub fn render(requests: &[ReleaseRequest], options: &Options, on_progress: &(dyn Fn() + Sync)) -> Evidence {
    let sources = source::Sources::new(options.clone());
    let helm = template::Helm(options);
    let (next, evidence) = (AtomicUsize::new(0), Mutex::new(Evidence::default()));
    let work = || {
        while let Some(request) = requests.get(next.fetch_add(1, Ordering::Relaxed)) {
            let rendering = release::render(request, &sources, &helm);
            evidence
                .lock()
                .expect("no holder panics")
                .releases
                .extend(rendering.map(|it| (request.address.clone(), it)));
            on_progress();
        }
    };
    // Two more than the cores, because a worker also waits for downloads.
    let workers = std::thread::available_parallelism().map_or(1, NonZero::get).min(8) + 2;
    std::thread::scope(|scope| (0..workers.min(requests.len())).for_each(|_| drop(scope.spawn(work))));
    evidence.into_inner().expect("no holder panics")
}
