//! The part of a Report that says what happens to one object: its identity, the effect of the apply, and the fields
//! that change.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Path, Shown, is_false};

/// What the plan does to one Kubernetes object, or to one resource of another provider.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// Unique in its Report, and the same for the same object in the next plan.
    pub id: String,
    pub address: String,
    /// The object's old address, if it moves to another resource.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous_address: Option<String>,
    pub resource_type: String,
    pub route: Route,
    /// Terraform's planned actions, such as `["delete", "create"]`.
    pub actions: Vec<String>,
    #[serde(flatten)]
    pub name: ObjectName,
    /// What kubeplan predicts that the apply does to the object.
    pub effect: Effect,
    /// Whether the apply changes the cluster. That can be true even when the apply fails.
    pub reaches_cluster: bool,
    /// Sentences for what fields cannot say: a move, an import, objects that are not visible.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The changed fields. An object that is only created or deleted has none: see `object`.
    pub fields: Vec<Field>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outline: Option<super::Outline>,
    /// Changed settings that only Terraform reads, such as `wait_for_rollout`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub settings: Vec<Field>,
    /// The masked object: the planned version, or the old version if the object is deleted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub object: Option<Shown>,
    /// `After` if the object is only created, and `Before` if it is only deleted. Absent if the apply does nothing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub whole: Option<Side>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub related: Option<Related>,
    /// The configuration's `omit` leaves something that changes out of `fields` or `object`.
    #[serde(default, skip_serializing_if = "is_false")]
    pub omits: bool,
    /// The change is to an object that was left over from an unfinished `create_before_destroy`.
    #[serde(default, skip_serializing_if = "is_false")]
    pub deposed: bool,
    /// A keyed digest of each planned value that the Report does not show. See [`super::Report::fingerprints`].
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fingerprints: Vec<String>,
}

impl Change {
    /// `Deployment shop/cart`, or the Terraform address if the resource is not a known Kubernetes object.
    pub fn title(&self) -> String {
        match self.noun() {
            Some(noun) => format!("{noun} {}", self.name.located()),
            None => self.address.clone(),
        }
    }

    /// Whether the text is the address of the change, of its block or of its module, or is `NAME`, `NAMESPACE/NAME`, `KIND/NAME` or `KIND/NAMESPACE/NAME`.
    pub fn is_named(&self, text: &str) -> bool {
        let is_name = |text: &str| {
            self.name.name.as_deref() == Some(text) || self.name.name.is_some() && self.name.qualified() == text
        };
        let is_kind = |text: &str| self.name.kind.as_deref().is_some_and(|kind| kind.eq_ignore_ascii_case(text));
        self.address
            .strip_prefix(text)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['[', '.']) && text.contains('.'))
            || is_name(text)
            || text.split_once(['/', ' ']).is_some_and(|(kind, name)| is_kind(kind) && is_name(name))
    }

    /// The object's kind, or `Helm release`.
    pub fn noun(&self) -> Option<&str> {
        self.name.kind.as_deref().or((self.route == Route::HelmRelease).then_some("Helm release"))
    }

    /// Whether this is an object of a Helm release in which nothing changes but the labels that hold a version.
    pub fn changes_only_version_labels(&self) -> bool {
        let is_version_label = |field: &Field| match field.path.fields().collect::<Vec<_>>()[..] {
            ["metadata", "labels", key] => key == "chart" || key.ends_with("/chart") || key.ends_with("version"),
            _ => false,
        };
        self.route == Route::Helm
            && self.effect == Effect::Update
            && self.notes.is_empty()
            && !self.fields.is_empty()
            && self.fields.iter().all(is_version_label)
    }

    /// Whether something changes that the Report does not show. If so, two equal Reports may come from different plans.
    pub fn has_hidden_changes(&self) -> bool {
        let whole = self.whole.is_some() && self.object.as_ref().is_some_and(Shown::hides_something);
        whole || self.omits || self.fields.iter().chain(&self.settings).any(Field::hides_something)
    }
}

/// An object's identity. A resource that is not a Kubernetes object has no group or kind.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ObjectName {
    /// The provider's alias; absent for the unaliased one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// Empty for the core group.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kind: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// Also absent while it is known only after apply.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
}

/// Whether the kind is a built-in one that runs pods.
pub fn is_workload(kind: &str) -> bool {
    ["CronJob", "DaemonSet", "Deployment", "Job", "Pod", "StatefulSet"].contains(&kind)
}

impl ObjectName {
    /// `namespace/name`, or the name alone.
    pub fn qualified(&self) -> String {
        let name = self.name.as_deref().unwrap_or("(name known after apply)");
        match &self.namespace {
            Some(namespace) => format!("{namespace}/{name}"),
            None => name.to_owned(),
        }
    }

    pub fn is_workload(&self) -> bool {
        self.kind.as_deref().is_some_and(is_workload)
    }

    /// The qualified name, and the cluster where it has an alias.
    pub fn located(&self) -> String {
        match &self.cluster {
            Some(cluster) => format!("{} in {cluster}", self.qualified()),
            None => self.qualified(),
        }
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", self.kind.as_deref().unwrap_or("Object"), self.located())
    }
}

/// The sort of Terraform resource that manages the object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Route {
    /// A resource such as `kubernetes_deployment_v1`.
    Typed,
    /// `kubernetes_manifest`.
    Manifest,
    /// `kubectl_manifest`.
    Kubectl,
    /// An object of a Helm release's rendered manifest.
    Helm,
    /// A `helm_release` itself: its chart, version and values.
    HelmRelease,
    /// A resource such as `kubernetes_labels`, which edits an object that it does not own.
    Patch,
    /// Any other resource, shown by its attributes.
    Other,
}

/// What the apply does to an object.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Effect {
    // Ordered worst first.
    Fails,
    Delete,
    Replace,
    Unknown,
    Rollout,
    Update,
    Create,
    None,
}

impl Effect {
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Side {
    Before,
    After,
}

/// One changed field. A list item or a subtree that is added or removed whole counts as one field.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub path: Path,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub before: Option<Shown>,
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub after: Option<Shown>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variation: Option<Variation>,
    /// For text of several lines: the changed lines, with a few around them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<TextLine>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub forces_replacement: bool,
    /// Someone set `before` in the cluster, and this change reverts that.
    #[serde(default, skip_serializing_if = "is_false")]
    pub drifted: bool,
}

impl Field {
    pub fn hides_something(&self) -> bool {
        self.before.iter().chain(&self.after).any(Shown::hides_something)
    }
}

/// Reads an explicit `null` as `Some`, so that it differs from an absent value.
fn present<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<Shown>, D::Error> {
    Shown::deserialize(input).map(Some)
}

/// A difference that leaves the content as it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Variation {
    /// The same items in another order; `before` and `after` list them.
    Reordered,
    /// The same document, written another way.
    Formatting,
}

/// A line of a text diff, with its old and new line numbers. An added line has no `before`, and a removed line has no
/// `after`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TextLine {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<usize>,
    pub text: String,
}

/// The objects around a change, changed or not. The changed object is the first.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Related {
    pub objects: Vec<Neighbour>,
    pub links: Vec<Link>,
}

/// One of the [`Related`] objects.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Neighbour {
    #[serde(flatten)]
    pub name: ObjectName,
    /// The id of its change, if the plan changes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub change: Option<String>,
}

/// A reference from one object to another. If it holds `before` the apply and not `after`, the plan breaks it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Link {
    /// Positions in [`Related::objects`].
    pub from: usize,
    pub to: usize,
    /// A verb, such as `selects` or `mounts`.
    pub relation: String,
    pub before: bool,
    pub after: bool,
}
