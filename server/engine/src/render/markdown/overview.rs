//! Writes what the plans come to: images, permissions and restarts.

use super::markup::{code, prose, some_of};
use super::{Page, StackSummary, Summary};

/// So that many stacks leave room for the diffs.
const MAX_BYTES: usize = 8000;

pub fn write(summary: &Summary, page: &mut Page) {
    // Stacks often get the same upgrade.
    let mut alike: Vec<Vec<&StackSummary>> = Vec::new();
    for stack in
        summary.stacks.iter().filter(|it| !it.overview.is_empty() && it.outdated.is_none() && !summary.withholds_values)
    {
        match alike.iter_mut().find(|others| others[0].overview == stack.overview) {
            Some(others) => others.push(stack),
            None => alike.push(vec![stack]),
        }
    }
    let mut written = 0;
    for stacks in alike {
        let names = some_of(stacks.iter().filter_map(|stack| stack.name.as_ref()).map(code));
        let place =
            if summary.has_several_stacks() && !names.is_empty() { format!(" in {names}") } else { String::new() };
        let section = |(title, sentences): (&str, &[String])| {
            sentences
                .iter()
                .fold(format!("**{title}**{place}"), |list, sentence| format!("{list}\n- {}", prose(sentence)))
        };
        let block = stacks[0].overview.sections().map(section).collect::<Vec<_>>().join("\n\n");
        written += block.len();
        if written > MAX_BYTES || !page.add(&block) {
            break;
        }
    }
}
