//! Lays out a diff as numbered rows, unified or side by side. Unchanged lines are folded, and findings go under their
//! lines.

use std::ops::Range;

use askama::Template;
use kubeplan_engine::render::{self, Line, Mark, printable};
use kubeplan_engine::report::{Field, Path, counted};

use super::finding::FindingView;
use super::highlight::{Style, pieces};

const CONTEXT: usize = 3;
const SHORTEST_FOLD: usize = 3;
/// About what a row's markup adds to its text.
const ROW_BYTES: usize = 210;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Unified,
    Split,
}

impl Layout {
    pub fn is_split(self) -> bool {
        self == Layout::Split
    }
}

/// How many more bytes of diff a page takes. What does not fit is fetched when it is asked for.
pub struct DiffBudget {
    shown: usize,
    shown_per_diff: usize,
    folded: usize,
}

impl DiffBudget {
    pub const PAGE: Self = DiffBudget { shown: 170_000, shown_per_diff: 36_000, folded: 70_000 };
    pub const SIDE_DIFFS: Self = DiffBudget { shown: 30_000, shown_per_diff: 8_000, folded: 0 };
    pub const UNLIMITED: Self = DiffBudget { shown: usize::MAX, shown_per_diff: usize::MAX, folded: usize::MAX };

    /// For what is shown in any case.
    pub fn charge(&mut self, bytes: usize) {
        self.shown = self.shown.saturating_sub(bytes);
    }
}

fn take(left: &mut usize, bytes: usize) -> bool {
    left.checked_sub(bytes).map(|rest| *left = rest).is_some()
}

#[derive(Template)]
#[template(path = "parts/diff.html")]
pub struct Diff {
    anchor: String,
    layout: Layout,
    blocks: Vec<Block>,
    /// A page that holds all of it.
    whole_url: Option<String>,
    pub is_unfolded: bool,
}

enum Block {
    Rows(Vec<Row>),
    Fold {
        /// The position of its first line.
        start: usize,
        label: String,
        /// Where in the object the lines after it are.
        place: String,
        rows: Option<Vec<Row>>,
    },
    Finding(Box<FindingView>),
}

type Row = Vec<Cell>;

#[derive(Default)]
struct Cell {
    /// The element that holds the text; empty where the other side has a line that this one lacks.
    tag: &'static str,
    numbers: Vec<Number>,
    pieces: Vec<(Style, String)>,
    comment: Option<&'static str>,
    is_drifted: bool,
    is_remark: bool,
}

#[derive(Clone, Copy)]
enum Number {
    Absent,
    Plain(usize),
    /// With its side: `L` or `R`.
    Linked(char, usize),
}

pub struct Source<'a> {
    pub anchor: &'a str,
    pub lines: Vec<Line>,
    /// Fields whose old value was set in the cluster.
    pub drifted: Vec<&'a Path>,
    pub whole_url: Option<String>,
}

impl Diff {
    /// Fields that belong to no card, such as outputs.
    pub fn of_fields(anchor: &str, fields: &[Field]) -> Self {
        let source = Source { anchor, lines: render::fields(fields), drifted: Vec::new(), whole_url: None };
        Diff::new(source, Vec::new(), Layout::Unified, &mut { DiffBudget::UNLIMITED })
    }

    pub fn new(source: Source<'_>, findings: Vec<FindingView>, layout: Layout, budget: &mut DiffBudget) -> Self {
        let lines = &source.lines;
        let has = |mark| lines.iter().any(|line| line.mark == mark);
        let is_one_sided = !(has(Mark::Context) || has(Mark::Added) && has(Mark::Removed));
        let layout = if is_one_sided { Layout::Unified } else { layout };
        let table = Table::new(&source, layout);

        let mut findings: Vec<_> = findings.into_iter().map(|view| (table.end_of(&view.finding.path), view)).collect();
        findings.sort_by_key(|(end, _)| *end);
        let ends: Vec<usize> = findings.iter().map(|(end, _)| *end).collect();
        let mut findings = findings.into_iter().peekable();
        let mut blocks = Vec::new();
        let mut flush = |blocks: &mut Vec<Block>, upto: usize| {
            while let Some((_, view)) = findings.next_if(|(end, _)| *end <= upto) {
                blocks.push(Block::Finding(Box::new(view)));
            }
        };

        flush(&mut blocks, 0);
        let granted = budget.shown.min(budget.shown_per_diff);
        let mut left = granted;
        for (range, is_shown) in stretches(lines, &ends) {
            if is_shown {
                let fitting = lines[range.clone()].iter().take_while(|line| take(&mut left, table.bytes(line))).count();
                let cut = range.start + fitting;
                blocks.push(Block::Rows(table.rows(range.start..cut)));
                if cut < range.end {
                    let label = format!("Show {}", counted(lines.len() - cut, "more line"));
                    blocks.push(Block::Fold { start: cut, label, place: String::new(), rows: None });
                    break;
                }
            } else {
                let fits = take(&mut budget.folded, lines[range.clone()].iter().map(|line| table.bytes(line)).sum());
                blocks.push(Block::Fold {
                    start: range.start,
                    label: format!("{} unchanged lines", range.len()),
                    place: table.place(range.end),
                    rows: fits.then(|| table.rows(range.clone())),
                });
            }
            flush(&mut blocks, range.end);
        }
        flush(&mut blocks, usize::MAX);
        budget.shown -= granted - left;
        Diff { anchor: source.anchor.to_owned(), layout, blocks, whole_url: source.whole_url, is_unfolded: false }
    }
}

