//! The plan's objects on one side, with an index for each question that rules ask.

use foldhash::{HashMap, HashSet};

use super::key::ANY_CLUSTER;
use super::{Key, Part, Reference, Relation, Selector, extract};
use crate::kube::workload::Pods;
use crate::objects::{ObjectState, UNKNOWN_NAMESPACE, label};
use crate::predict::PredictedChange;
use crate::report::Route;
use crate::value::Value;

/// A selector is followed to this many workloads, which keeps the graph linear in the plan's size.
const MOST_SELECTED: usize = 64;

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

    /// None where an unknown value decides it.
    pub fn has(&self, part: Part<'_>) -> Option<bool> {
        match part {
            Part::Whole => Some(true),
            Part::Entry(key) if matches!(self.key.kind, "ConfigMap" | "Secret") => {
                let key = key.as_str()?;
                let maps = ["data", "binaryData", "stringData"].map(|field| self.body.at(field));
                let found = maps.iter().any(|map| !map.get(key).is_null());
                // Without data, it is a controller or a write-only attribute that fills it.
                let is_known = !maps.iter().any(|map| map.is_unknown()) && !maps.iter().all(|map| map.is_empty());
                (found || is_known).then_some(found)
            }
            Part::Port(port) if self.key.kind == "Service" => {
                let ports = self.body.at("spec.ports");
                let is_it =
                    |own: &Value| ["name", "port"].iter().any(|by| own.get(by).scalar_text() == port.scalar_text());
                let found = ports.items().iter().any(is_it);
                let is_vague = |own: &Value| own.at("name").is_unknown() || own.at("port").is_unknown();
                (found || !ports.items().is_empty() && !ports.items().iter().any(is_vague)).then_some(found)
            }
            _ => None,
        }
    }
}

/// A cluster and a namespace.
type Place<'a> = (&'a str, &'a str);

/// Everything is filed by its subject's index.
#[derive(Default)]
pub struct View<'a> {
    nodes: Vec<Option<Node<'a>>>,
    by_key: HashMap<Key<'a>, usize>,
    /// Objects that an operator makes for one of the plan's.
    produced: HashMap<Key<'a>, (usize, Relation)>,
    patches: HashMap<Key<'a>, Vec<usize>>,
    by_namespace: HashMap<&'a str, Vec<usize>>,
    by_kind: HashMap<&'a str, Vec<usize>>,
    by_namespace_and_kind: HashMap<(&'a str, &'a str), Vec<usize>>,
    /// For each object, who names it and by which of their references.
    referrers: HashMap<usize, Vec<(usize, usize)>>,
    selected: HashMap<usize, Vec<usize>>,
    selectors: HashMap<usize, Vec<usize>>,
    /// Selectors that unknown values may make match more.
    unsure: HashSet<usize>,
    /// The kinds, by cluster, of which some object has no known name yet; empty where the kind is unknown too.
    unnamed: HashSet<(&'a str, &'a str)>,
    /// Where a Helm release changes whose objects the plan lacks.
    unseen: HashSet<Place<'a>>,
}

impl<'a> View<'a> {
    pub(super) fn new(
        changes: &'a [PredictedChange],
        side: fn(&'a PredictedChange) -> Option<&'a ObjectState>,
    ) -> Self {
        let mut view = View { nodes: Vec::with_capacity(changes.len()), ..View::default() };
        for change in changes {
            let state = side(change).filter(|_| change.route != Route::Other && change.resource.deposed.is_none());
            let node = state.map(|state| view.file(change, state));
            view.nodes.push(node);
        }
        view.follow_references();
        view.follow_selectors();
        view
    }

    fn file(&mut self, change: &'a PredictedChange, state: &'a ObjectState) -> Node<'a> {
        let (key, body, at) = (Key::of(change, state), &state.body, change.index);
        if change.route == Route::Patch {
            self.patches.entry(key).or_default().push(at);
            return Node { change, key, body, pods: None, references: Vec::new() };
        }
        if key.name.is_empty() || key.namespace == UNKNOWN_NAMESPACE {
            self.unnamed.insert((key.cluster, key.kind));
        } else {
            self.by_key.entry(key).or_insert(at);
        }
        if change.lacks_manifest && change.is_reported() {
            self.unseen.insert((key.cluster, key.namespace));
        }
        self.by_namespace.entry(key.namespace).or_default().push(at);
        self.by_kind.entry(key.kind).or_default().push(at);
        self.by_namespace_and_kind.entry((key.namespace, key.kind)).or_default().push(at);
        let references = extract::references(key, body);
        for made in references.iter().filter(|made| matches!(made.relation, Relation::Produces | Relation::Issues)) {
            self.produced.insert(made.target, (at, made.relation));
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
        let mut all: HashMap<Place, Vec<usize>> = HashMap::default();
        let mut vague: HashMap<Place, Vec<usize>> = HashMap::default();
        let mut by_label: HashMap<(Place, &str, &str), Vec<usize>> = HashMap::default();
        for node in self.nodes.iter().flatten() {
            let (place, at) = ((node.key.cluster, node.key.namespace), node.change.index);
            let Some(labels) = pod_labels(node) else { continue };
            if labels.any_leaf(&mut |label| !label.is_null() && label.as_str().is_none()) {
                vague.entry(place).or_default().push(at);
                continue;
            }
            all.entry(place).or_default().push(at);
            for (key, value) in labels.entries() {
                by_label.entry((place, key, value.as_str().unwrap_or_default())).or_default().push(at);
            }
        }
        for node in self.nodes.iter().flatten().filter(|node| node.change.route != Route::Patch) {
            let Some(selector) = Selector::of(node.key.kind, node.body) else { continue };
            let (at, mut selected) = (node.change.index, Vec::new());
            for place in [node.key.cluster, ANY_CLUSTER].map(|cluster| (cluster, node.key.namespace)) {
                let by_each = selector.required().map(|(key, values)| {
                    values.into_iter().map(|value| listed(&by_label, &(place, key, value))).collect::<Vec<_>>()
                });
                let fewest = by_each.min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>());
                for workload in fewest
                    .unwrap_or_else(|| vec![listed(&all, &place)])
                    .into_iter()
                    .flatten()
                    .chain(listed(&vague, &place))
                {
                    match self.nodes[*workload].as_ref().and_then(|workload| selector.matches(pod_labels(workload)?)) {
                        Some(true) if !selected.contains(workload) => selected.push(*workload),
                        Some(_) => {}
                        None => drop(self.unsure.insert(at)),
                    }
                    if selected.len() >= MOST_SELECTED {
                        break;
                    }
                }
            }
            if !selector.is_known() {
                self.unsure.insert(at);
            }
            selected.iter().for_each(|workload| self.selectors.entry(*workload).or_default().push(at));
            self.selected.insert(at, selected);
        }
    }

