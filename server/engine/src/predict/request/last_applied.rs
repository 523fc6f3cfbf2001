//! Finds objects that are too large for client-side apply, which copies the whole object into an annotation, or
//! for the annotations that Helm adds.

use crate::diff::DiffedChange;
use crate::objects::{Problem, ProblemKind};
use crate::predict::merge::Method;
use crate::predict::validate::ANNOTATION_BYTES;
use crate::report::{Path, Route};
use crate::value::Value;

pub const ANNOTATION: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The keys `meta.helm.sh/release-name` and `meta.helm.sh/release-namespace`.
const HELM_KEY_BYTES: usize = 55;

pub fn problem(change: &DiffedChange) -> Option<Problem> {
    of_client_side_apply(change).or_else(|| of_helm(change))
}

fn of_helm(change: &DiffedChange) -> Option<Problem> {
    let release = change.provider_facts.release.as_ref().filter(|_| change.route == Route::Helm)?;
    let own = change.after().at("metadata.annotations").entries().filter(|(key, _)| !key.starts_with("meta.helm.sh/"));
    let own: usize = own.map(|(key, value)| key.len() + value.as_str().map_or(0, str::len)).sum();
    let bytes = own + HELM_KEY_BYTES + release.name.len() + release.namespace.len();
    (own <= ANNOTATION_BYTES && bytes > ANNOTATION_BYTES).then(|| {
        let description = "holds more than 256 KiB once Helm has added the release's name and namespace";
        Problem::new(
            ProblemKind::Invalid,
            Path::dotted("metadata.annotations"),
            description,
            "Move the large value to a ConfigMap.",
        )
    })
}

fn of_client_side_apply(change: &DiffedChange) -> Option<Problem> {
    let may_be_server_side = change.setting("server_side_apply").is_unknown();
    if change.route != Route::Kubectl || super::method(change) != Method::StrategicPatch || may_be_server_side {
        return None;
    }
    let object = change.after();
    let annotations = object.at("metadata.annotations");
    let others = annotations.entries().filter(|(key, _)| *key != ANNOTATION);
    let others: usize = others.map(|(key, value)| key.len() + value.as_str().map_or(0, str::len)).sum();
    // The copy leaves out any earlier copy, and ends with a line break.
    let own = annotations.get(ANNOTATION);
    let copy = json_bytes(object) + 1 - if own.is_null() { 0 } else { ANNOTATION.len() + json_bytes(own) + 4 };
    let bytes = others + ANNOTATION.len() + copy;
    (bytes > ANNOTATION_BYTES && others <= ANNOTATION_BYTES).then(|| {
        let description = format!(
            "would exceed its limit of 256 KiB. Client-side apply copies the whole object into an annotation, which \
             brings the total to {} KiB",
            bytes.div_ceil(1024)
        );
        let fix = "Set `server_side_apply = true`, which keeps no such copy.";
        Problem::new(ProblemKind::Invalid, Path::dotted("metadata.annotations"), description, fix)
    })
}

/// The length of the value in JSON, as Go writes it.
fn json_bytes(value: &Value) -> usize {
    match value.plain() {
        Value::String(text) => string_bytes(text),
        Value::List(items) => items.len().max(1) + 1 + items.iter().map(json_bytes).sum::<usize>(),
        Value::Map(map) => {
            map.len().max(1)
                + 1
                + map.iter().map(|(key, member)| string_bytes(key) + 1 + json_bytes(member)).sum::<usize>()
        }
        scalar => scalar.scalar_text().map_or(0, |text| text.len()),
    }
}

fn string_bytes(text: &str) -> usize {
    let bytes = |character: char| match character {
        '"' | '\\' | '\n' | '\r' | '\t' | '\u{8}' | '\u{c}' => 2,
        '<' | '>' | '&' | '\u{2028}' | '\u{2029}' | '\0'..' ' => 6,
        _ => character.len_utf8(),
    };
    2 + text.chars().map(bytes).sum::<usize>()
}
