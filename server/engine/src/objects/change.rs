//! One Kubernetes object, before and after the apply, in the same form whichever provider manages it.

use std::fmt;
use std::sync::Arc;

use super::{Problem, ProviderFacts};
use crate::plan::{Operation, Resource};
use crate::report::{ObjectName, Path, Route, code};
use crate::value::{Text, Value};

static ABSENT: Value = Value::Null;

/// Takes the place of a namespace that is known only after apply, in an object's name.
pub const UNKNOWN_NAMESPACE: &str = "(known after apply)";

/// An object as it is before the apply, or as it is planned to be afterwards.
#[derive(Clone, Default)]
pub struct ObjectState {
    pub name: ObjectName,
    /// The object, in Kubernetes' own field names. `Unknown` if the plan does not hold it, or it cannot be read.
    pub body: Value,
    /// Attributes that only Terraform reads.
    pub settings: Value,
    /// The API server's copy of the object. For a `kubernetes_manifest` this is its `object` attribute, which is live
    /// before the change and predicted after. For an imported `kubectl_manifest` it is the live object.
    pub server: Value,
    /// Only in the old state of a `kubernetes_manifest`: its `manifest` attribute, without the cluster's values.
    pub declared: Value,
    /// A copy of the object or its values that the provider does not mark as sensitive, so Terraform prints it.
    pub printed_copy: Option<Text>,
    /// A Secret's fields that Terraform has not marked.
    pub unmarked_data: Vec<&'static str>,
    /// The live object's uid, if the provider keeps it in the state.
    pub uid: Option<Text>,
}

/// What the plan says about one object. As in Terraform's `resource_changes`, an unchanged object has one too.
pub struct ObjectChange {
    /// Its position in the list of all changes. Later stages refer to a change by this index.
    pub index: usize,
    pub resource: Arc<Resource>,
    /// The resource that managed the object before, if that is a different resource.
    pub former_resource: Option<Arc<Resource>>,
    pub route: Route,
    /// This can differ from the resource's operation: a Helm upgrade creates and deletes objects, and a patch only ever
    /// updates one.
    pub operation: Operation,
    pub old: Option<ObjectState>,
    pub new: Option<ObjectState>,
    /// Terraform's `replace_paths`, in Kubernetes' field names: the fields that make the provider replace the object.
    pub replace_paths: Vec<Path>,
    /// Set if the live object has drifted in a way that the plan holds only as hashes. It lists the drifted fields, if
    /// they are known.
    pub hashed_drift: Option<Vec<String>>,
    pub provider_facts: ProviderFacts,
    /// The cluster's copy of the object, with its status, if the job has read more than its metadata.
    pub live: Option<Arc<Value>>,
    /// The resource is no longer in the code, and the code's provider aliases may lead to different clusters.
    pub may_be_in_any_cluster: bool,
    /// True for a Helm release whose rendered objects are not in the plan.
    pub lacks_manifest: bool,
    pub notes: Vec<String>,
    /// What the provider's attributes alone show to be wrong, such as a Helm `set` entry that cannot be parsed.
    pub provider_problems: Vec<Problem>,
    /// Keeps other stages from constructing a change, so that they only see changes whose secrets are marked.
    pub(super) _made_by_read: (),
}

/// Names, notes and paths are not masked yet, so they are left out.
impl fmt::Debug for ObjectChange {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("ObjectChange").field("index", &self.index).field("route", &self.route).finish_non_exhaustive()
    }
}

impl ObjectChange {
    pub(super) fn new(
        resource: &Arc<Resource>,
        route: Route,
        old: Option<ObjectState>,
        new: Option<ObjectState>,
    ) -> Self {
        ObjectChange {
            index: 0,
            resource: Arc::clone(resource),
            former_resource: None,
            route,
            operation: resource.operation,
            old,
            new,
            replace_paths: Vec::new(),
            provider_facts: ProviderFacts::default(),
            live: None,
            may_be_in_any_cluster: resource.cluster.is_uncertain,
            hashed_drift: None,
            lacks_manifest: false,
            notes: Vec::new(),
            provider_problems: Vec::new(),
            _made_by_read: (),
        }
    }

    /// The object before the apply, or `Null` if there is none.
    pub fn before(&self) -> &Value {
        self.old_state().map_or(&ABSENT, |state| &state.body)
    }

    /// The object as planned, or `Null` if it is deleted.
    pub fn after(&self) -> &Value {
        self.new_state().map_or(&ABSENT, |state| &state.body)
    }

    /// An unchanged object is held only once, in `new`, so this falls back to that.
    pub fn old_state(&self) -> Option<&ObjectState> {
        self.old.as_ref().or(self.new.as_ref().filter(|_| self.operation == Operation::Keep))
    }

    /// A forgotten object stays in the cluster as it was, so this falls back to `old`.
    pub fn new_state(&self) -> Option<&ObjectState> {
        self.new.as_ref().or(self.old.as_ref().filter(|_| self.operation == Operation::Forget))
    }

    /// The new state, or the old one if the object is deleted.
    pub fn latest(&self) -> &ObjectState {
        self.new.as_ref().or(self.old.as_ref()).expect("a change has at least one side")
    }

    pub fn name(&self) -> &ObjectName {
        &self.latest().name
    }

    /// Empty for a resource that is not a Kubernetes object.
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

    /// The name under which the resource writes with a server-side apply, if it does and the name is known.
    pub fn field_manager(&self) -> Option<&str> {
        let (name, default) = match self.route {
            Route::Patch => (self.setting("field_manager"), "Terraform"),
            Route::Manifest => {
                (self.setting("field_manager").items().first().map_or(&ABSENT, |it| it.get("name")), "Terraform")
            }
            Route::Kubectl if self.setting("server_side_apply").is_true() => (self.setting("field_manager"), "kubectl"),
            _ => return None,
        };
        (!name.is_unknown()).then(|| name.as_str().filter(|name| !name.is_empty()).unwrap_or(default))
    }

    /// Whether the new object has a different identity from the old one, or may have.
    pub fn is_renamed(&self) -> bool {
        self.old
            .as_ref()
            .zip(self.new.as_ref())
            .is_some_and(|(old, new)| old.name != new.name || new.name.name.is_none())
    }

    /// Whether this apply does something to the object.
    pub fn is_acted_on(&self) -> bool {
        !matches!(self.operation, Operation::Keep | Operation::Forget | Operation::Read)
            && self.resource.deferred.is_none()
    }

    /// Whether it becomes one of the Report's changes.
    pub fn is_reported(&self) -> bool {
        let resource = &self.resource;
        let is_adopted = resource.previous_address.is_some() || resource.importing;
        self.operation != Operation::Keep || is_adopted && self.route != Route::Helm
    }

    /// Names the object in a sentence, as in ``Deployment `shop/cart` ``. Without a known kind, it is the address.
    pub fn label(&self) -> String {
        match self.route {
            Route::HelmRelease => format!("Helm release {}", place(self.name())),
            _ if self.name().kind.is_none() => code(&self.resource.address),
            _ => label(self.name()),
        }
    }
}

/// Names an object in a sentence, as in ``Deployment `shop/cart` ``.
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
