//! The tree of stacks, namespaces and objects beside the diffs.

use std::collections::HashSet;

use askama::Template;
use kubeplan_engine::render::printable;
use kubeplan_engine::report::{Effect, Severity};

use super::selection::{Item, NO_NAMESPACE, Selection};
use super::wording;

/// Of a large plan, the tree lists this many objects around the page's own. Other namespaces are links.
const MOST_OBJECTS: usize = 200;
const MOST_NAMESPACES: usize = 150;

#[derive(Template)]
#[template(path = "parts/tree.html")]
pub struct Tree {
    stacks: Vec<Stack>,
}

struct Stack {
    name: String,
    url: String,
    count: usize,
    namespaces: Vec<Namespace>,
    unlisted: usize,
}

struct Namespace {
    name: String,
    url: String,
    worst: Effect,
    count: usize,
    leaves: Vec<Leaf>,
}

struct Leaf {
    url: String,
    kind: String,
    name: String,
    effect: Effect,
    severity: Option<Severity>,
    is_viewed: bool,
    is_below_release: bool,
}

impl Tree {
    pub fn new(selection: &Selection<'_>) -> Self {
        let first = selection.range().start.saturating_sub(MOST_OBJECTS / 4);
        let listed = first..first + MOST_OBJECTS;
        let (mut position, mut namespaces_left) = (0, MOST_NAMESPACES);
        let mut stacks = Vec::new();
        for of_stack in selection.items.chunk_by(|a, b| a.section.stack == b.section.stack) {
            let name = of_stack[0].section.stack;
            let url = selection.params.with("stack", name);
            let mut stack =
                Stack { name: name.into(), url, count: of_stack.len(), namespaces: Vec::new(), unlisted: 0 };
            for items in of_stack.chunk_by(|a, b| a.namespace() == b.namespace()) {
                let placed = (position..).zip(items).filter(|(at, _)| listed.contains(at));
                let releases: HashSet<_> =
                    items.iter().map(|item| item.summary).filter(|it| it.is_release()).map(|it| &it.address).collect();
                let leaf = |(at, item): (usize, &Item<'_>)| {
                    let is_below_release = !item.summary.is_release() && releases.contains(&item.summary.address);
                    Leaf::new(item, selection.link(at, &item.anchor), is_below_release)
                };
                let leaves: Vec<Leaf> = placed.map(leaf).collect();
                position += items.len();
                if leaves.is_empty() && namespaces_left == 0 {
                    stack.unlisted += items.len();
                    continue;
                }
                namespaces_left = namespaces_left.saturating_sub(1);
                let namespace = items[0].namespace();
                stack.namespaces.push(Namespace {
                    name: if namespace == NO_NAMESPACE { "no namespace".into() } else { printable(namespace).into() },
                    url: selection.params.with_all(&[("stack", name), ("namespace", namespace)]),
                    worst: items.iter().map(|item| item.summary.effect).min().unwrap_or(Effect::None),
                    count: items.len(),
                    leaves,
                });
            }
            stacks.push(stack);
        }
        Tree { stacks }
    }
}

impl Leaf {
    fn new(item: &Item<'_>, url: String, is_below_release: bool) -> Self {
        let summary = item.summary;
        let open = item.findings.iter().filter(|reviewed| reviewed.acknowledgement.is_none());
        Leaf {
            url,
            kind: printable(summary.noun().unwrap_or_default()).into(),
            name: printable(summary.name.as_deref().unwrap_or(&summary.address)).into(),
            effect: summary.effect,
            severity: open.map(|reviewed| reviewed.finding.severity).max().filter(|worst| *worst > Severity::Note),
            is_viewed: item.is_viewed(),
            is_below_release,
        }
    }
}
