//! Writes what the review of each stack looked at, if any stack's review looked at more than its plan.

use super::markup::{code, details, prose};
use super::{Page, StackSummary, Summary};

/// So that many stacks leave room for the diffs.
const MAX_BYTES: usize = 6000;

pub fn write(summary: &Summary, page: &mut Page) {
    let stacks: Vec<&StackSummary> = summary.stacks.iter().filter(|stack| stack.has_changes).collect();
    if stacks.iter().all(|stack| stack.sources.is_plan_only()) {
        return;
    }
    let looked_at = |stack: &StackSummary| prose(&stack.sources.describe(!summary.withholds_values));
    let has_gaps = stacks.iter().any(|stack| stack.sources.not_looked_at().next().is_some());
    let is_alike = stacks.iter().all(|stack| looked_at(stack) == looked_at(stacks[0]));
    if is_alike && !has_gaps {
        page.add(&format!("<sub>Looked at {}.</sub>", looked_at(stacks[0])));
        return;
    }
    let mut lines = String::new();
    for (listed, stack) in stacks.iter().enumerate() {
        if lines.len() > MAX_BYTES {
            lines += &format!("- and {} more\n", stacks.len() - listed);
            break;
        }
        let name = stack.name.as_ref().map_or("The review".into(), |name| format!("The review of {}", code(name)));
        lines += &format!("- {name} looked at {}.\n", looked_at(stack));
        lines.extend(stack.sources.not_looked_at().map(|sentence| format!("  - {}\n", prose(sentence))));
    }
    let title = if has_gaps { "What was looked at, and what could not be" } else { "What was looked at" };
    page.add(&details(title, &[lines.trim_end().to_owned()]));
}
