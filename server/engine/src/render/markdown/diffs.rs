//! Writes the changes, each as a collapsed diff under a line that says what happens to the object.

use foldhash::{HashMap, HashSet};

use super::markup::{code, details, fenced, html_code, is_inert, prose, some_of};
use super::{Page, StackSummary, Summary};
use crate::render::{self, Fold, Folded, Line, Place, describe_actions, describe_change, sort_by_release};
use crate::report::{Change, Effect, Field, Route, Severity, counted};

/// With more changes than this, the dashboard is the better place to read them.
const MAX_SHOWN: usize = 100;
const MAX_LINES: usize = 120;
const MAX_LINES_OF_WHOLE_OBJECT: usize = 40;

/// One change, with every stack that has exactly this change.
struct Entry<'a> {
    change: &'a Change,
    stacks: Vec<&'a StackSummary>,
    has_finding: bool,
}

fn entries(summary: &Summary) -> Vec<Entry<'_>> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut places: HashMap<&str, Vec<usize>> = HashMap::default();
    for stack in &summary.stacks {
        let findings = stack.remarks.iter().map(|remark| &remark.finding);
        let serious = findings.filter(|finding| finding.severity > Severity::Note);
        let causes: HashSet<&str> = serious.filter_map(|finding| finding.change.as_deref()).collect();
        for change in &stack.changes {
            let same_id = places.entry(&change.id).or_default();
            let is_same = |index: &&usize| {
                entries[**index].change == change && entries[**index].stacks[0].outdated == stack.outdated
            };
            match same_id.iter().find(is_same).copied() {
                Some(index) => entries[index].stacks.push(stack),
                None => {
                    same_id.push(entries.len());
                    entries.push(Entry { change, stacks: vec![stack], has_finding: causes.contains(&*change.id) });
                }
            }
        }
    }
    sort_by_release(&mut entries, |&Entry { change, ref stacks, has_finding }| Place {
        group: (&stacks[0].name, &change.address),
        is_release: change.route == Route::HelmRelease,
        rank: (stacks[0].outdated.is_some(), !has_finding, change.effect, !change.name.is_workload()),
    });
    entries
}

/// Returns how many changes are not shown.
pub fn write(summary: &Summary, page: &mut Page) -> usize {
    let entries = entries(summary);
    let Folded { folds, own_fields } = render::fold(entries.iter().map(|entry| entry.change));
    let folds: Vec<String> = folds.chunk_by(Fold::has_same_objects).map(|folds| shared_edit(summary, folds)).collect();
    // Reserve room for the shared edits, because an object's own block is incomplete without them.
    let reserved: usize = folds.iter().map(|block| block.len() + 2).sum();
    let is_folding = reserved < page.room() / 2 && folds.len() < MAX_SHOWN;
    let reserved = if is_folding { reserved } else { 0 };

    let (mut blocks, mut shown) = (0, 0);
    for (entry, own) in entries.iter().zip(own_fields) {
        let change = entry.change;
        let own = if is_folding { own } else { change.fields.iter().collect() };
        let has_own_content = !own.is_empty() || !change.notes.is_empty() || !change.settings.is_empty();
        if has_own_content || change.fields.is_empty() || change.effect != Effect::Update {
            let block = (blocks < MAX_SHOWN).then(|| entry.block(summary, &own));
            if !block.is_some_and(|block| block.len() + reserved <= page.room() && page.add(&block)) {
                continue;
            }
            blocks += 1;
        }
        shown += entry.stacks.len();
    }
    for block in folds.iter().filter(|_| is_folding) {
        page.add(block);
    }
    for stack in summary.stacks.iter().filter(|stack| !stack.outputs.is_empty()) {
        let title = format!("{}{}", stack_prefix(summary, &[stack]), counted(stack.outputs.len(), "output"));
        page.add(&details(&title, &[fields(summary, &stack.outputs.iter().collect::<Vec<_>>())]));
    }
    summary.tally().0.values().sum::<usize>().saturating_sub(shown)
}