/// The lines in stretches that are shown or folded. A stretch also ends wherever a finding follows.
fn stretches(lines: &[Line], finding_ends: &[usize]) -> Vec<(Range<usize>, bool)> {
    let mut shown = vec![false; lines.len()];
    let changed = lines.iter().enumerate().filter(|(_, line)| line.mark != Mark::Context).map(|(at, _)| at);
    for at in changed.chain(finding_ends.iter().filter_map(|end| end.checked_sub(1))) {
        shown[at.saturating_sub(CONTEXT)..lines.len().min(at + CONTEXT + 1)].fill(true);
    }
    shown.chunk_by_mut(|a, b| a == b).filter(|run| run.len() < SHORTEST_FOLD).for_each(|run| run.fill(true));

    let mut stretches: Vec<(Range<usize>, bool)> = Vec::new();
    for (at, is_shown) in shown.into_iter().enumerate() {
        match stretches.last_mut() {
            Some((range, was_shown)) if *was_shown == is_shown && !finding_ends.contains(&at) => range.end += 1,
            _ => stretches.push((at..at + 1, is_shown)),
        }
    }
    stretches
}

struct Table<'a> {
    source: &'a Source<'a>,
    layout: Layout,
    /// Each line's numbers before and after, and the value that it is part of.
    facts: Vec<(usize, usize, &'a Path)>,
}

impl<'a> Table<'a> {
    fn new(source: &'a Source<'a>, layout: Layout) -> Self {
        let mut facts: Vec<(usize, usize, &Path)> = Vec::new();
        for line in &source.lines {
            let (old, new, path) = facts.last().copied().unwrap_or((0, 0, &line.path));
            let path = if line.path.is_empty() { path } else { &line.path };
            facts.push((
                old + usize::from(line.mark != Mark::Added),
                new + usize::from(line.mark != Mark::Removed),
                path,
            ));
        }
        Table { source, layout, facts }
    }

    fn bytes(&self, line: &Line) -> usize {
        let is_twice = self.layout == Layout::Split && line.mark == Mark::Context;
        (ROW_BYTES + line.text.len()) * (1 + usize::from(is_twice))
    }

    /// After how many lines a finding about this field goes: under its first changed lines, else under the field or
    /// what holds it, else on top.
    fn end_of(&self, field: &Path) -> usize {
        let lines = &self.source.lines;
        let is_changed_within = |at: &usize| lines[*at].mark != Mark::Context && self.facts[*at].2.starts_with(field);
        if field.is_empty() {
            return 0;
        }
        if let Some(first) = (0..lines.len()).find(is_changed_within) {
            return first + (first..lines.len()).take_while(is_changed_within).count();
        }
        let holders =
            lines.iter().enumerate().filter(|(_, line)| !line.path.is_empty() && field.starts_with(&line.path));
        holders.max_by_key(|(_, line)| line.path.0.len()).map_or(0, |(at, _)| at + 1)
    }

    fn place(&self, at: usize) -> String {
        let parent =
            self.facts.get(at).and_then(|(_, _, path)| path.0.split_last()).map(|(_, parent)| Path(parent.to_vec()));
        printable(&parent.unwrap_or_default().to_string()).into_owned()
    }

