//! What happens to a case's resource before the edit under review, such as a failed apply or an import.

use fastrand::Rng;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::routes::Route;
use super::values::pick;
use crate::openapi::text;

#[derive(Clone, Copy, Default, PartialEq, Eq, Debug, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum History {
    /// Every earlier apply succeeded.
    #[default]
    Applied,
    /// The last apply failed. The edit undoes the failed change, or keeps it.
    Failed,
    /// The resource is tainted, so the plan replaces it.
    Tainted,
    /// The object was made outside Terraform, and the plan imports it.
    Imported,
    /// Like `applied`, but the edit takes the object close to a size limit, or past it.
    Large,
    /// The edit creates an object whose name an object outside the state has.
    Taken,
    /// Another field manager has changed the object since the last apply.
    Overwritten,
    /// An admission policy outside the state judges the edited object, and refuses one in two.
    Policed,
    /// The edit creates the object in a namespace that does not exist.
    NoNamespace,
    /// The edit creates the object in a namespace whose quota has no room for some kinds.
    OverQuota,
}

impl History {
    /// Whether the outcome depends on something that no plan shows.
    pub fn is_outside_state(self) -> bool {
        self.creates() || matches!(self, History::Overwritten | History::Policed)
    }

    pub fn creates(self) -> bool {
        matches!(self, History::Taken | History::NoNamespace | History::OverQuota)
    }

    /// Whether the route can have this history. The plan of a reinstalled or imported Helm release has no rendered
    /// objects to review.
    pub fn fits(self, route: Route) -> bool {
        !route.is_helm() || !matches!(self, History::Tainted | History::Imported)
    }
}

/// The parts of an object in which an edit is often valid in a new object, but refused in an update.
const OFTEN_IMMUTABLE: [&str; 8] = [
    "/roleRef",
    "/spec/selector",
    "/spec/volumeClaimTemplates",
    "/spec/serviceName",
    "/spec/resources",
    "/parameters",
    "/type",
    "/value",
];

/// Whether an update is likely to refuse this edit. `edit` begins with the JSON pointer of the edited field.
pub fn may_be_immutable(object: &Value, edit: &str) -> bool {
    OFTEN_IMMUTABLE.iter().any(|start| edit.starts_with(start))
        || ["Job", "Pod", "PersistentVolumeClaim"].iter().any(|kind| object["kind"] == *kind)
            && edit.starts_with("/spec")
}

/// Changes a label in both the selector and the pod template of a workload, which is the usual way to make an apply
/// fail.
pub fn relabelled(rng: &mut Rng, object: &Value) -> Option<Value> {
    object.pointer("/spec/selector/matchLabels").and(object.pointer("/spec/template/metadata/labels"))?;
    let (mut object, key) = (object.clone(), *pick(rng, &["app", "track"]));
    object["spec"]["selector"]["matchLabels"][key] = json!("stable");
    object["spec"]["template"]["metadata"]["labels"][key] = json!("stable");
    Some(object)
}

/// Adds a long text to the object, and describes that edit. `None` if the kind has no place for such a text.
pub fn inflated(rng: &mut Rng, object: &Value) -> Option<(Value, String)> {
    let is_data = object["kind"] == "ConfigMap" || object["kind"] == "Secret";
    let around = if is_data { *pick(rng, &[200, 256, 256, 300, 1024]) } else { *pick(rng, &[200, 256, 256, 300]) };
    let bytes = around * 1024 - 2048 + rng.usize(..4096);
    let line = *pick(rng, &["a plain line of text ", "<a href=\"b\">\n"]);
    let long = json!(line.repeat(bytes / line.len()));
    let mut object = object.clone();
    match text(&object["kind"]).as_str() {
        "ConfigMap" => object["data"]["long"] = long,
        "Secret" => object["stringData"]["long"] = long,
        "Database" => object["spec"]["backup"]["schedule"] = long,
        _ if rng.bool() => object["metadata"]["annotations"]["long"] = long,
        _ => object.pointer_mut("/spec/template/spec/containers/0")?["args"] = json!([long]),
    }
    Some((object, format!("{bytes} bytes of {line:?} added")))
}

/// The `id` of an `import` block.
pub fn import_id(route: Route, object: &Value) -> String {
    let [version, kind, name] = [&object["apiVersion"], &object["kind"], &object["metadata"]["name"]].map(text);
    match (route, object["metadata"]["namespace"].as_str()) {
        (Route::Manifest, Some(namespace)) => {
            format!("apiVersion={version},kind={kind},namespace={namespace},name={name}")
        }
        (Route::Manifest, None) => format!("apiVersion={version},kind={kind},name={name}"),
        (Route::Typed, Some(namespace)) => format!("{namespace}/{name}"),
        (Route::Typed, None) => name,
        (_, Some(namespace)) => format!("{version}//{kind}//{name}//{namespace}"),
        (_, None) => format!("{version}//{kind}//{name}"),
    }
}
