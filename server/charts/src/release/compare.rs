//! Tells whether two renders of a chart have the same objects.

use kubeplan_engine::evidence::{Manifest, SecretProbe, manifest_objects};
use serde_json::Value as Json;

/// Comments, layout and the fields that are drawn at random do not count.
pub fn differs(manifest: &Manifest, other: &str) -> bool {
    if manifest.text == other {
        return false;
    }
    let objects = |text: &str| Json::from(manifest_objects(text));
    let own = objects(&manifest.text);
    let redrawn = match &manifest.secret_probe {
        SecretProbe::Rendered { text, .. } if manifest.draws_at_random => Some(objects(text)),
        _ => None,
    };
    differs_where_steady(&own, redrawn.as_ref().unwrap_or(&own), &objects(other))
}

fn differs_where_steady(own: &Json, redrawn: &Json, other: &Json) -> bool {
    match (own, other) {
        (Json::Object(members), Json::Object(others)) => {
            members.len() != others.len()
                || members.iter().any(|(key, member)| differs_where_steady(member, &redrawn[key], &other[key]))
        }
        (Json::Array(items), Json::Array(others)) => {
            items.len() != others.len()
                || items.iter().enumerate().any(|(at, item)| differs_where_steady(item, &redrawn[at], &others[at]))
        }
        _ => own != other && own == redrawn,
    }
}
