//! The part of the graph around each change, which the Report keeps.

use foldhash::HashMap;

use super::{Graph, Need, Node, View};
use crate::predict::PredictedChange;
use crate::report::{Effect, Link, ObjectName, Route};

/// More do not fit a small map.
const MOST_OBJECTS: usize = 12;
/// From a ConfigMap up to the Ingress, or back.
const FURTHEST: usize = 3;

pub struct RelatedObjects {
    /// Each with its subject's index. The changed object is the first.
    pub objects: Vec<(usize, ObjectName)>,
    pub links: Vec<Link>,
}

/// By subject; none for what is unchanged or stands alone.
pub fn related_objects(graph: &Graph<'_>, changes: &[PredictedChange]) -> Vec<Option<RelatedObjects>> {
    let links = links(graph, changes);
    let (mut outgoing, mut incoming) = (vec![Vec::new(); changes.len()], vec![Vec::new(); changes.len()]);
    for link in &links {
        outgoing[link.from].push(link);
        incoming[link.to].push(link);
    }
    let around = |change: &PredictedChange| {
        let mut part = Part { members: vec![change.index], links: Vec::new() };
        part.spread(&incoming, |link| link.from);
        part.spread(&outgoing, |link| link.to);
        let objects = part.members.into_iter().map(|at| (at, changes[at].name().clone()));
        (!part.links.is_empty()).then(|| RelatedObjects { objects: objects.collect(), links: part.links })
    };
    changes.iter().map(|change| change.is_reported().then(|| around(change)).flatten()).collect()
}

/// Between subjects' indexes.
struct Edge {
    from: usize,
    to: usize,
    relation: &'static str,
    before: bool,
    after: bool,
}

struct Part {
    members: Vec<usize>,
    links: Vec<Link>,
}

impl Part {
    fn spread(&mut self, edges: &[Vec<&Edge>], far_end: fn(&Edge) -> usize) {
        let mut frontier = vec![self.members[0]];
        for _ in 0..FURTHEST {
            let known = self.members.len();
            for edge in frontier.iter().flat_map(|at| edges[*at].iter().take(MOST_OBJECTS)) {
                if self.members.len() < MOST_OBJECTS && !self.members.contains(&far_end(edge)) {
                    self.members.push(far_end(edge));
                }
                let place = |at: usize| self.members.iter().position(|member| *member == at);
                if let Some((from, to)) = place(edge.from).zip(place(edge.to))
                    && !self.links.iter().any(|link| (link.from, link.to) == (from, to))
                {
                    self.links.push(Link {
                        from,
                        to,
                        relation: edge.relation.into(),
                        before: edge.before,
                        after: edge.after,
                    });
                }
            }
            frontier = self.members[known..].to_vec();
        }
    }
}

/// The broken ones first. A link that its object gives up on purpose is left out.
fn links(graph: &Graph<'_>, changes: &[PredictedChange]) -> Vec<Edge> {
    let (before, after) = (&graph.before, &graph.after);
    let mut edges = Vec::new();
    for change in changes.iter().filter(|change| change.route != Route::Patch) {
        let (old, new) = (before.node(change), after.node(change));
        let Some(latest) = new.or(old) else { continue };
        let mut own: HashMap<usize, Edge> = HashMap::default();
        let mut add = |to: &Node<'_>, relation, before: bool, after: bool| {
            let (from, to) = (change.index, to.change.index);
            let edge = own.entry(to).or_insert(Edge { from, to, relation, before, after });
            (edge.before, edge.after) = (edge.before || before, edge.after && after);
        };
        for reference in &latest.references {
            let (was, is) = (before.find(reference.target), after.find(reference.target));
            let holds = |target: Option<&Node>| target.is_some_and(|target| target.has(reference.part) != Some(false));
            let was_named = old.is_some_and(|old| old.references.iter().any(|own| own.target == reference.target));
            if let Some(target) = is.or(was).filter(|_| holds(is) || reference.need != Need::Optional) {
                add(target, reference.relation.verb(), was_named && was.is_some(), new.is_some() && holds(is));
            }
        }
        let (was_selected, is_selected) = (selected(before, old), selected(after, new));
        let has_lost_all = is_selected.is_empty() && !new.is_some_and(|new| after.may_select_more(new));
        for workload in if has_lost_all { &was_selected } else { &is_selected } {
            let held = was_selected.iter().any(|old| old.change.index == workload.change.index);
            add(workload, "selects", held, !has_lost_all);
        }
        if let Some(old) = old.filter(|_| matches!(change.effect, Effect::Delete | Effect::Replace)) {
            before.members(old).into_iter().for_each(|member| add(member, "holds", true, false));
        }
        edges.extend(own.into_values().filter(|edge| edge.from != edge.to));
    }
    edges.sort_by_key(|edge| (edge.after, edge.from, edge.to));
    edges
}

fn selected<'v, 'a>(view: &'v View<'a>, node: Option<&'v Node<'a>>) -> Vec<&'v Node<'a>> {
    node.into_iter().flat_map(|node| view.selected(node)).collect()
}
