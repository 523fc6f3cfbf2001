//! Finds the fields of a rendered chart that must be hidden, and those that are unknown.
//!
//! A template can turn a secret into anything, such as `{{ printf "x:%s" .Values.token | sha256sum }}`. So the chart is
//! rendered a second time with other secrets, and every field that differs is hidden. Unknown and random fields are
//! found in the same way.

use foldhash::HashMap;

use super::counterparts::counterparts;
use super::hidden::hide;
use super::unknown::{mark_guesses, mark_unknown, undecided_objects};
use super::{Identity, identity};
use crate::evidence::Manifest;
use crate::kube::manifest::{self, Document};
use crate::secrets::KnownSecrets;
use crate::value::Value;

/// Returns the objects whose existence depends on an unknown value.
pub fn apply(
    old: &mut [Document<'_>],
    of_old: Option<&Manifest>,
    new: &mut [Document<'_>],
    of_new: Option<&Manifest>,
    secrets: &mut KnownSecrets,
) -> Vec<String> {
    let [old_names, new_names] = [&*old, &*new].map(|side| side.iter().map(|it| identity(&it.body)).collect());
    let old_bodies: HashMap<Identity, Value> = match of_new.and_then(|new| new.unknown_probe.as_ref()) {
        Some(_) => old.iter().map(|document| (identity(&document.body), document.body.clone())).collect(),
        None => HashMap::default(),
    };
    // The names are read before either step, since both may replace them.
    let identities: Vec<Identity> = new.iter().map(|document| identity(&document.body)).collect();
    if let Some(manifest) = of_old {
        hide(old, manifest, &new_names, secrets);
    }
    let Some(manifest) = of_new else { return Vec::new() };
    let probe = manifest.unknown_probe.as_deref().and_then(|text| manifest::documents(text).ok());
    let counterparts = probe.as_ref().map(|probe| counterparts(new, probe)).unwrap_or_default();
    hide(new, manifest, &old_names, secrets);
    for ((document, probed), name) in new.iter_mut().zip(&counterparts).zip(identities) {
        let Some(probed) = probed else { continue };
        // With no unknown value, a field that is as before has been looked up, and stays.
        let kept = old_bodies.get(&name).filter(|_| !manifest.has_unknown_values).unwrap_or(&Value::Null);
        mark_unknown(&mut document.body, probed, kept, manifest.has_unknown_values);
    }
    new.iter_mut().for_each(|document| mark_guesses(&mut document.body));
    let probe = probe.as_deref().filter(|_| manifest.has_unknown_values);
    probe.map(|probe| undecided_objects(new, &counterparts, probe)).unwrap_or_default()
}
