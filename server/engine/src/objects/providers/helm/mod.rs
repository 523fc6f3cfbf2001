//! `helm_release`, of provider 2.x and 3.x: the release, and its objects.
//!
//! The objects come from the chart as the CI job has rendered it (`request` asks for that, and `rendered` reads the
//! result), or from the `manifest` attribute, if the provider's experiment fills that in.

mod failed_upgrade;
mod redaction;
mod rendered;
mod request;
mod reuse_values;
mod set;
mod strvals;
mod values;
mod write_only;

use std::sync::Arc;

use foldhash::HashMap;

pub use request::Describer;

use super::{each_side, object_state};
use crate::evidence::Evidence;
use crate::objects::{ObjectChange, ObjectState, Problem, ProviderFacts};
use crate::plan::{Operation, Resource, Sides};
use crate::report::{ObjectName, Path, Route};
use crate::secrets::KnownSecrets;
use crate::value::{Map, Secrecy, Value};
use redaction::Redaction;
use values::Merging;

const RELEASE_FIELDS: [&str; 5] = ["chart", "name", "namespace", "repository", "version"];
const COMPUTED: [&str; 4] = ["id", "metadata", "resources", "status"];

const NOT_LOOKED_AT: &str =
    "The chart's objects were not looked at. `kubeplan review --render` shows which of them change.";
const NOT_DEPLOYED: &str = "The release is not in the state `deployed`, so Helm upgrades it again. The diffs compare \
    with the release's last revision, which may never have reached the cluster.";
const FORCED: &str = "With `force_update = true`, Helm sends each of the chart's objects whole, even if the object has not \
    changed. The upgrade fails if the chart has a Job or a bound PersistentVolumeClaim.";
const REUSED_DEFAULTS: &str = "With `reuse_values = true`, the new version of the chart gets the old version's defaults, \
    such as its image tags, in place of its own.";

pub fn changes(
    resource: &Arc<Resource>,
    mut sides: Sides,
    evidence: &Evidence,
    secrets: &mut KnownSecrets,
) -> Vec<ObjectChange> {
    let manifests = (sides.before.take("manifest"), sides.after.take("manifest"));
    let status = sides.before.get("status").as_str().filter(|status| *status != "deployed").map(str::to_owned);
    let redactions = if manifests.0.is_null() { Vec::new() } else { redaction::candidates(&sides) };
    let unknown_layers = values::set_unknown_aside(&mut sides, secrets);
    let is_version_2 = matches!(sides.before.get("metadata"), Value::List(_));
    let merging = Merging { is_version_2, is_partial: !unknown_layers.is_empty(), is_for_helm: false };
    let tried_values = status.as_ref().and_then(|_| deployed_values(&sides.before).scalar_text());
    let stale_revision = status.as_ref().and_then(|_| failed_upgrade::stale_revision(&sides.after));
    let mut notes = Vec::new();
    let (old, new) = each_side(sides, |attributes| release(resource, attributes, merging, &mut notes, secrets));
    let (old, (mut new, problems)) = (old.map(|(version, _)| version), new.unzip());
    if let Some(new) = new.as_mut().filter(|_| !unknown_layers.is_empty()) {
        new.body.set("more_values", Value::Unknown);
        notes.push(format!(
            "Part of {} is known only after apply, and may change any value. The diff shows only the other values.",
            unknown_layers.join(" and ")
        ));
    }
    let mut release = ObjectChange::new(resource, Route::HelmRelease, old, new);
    // Terraform leaves out what does not change.
    if let Some((old, new)) = release.old.as_mut().zip(release.new.as_mut())
        && old.printed_copy == new.printed_copy
    {
        (old.printed_copy, new.printed_copy) = (None, None);
    }
    release.replace_paths = resource.replace_paths.iter().cloned().map(Path).collect();
    notes.dedup();
    release.provider_problems = problems.unwrap_or_default();
    let is_upgrade = resource.operation == Operation::Update;
    let retry =
        status.as_ref().map(|_| failed_upgrade::retry(&release, tried_values.as_deref(), manifests.0 == manifests.1));
    release.provider_facts = ProviderFacts {
        is_put: is_upgrade && release.setting("force_update").is_true(),
        was_awaited: status.is_none() && release.old.as_ref().is_some_and(|old| old.settings.get("wait").is_true()),
        has_unknown_layers: merging.is_partial,
        retry,
        untried_values: failed_upgrade::untried_values(&release, tried_values.as_deref()).into(),
        release: release.name().name.clone().map(|name| {
            let is_unknown = release.latest().body.get("namespace").is_unknown();
            let unnamed = if is_unknown { crate::objects::UNKNOWN_NAMESPACE } else { "default" };
            let namespace = release.name().namespace.clone().unwrap_or_else(|| unnamed.into());
            Arc::new(super::OwnRelease {
                name,
                namespace,
                takes_ownership: release.setting("take_ownership").is_true(),
            })
        }),
        ..ProviderFacts::default()
    };
    if let Some((status, retry)) = status.zip(retry).filter(|_| is_upgrade) {
        notes.push(NOT_DEPLOYED.into());
        release.provider_problems.extend(failed_upgrade::problem(&release, &status, retry));
        release.provider_problems.extend(stale_revision);
    }
    if is_upgrade {
        release.provider_problems.extend(write_only::problem(&release));
    }
    if is_upgrade && !merging.is_partial {
        release.provider_problems.extend(reuse_values::problems(&release));
    }
    if is_upgrade
        && reuse_values::reuses_values(&release)
        && release.before().get("version") != release.after().get("version")
    {
        notes.push(REUSED_DEFAULTS.into());
    }

    release.notes = notes;

    if let Some(rendering) = evidence.releases.get(&resource.address).filter(|_| resource.deposed.is_none()) {
        let objects = rendered::objects(&mut release, rendering, secrets);
        return [release].into_iter().chain(objects).collect();
    }
    let rendered = |side: &Option<ObjectState>, manifest: &Value, other: &Value| match side {
        Some(release) => {
            objects(resource, [manifest, other], &redactions, release.name.namespace.as_deref().unwrap_or("default"))
        }
        None => Some(Vec::new()),
    };
    let objects = match (
        rendered(&release.old, &manifests.0, &manifests.1),
        rendered(&release.new, &manifests.1, &manifests.0),
    ) {
        (Some(old), Some(new)) => pair(&release, old, new),
        _ => {
            if !matches!(resource.operation, Operation::Keep | Operation::Forget) {
                release.notes.push(NOT_LOOKED_AT.into());
            }
            release.notes.extend(release.provider_facts.is_put.then(|| FORCED.into()));
            release.lacks_manifest = true;
            Vec::new()
        }
    };
    [release].into_iter().chain(objects).collect()
}

