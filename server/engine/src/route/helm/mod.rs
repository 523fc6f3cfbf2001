//! `helm_release`, of provider 2.x and 3.x: the release, and the objects of its rendered manifest.

mod set;
mod values;

use std::rc::Rc;

use foldhash::HashMap;

use super::{each_side, version};
use crate::path::Path;
use crate::plan::{Operation, Resource, Sides};
use crate::report::{ObjectName, Route};
use crate::secrets::Gathered;
use crate::subject::{Subject, Version};
use crate::value::{Map, Secrecy, Value};

const RELEASE_FIELDS: [&str; 5] = ["chart", "name", "namespace", "repository", "version"];
const COMPUTED: [&str; 4] = ["id", "metadata", "resources", "status"];

const TURN_ON: &str = "The chart's objects are not visible in this plan, so it does not show which of them change. To see \
    them, set `experiments = { manifest = true }` on the helm provider (`experiments { manifest = true }` in 2.x).";
const NOT_RENDERED: &str =
    "The chart's objects are known only after apply, so the plan does not show which of them change.";
const NO_OLD_MANIFEST: &str = "The state has no rendered manifest yet, so the plan does not show which of the chart's \
    objects change. The next one will.";

pub fn subjects(resource: &Rc<Resource>, mut sides: Sides, secrets: &mut Gathered) -> Vec<Subject> {
    let manifests = (sides.before.take("manifest"), sides.after.take("manifest"));
    let failed = sides.before.get("status").as_str().is_some_and(|status| status != "deployed");
    let unknown_layers = values::set_unknown_aside(&mut sides, secrets);
    let mut notes = Vec::new();
    let (old, mut new) = each_side(sides, |attributes| release(resource, attributes, &mut notes, secrets));
    if let Some(new) = new.as_mut().filter(|_| !unknown_layers.is_empty()) {
        new.body.set("more_values", Value::Unknown);
        notes.push(format!(
            "What {} sets is known only after apply, and may change any value. The diff is of the other values.",
            unknown_layers.join(" and ")
        ));
    }
    let mut release = Subject::new(resource, Route::HelmRelease, old, new);
    // Terraform leaves out what does not change.
    if let Some((old, new)) = release.old.as_mut().zip(release.new.as_mut())
        && old.printed_copy == new.printed_copy
    {
        (old.printed_copy, new.printed_copy) = (None, None);
    }
    release.forcing = resource.replace_paths.iter().cloned().map(Path).collect();
    notes.dedup();
    if failed && resource.operation == Operation::Update {
        notes.push("The release is not in the state `deployed`, so Helm upgrades it again.".into());
    }

    let rendered = |side: &Option<Version>, manifest: &Value| match side {
        Some(release) => objects(resource, manifest, release.name.namespace.as_deref().unwrap_or("default")),
        None => Some(Vec::new()),
    };
    let objects = match (rendered(&release.old, &manifests.0), rendered(&release.new, &manifests.1)) {
        (Some(old), Some(new)) => pair(&release, old, new),
        (_, new) => {
            let why = match () {
                () if manifests.1.is_unknown() && !manifests.0.is_null() => NOT_RENDERED,
                () if new.is_some() && release.new.is_some() => NO_OLD_MANIFEST,
                () => TURN_ON,
            };
            if !matches!(resource.operation, Operation::Keep | Operation::Forget) {
                notes.push(why.into());
            }
            release.hides_objects = true;
            Vec::new()
        }
    };
    [Subject { notes, ..release }].into_iter().chain(objects).collect()
}

fn release(resource: &Resource, mut attributes: Value, notes: &mut Vec<String>, secrets: &mut Gathered) -> Version {
    let mut body: Map = RELEASE_FIELDS.into_iter().map(|name| (name, attributes.take(name))).collect();
    body.retain(|_, value| !value.is_null());
    let values = values::effective(&mut attributes, notes, secrets);
    body.insert("values", values);
    // In provider 2.x `metadata` is a list of one.
    let metadata = attributes.get("metadata");
    let printed_copy = match metadata.items().first().unwrap_or(metadata).get("values") {
        Value::String(text) if resource.operation != Operation::Keep => Some(text.clone()),
        _ => None,
    };
    for name in COMPUTED {
        attributes.take(name);
    }
    let text = |name: &str| body.get(name)?.as_str().map(str::to_owned);
    let name = ObjectName {
        cluster: resource.cluster.alias.clone(),
        namespace: text("namespace"),
        name: text("name"),
        ..ObjectName::default()
    };
    Version { name, body: Value::Map(body), settings: attributes, printed_copy, ..Version::default() }
}

/// `manifest` is JSON: a map of every object that the chart renders.
fn objects(resource: &Resource, manifest: &Value, namespace: &str) -> Option<Vec<Version>> {
    let mut rendered: Value = serde_json::from_str(manifest.as_str()?).ok()?;
    if manifest.is_sensitive() {
        rendered.mark(Secrecy::InMarkedDocument);
    }
    let Value::Map(rendered) = rendered else { return None };
    let objects = rendered.into_iter().filter(|(_, object)| object.get("kind").as_str().is_some());
    Some(objects.map(|(_, object)| version(resource, object, Value::Null, namespace)).collect())
}

fn pair(release: &Subject, old: Vec<Version>, new: Vec<Version>) -> Vec<Subject> {
    let places: HashMap<ObjectName, usize> = old.iter().enumerate().map(|(at, old)| (old.name.clone(), at)).collect();
    let mut old: Vec<Option<Version>> = old.into_iter().map(Some).collect();
    let mut pairs: Vec<_> =
        new.into_iter().map(|new| (places.get(&new.name).and_then(|at| old[*at].take()), Some(new))).collect();
    pairs.extend(old.into_iter().flatten().map(|old| (Some(old), None)));
    let subject = |(old, new): (Option<Version>, Option<Version>)| {
        let policy = old.as_ref().map(|old| old.body.at("metadata.annotations").get("helm.sh/resource-policy"));
        let is_kept = policy.and_then(Value::as_str) == Some("keep");
        let operation = match (release.operation, &old, &new) {
            (whole @ (Operation::Keep | Operation::Unrecognised), ..) => whole,
            (Operation::Forget, ..) => Operation::Forget,
            (_, None, _) => Operation::Create,
            (_, _, None) if is_kept => Operation::Forget,
            (_, _, None) => Operation::Delete,
            (replace @ Operation::Replace { .. }, ..) if !is_kept => replace,
            (_, Some(old), Some(new)) if old.body == new.body => Operation::Keep,
            _ => Operation::Update,
        };
        Subject { operation, ..Subject::new(&release.resource, Route::Helm, old, new) }
    };
    let is_forgotten = release.operation == Operation::Forget;
    pairs.into_iter().filter(|_| !is_forgotten).map(subject).collect()
}
