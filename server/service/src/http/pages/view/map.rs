//! The objects around a change, laid out from left to right by what relies on what.

use askama::Template;
use kubeplan_engine::render::printable;
use kubeplan_engine::report::{Link, Related};

const BOX_WIDTH: usize = 156;
const BOX_HEIGHT: usize = 44;
const COLUMN_GAP: usize = 104;
const ROW_GAP: usize = 14;
const MARGIN: usize = 4;
const LONGEST_LABEL: usize = 20;
/// How far a link that passes over a column dips, to go under that column's boxes.
const DETOUR: usize = 34;

#[derive(Template)]
#[template(path = "parts/map.html")]
pub struct Map {
    width: usize,
    height: usize,
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

struct Node {
    x: usize,
    y: usize,
    kind: String,
    name: String,
    title: String,
    class: &'static str,
}

struct Edge {
    curve: String,
    /// The tip of its arrow, and the middle of its curve.
    tip: (usize, usize),
    middle: (usize, usize),
    label: String,
    class: &'static str,
    sentence: String,
}

impl Map {
    pub fn new(related: &Related) -> Self {
        let count = related.objects.len();
        let links: Vec<&Link> =
            related.links.iter().filter(|link| link.from != link.to && link.from.max(link.to) < count).collect();
        let columns = columns(count, &links);
        let in_column = |column: usize| columns.iter().filter(|own| **own == column).count();
        let rows = columns.iter().map(|column| in_column(*column)).max().unwrap_or_default();
        let pitch = BOX_HEIGHT + ROW_GAP;

        let node = |(at, object): (usize, &kubeplan_engine::report::Neighbour)| {
            let row = columns[..at].iter().filter(|column| **column == columns[at]).count();
            Node {
                x: MARGIN + columns[at] * (BOX_WIDTH + COLUMN_GAP),
                y: MARGIN + (rows - in_column(columns[at])) * pitch / 2 + row * pitch,
                kind: shortened(object.name.kind.as_deref().unwrap_or("Object"), LONGEST_LABEL + 4),
                name: shortened(object.name.name.as_deref().unwrap_or("(known after apply)"), LONGEST_LABEL),
                title: printable(&object.name.to_string()).into_owned(),
                class: match (at, &object.change) {
                    (0, _) => "subject",
                    (_, Some(_)) => "changed",
                    (_, None) => "unchanged",
                },
            }
        };
        let nodes: Vec<Node> = related.objects.iter().enumerate().map(node).collect();
        let bottom = MARGIN + rows * pitch - ROW_GAP;
        let edges: Vec<Edge> =
            links.iter().map(|link| Edge::new(link, &nodes[link.from], &nodes[link.to], bottom)).collect();
        Map {
            width: nodes.iter().map(|node| node.x + BOX_WIDTH + MARGIN).max().unwrap_or_default(),
            height: edges.iter().map(|edge| edge.middle.1 + ROW_GAP).fold(bottom + MARGIN, usize::max),
            nodes,
            edges,
        }
    }

    fn breaks(&self) -> impl Iterator<Item = &Edge> {
        self.edges.iter().filter(|edge| edge.class == "broken")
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

impl Edge {
    fn new(link: &Link, from: &Node, to: &Node, bottom: usize) -> Self {
        let (x1, y1, x2, y2) = (from.x + BOX_WIDTH, from.y + BOX_HEIGHT / 2, to.x, to.y + BOX_HEIGHT / 2);
        let (x, half) = ((x1 + x2) / 2, COLUMN_GAP / 2);
        let (curve, middle) = if x2 == x1 + COLUMN_GAP {
            (format!("M{x1} {y1}C{x} {y1} {x} {y2} {x2} {y2}"), (x, (y1 + y2) / 2))
        } else {
            let (y, out, back) = (bottom + DETOUR, x1 + half, x2.saturating_sub(half));
            (format!("M{x1} {y1}C{out} {y1} {x1} {y} {x} {y}C{x2} {y} {back} {y2} {x2} {y2}"), (x, y))
        };
        let (class, tense) = match (link.before, link.after) {
            (true, false) => ("broken", "no longer "),
            (false, true) => ("new", "now "),
            (false, false) => ("missing", "still never "),
            (true, true) => ("holds", ""),
        };
        let sentence = format!("{} {tense}{} {}.", from.title, link.relation, to.title);
        Edge { curve, tip: (x2, y2), middle, label: link.relation.clone(), class, sentence }
    }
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
