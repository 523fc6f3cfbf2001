//! The plan's objects as they are before the apply, or after it, with an index for each question that rules ask.

use foldhash::{HashMap, HashSet};

use super::key::ANY_CLUSTER;
use super::{Key, Part, Reference, Relation, extract};
use crate::kube::selector::Selector;
use crate::kube::workload::Pods;
use crate::objects::{ObjectState, UNKNOWN_NAMESPACE, label};
use crate::predict::PredictedChange;
use crate::report::Route;
use crate::value::Value;

/// A selector is followed to at most this many workloads, which keeps the graph linear in the plan's size.
const MAX_SELECTED: usize = 64;

/// One object in a [`View`].
pub struct Node<'a> {
    pub change: &'a PredictedChange,
    pub key: Key<'a>,
    pub body: &'a Value,
    pub pods: Option<Pods<'a>>,
    pub references: Vec<Reference<'a>>,
}

impl Node<'_> {
    pub fn label(&self) -> String {
        match self.change.route {
            Route::HelmRelease => self.change.label(),
            _ => label(&self.key.to_name()),
        }
    }

    /// Whether the object has the key or port. `None` if an unknown value decides the answer.
    pub fn has(&self, part: Part<'_>) -> Option<bool> {
        match part {
            Part::Whole => Some(true),
            Part::Entry(key) if matches!(self.key.kind, "ConfigMap" | "Secret") => {
                let key = key.as_str()?;
                let maps = ["data", "binaryData", "stringData"].map(|field| self.body.at(field));
                let found = maps.iter().any(|map| !map.get(key).is_null());
                // An object with no data is filled by a controller or by a write-only attribute.
                let is_known = !maps.iter().any(|map| map.is_unknown()) && !maps.iter().all(|map| map.is_empty());
                (found || is_known).then_some(found)
            }
            Part::Port(port) if self.key.kind == "Service" => {
                let ports = self.body.at("spec.ports");
                let is_wanted =
                    |own: &Value| ["name", "port"].iter().any(|by| own.get(by).scalar_text() == port.scalar_text());
                let found = ports.items().iter().any(is_wanted);
                let has_unknown = |own: &Value| own.at("name").is_unknown() || own.at("port").is_unknown();
                (found || !ports.items().is_empty() && !ports.items().iter().any(has_unknown)).then_some(found)
            }
            _ => None,
        }
    }
}

type ClusterAndNamespace<'a> = (&'a str, &'a str);

/// Every index identifies an object by the position of its change in the plan.
#[derive(Default)]
pub struct View<'a> {
    nodes: Vec<Option<Node<'a>>>,
    by_key: HashMap<Key<'a>, usize>,
    /// Objects that an operator creates, each with the object in the plan that asks for it.
    produced: HashMap<Key<'a>, (usize, Relation)>,
    patches: HashMap<Key<'a>, Vec<usize>>,
    by_namespace: HashMap<&'a str, Vec<usize>>,
    by_kind: HashMap<&'a str, Vec<usize>>,
    by_namespace_and_kind: HashMap<(&'a str, &'a str), Vec<usize>>,
    /// For each object, the objects that refer to it, each with the position of that reference.
    referrers: HashMap<usize, Vec<(usize, usize)>>,
    selected: HashMap<usize, Vec<usize>>,
    selectors: HashMap<usize, Vec<usize>>,
    /// Selectors that may match more workloads once unknown values are known.
    uncertain_selectors: HashSet<usize>,
    /// Each cluster and kind that has an object whose name is not known yet. The kind is empty if it is unknown too.
    unnamed_kinds: HashSet<(&'a str, &'a str)>,
    /// The namespaces in which a Helm release changes without a rendered manifest in the plan.
    unrendered_releases: HashSet<ClusterAndNamespace<'a>>,
}

