//! The other changes of the plan. The cluster answers for the state before the apply, and these change that state.

use foldhash::HashMap;

use crate::diff::DiffedChange;
use crate::evidence::cluster::Alias;
use crate::plan::{Configuration, Operation};
use crate::report::Route;
use crate::value::Value;

pub struct SamePlan<'a> {
    /// The objects that the apply acts on.
    by_kind: HashMap<&'a str, Vec<&'a DiffedChange>>,
    releases: Vec<&'a DiffedChange>,
    /// A change whose objects the plan does not show, and which may therefore create anything.
    pub unseen: Option<&'a DiffedChange>,
    code: &'a Configuration,
}

impl<'a> SamePlan<'a> {
    /// `aliases` all lead to the one cluster.
    pub fn new(changes: &'a [DiffedChange], aliases: &[&Alias], code: &'a Configuration) -> Self {
        let mut plan = SamePlan { by_kind: HashMap::default(), releases: Vec::new(), unseen: None, code };
        let is_here =
            |change: &DiffedChange| change.resource.cluster.is_uncertain || aliases.contains(&&change.name().cluster);
        for change in changes.iter().filter(|it| it.is_acted_on() && it.route != Route::Other && is_here(it)) {
            match change.route {
                Route::HelmRelease => plan.releases.push(change),
                _ => plan.by_kind.entry(change.kind()).or_default().push(change),
            }
            let is_unseen = change.lacks_manifest || change.route != Route::HelmRelease && change.kind().is_empty();
            plan.unseen = plan.unseen.or((is_unseen && change.new.is_some()).then_some(change));
        }
        plan
    }

    pub fn of_kind(&self, kind: &str) -> impl Iterator<Item = &'a DiffedChange> {
        self.by_kind.get(kind).into_iter().flatten().copied()
    }

    pub fn all(&self) -> impl Iterator<Item = &'a DiffedChange> {
        self.by_kind.values().flatten().copied()
    }

    pub fn releases(&self) -> impl Iterator<Item = &'a DiffedChange> {
        self.releases.iter().copied()
    }

    /// Whether the apply creates the object, or one whose name is not known yet. `namespace` is `None` for a cluster-scoped
    /// kind.
    pub fn creates(&self, kind: &str, namespace: Option<&str>, name: &str) -> bool {
        self.of_kind(kind).any(|change| {
            let is_new = change.new.is_some() && change.operation != Operation::Update;
            let own = change.name();
            is_new && own.name.as_deref().is_none_or(|own| own == name) && own.namespace.as_deref() == namespace
        })
    }

    /// Whether the apply deletes an object of this kind in the namespace, or may make one smaller.
    pub fn frees_quota(&self, kind: &str, namespace: &str, asking: &DiffedChange) -> bool {
        let frees = |change: &DiffedChange| match change.operation {
            Operation::Create => false,
            Operation::Update => change.index != asking.index && change.changes("spec"),
            _ => true,
        };
        self.in_namespace(kind, namespace).any(frees)
    }

    pub fn in_namespace(&self, kind: &str, namespace: &str) -> impl Iterator<Item = &'a DiffedChange> {
        self.of_kind(kind).filter(move |change| change.name().namespace.as_deref() == Some(namespace))
    }

    pub fn relabels_namespace(&self, namespace: &str, message: &str) -> Option<&'a DiffedChange> {
        let field = if message.to_lowercase().contains("annotation") { "metadata" } else { "metadata.labels" };
        let is_it = |change: &&DiffedChange| change.name().name.as_deref() == Some(namespace);
        self.of_kind("Namespace").filter(is_it).find(|change| change.changes(field))
    }

    /// A policy or a webhook that the message names, and that the apply changes or deletes.
    pub fn changes_policy_in(&self, message: &str) -> Option<&'a DiffedChange> {
        let is_policy = |group: &str| {
            group == "admissionregistration.k8s.io"
                || ["kyverno.io", "gatekeeper.sh"].iter().any(|end| group.ends_with(end))
        };
        let is_named = |policy: &&DiffedChange| {
            let webhooks = policy.before().get("webhooks").items().iter().map(|webhook| webhook.get("name"));
            let mut names = webhooks.chain([policy.before().at("metadata.name")]).filter_map(Value::as_str);
            // An exception names the policy, and the message does not name the exception.
            policy.kind() == "PolicyException" || names.any(|name| has_name(message, name))
        };
        self.all().filter(|change| is_policy(change.group())).filter(is_named).min_by_key(|change| change.index)
    }

    /// Another object that the message names, and that the apply creates.
    pub fn creates_object_in(&self, message: &str, asking: &DiffedChange) -> Option<&'a DiffedChange> {
        let lower_case = message.to_lowercase();
        let is_named = |change: &&DiffedChange| {
            let name = change.name().name.as_deref().filter(|name| Some(*name) != asking.name().name.as_deref());
            name.is_some_and(|name| has_name(message, name)) && lower_case.contains(&change.kind().to_lowercase())
        };
        self.all().filter(|it| it.operation == Operation::Create).filter(is_named).min_by_key(|change| change.index)
    }

    /// An object of the same kind that the message names, and that the apply removes or changes. A webhook names the Ingress
    /// that has a host now. After a rename, that object is the asking change's own old one.
    pub fn changes_rival_in(&self, message: &str, asking: &DiffedChange) -> Option<&'a DiffedChange> {
        let is_named = |rival: &&DiffedChange| {
            let name = rival.old.as_ref().and_then(|old| old.name.name.as_deref());
            name.is_some_and(|name| Some(name) != asking.name().name.as_deref() && has_name(message, name))
        };
        let goes_first = |rival: &&DiffedChange| rival.operation != Operation::Replace { create_first: true };
        self.of_kind(asking.kind()).filter(goes_first).find(is_named)
    }

    pub fn is_applied_after(&self, change: &DiffedChange, other: &DiffedChange) -> bool {
        self.code.waits_for(&change.resource.address, &other.resource.address)
    }
}

fn has_name(message: &str, name: &str) -> bool {
    let mut words = message.split(|it: char| !it.is_alphanumeric() && !"-._".contains(it));
    words.any(|word| word.trim_end_matches('.') == name)
}