/// In provider 2.x `metadata` is a list of one.
pub fn metadata(attributes: &Value) -> &Value {
    let metadata = attributes.get("metadata");
    metadata.items().first().unwrap_or(metadata)
}

fn deployed_values(attributes: &Value) -> &Value {
    metadata(attributes).get("values")
}

fn release(
    resource: &Resource,
    mut attributes: Value,
    merging: Merging,
    notes: &mut Vec<String>,
    secrets: &mut KnownSecrets,
) -> (ObjectState, Vec<Problem>) {
    let mut body: Map = RELEASE_FIELDS.into_iter().map(|name| (name, attributes.take(name))).collect();
    body.retain(|_, value| !value.is_null());
    let merged = values::effective(&mut attributes, merging, secrets);
    notes.extend(merged.notes);
    body.insert("values", merged.values);
    let printed_copy = match deployed_values(&attributes) {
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
    (
        ObjectState { name, body: Value::Map(body), settings: attributes, printed_copy, ..ObjectState::default() },
        merged.problems,
    )
}

/// `manifest` is JSON: a map of every object that the chart renders.
fn objects(
    resource: &Resource,
    [manifest, other]: [&Value; 2],
    redactions: &[Redaction],
    namespace: &str,
) -> Option<Vec<ObjectState>> {
    let mut rendered: Value = serde_json::from_str(manifest.as_str()?).ok()?;
    redaction::redact_like(&mut rendered, manifest.as_str()?, other.as_str().unwrap_or_default(), redactions);
    if manifest.is_sensitive() {
        rendered.mark(Secrecy::InMarkedDocument);
    }
    let Value::Map(rendered) = rendered else { return None };
    let objects = rendered.into_iter().filter(|(_, object)| object.get("kind").as_str().is_some());
    Some(objects.map(|(_, object)| object_state(resource, object, Value::Null, namespace)).collect())
}

/// Whether Helm leaves the object in the cluster when the object leaves the release.
fn is_kept(object: &Value) -> bool {
    object.at("metadata.annotations").get("helm.sh/resource-policy").as_str() == Some("keep")
}

fn pair(release: &ObjectChange, old: Vec<ObjectState>, new: Vec<ObjectState>) -> Vec<ObjectChange> {
    let places: HashMap<ObjectName, usize> = old
        .iter()
        .enumerate()
        .filter(|(_, old)| old.name.name.is_some())
        .map(|(at, old)| (old.name.clone(), at))
        .collect();
    let mut old: Vec<Option<ObjectState>> = old.into_iter().map(Some).collect();
    let mut pairs: Vec<_> =
        new.into_iter().map(|new| (places.get(&new.name).and_then(|at| old[*at].take()), Some(new))).collect();
    let first_removed = old.iter().position(Option::is_some);
    pairs.extend(old.into_iter().flatten().map(|old| (Some(old), None)));
    let change = |(old, new): (Option<ObjectState>, Option<ObjectState>)| {
        let is_kept = old.as_ref().is_some_and(|old| is_kept(&old.body));
        let place = old.as_ref().and_then(|old| places.get(&old.name));
        let outlasts_rollback = first_removed.is_some_and(|first| place.is_none_or(|place| *place >= first));
        let operation = match (release.operation, &old, &new) {
            (whole @ (Operation::Keep | Operation::Unrecognised), ..) => whole,
            (Operation::Forget, ..) => Operation::Forget,
            (_, None, _) => Operation::Create,
            (_, _, None) if is_kept => Operation::Forget,
            (_, _, None) => Operation::Delete,
            (replace @ Operation::Replace { .. }, ..) if !is_kept => replace,
            (_, Some(old), Some(new)) if old.body.equals_unmarked(&new.body) && !new.body.holds_unknown() => {
                Operation::Keep
            }
            _ => Operation::Update,
        };
        let provider_facts = ProviderFacts { outlasts_rollback, ..release.provider_facts.clone() };
        ObjectChange { operation, provider_facts, ..ObjectChange::new(&release.resource, Route::Helm, old, new) }
    };
    let is_forgotten = release.operation == Operation::Forget;
    pairs.into_iter().filter(|_| !is_forgotten).map(change).collect()
}
