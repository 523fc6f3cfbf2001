//! Writes the top of the comment: the title, the list of stacks, and the plans that are still missing.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::markup::{alert, code, counts, prose, some_of};
use super::{Medium, Page, Since, StackSummary, Summary};
use crate::report::{Effect, Severity, counted};

/// Up to this many changed stacks share a line.
const STACKS_ON_ONE_LINE: usize = 2;
/// The list of changed stacks must leave room for the findings.
const STACK_LIST_BYTES: usize = 10_000;

pub fn write(summary: &Summary, medium: Medium, page: &mut Page) {
    let title = match medium {
        Medium::Comment => format!("### kubeplan: {}\n", title(summary)),
        Medium::Check => String::new(),
    };
    page.add(format!("{title}{}", stacks(summary)).trim_end());
    page.add(&since(summary));
    if !summary.failed.is_empty() {
        let names = some_of(summary.failed.iter().map(code));
        page.add(&alert(
            medium,
            Severity::Danger,
            &format!("**CI failed before it produced a plan for:** {names}. See the CI log."),
        ));
    }
    if !summary.waiting.is_empty() {
        page.add(&alert(medium, Severity::Note, &waiting(summary)));
    }
    for notice in &summary.notices {
        page.add(&alert(medium, Severity::Warning, &prose(notice)));
    }
}

fn title(summary: &Summary) -> String {
    let is_current = |stack: &StackSummary| stack.outdated.is_none();
    let headline = headline(summary);
    let is_empty = summary.stacks.is_empty() && summary.failed.is_empty();
    match () {
        () if summary.waiting.is_empty() && is_empty => "no plan for this commit".into(),
        () if summary.waiting.is_empty() && !summary.may_grow => headline,
        () if !summary.stacks.iter().all(is_current) => format!("outdated ({headline})"),
        () if is_empty => "waiting for plans".into(),
        () => format!("{headline} so far"),
    }
}

fn headline(summary: &Summary) -> String {
    let tally = summary.tally();
    let count = |effect| tally.0.get(&effect).copied().unwrap_or_default();
    let errored = summary.stacks.iter().filter(|stack| stack.errored).map(|stack| stack.name.as_ref());
    let unplanned: BTreeSet<_> = errored.chain(summary.failed.iter().map(Some)).collect();

    let mut parts = Vec::new();
    match unplanned.first() {
        Some(None) => parts.push("the plan failed".to_owned()),
        Some(Some(_)) => parts.push(format!("{} failed to plan", counted(unplanned.len(), "stack"))),
        None => {}
    }
    if count(Effect::Fails) > 0 {
        parts.push(format!("{} will fail", counted(count(Effect::Fails), "change")));
    }
    let findings = |severity| summary.stacks.iter().map(|stack| count_other_findings(stack, severity)).sum();
    parts.extend(counts(&[
        (findings(Severity::Danger), "danger"),
        (count(Effect::Replace), "replacement"),
        (count(Effect::Delete), "deletion"),
        (findings(Severity::Warning), "warning"),
    ]));
    if count(Effect::Unknown) > 0 {
        parts.push(format!("{} with unknown effect", counted(count(Effect::Unknown), "change")));
    }
    if summary.stacks.iter().flat_map(|stack| &stack.remarks).any(|remark| remark.finding.is_about_unseen_objects()) {
        parts.push("Helm charts not looked at".into());
    }
    match tally.0.values().sum() {
        _ if !parts.is_empty() => parts.join(", "),
        0 if summary.stacks.iter().any(|stack| stack.has_changes) => "only outputs change".into(),
        0 if summary.stacks.iter().any(|stack| stack.partial) => "no changes in a partial plan".into(),
        0 => "no Kubernetes changes".into(),
        changes => format!("{}, no warnings", counted(changes, "change")),
    }
}

/// Counts the findings that the title does not already cover as a failure, replacement or deletion.
fn count_other_findings(stack: &StackSummary, severity: Severity) -> usize {
    let destructive = stack.changes.iter().filter(|change| change.effect <= Effect::Replace);
    let counted_changes: HashSet<&str> = destructive.map(|change| &*change.id).collect();
    let findings = stack.remarks.iter().map(|remark| &remark.finding);
    let is_counted = |change: Option<&str>| change.map_or(stack.errored, |id| counted_changes.contains(id));
    findings.filter(|finding| finding.severity == severity && !is_counted(finding.change.as_deref())).count()
}

