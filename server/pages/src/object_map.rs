//! Draws the objects around a changed one, with an arrow from each object to those that it relies on.

use askama::Template;
use kubeplan_engine::render::printable;
use kubeplan_engine::report::{Link, Neighbour, Related};

type Point = (usize, usize);

const BOX: Point = (156, 44);
const GAP_BESIDE: usize = 16;
const MARGIN: usize = 4;
const LONGEST_NAME: usize = 19;
const LONGEST_KIND: usize = 24;
/// How far a link that passes a column swings out, to go round that column's boxes.
const DETOUR: usize = 22;
const MOST_BREAKS_TOLD: usize = 2;

#[derive(Template)]
#[template(path = "parts/object_map.html")]
pub struct ObjectMap {
    /// The style sheet shows the one that suits the window.
    drawings: [Drawing; 2],
    description: String,
    breaks: Vec<String>,
    is_refused: bool,
}

/// The way that links point. The layout counts along it and then across it.
#[derive(Clone, Copy, PartialEq)]
enum Flow {
    Right,
    Down,
}

struct Drawing {
    flow: Flow,
    size: Point,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

struct Node {
    corner: Point,
    kind: String,
    name: String,
    title: String,
    class: &'static str,
}

struct Edge {
    curve: String,
    tip: Point,
    middle: Point,
    label: String,
    class: &'static str,
}

impl ObjectMap {
    /// `is_refused` where the change will not reach the cluster, so that no link breaks yet.
    pub fn new(related: &Related, is_refused: bool) -> Self {
        let objects = &related.objects;
        let is_drawable = |link: &&Link| link.from != link.to && link.from.max(link.to) < objects.len();
        let links: Vec<&Link> = related.links.iter().filter(is_drawable).collect();
        let sentence = |link: &&Link| {
            let (from, to) = (&objects[link.from].name, &objects[link.to].name);
            printable(&format!("{from} {}{} {to}.", condition(link).1, link.relation)).into_owned()
        };
        ObjectMap {
            drawings: [Flow::Right, Flow::Down].map(|flow| Drawing::new(objects, &links, flow)),
            description: links.iter().map(sentence).collect::<Vec<_>>().join(" "),
            breaks: links.iter().filter(|link| link.before && !link.after).map(sentence).collect(),
            is_refused,
        }
    }

    /// About the size of its markup.
    pub fn bytes(&self) -> usize {
        self.drawings
            .iter()
            .map(|drawing| (drawing.nodes.len() + drawing.edges.len()) * 300 + self.description.len())
            .sum()
    }
}

/// A link's style, and the words before its verb.
fn condition(link: &Link) -> (&'static str, &'static str) {
    match (link.before, link.after) {
        (true, false) => ("broken", "no longer "),
        (false, true) => ("new", "now "),
        (false, false) => ("missing", "still never "),
        (true, true) => ("holds", ""),
    }
}

impl Flow {
    fn name(self) -> &'static str {
        if self == Flow::Right { "right" } else { "down" }
    }

    fn arrowhead(self) -> &'static str {
        if self == Flow::Right { "l-7-4v8z" } else { "l-4-7h8z" }
    }

    /// Room for a label.
    fn gap(self) -> usize {
        if self == Flow::Right { 104 } else { 52 }
    }

    /// From along and across to x and y, or back.
    fn turn(self, (first, second): Point) -> Point {
        if self == Flow::Right { (first, second) } else { (second, first) }
    }
}

