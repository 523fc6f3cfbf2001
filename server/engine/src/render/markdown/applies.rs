//! Writes the comment on a merged pull request: for each stack, whether it is applied, or what failed, what was already
//! changed and what was never reached.

use super::markup::{alert, code, details, fenced};
use super::{FOOTER_BYTES, Medium, Page};
use crate::report::{Apply, ApplyStatus, ResourceResult, Severity, counted};

const MAX_LISTED: usize = 50;
const MAX_ERROR_LINES: usize = 12;

/// The latest apply of one stack.
pub struct AppliedStack<'a> {
    pub name: &'a str,
    pub commit: &'a str,
    pub apply: &'a Apply,
}

/// `waiting` names the stacks that have approved changes and no apply yet. Errors quote values, so `withholds_values`
/// leaves them out.
pub fn applies_markdown(
    stacks: &[AppliedStack<'_>],
    waiting: &[String],
    url: Option<&str>,
    withholds_values: bool,
    max_bytes: usize,
) -> String {
    let mut page = Page { text: String::new(), limit: max_bytes.saturating_sub(FOOTER_BYTES) };
    let mut stacks: Vec<_> = stacks.iter().collect();
    stacks.sort_by_key(|stack| (stack.apply.succeeded, stack.name));
    let failed = stacks.iter().filter(|stack| !stack.apply.succeeded).count();
    let title = match (failed, stacks.len() + waiting.len()) {
        (0, all) if !waiting.is_empty() => format!("applied in {} of {all} stacks", stacks.len()),
        (0, _) => "applied".to_owned(),
        (_, 1) => "the apply failed".to_owned(),
        (_, all) => format!("the apply failed in {failed} of {all} stacks"),
    };
    page.add(&format!("### kubeplan: {title}"));
    page.add(&url.map(|url| format!("[Open the review]({url})")).unwrap_or_default());
    // Every stack gets its line before any gets its details.
    let not_yet = waiting.iter().map(|name| format!("- {}: not applied yet", code(name)));
    let lines: Vec<String> = stacks.iter().map(|stack| headline(stack)).chain(not_yet).collect();
    let mut is_whole = lines.chunks(MAX_LISTED).all(|lines| page.add(&lines.join("\n")));
    for stack in stacks.iter().filter(|stack| !stack.apply.succeeded) {
        for block in failure(stack, withholds_values) {
            is_whole &= page.add(&block);
        }
    }
    if !is_whole {
        page.text += "Some of this is left out to fit the size limit. The job's log has all of it.\n";
    }
    page.text.trim_end().to_owned() + "\n"
}

fn headline(AppliedStack { name, commit, apply }: &AppliedStack<'_>) -> String {
    format!("- {} at {}: {}", code(name), code(commit), super::super::describe_apply(apply))
}

fn failure(stack: &AppliedStack<'_>, withholds_values: bool) -> Vec<String> {
    let errors = |errors: &[String]| match withholds_values {
        true => "The error is left out because the repository is public.".to_owned(),
        // The indentation keeps GitLab from reading a line as a quick action.
        false => fenced(
            "text",
            errors.iter().flat_map(|error| error.lines()).take(MAX_ERROR_LINES).map(|line| format!(" {line}")),
        ),
    };
    let danger = |text: String| alert(Medium::Comment, Severity::Danger, text.trim_end());
    let mut blocks = Vec::new();
    if !stack.apply.errors.is_empty() {
        blocks.push(danger(format!("**The apply of {} failed.**\n{}", code(stack.name), errors(&stack.apply.errors))));
    }
    for resource in stack.apply.with_status(ApplyStatus::Failed).take(MAX_LISTED) {
        let gone = if resource.is_left_deleted() { " The old object was already deleted." } else { "" };
        let place = format!("{} in {}", code(&resource.address), code(stack.name));
        blocks.push(danger(format!("**{place} failed.**{gone}\n{}", errors(&resource.errors))));
    }
    let groups = [
        (ApplyStatus::Unfinished, "Begun and not finished"),
        (ApplyStatus::Applied, "Already changed"),
        (ApplyStatus::NotReached, "Never reached"),
    ];
    for (status, title) in groups {
        let resources: Vec<_> = stack.apply.with_status(status).collect();
        let mut lines: Vec<String> = resources.iter().take(MAX_LISTED).map(|resource| line(resource)).collect();
        lines.extend((resources.len() > MAX_LISTED).then(|| format!("- and {} more", resources.len() - MAX_LISTED)));
        if !lines.is_empty() {
            let title = format!(
                "{title} in {}: {}",
                super::markup::html_code(stack.name),
                counted(resources.len(), "resource")
            );
            blocks.push(details(&title, &[lines.join("\n")]));
        }
    }
    blocks
}

fn line(resource: &ResourceResult) -> String {
    let gone = if resource.is_left_deleted() { ": **deleted, and not created again**" } else { "" };
    format!("- {} ({}){gone}", code(&resource.address), code(resource.actions.join(", then ")))
}