fn stacks(summary: &Summary) -> String {
    let (mut changed, unchanged): (Vec<_>, Vec<_>) =
        summary.stacks.iter().partition(|stack| stack.has_changes || stack.errored || stack.partial);
    changed.sort_by_key(|stack| {
        let worst = stack.remarks.iter().map(|remark| remark.finding.severity).max();
        (!stack.errored, std::cmp::Reverse(worst.max(Some(Severity::Note))), stack.effects.0.keys().next().copied())
    });
    let mut lines: Vec<String> = changed.into_iter().map(stack).collect();
    let is_list = lines.len() > STACKS_ON_ONE_LINE;

    let mut parts = if is_list { vec![format!("{} stacks change", lines.len())] } else { std::mem::take(&mut lines) };
    match unchanged.iter().filter(|stack| stack.name.is_some() && stack.outdated.is_none()).count() {
        0 => {}
        count => parts.push(format!("{} unchanged", counted(count, "stack"))),
    }
    parts.extend(summary.commit.iter().map(|commit| format!("commit {commit}")));
    parts.extend(summary.withholds_values.then(|| "values are left out because the repository is public".to_owned()));
    parts.extend(summary.url.iter().map(|url| format!("[Open the review]({url})")));

    let mut text = parts.join(" · ");
    for (listed, line) in lines.iter().enumerate() {
        if text.len() > STACK_LIST_BYTES {
            return format!("{text}\n- and {} more", lines.len() - listed);
        }
        text += &format!("\n- {line}");
    }
    text
}

fn stack(stack: &StackSummary) -> String {
    let mut parts: Vec<String> = stack.errored.then(|| "planning failed".to_owned()).into_iter().collect();
    match stack.effects.0.is_empty() {
        false => parts.push(stack.effects.to_string()),
        true if stack.has_changes => parts.push("outputs only".into()),
        true => {}
    }
    parts.extend(stack.partial.then(|| "a partial plan".to_owned()));
    let name = stack.name.as_ref().map(|name| format!("{}: ", code(name))).unwrap_or_default();
    let age = stack.outdated.as_ref().map(|commit| format!(" (as of {commit})")).unwrap_or_default();
    format!("{name}{}{age}", parts.join(", "))
}

fn since(summary: &Summary) -> String {
    let all: Vec<&Since> = summary.stacks.iter().filter_map(|stack| stack.since.as_ref()).collect();
    let Some(first) = all.first() else { return String::new() };
    let sum = |of: fn(&Since) -> usize| all.iter().map(|since| of(since)).sum();
    let new = summary.stacks.iter().flat_map(|stack| &stack.remarks).filter(|remark| remark.is_new).count();
    let differences = [
        (new, "finding", "new"),
        (sum(|since| since.resolved), "finding", "resolved"),
        (sum(|since| since.added.len()), "change", "added"),
        (sum(|since| since.altered.len()), "change", "altered"),
        (sum(|since| since.dropped), "change", "dropped"),
    ];
    let describe =
        |(count, noun, what): (usize, &str, &str)| (count > 0).then(|| format!("{} {what}", counted(count, noun)));
    let phrases: Vec<String> = differences.into_iter().filter_map(describe).collect();
    let is_one_push = all.iter().all(|since| since.commit == first.commit);
    let which = if is_one_push { format!(" ({})", first.commit) } else { String::new() };
    let has_hidden_changes =
        summary.stacks.iter().flat_map(|stack| &stack.changes).any(|change| change.has_hidden_changes());
    let phrases = match () {
        () if !phrases.is_empty() => phrases.join(", "),
        () if has_hidden_changes => "nothing new that can be shown; hidden values may differ".into(),
        () => "nothing new".into(),
    };
    format!("Since the previous push{which}: {phrases}.")
}

fn waiting(summary: &Summary) -> String {
    let names = some_of(summary.waiting.iter().map(code));
    match summary.stacks.iter().any(|stack| stack.outdated.is_some()) {
        true => format!("**Outdated.** Waiting for the new plans of {names}. The earlier plans are shown until then."),
        false => format!("Waiting for the plans of {names}."),
    }
}