impl<'a> View<'a> {
    pub(super) fn new(
        changes: &'a [PredictedChange],
        side: fn(&'a PredictedChange) -> Option<&'a ObjectState>,
    ) -> Self {
        let mut view = View { nodes: Vec::with_capacity(changes.len()), ..View::default() };
        for change in changes {
            let state = side(change).filter(|_| change.route != Route::Other && change.resource.deposed.is_none());
            let node = state.map(|state| view.add_to_indexes(change, state));
            view.nodes.push(node);
        }
        view.follow_references();
        view.follow_selectors();
        view
    }

    fn add_to_indexes(&mut self, change: &'a PredictedChange, state: &'a ObjectState) -> Node<'a> {
        let (key, body, index) = (Key::of(change, state), &state.body, change.index);
        if change.route == Route::Patch {
            self.patches.entry(key).or_default().push(index);
            return Node { change, key, body, pods: None, references: Vec::new() };
        }
        if key.name.is_empty() || key.namespace == UNKNOWN_NAMESPACE {
            self.unnamed_kinds.insert((key.cluster, key.kind));
        } else {
            self.by_key.entry(key).or_insert(index);
        }
        if change.lacks_manifest && change.is_reported() {
            self.unrendered_releases.insert((key.cluster, key.namespace));
        }
        self.by_namespace.entry(key.namespace).or_default().push(index);
        self.by_kind.entry(key.kind).or_default().push(index);
        self.by_namespace_and_kind.entry((key.namespace, key.kind)).or_default().push(index);
        let references = extract::references(key, body);
        for made in references.iter().filter(|made| matches!(made.relation, Relation::Produces | Relation::Issues)) {
            self.produced.insert(made.target, (index, made.relation));
        }
        Node { change, key, body, pods: Pods::of(body), references }
    }

    fn follow_references(&mut self) {
        let mut referrers: HashMap<usize, Vec<(usize, usize)>> = HashMap::default();
        for node in self.nodes() {
            for (position, reference) in node.references.iter().enumerate() {
                if let Some(target) = self.find(reference.target) {
                    referrers.entry(target.change.index).or_default().push((node.change.index, position));
                }
            }
        }
        self.referrers = referrers;
    }

