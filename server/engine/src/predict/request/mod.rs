//! The object that reaches the API server's validation, by each route.

mod expand;
pub mod last_applied;
mod manifest;
mod typed;

pub use manifest::complete_custom;

use super::api_server;
use super::merge::{self, Method};
use crate::kube::schema::Type;
use crate::objects::{Objection, Subject};
use crate::report::Route;
use crate::value::Value;

pub struct Request {
    pub object: Value,
    /// What already goes wrong in the provider.
    pub objections: Vec<Objection>,
}

/// The object as the server holds it before the apply, as far as the plan tells. `configured` is the configuration that
/// the server last took.
pub fn live(subject: &Subject, configured: &Value, root: &'static Type) -> Option<Value> {
    let old = subject.old.as_ref().filter(|old| old.body.as_map().is_some())?;
    let is_read_back = !old.server.is_null() || subject.route == Route::Typed;
    let mut object = match subject.route {
        _ if !old.server.is_null() => manifest::complete(&old.server, &old.declared, root),
        Route::Typed => expand::expanded(&old.body).object,
        _ => configured.clone(),
    };
    if is_read_back || subject.route == Route::Patch {
        api_server::store(&mut object, root);
    } else {
        api_server::create(&mut object, root);
    }
    Some(object)
}

pub fn create(subject: &Subject, root: &'static Type) -> Request {
    let object = match subject.route {
        Route::Typed => return expand::expanded(subject.after()),
        Route::Manifest => manifest::complete(&subject.latest().server, subject.after(), root),
        _ => subject.after().clone(),
    };
    Request { object, objections: Vec::new() }
}

pub fn update(subject: &Subject, configured: &Value, root: &'static Type, live: &Value) -> Request {
    match subject.route {
        Route::Typed => typed::update(subject, root),
        _ => Request { object: in_place(subject, configured, root, live), objections: Vec::new() },
    }
}

/// The live object with the new configuration merged in.
pub fn in_place(subject: &Subject, configured: &Value, root: &'static Type, live: &Value) -> Value {
    let mut object = live.clone();
    match (subject.route, &subject.old) {
        (Route::Typed, _) => return expand::expanded(subject.after()).object,
        (Route::Manifest, Some(old)) => {
            let payload = manifest::complete(&subject.latest().server, subject.after(), root);
            merge::apply(&mut object, &old.declared, &payload, Some(root), Method::ServerSideApply);
        }
        _ => merge::apply(&mut object, configured, subject.after(), Some(root), method(subject)),
    }
    object
}

pub fn method(subject: &Subject) -> Method {
    match subject.route {
        Route::Manifest | Route::Patch => Method::ServerSideApply,
        Route::Kubectl if subject.setting("server_side_apply").is_true() => Method::ServerSideApply,
        _ if subject.circumstances.is_put => Method::Put,
        _ => Method::StrategicPatch,
    }
}

/// The first server-side apply of a `kubectl_manifest`, which then takes the fields over from client-side apply.
pub fn turns_server_side(subject: &Subject) -> bool {
    let was_server_side = subject.old.as_ref().is_some_and(|old| old.settings.get("server_side_apply").is_true());
    subject.route == Route::Kubectl && method(subject) == Method::ServerSideApply && !was_server_side
}

fn remove(object: &mut Value, dotted: &str) {
    match dotted.rsplit_once('.') {
        Some((parent, name)) => drop(object.at_mut(parent).map(|parent| parent.take(name))),
        None => drop(object.take(dotted)),
    }
}
