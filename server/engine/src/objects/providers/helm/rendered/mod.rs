//! Turns a chart that the CI job has rendered into the release's objects, and into what else a reviewer must know.
//!
//! `probes` compares renders, by their `counterparts`, to find the fields that are `hidden` or `unknown`. `lifecycle`
//! describes hooks and the `crds/` folder, `causes` names the value behind each change, `problems` words what went
//! wrong in rendering, and `refusals` finds what Helm refuses afterwards.

mod causes;
mod counterparts;
mod hidden;
mod lifecycle;
mod probes;
mod problems;
mod refusals;
mod unknown;

use super::super::{UNKNOWN_NAMESPACE, object_state};
use super::pair;
use crate::evidence::{Manifest, Rendering};
use crate::kube::manifest::{self, Document};
use crate::objects::{ObjectChange, ObjectState};
use crate::plan::Operation;
use crate::secrets::KnownSecrets;
use crate::value::Value;
use crate::value::yaml::YamlError;

/// Returns the release's objects, and adds the notes and problems to the release itself.
pub fn objects(release: &mut ObjectChange, rendering: &Rendering, secrets: &mut KnownSecrets) -> Vec<ObjectChange> {
    release.provider_facts.is_rendered = true;
    release.notes.extend(rendering.notes.iter().cloned());
    problems::add(release, rendering);
    let (mut old, mut new) = match (parse(rendering.old.as_ref()), parse(rendering.new.as_ref())) {
        (Ok(old), Ok(new)) => (old, new),
        (Err(error), _) | (_, Err(error)) => {
            problems::add_unreadable(release, &error);
            release.lacks_manifest = true;
            return Vec::new();
        }
    };
    if rendering.missing.is_some() {
        release.lacks_manifest = true;
        return Vec::new();
    }
    if release.operation == Operation::Keep {
        new = std::mem::take(&mut old);
    }
    let is_refused = rendering.new.is_none() && rendering.failure.is_some();
    if is_refused && rendering.failure.as_ref().is_some_and(|failure| failure.doubt.is_some()) {
        release.lacks_manifest = true;
        return Vec::new();
    }

    let mut causes = causes::of_objects(&old, &new, rendering);
    let undecided = match release.operation {
        Operation::Keep => probes::apply(&mut [], None, &mut new, rendering.old.as_ref(), secrets),
        _ => probes::apply(&mut old, rendering.old.as_ref(), &mut new, rendering.new.as_ref(), secrets),
    };
    if let Some(objects) = lifecycle::some_of(undecided) {
        release
            .notes
            .push(format!("Whether the release has {objects} depends on values that are known only after apply."));
        release.lacks_manifest = true;
    }
    if !is_refused {
        lifecycle::describe(release, &old, &new);
    }
    if release.is_acted_on() {
        release.provider_problems.extend(refusals::all(release, &old, &new));
    }
    let mut old = states(release, release.old.as_ref(), old);
    let new = states(release, release.new.as_ref(), new);
    // Helm renders before it touches anything. Only a replacement has uninstalled the release by then.
    let is_untouched = is_refused && release.operation != (Operation::Replace { create_first: false });
    let new = if is_untouched { old.clone() } else { new };
    if release.operation == Operation::Keep {
        old.clear();
    }
    release.provider_facts.looks_outside = rendering.new.as_ref().is_some_and(|new| new.looks_outside);
    let mut objects = pair(release, old, new);
    for object in &mut objects {
        if is_untouched {
            (object.operation, object.provider_facts.is_put, object.provider_facts.retry) =
                (Operation::Keep, false, None);
        } else if object.operation != Operation::Keep {
            object.notes.extend(causes.remove(&identity(&object.latest().body)));
        }
    }
    objects
}

fn parse(manifest: Option<&Manifest>) -> Result<Vec<Document<'_>>, YamlError> {
    manifest::documents(manifest.map_or("", |manifest| &manifest.text))
}

fn states(release: &ObjectChange, side: Option<&ObjectState>, documents: Vec<Document<'_>>) -> Vec<ObjectState> {
    let is_unknown = side.is_some_and(|side| side.body.get("namespace").is_unknown());
    let unnamed = if is_unknown { UNKNOWN_NAMESPACE } else { "default" };
    let namespace = side.and_then(|side| side.name.namespace.as_deref()).unwrap_or(unnamed);
    let own = documents.into_iter().filter(Document::belongs_to_release);
    own.map(|document| object_state(&release.resource, document.body, Value::Null, namespace)).collect()
}

/// What tells the objects of one manifest apart: kind, namespace and name.
type Identity = [Option<crate::value::Text>; 3];

fn identity(body: &Value) -> Identity {
    ["kind", "metadata.namespace", "metadata.name"].map(|dotted| body.at(dotted).scalar_text())
}
