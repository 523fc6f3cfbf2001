//! What a review can use beside the plan. The engine does no I/O, so it says what it would like to know, the command
//! gathers that in the CI job, and the engine reviews the result.
//!
//! For Helm, [`crate::releases_to_render`] returns a [`ReleaseRequest`] for each release, and the `kubeplan-charts`
//! crate answers each with a [`Rendering`]. Both hold secrets in clear, so neither can be printed or serialised. [`cluster`]
//! does the same for a cluster.

pub mod cluster;
mod request;
mod yaml;

use std::collections::BTreeMap;

pub use crate::secrets::FingerprintKey;
pub use request::{ChartSource, Hiding, PostRenderer, Purpose, Release, ReleaseRequest};
pub(crate) use yaml::to_json;
pub use yaml::{manifest_objects, parse_yaml, split_off_hooks_and_crds};

/// Stands in for a text that is known only after apply. A rendered field that holds it is unknown.
pub const GUESS: &str = "unknown0value";

#[derive(Default)]
pub struct Evidence {
    /// By the address of the `helm_release`.
    pub releases: BTreeMap<String, Rendering>,
    /// Only the clusters that the job was asked to look at.
    pub clusters: BTreeMap<cluster::Alias, cluster::Cluster>,
    /// The name of the plan's stack, which a team's policies can ask for.
    pub stack: String,
    /// With a key, the Report gets a fingerprint of each value that it hides.
    pub fingerprint_key: Option<FingerprintKey>,
}

/// What came of rendering one release. Its sentences quote outside text only through [`crate::report::code`].
#[derive(Default)]
pub struct Rendering {
    /// `None` if the release has no such side, or that side could not be rendered.
    pub old: Option<Manifest>,
    pub new: Option<Manifest>,
    /// The chart refuses the new values.
    pub failure: Option<RenderFailure>,
    /// Why a side could not be rendered, when the chart itself did not refuse.
    pub missing: Option<Missing>,
    pub unused_values: Vec<UnusedValue>,
    pub causes: Vec<Cause>,
    /// The chart's folder was edited, but Terraform plans no upgrade for it.
    pub is_edit_ignored: bool,
    pub notes: Vec<String>,
}

/// The output of `helm template` for one side of a release, with its hooks and its `crds/` folder.
#[derive(Default)]
pub struct Manifest {
    pub text: String,
    /// A second render, in which every hidden value is another and every random value is drawn anew. Whatever differs
    /// from `text` is hidden.
    pub secret_probe: SecretProbe,
    /// A second render, in which every unknown value is another, every random value is drawn anew, and `lookup` finds
    /// objects that are not the release's own. Whatever differs from `text` is unknown.
    pub unknown_probe: Option<String>,
    pub draws_at_random: bool,
    /// A `lookup` asks for an object that the release does not own.
    pub looks_outside: bool,
    pub has_unknown_values: bool,
}

#[derive(Default)]
pub enum SecretProbe {
    /// The release has no hidden value, and the chart draws nothing at random.
    #[default]
    NotNeeded,
    Rendered {
        text: String,
        /// Each hidden text, and the text that took its place.
        stand_ins: Vec<(String, String)>,
    },
    /// The chart refused the other values, so any field may come from a secret.
    Refused { stand_ins: Vec<(String, String)> },
}

pub struct RenderFailure {
    /// Helm's own words, without the hidden values.
    pub message: String,
    /// A sentence on why the apply may succeed all the same. `None` if the failure is certain.
    pub doubt: Option<String>,
}

#[derive(Clone)]
pub struct Missing {
    /// A clause with no capital and no full stop.
    pub reason: String,
    /// A sentence.
    pub remedy: String,
}

pub struct UnusedValue {
    pub keys: Vec<String>,
    /// The keys of the value that was probably meant.
    pub meant: Option<Vec<String>>,
    /// The old version of the chart read the value.
    pub was_read: bool,
}

/// A value that the plan changes.
pub struct Cause {
    pub keys: Vec<String>,
    /// The new side as rendered with this value set back. `None` if nothing else changes, so that this would be the old
    /// side.
    pub reverted: Option<String>,
}