impl Drawing {
    fn new(objects: &[Neighbour], links: &[&Link], flow: Flow) -> Self {
        let columns = columns(objects.len(), links);
        let in_column = |column: usize| columns.iter().filter(|own| **own == column).count();
        let rows = columns.iter().map(|column| in_column(*column)).max().unwrap_or(1);
        let (length, breadth) = flow.turn(BOX);
        let pitch = breadth + GAP_BESIDE;
        let place = |(at, &column): (usize, &usize)| {
            let row = columns[..at].iter().filter(|other| **other == column).count();
            (MARGIN + column * (length + flow.gap()), MARGIN + (rows - in_column(column)) * pitch / 2 + row * pitch)
        };
        let corners: Vec<Point> = columns.iter().enumerate().map(place).collect();
        let side = MARGIN + rows * pitch - GAP_BESIDE;

        let edge = |link: &&Link| {
            let (from, to) = (corners[link.from], corners[link.to]);
            Edge::new(link, (from.0 + length, from.1 + breadth / 2), (to.0, to.1 + breadth / 2), side, flow)
        };
        let edges: Vec<Edge> = links.iter().map(edge).collect();
        let end = corners.iter().map(|corner| corner.0 + length).max().unwrap_or_default();
        let label_room = if flow == Flow::Right { GAP_BESIDE } else { BOX.0 / 2 };
        let side = edges.iter().map(|edge| flow.turn(edge.middle).1 + label_room).fold(side, usize::max);
        let nodes = objects.iter().zip(corners).enumerate();
        let nodes = nodes.map(|(at, (object, corner))| Node::new(object, at == 0, flow.turn(corner))).collect();
        Drawing { flow, size: flow.turn((end + MARGIN, side + MARGIN)), nodes, edges }
    }
}

impl Node {
    fn new(object: &Neighbour, is_subject: bool, corner: Point) -> Self {
        Node {
            corner,
            kind: shortened(object.name.kind.as_deref().unwrap_or("Object"), LONGEST_KIND),
            name: shortened(object.name.name.as_deref().unwrap_or("(known after apply)"), LONGEST_NAME),
            title: printable(&object.name.to_string()).into_owned(),
            class: match (is_subject, &object.change) {
                (true, _) => "subject",
                (_, Some(_)) => "changed",
                (_, None) => "unchanged",
            },
        }
    }
}

impl Edge {
    /// `side` is where the boxes end, across the flow.
    fn new(link: &Link, start: Point, end: Point, side: usize, flow: Flow) -> Self {
        let (along, half) = ((start.0 + end.0) / 2, flow.gap() / 2);
        let (middle, controls) = if end.0 == start.0 + flow.gap() {
            ((along, (start.1 + end.1) / 2), vec![(along, start.1), (along, end.1), end])
        } else {
            let (middle, back) = ((along, side + DETOUR), end.0.saturating_sub(half));
            let outward = [(start.0 + half, start.1), (start.0, middle.1), middle];
            (middle, [outward, [(end.0, middle.1), (back, end.1), end]].concat())
        };
        let written = |point: Point| format!("{} {}", flow.turn(point).0, flow.turn(point).1);
        Edge {
            curve: format!("M{}C{}", written(start), controls.into_iter().map(written).collect::<Vec<_>>().join(" ")),
            tip: flow.turn(end),
            middle: flow.turn(middle),
            label: link.relation.clone(),
            class: condition(link).0,
        }
    }
}

/// Each object stands right of all that rely on it, and as near as it can to what it relies on.
fn columns(count: usize, links: &[&Link]) -> Vec<usize> {
    let mut columns = vec![0; count];
    // The bound ends a cycle.
    for _ in 0..count {
        for link in links {
            columns[link.to] = columns[link.to].max(columns[link.from] + 1).min(count - 1);
        }
    }
    for at in 0..count {
        let nearest = links.iter().filter(|link| link.from == at).map(|link| columns[link.to]).min();
        columns[at] = columns[at].max(nearest.unwrap_or_default().saturating_sub(1));
    }
    columns
}

fn shortened(text: &str, longest: usize) -> String {
    let text = printable(text);
    match text.chars().count() > longest {
        true => text.chars().take(longest - 1).chain(['…']).collect(),
        false => text.into_owned(),
    }
}

#[cfg(test)]
mod tests {
    use kubeplan_engine::report::Link;

    fn columns(count: usize, links: &[(usize, usize)]) -> Vec<usize> {
        let link = |&(from, to)| Link { from, to, relation: "selects".into(), before: true, after: true };
        super::columns(count, &links.iter().map(link).collect::<Vec<_>>().iter().collect::<Vec<_>>())
    }

    #[test]
    fn traffic_flows_from_left_to_right() {
        // A Deployment, its Service, an Ingress, a ConfigMap and an autoscaler.
        assert_eq!(columns(5, &[(1, 0), (0, 3), (2, 1), (4, 0)]), [2, 1, 0, 3, 1]);
    }

    #[test]
    fn a_cycle_stays_within_the_picture() {
        assert!(columns(2, &[(0, 1), (1, 0)]).iter().all(|column| *column < 2));
    }
}
