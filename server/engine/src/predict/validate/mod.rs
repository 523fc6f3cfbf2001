//! Predicts what the API server's validation refuses.
//!
//! The constraints on single fields come from a table that dry runs produced. The checks that involve several fields
//! are written here, with one function for each type. No check reports an unknown value.

mod access;
mod admission;
mod autoscaling;
mod by_type;
mod cel;
mod check;
mod container;
mod crd;
mod cron;
mod cursor;
mod devices;
mod dropped_fields;
mod fields;
mod flow_control;
mod ingress;
mod job;
mod metadata;
mod misplaced;
mod pod;
mod resources;
mod scheduling;
mod service;
mod storage;
mod structural;
mod volume_sources;
mod windows;
mod workload;

pub use service::DEFAULT_NODE_PORTS;

use super::kubectl_live::ANOTHER_VALUE;
use crate::config::Config;
use crate::diff::DiffedChange;
use crate::kube::schema;
use crate::objects::{Doubt, Problem, ProblemKind};
use crate::plan::Operation;
use crate::report::Route;
use crate::value::Value;
use check::Check;
use cursor::Cursor;
pub use dropped_fields::depends_on_version;
pub use metadata::ANNOTATION_BYTES;

const REDACTED: &str = "(sensitive value";

/// What the API server refuses in `object`. A problem that `old` also has is left out, since `old` was accepted.
pub fn problems(change: &DiffedChange, object: &Value, old: Option<&Value>, config: &Config) -> Vec<Problem> {
    // Helm keeps the manifest of a revision that failed.
    let old = old.filter(|_| change.provider_facts.retry.is_none());
    let is_update = change.operation == Operation::Update;
    let mut found = of_built_in(change, object, old.filter(|_| is_update).unwrap_or(&Value::Null), config);
    if let Some(old) = old.filter(|_| !found.is_empty()) {
        let mut accepted = of_built_in(change, old, &Value::Null, config);
        // The old object may predate a check, which then applies only to its replacement.
        let outdated: Vec<_> = accepted.extract_if(.., |it| !is_update && it.since.is_some()).collect();
        for problem in found.iter_mut().filter(|it| config.kubernetes_version.is_none() && outdated.contains(it)) {
            problem.doubt = Some(Doubt::Possible);
        }
        // An update reports only the fields that it edits, and an edit to a dropped field has no effect either.
        accepted.retain(|it| !(is_update && matches!(it.kind, ProblemKind::UnknownField { .. }) && it.doubt.is_some()));
        drop_accepted(&mut found, &accepted);
    }
    found
}

/// Every problem in an object of a built-in kind, except in the parts that are the same in `unchanged`.
pub fn of_built_in(change: &DiffedChange, object: &Value, unchanged: &Value, config: &Config) -> Vec<Problem> {
    if change.route == Route::Helm && has_redacted_key(object) {
        return Vec::new();
    }
    let mut check = Check::new(change, object, config.kubernetes_version.map(|version| version.0));
    let root = Cursor::root(object);
    metadata::of_object(&mut check, &root, schema::is_namespaced(change.group(), change.kind()));
    if let Some(of) = object.get("apiVersion").as_str().and_then(|version| schema::exact_root(version, change.kind())) {
        fields::walk(&mut check, &root, unchanged, of, None);
    }
    dropped_fields::doubt_related_problems(&mut check);
    let mut found = check.found;
    if change.kind() == "DaemonSet" && object.at("spec.updateStrategy.type").as_str() == Some("OnDelete") {
        found.retain(|it| it.kind != ProblemKind::Invalid || !it.path.is_within("spec.updateStrategy.rollingUpdate"));
    }
    found.retain(|problem| problem.kind != ProblemKind::Missing || change.route != Route::Patch);
    if change.kind() == "StatefulSet" {
        found
            .iter_mut()
            .filter(|it| matches!(it.kind, ProblemKind::Invalid | ProblemKind::Missing))
            .for_each(dropped_fields::in_stateful_set);
    }
    found
}

/// The problems in a custom resource's metadata. `old` is the configuration that the API server last accepted, if any.
pub fn of_custom_metadata(change: &DiffedChange, old: &Value) -> Vec<Problem> {
    let [mut found, accepted] = [change.after(), old].map(|object| {
        let (mut check, root) = (Check::new(change, object, None), Cursor::root(object));
        metadata::of_object(&mut check, &root, None);
        // `kubernetes_manifest` converts numbers and booleans to the strings that the schema asks for.
        let sends_as_written = matches!(change.route, Route::Kubectl | Route::Helm);
        if let Some(of) = schema::type_by_id("meta.v1.ObjectMeta").filter(|_| sends_as_written) {
            fields::walk(&mut check, &root.get("metadata"), &Value::Null, of, None);
        }
        check.found
    });
    drop_accepted(&mut found, &accepted);
    found.retain(|_| !has_redacted_key(change.after().get("metadata")));
    found
}

/// Whether the plan lacks the real value. The helm provider writes a hash in place of a sensitive value, and the
/// kubectl provider keeps only hashes of live values.
pub fn is_redacted(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.contains(REDACTED) || text == ANOTHER_VALUE)
}

pub fn holds_redaction(object: &Value) -> bool {
    object.any_leaf(&mut is_redacted) || has_redacted_key(object)
}

/// The helm provider hashes a sensitive text even when it is part of a field's name.
fn has_redacted_key(value: &Value) -> bool {
    value.items().iter().any(has_redacted_key)
        || value.entries().any(|(key, member)| key.contains(REDACTED) || has_redacted_key(member))
}

fn drop_accepted(found: &mut Vec<Problem>, accepted: &[Problem]) {
    let key = |problem: &Problem| (problem.path.to_string(), problem.description.clone());
    let mut seen: foldhash::HashSet<_> = accepted.iter().map(key).collect();
    found.retain(|problem| seen.insert(key(problem)));
}
