//! Uses the objects that Helm has really installed as a release's old side.
//!
//! Those objects can hold what the chart drew at random, looked up or was given as a write-only value. So wherever that is
//! possible, each field that a render does not reproduce is hidden.

use kubeplan_engine::evidence::cluster::InstalledRelease;
use kubeplan_engine::evidence::{Manifest, ReleaseRequest, SecretProbe, split_off_hooks_and_crds};

use super::side::Side;

/// `is_assumed` says that the rendered chart may not be the installed one.
pub fn replace_render(manifest: &mut Manifest, old: &mut Side<'_>, installed: &InstalledRelease, is_assumed: bool) {
    let (_, hooks_and_crds) = split_off_hooks_and_crds(&manifest.text);
    let rendered = std::mem::replace(&mut manifest.text, format!("{}\n{hooks_and_crds}", installed.manifest));
    let may_hold_secrets =
        old.release.is_partial || old.chart.mentions("lookup") || is_assumed && installed.may_hold_unmarked_secrets;
    if may_hold_secrets && matches!(manifest.secret_probe, SecretProbe::NotNeeded) {
        manifest.secret_probe = SecretProbe::Rendered { text: rendered, stand_ins: Vec::new() };
    }
    old.set_installed(&manifest.text);
}

/// The old side of a release whose old chart cannot be fetched or rendered any more.
pub fn without_render(request: &ReleaseRequest, installed: &InstalledRelease) -> Option<Manifest> {
    let needs_old_chart = request.new.as_ref().is_some_and(|new| new.reuses_defaults);
    let old = request.old.as_ref().filter(|_| !needs_old_chart)?;
    let may_hold_secrets = installed.may_hold_unmarked_secrets || old.is_partial || !old.hidden.is_empty();
    let secret_probe =
        if may_hold_secrets { SecretProbe::Refused { stand_ins: Vec::new() } } else { SecretProbe::NotNeeded };
    Some(Manifest { text: installed.manifest.clone(), secret_probe, ..Manifest::default() })
}
