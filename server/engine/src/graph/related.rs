//! Picks the objects and links around each change. The Report keeps them, and the dashboard draws them as a map.

use foldhash::HashMap;

use super::{Graph, Need, Node, View};
use crate::predict::PredictedChange;
use crate::report::{Effect, Link, ObjectName, Route};

/// More objects do not fit on a small map.
const MAX_OBJECTS: usize = 12;
/// Enough to get from a ConfigMap to the Ingress in front of its workload, or back.
const MAX_HOPS: usize = 3;

pub struct RelatedObjects {
    /// Each object with the index of its change. The changed object comes first.
    pub objects: Vec<(usize, ObjectName)>,
    pub links: Vec<Link>,
}

/// One entry for each change. It is `None` for an object that is unchanged or has no links.
pub fn related_objects(graph: &Graph<'_>, changes: &[PredictedChange]) -> Vec<Option<RelatedObjects>> {
    let links = links(graph, changes);
    let (mut outgoing, mut incoming) = (vec![Vec::new(); changes.len()], vec![Vec::new(); changes.len()]);
    for link in &links {
        outgoing[link.from].push(link);
        incoming[link.to].push(link);
    }
    let around = |change: &PredictedChange| {
        let mut neighbourhood = Neighbourhood { members: vec![change.index], links: Vec::new() };
        neighbourhood.expand(&incoming, |link| link.from);
        neighbourhood.expand(&outgoing, |link| link.to);
        let objects = neighbourhood.members.into_iter().map(|index| (index, changes[index].name().clone()));
        (!neighbourhood.links.is_empty())
            .then(|| RelatedObjects { objects: objects.collect(), links: neighbourhood.links })
    };
    changes.iter().map(|change| change.is_reported().then(|| around(change)).flatten()).collect()
}

/// A link between two objects, by the indexes of their changes.
struct Edge {
    from: usize,
    to: usize,
    relation: &'static str,
    before: bool,
    after: bool,
}

struct Neighbourhood {
    members: Vec<usize>,
    links: Vec<Link>,
}

impl Neighbourhood {
    fn expand(&mut self, edges: &[Vec<&Edge>], far_end: fn(&Edge) -> usize) {
        let mut frontier = vec![self.members[0]];
        for _ in 0..MAX_HOPS {
            let known = self.members.len();
            for edge in frontier.iter().flat_map(|index| edges[*index].iter().take(MAX_OBJECTS)) {
                if self.members.len() < MAX_OBJECTS && !self.members.contains(&far_end(edge)) {
                    self.members.push(far_end(edge));
                }
                let place = |index: usize| self.members.iter().position(|member| *member == index);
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

/// All links, broken ones first. A reference that the plan removes from its object is left out.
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
            let is_satisfied =
                |target: Option<&Node>| target.is_some_and(|target| target.has(reference.part) != Some(false));
            let was_named = old.is_some_and(|old| old.references.iter().any(|own| own.target == reference.target));
            if let Some(target) = is.or(was).filter(|_| is_satisfied(is) || reference.need != Need::Optional) {
                add(target, reference.relation.verb(), was_named && was.is_some(), new.is_some() && is_satisfied(is));
            }
        }
        let (was_selected, is_selected) = (selected(before, old), selected(after, new));
        let has_lost_all = is_selected.is_empty() && !new.is_some_and(|new| after.may_select_more(new));
        for workload in if has_lost_all { &was_selected } else { &is_selected } {
            let was_linked = was_selected.iter().any(|old| old.change.index == workload.change.index);
            add(workload, "selects", was_linked, !has_lost_all);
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