    fn rows(&self, range: Range<usize>) -> Vec<Row> {
        let lines = &self.source.lines;
        let [old, new] = ['L', 'R'].map(|side| {
            move |at: usize| Number::Linked(side, if side == 'L' { self.facts[at].0 } else { self.facts[at].1 })
        });
        let unlinked = |at: usize| Number::Plain(self.facts[at].0);
        if self.layout == Layout::Unified {
            let numbers = |at: usize| match lines[at].mark {
                Mark::Added => vec![Number::Absent, new(at)],
                Mark::Removed => vec![old(at), Number::Absent],
                Mark::Context | Mark::Changed | Mark::Remark => vec![unlinked(at), new(at)],
            };
            return range.map(|at| vec![self.cell(at, numbers(at))]).collect();
        }

        let (mut rows, mut at) = (Vec::new(), range.start);
        while at < range.end {
            let run = |from: usize, mark| {
                from..from + lines[from..range.end].iter().take_while(|line| line.mark == mark).count()
            };
            let removed = run(at, Mark::Removed);
            let added = run(removed.end, Mark::Added);
            if added.end == at {
                rows.push(vec![self.cell(at, vec![unlinked(at)]), self.cell(at, vec![new(at)])]);
            }
            let side = |run: &Range<usize>, row: usize, number: &dyn Fn(usize) -> Number| match run.clone().nth(row) {
                Some(at) => self.cell(at, vec![number(at)]),
                None => Cell { numbers: vec![Number::Absent], ..Cell::default() },
            };
            let pairs = 0..removed.len().max(added.len());
            rows.extend(pairs.map(|row| vec![side(&removed, row, &old), side(&added, row, &new)]));
            at = added.end.max(at + 1);
        }
        rows
    }

    fn cell(&self, at: usize, numbers: Vec<Number>) -> Cell {
        let line = &self.source.lines[at];
        Cell {
            tag: match line.mark {
                Mark::Added => "ins",
                Mark::Removed => "del",
                Mark::Context | Mark::Changed | Mark::Remark => "code",
            },
            numbers,
            pieces: pieces(line),
            comment: line.comment,
            is_drifted: self.source.drifted.iter().any(|field| self.facts[at].2.starts_with(field)),
            is_remark: line.mark == Mark::Remark,
        }
    }
}

#[cfg(test)]
mod tests {
    use kubeplan_engine::render::{self, Line, Mark};
    use kubeplan_engine::report::Field;

    use super::{Block, Diff, DiffBudget, Layout, Row, Source};

    fn random_lines(random: &mut fastrand::Rng) -> Vec<Line> {
        let field: Field = serde_json::from_str(r#"{"path": ["key"], "after": 1}"#).unwrap();
        let model = render::fields([&field]).pop().unwrap();
        let line = |number: usize| {
            let mut line = model.clone();
            line.text = number.to_string();
            line.mark = [Mark::Removed, Mark::Added].get(random.usize(..10)).copied().unwrap_or(Mark::Context);
            line
        };
        (0..80).map(line).collect()
    }

    /// Each cell's line by its position, but for those of the other side.
    fn positions(rows: &[Row], other_side: &str) -> Vec<usize> {
        let cells = rows.iter().flatten().filter(|cell| !["", other_side].contains(&cell.tag));
        let mut positions: Vec<usize> = cells.map(|cell| cell.pieces[0].1.parse().unwrap()).collect();
        positions.dedup();
        positions
    }

    #[test]
    fn either_side_reads_whole_and_in_order_and_no_change_is_folded() {
        for seed in 0..200 {
            let lines = random_lines(&mut fastrand::Rng::with_seed(seed));
            let layout = [Layout::Unified, Layout::Split][seed as usize % 2];
            let source = Source { anchor: "", lines: lines.clone(), drifted: Vec::new(), whole_url: None };
            let diff = Diff::new(source, Vec::new(), layout, &mut { DiffBudget::UNLIMITED });
            for (tag, mark) in [("ins", Mark::Added), ("del", Mark::Removed)] {
                let read = diff.blocks.iter().flat_map(|block| match block {
                    Block::Rows(rows) => positions(rows, tag),
                    Block::Fold { rows: Some(rows), .. } => {
                        assert!(rows.iter().flatten().all(|cell| cell.tag == "code"), "seed {seed}");
                        positions(rows, tag)
                    }
                    _ => panic!("seed {seed}: something is left out"),
                });
                assert!(read.eq((0..lines.len()).filter(|at| lines[*at].mark != mark)), "seed {seed}");
            }
        }
    }
}
