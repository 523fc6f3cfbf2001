//! One object and what the plan does to it. Rules see only this, never a provider's own shapes.

use std::fmt;
use std::rc::Rc;

use super::{Circumstances, Objection};
use crate::diff::{Diff, Edit};
use crate::plan::{Operation, Resource};
use crate::report::{Effect, ObjectName, Path, Route, code};
use crate::value::{Text, Value};

static ABSENT: Value = Value::Null;

/// Stands in an object's name for a namespace that is not known yet.
pub const UNKNOWN_NAMESPACE: &str = "(known after apply)";

/// An object on one side of the plan.
#[derive(Clone, Default)]
pub struct Version {
    pub name: ObjectName,
    /// In Kubernetes' own field names. `Unknown` where the plan does not hold it, or it cannot be read.
    pub body: Value,
    /// Attributes that only Terraform reads.
    pub settings: Value,
    /// `kubernetes_manifest` only: its `object`, which is live before the change and predicted after.
    pub server: Value,
    /// `kubernetes_manifest` only, before the change: its `manifest`, without the cluster's values.
    pub declared: Value,
    /// A provider's copy of the object or values that has no mark, so that Terraform's own output prints it.
    pub printed_copy: Option<Text>,
    /// A Secret's fields that Terraform has not marked.
    pub unmarked_data: Vec<&'static str>,
}

pub struct Subject {
    /// Its place among the plan's subjects.
    pub index: usize,
    pub resource: Rc<Resource>,
    /// The resource that gives the object up, where that is another one.
    pub former_resource: Option<Rc<Resource>>,
    pub route: Route,
    /// Not always the resource's: a Helm upgrade creates and deletes objects, and a patch only ever edits one.
    pub operation: Operation,
    pub old: Option<Version>,
    pub new: Option<Version>,
    pub diff: Diff,
    pub setting_edits: Vec<Edit>,
    /// The fields that make the provider replace the object.
    pub forcing: Vec<Path>,
    /// The cluster's copy differs in ways that the plan holds only as hashes, at these fields if known.
    pub hashed_drift: Option<Vec<String>>,
    pub circumstances: Circumstances,
    pub was_deleted_outside: bool,
    /// A Helm release whose rendered objects the plan lacks.
    pub hides_objects: bool,
    pub notes: Vec<String>,
    /// Why the change does not go as planned.
    pub objections: Vec<Objection>,
    pub effect: Effect,
    pub reaches_cluster: bool,
}

/// Its names, notes and paths are not masked yet, so none is printed.
impl fmt::Debug for Subject {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Subject").field("index", &self.index).field("route", &self.route).finish_non_exhaustive()
    }
}

impl Subject {
    pub fn new(resource: &Rc<Resource>, route: Route, old: Option<Version>, new: Option<Version>) -> Self {
        Subject {
            index: 0,
            resource: Rc::clone(resource),
            former_resource: None,
            route,
            operation: resource.operation,
            old,
            new,
            diff: Diff::default(),
            setting_edits: Vec::new(),
            forcing: Vec::new(),
            circumstances: Circumstances::default(),
            was_deleted_outside: false,
            hashed_drift: None,
            hides_objects: false,
            notes: Vec::new(),
            objections: Vec::new(),
            effect: Effect::None,
            reaches_cluster: false,
        }
    }

    /// The object before the apply; `Null` where there is none.
    pub fn before(&self) -> &Value {
        self.old_version().map_or(&ABSENT, |version| &version.body)
    }

    /// The object as planned; `Null` where it is deleted.
    pub fn after(&self) -> &Value {
        self.new_version().map_or(&ABSENT, |version| &version.body)
    }

    /// An unchanged object is held only once.
    pub fn old_version(&self) -> Option<&Version> {
        self.old.as_ref().or(self.new.as_ref().filter(|_| self.operation == Operation::Keep))
    }

    /// A forgotten object stays in the cluster as it was.
    pub fn new_version(&self) -> Option<&Version> {
        self.new.as_ref().or(self.old.as_ref().filter(|_| self.operation == Operation::Forget))
    }

    /// As planned, or as it was where it goes.
    pub fn latest(&self) -> &Version {
        self.new.as_ref().or(self.old.as_ref()).expect("a subject has at least one side")
    }

    pub fn name(&self) -> &ObjectName {
        &self.latest().name
    }

    /// Empty for what is no Kubernetes object.
    pub fn kind(&self) -> &str {
        self.name().kind.as_deref().unwrap_or_default()
    }

    /// Empty for the core group.
    pub fn group(&self) -> &str {
        self.name().group.as_deref().unwrap_or_default()
    }

    pub fn is(&self, group: &str, kind: &str) -> bool {
        self.kind() == kind && self.group() == group
    }

    /// A Terraform-only attribute, such as `force_new`.
    pub fn setting(&self, name: &str) -> &Value {
        self.latest().settings.get(name)
    }

    pub fn edits(&self) -> &[Edit] {
        &self.diff.edits
    }

    /// The edits that can alter a dotted field.
    pub fn edits_to<'a>(&'a self, dotted: &'a str) -> impl Iterator<Item = &'a Edit> {
        self.edits().iter().filter(move |edit| edit.path.touches(dotted))
    }

    /// Every list of edits that the Report shows.
    pub fn edit_lists(&mut self) -> [&mut [Edit]; 2] {
        [&mut self.diff.edits, &mut self.setting_edits]
    }

    pub fn changes(&self, dotted: &str) -> bool {
        self.edits_to(dotted).next().is_some()
    }

    /// The new object has another identity than the old, or may have.
    pub fn is_renamed(&self) -> bool {
        self.old
            .as_ref()
            .zip(self.new.as_ref())
            .is_some_and(|(old, new)| old.name != new.name || new.name.name.is_none())
    }

    /// Whether the apply deletes the old object, be it to create it again.
    pub fn loses_old(&self) -> bool {
        let is_replaced = matches!(self.operation, Operation::Replace { .. } | Operation::Readdress);
        let fails_midway = self.effect == Effect::Fails && self.reaches_cluster && is_replaced;
        self.old.is_some() && (matches!(self.effect, Effect::Delete | Effect::Replace) || fails_midway)
    }

    /// Whether it becomes one of the Report's changes.
    pub fn is_reported(&self) -> bool {
        let resource = &self.resource;
        let is_adopted = resource.previous_address.is_some() || resource.importing;
        self.operation != Operation::Keep || is_adopted && self.route != Route::Helm
    }

    /// For prose: ``Deployment `shop/cart` ``, or the address of what is no known object.
    pub fn label(&self) -> String {
        match self.route {
            Route::HelmRelease => format!("Helm release {}", place(self.name())),
            _ if self.name().kind.is_none() => code(&self.resource.address),
            _ => label(self.name()),
        }
    }
}

/// For prose: ``Deployment `shop/cart` ``.
pub fn label(name: &ObjectName) -> String {
    match name.kind.as_deref().unwrap_or("Object") {
        kind if kind.bytes().all(|byte| byte.is_ascii_alphanumeric()) => format!("{kind} {}", place(name)),
        kind => format!("{} {}", code(kind), place(name)),
    }
}

fn place(name: &ObjectName) -> String {
    match &name.cluster {
        Some(cluster) => format!("{} in cluster {}", code(name.qualified()), code(cluster)),
        None => code(name.qualified()),
    }
}