    fn follow_selectors(&mut self) {
        let mut all: HashMap<ClusterAndNamespace, Vec<usize>> = HashMap::default();
        let mut with_unknown_labels: HashMap<ClusterAndNamespace, Vec<usize>> = HashMap::default();
        let mut by_label: HashMap<(ClusterAndNamespace, &str, &str), Vec<usize>> = HashMap::default();
        for node in self.nodes.iter().flatten() {
            let (place, index) = ((node.key.cluster, node.key.namespace), node.change.index);
            let Some(labels) = pod_labels(node) else { continue };
            if labels.any_leaf(&mut |label| !label.is_null() && label.as_str().is_none()) {
                with_unknown_labels.entry(place).or_default().push(index);
                continue;
            }
            all.entry(place).or_default().push(index);
            for (key, value) in labels.entries() {
                by_label.entry((place, key, value.as_str().unwrap_or_default())).or_default().push(index);
            }
        }
        for node in self.nodes.iter().flatten().filter(|node| node.change.route != Route::Patch) {
            let Some(selector) = Selector::of(node.key.kind, node.body) else { continue };
            let (index, mut selected) = (node.change.index, Vec::new());
            for place in [node.key.cluster, ANY_CLUSTER].map(|cluster| (cluster, node.key.namespace)) {
                let by_each = selector.required().map(|(key, values)| {
                    values.into_iter().map(|value| lookup(&by_label, &(place, key, value))).collect::<Vec<_>>()
                });
                let fewest = by_each.min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>());
                for workload in fewest
                    .unwrap_or_else(|| vec![lookup(&all, &place)])
                    .into_iter()
                    .flatten()
                    .chain(lookup(&with_unknown_labels, &place))
                {
                    match self.nodes[*workload].as_ref().and_then(|workload| selector.matches(pod_labels(workload)?)) {
                        Some(true) if !selected.contains(workload) => selected.push(*workload),
                        Some(_) => {}
                        None => drop(self.uncertain_selectors.insert(index)),
                    }
                    if selected.len() >= MAX_SELECTED {
                        break;
                    }
                }
            }
            if !selector.is_known() {
                self.uncertain_selectors.insert(index);
            }
            selected.iter().for_each(|workload| self.selectors.entry(*workload).or_default().push(index));
            self.selected.insert(index, selected);
        }
    }

    fn nodes_at<'v>(&'v self, indexes: &'v [usize]) -> impl Iterator<Item = &'v Node<'a>> {
        indexes.iter().filter_map(|index| self.nodes[*index].as_ref())
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node<'a>> {
        self.nodes.iter().flatten()
    }

    pub fn node(&self, change: &PredictedChange) -> Option<&Node<'a>> {
        self.nodes[change.index].as_ref()
    }

    /// The object with this key, or else the object for which an operator creates it.
    pub fn find(&self, key: Key<'a>) -> Option<&Node<'a>> {
        let produced = || self.produced.get(&key).map(|(index, _)| index);
        let index = self.by_key.get(&key).or_else(produced).or_else(|| self.by_key.get(&key.in_any_cluster()))?;
        self.nodes[*index].as_ref()
    }

    /// Whether an operator's object stays after the object that asked for it is deleted.
    pub fn outlives_its_source(&self, key: Key<'a>) -> bool {
        !self.by_key.contains_key(&key) && self.produced.get(&key).is_some_and(|(_, how)| *how == Relation::Issues)
    }

    /// Whether this kind of object may be in the namespace under a name that the plan does not show.
    pub fn may_have_unlisted(&self, key: Key<'a>) -> bool {
        [key.kind, ""].iter().any(|kind| self.unnamed_kinds.contains(&(key.cluster, kind)))
            || self.unrendered_releases.contains(&(key.cluster, key.namespace))
    }

    pub fn patches(&self, key: Key<'a>) -> impl Iterator<Item = &Node<'a>> {
        self.nodes_at(lookup(&self.patches, &key))
    }

    pub fn of_kind(&self, kind: &'a str) -> impl Iterator<Item = &Node<'a>> {
        self.nodes_at(lookup(&self.by_kind, &kind))
    }

    /// The objects in the namespace of `key`.
    pub fn in_namespace_of(&self, key: Key<'a>) -> impl Iterator<Item = &Node<'a>> {
        self.nodes_at(lookup(&self.by_namespace, &key.namespace)).filter(move |node| node.key.may_share_cluster(key))
    }

    /// The objects that have the namespace and kind of `key`.
    pub fn same_kind_in_namespace(&self, key: Key<'a>) -> impl Iterator<Item = &Node<'a>> {
        let nodes = self.nodes_at(lookup(&self.by_namespace_and_kind, &(key.namespace, key.kind)));
        nodes.filter(move |node| node.key.may_share_cluster(key))
    }

    /// What the API server deletes along with a Namespace or a CRD.
    pub fn members(&self, container: &Node<'a>) -> Vec<&Node<'a>> {
        match container.key.kind {
            "Namespace" if container.key.group.is_empty() && !container.key.name.is_empty() => {
                self.in_namespace_of(Key { namespace: container.key.name, ..container.key }).collect()
            }
            "CustomResourceDefinition" => {
                let kind = container.body.at("spec.names.kind").as_str().filter(|kind| !kind.is_empty());
                let group = container.body.at("spec.group").as_str();
                let is_defined =
                    |node: &&Node| Some(node.key.group) == group && node.key.may_share_cluster(container.key);
                kind.into_iter().flat_map(|kind| self.of_kind(kind)).filter(is_defined).collect()
            }
            _ => Vec::new(),
        }
    }

    /// The objects that refer to the target, once for each reference.
    pub fn referrers(&self, target: &Node<'a>) -> impl Iterator<Item = (&Node<'a>, &Reference<'a>)> {
        lookup(&self.referrers, &target.change.index).iter().filter_map(|(index, position)| {
            let referrer = self.nodes[*index].as_ref()?;
            Some((referrer, &referrer.references[*position]))
        })
    }

    /// The objects that refer to the target with this relation.
    pub fn related_by(&self, relation: Relation, target: &Node<'a>) -> impl Iterator<Item = &Node<'a>> {
        self.referrers(target).filter(move |(_, reference)| reference.relation == relation).map(|(node, _)| node)
    }

    /// The workloads whose pods the object certainly selects.
    pub fn selected(&self, selector: &Node<'a>) -> impl Iterator<Item = &Node<'a>> {
        self.nodes_at(lookup(&self.selected, &selector.change.index))
    }

    pub fn may_select_more(&self, selector: &Node<'a>) -> bool {
        self.uncertain_selectors.contains(&selector.change.index)
    }

    /// The Services, budgets and policies that select the workload's pods.
    pub fn selectors(&self, workload: &Node<'a>) -> impl Iterator<Item = &Node<'a>> {
        self.nodes_at(lookup(&self.selectors, &workload.change.index))
    }
}

fn lookup<'m, By: std::hash::Hash + Eq, Item>(map: &'m HashMap<By, Vec<Item>>, by: &By) -> &'m [Item] {
    map.get(by).map_or(&[], Vec::as_slice)
}

/// The labels of a workload's pods. They are unknown if the whole workload is unknown.
fn pod_labels<'a>(node: &Node<'a>) -> Option<&'a Value> {
    let is_unreadable = node.body.is_unknown() && crate::kube::workload::template_path(node.key.kind).is_some();
    node.pods.map(Pods::labels).or(is_unreadable.then_some(node.body))
}
