//! Stage 2: turns Terraform's resources into the Kubernetes objects that they describe, pairs each old object with
//! its new one, and marks the secrets in both.

mod change;
mod cluster;
mod crd_index;
mod mark_secrets;
mod pair;
mod problem;
pub mod providers;
mod render_requests;

pub use change::{ObjectChange, ObjectState, UNKNOWN_NAMESPACE, label};
pub use cluster::{ClusterView, Clusters, Lookup, cluster_requests};
pub use crd_index::CrdIndex;
pub use problem::{Doubt, Problem, ProblemKind};
pub use providers::{ProviderFacts, Retry};
pub use render_requests::render_requests;

use crate::config::Config;
use crate::evidence::Evidence;
use crate::plan::{Entries, Entry, Plan, Sides};
use crate::report::Route;
use crate::secrets::KnownSecrets;

/// Everything in a plan that gets a diff. Only [`read`] makes one, so the secrets in it are marked.
pub struct Objects {
    pub changes: Vec<ObjectChange>,
    /// Terraform's `resource_drift`: each object as it was at the last apply, and as the cluster has it now.
    pub drift: Vec<ObjectChange>,
    /// The root outputs that change, by name.
    pub outputs: Sides,
    pub crds: CrdIndex,
    _made_by_read: (),
}

pub fn read(
    entries: Entries,
    plan: &Plan,
    evidence: &Evidence,
    clusters: &Clusters<'_>,
    config: &Config,
    secrets: &mut KnownSecrets,
) -> Objects {
    let Entries { changes, drift, mut outputs } = entries;

    let changes =
        secrets.map_in_parallel(changes.into_iter(), |entry, secrets| read_entry(entry, plan, evidence, secrets));
    let mut changes = pair::by_identity(changes.into_iter().flatten());
    let secret_names = changes.iter().filter(|change| change.is("", "Secret")).flat_map(|secret| &secret.name().name);
    secret_names.for_each(|name| secrets.add_secret_name(name));
    secrets.map_in_parallel(changes.iter_mut(), |change, secrets| mark_secrets::in_change(change, config, secrets));
    cluster::add_outside_objects(&mut changes, clusters);

    let drift = secrets.map_in_parallel(drift.into_iter(), |entry, secrets| {
        let mut changes = read_entry(entry, plan, &Evidence::default(), secrets);
        for change in &mut changes {
            use_live_values(change);
            mark_secrets::in_change(change, config, secrets);
        }
        changes
    });
    let drift = drift.into_iter().flatten().collect();
    mark_secrets::in_outputs(&mut outputs, secrets);
    Objects { crds: CrdIndex::of(&changes), changes, drift, outputs, _made_by_read: () }
}

fn read_entry(entry: Entry, plan: &Plan, evidence: &Evidence, secrets: &mut KnownSecrets) -> Vec<ObjectChange> {
    match entry.sides(secrets) {
        Ok(sides) => providers::changes(entry.resource, sides, &plan.configuration, evidence, secrets),
        Err(_) => vec![providers::unreadable(entry.resource)],
    }
}

/// In a drift entry, the `manifest` of a `kubernetes_manifest` is the same on both sides. Only its `object` differs.
fn use_live_values(drift: &mut ObjectChange) {
    if drift.route == Route::Manifest {
        for state in drift.old.iter_mut().chain(&mut drift.new) {
            state.body = providers::live_body(state);
        }
    }
}