    fn at<'v>(&'v self, indexes: &'v [usize]) -> impl Iterator<Item = &'v Node<'a>> {
        indexes.iter().filter_map(|at| self.nodes[*at].as_ref())
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node<'a>> {
        self.nodes.iter().flatten()
    }

    pub fn node(&self, change: &PredictedChange) -> Option<&Node<'a>> {
        self.nodes[change.index].as_ref()
    }

    /// The object itself, or the one for which an operator makes it.
    pub fn find(&self, key: Key<'a>) -> Option<&Node<'a>> {
        let produced = || self.produced.get(&key).map(|(at, _)| at);
        let at = self.by_key.get(&key).or_else(produced).or_else(|| self.by_key.get(&key.in_any_cluster()))?;
        self.nodes[*at].as_ref()
    }

    /// Whether the object stays when the one that it was made for goes.
    pub fn outlives_its_source(&self, key: Key<'a>) -> bool {
        !self.by_key.contains_key(&key) && self.produced.get(&key).is_some_and(|(_, how)| *how == Relation::Issues)
    }

    /// Whether this kind of object may be in the namespace under a name that the plan does not show.
    pub fn may_hide(&self, key: Key<'a>) -> bool {
        [key.kind, ""].iter().any(|kind| self.unnamed.contains(&(key.cluster, kind)))
            || self.unseen.contains(&(key.cluster, key.namespace))
    }

    pub fn patches(&self, key: Key<'a>) -> impl Iterator<Item = &Node<'a>> {
        self.at(listed(&self.patches, &key))
    }

    pub fn of_kind(&self, kind: &'a str) -> impl Iterator<Item = &Node<'a>> {
        self.at(listed(&self.by_kind, &kind))
    }

    /// The objects in the namespace of `key`.
    pub fn beside(&self, key: Key<'a>) -> impl Iterator<Item = &Node<'a>> {
        self.at(listed(&self.by_namespace, &key.namespace)).filter(move |node| node.key.may_share_cluster(key))
    }

    /// Those of them that have its kind.
    pub fn peers(&self, key: Key<'a>) -> impl Iterator<Item = &Node<'a>> {
        let peers = self.at(listed(&self.by_namespace_and_kind, &(key.namespace, key.kind)));
        peers.filter(move |node| node.key.may_share_cluster(key))
    }

    /// What the API server deletes along with a Namespace or a CRD.
    pub fn members(&self, container: &Node<'a>) -> Vec<&Node<'a>> {
        match container.key.kind {
            "Namespace" if container.key.group.is_empty() && !container.key.name.is_empty() => {
                self.beside(Key { namespace: container.key.name, ..container.key }).collect()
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

    /// Who names the object, once for each reference.
    pub fn referrers(&self, target: &Node<'a>) -> impl Iterator<Item = (&Node<'a>, &Reference<'a>)> {
        listed(&self.referrers, &target.change.index).iter().filter_map(|(at, position)| {
            let referrer = self.nodes[*at].as_ref()?;
            Some((referrer, &referrer.references[*position]))
        })
    }

    /// Who stands in this relation to the object.
    pub fn related_by(&self, relation: Relation, target: &Node<'a>) -> impl Iterator<Item = &Node<'a>> {
        self.referrers(target).filter(move |(_, reference)| reference.relation == relation).map(|(node, _)| node)
    }

    /// The workloads whose pods the object certainly selects.
    pub fn selected(&self, selector: &Node<'a>) -> impl Iterator<Item = &Node<'a>> {
        self.at(listed(&self.selected, &selector.change.index))
    }

    pub fn may_select_more(&self, selector: &Node<'a>) -> bool {
        self.unsure.contains(&selector.change.index)
    }

    /// The Services, budgets and policies that select the workload's pods.
    pub fn selectors(&self, workload: &Node<'a>) -> impl Iterator<Item = &Node<'a>> {
        self.at(listed(&self.selectors, &workload.change.index))
    }
}

fn listed<'m, By: std::hash::Hash + Eq, Item>(index: &'m HashMap<By, Vec<Item>>, by: &By) -> &'m [Item] {
    index.get(by).map_or(&[], Vec::as_slice)
}

/// Unknown for a workload whose body is.
fn pod_labels<'a>(node: &Node<'a>) -> Option<&'a Value> {
    let is_unreadable = node.body.is_unknown() && crate::kube::workload::template_path(node.key.kind).is_some();
    node.pods.map(Pods::labels).or(is_unreadable.then_some(node.body))
}