impl Entry<'_> {
    fn block(&self, summary: &Summary, own: &[&Field]) -> String {
        let change = self.change;
        let mut lines =
            vec![format!("{} · Terraform says: {}", code(&change.address), prose(&describe_actions(change)))];
        if !summary.withholds_values {
            lines.extend(change.notes.iter().map(|note| prose(note)));
        }
        let mut parts = vec![lines.join("\n")];
        parts.push(match change.whole {
            Some(_) if summary.withholds_values => String::new(),
            Some(_) => diff(&render::brief(change, own), MAX_LINES_OF_WHOLE_OBJECT),
            None if summary.withholds_values => fields(summary, own),
            None => diff(&render::brief(change, own), MAX_LINES),
        });
        if own.len() < change.fields.len() {
            parts.push(format!(
                "Shown below, with the other objects that get the same edit: {}.",
                counted(change.fields.len() - own.len(), "field")
            ));
        }
        if !change.settings.is_empty() {
            parts.push("Settings that only Terraform reads:".into());
            parts.push(fields(summary, &change.settings.iter().collect::<Vec<_>>()));
        }
        let name = match change.noun() {
            Some(noun) if noun.split(' ').all(is_inert) => format!("{noun} {}", html_code(&change.name.located())),
            _ => html_code(&change.title()),
        };
        let stacks = stack_prefix(summary, &self.stacks);
        let below_release = if change.route == Route::Helm { "↳ " } else { "" };
        details(&format!("{below_release}{stacks}{name}: {}{}", describe_change(change), self.status_suffix()), &parts)
    }

    fn status_suffix(&self) -> String {
        let mut since = self.stacks.iter().filter_map(|stack| stack.since.as_ref());
        match &self.stacks[0].outdated {
            Some(commit) => format!(" (as of {commit})"),
            None if since.clone().any(|since| since.added.contains(&self.change.id)) => " <b>(new)</b>".into(),
            None if since.any(|since| since.altered.contains(&self.change.id)) => " <b>(altered)</b>".into(),
            None => String::new(),
        }
    }
}

fn stack_prefix(summary: &Summary, stacks: &[&StackSummary]) -> String {
    let names = stacks.iter().filter_map(|stack| stack.name.as_deref()).map(html_code);
    if summary.has_several_stacks() { format!("{} · ", some_of(names)) } else { String::new() }
}

fn shared_edit(summary: &Summary, folds: &[Fold<'_>]) -> String {
    let objects = &folds[0].changes;
    let edits: Vec<&Field> = folds.iter().map(|fold| fold.field).collect();
    let title = format!("The same edit on {} objects: {}", objects.len(), counted(edits.len(), "field"));
    details(&title, &[some_of(objects.iter().map(|change| code(change.title()))), fields(summary, &edits)])
}

fn fields(summary: &Summary, fields: &[&Field]) -> String {
    if !summary.withholds_values {
        return diff(&render::fields(fields.iter().copied()), MAX_LINES);
    }
    // Only field names are shown, because the key of a list item is a value too.
    let name = |field: &&Field| {
        let sign = match (&field.before, &field.after) {
            (None, Some(_)) => '+',
            (Some(_), None) => '-',
            _ => '!',
        };
        format!("{sign} {}", field.path.fields().collect::<Vec<_>>().join("."))
    };
    let mut names: Vec<String> = fields.iter().map(name).collect();
    names.dedup();
    abridged(names.iter().cloned(), names.len(), MAX_LINES)
}

fn diff(lines: &[Line], max_lines: usize) -> String {
    abridged(lines.iter().map(Line::to_string), lines.len(), max_lines)
}

fn abridged(lines: impl Iterator<Item = String>, count: usize, max_lines: usize) -> String {
    let more = (count > max_lines).then(|| format!("  … {} left out", counted(count - max_lines, "more line")));
    fenced("diff", lines.take(max_lines).chain(more))
}
