//! Works out, for each provider, the object that the API server validates.

mod expand;
pub mod last_applied;
mod manifest;
mod typed;

pub use expand::expanded;
pub use manifest::complete_custom;

use super::api_server;
use super::merge::{self, Method};
use crate::diff::DiffedChange;
use crate::kube::schema::Type;
use crate::objects::Problem;
use crate::objects::providers::OwnRelease;
use crate::report::Route;
use crate::value::Value;

pub struct Request {
    pub object: Value,
    /// The problems that the provider causes before it sends the request.
    pub problems: Vec<Problem>,
}

impl Request {
    fn by_provider(self) -> Self {
        Request { problems: self.problems.into_iter().map(Problem::escaping_dry_run).collect(), ..self }
    }
}

/// The object as the API server holds it before the apply, as far as the plan shows. `configured` is the configuration
/// that the API server last accepted.
pub fn live(change: &DiffedChange, configured: &Value, root: &'static Type) -> Option<Value> {
    let old = change.old.as_ref().filter(|old| old.body.as_map().is_some())?;
    let is_read_back = !old.server.is_null() || change.route == Route::Typed;
    let mut object = match change.route {
        _ if !old.server.is_null() => manifest::complete(&old.server, &old.declared, root),
        Route::Typed => expand::expanded(&old.body).object,
        _ => configured.clone(),
    };
    if is_read_back || change.route == Route::Patch {
        api_server::store(&mut object, root);
    } else {
        api_server::create(&mut object, root);
    }
    Some(object)
}

pub fn create(change: &DiffedChange, root: &'static Type) -> Request {
    let object = match change.route {
        Route::Typed => return expand::expanded(change.after()).by_provider(),
        Route::Manifest => manifest::complete(&change.latest().server, change.after(), root),
        _ => change.after().clone(),
    };
    Request { object, problems: Vec::new() }
}

pub fn update(change: &DiffedChange, configured: &Value, root: &'static Type, live: &Value) -> Request {
    match change.route {
        Route::Typed => typed::update(change, root).by_provider(),
        _ => Request { object: in_place(change, configured, root, live), problems: Vec::new() },
    }
}

/// The live object with the new configuration merged in.
pub fn in_place(change: &DiffedChange, configured: &Value, root: &'static Type, live: &Value) -> Value {
    let mut object = live.clone();
    match (change.route, &change.old) {
        (Route::Typed, _) => return expand::expanded(change.after()).object,
        (Route::Manifest, Some(old)) => {
            let payload = manifest::complete(&change.latest().server, change.after(), root);
            merge::apply(&mut object, &old.declared, &payload, Some(root), Method::ServerSideApply);
        }
        _ => merge::apply(&mut object, configured, change.after(), Some(root), method(change)),
    }
    object
}

pub fn method(change: &DiffedChange) -> Method {
    match change.route {
        Route::Manifest | Route::Patch => Method::ServerSideApply,
        Route::Kubectl if change.setting("server_side_apply").is_true() => Method::ServerSideApply,
        _ if change.provider_facts.is_put => Method::Put,
        _ => Method::StrategicPatch,
    }
}

/// Whether this is the first server-side apply of a `kubectl_manifest`, which takes the fields over from client-side
/// apply.
pub fn turns_server_side(change: &DiffedChange) -> bool {
    let was_server_side = change.old.as_ref().is_some_and(|old| old.settings.get("server_side_apply").is_true());
    change.route == Route::Kubectl && method(change) == Method::ServerSideApply && !was_server_side
}

/// Adds the label and the annotations by which Helm knows an object as a release's own.
pub fn mark_as_owned_by(release: &OwnRelease, object: &mut Value) {
    api_server::set_entry(object, "metadata.labels", "app.kubernetes.io/managed-by", "Helm".into());
    for (key, name) in
        [("meta.helm.sh/release-name", &release.name), ("meta.helm.sh/release-namespace", &release.namespace)]
    {
        api_server::set_entry(object, "metadata.annotations", key, name.as_str().into());
    }
}

fn remove(object: &mut Value, dotted: &str) {
    match dotted.rsplit_once('.') {
        Some((parent, name)) => drop(object.at_mut(parent).map(|parent| parent.take(name))),
        None => drop(object.take(dotted)),
    }
}
