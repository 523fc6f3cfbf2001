//! The words that the dashboard uses for verdicts, pull requests and comparisons.

pub use kubeplan_engine::report::counted;
use kubeplan_engine::report::{Effect, Verdict};
pub use kubeplan_pages::words::{ago, drifted, effect, tally};

use crate::db::pulls::PullState;
use crate::history::comparison::Comparison;
use crate::history::pull_status::{Attention, PullStatus, Totals};
use crate::history::stacks::Stack;
use crate::review::StackState;
use crate::review::differences::Status;

/// Which is also the name of its icon.
pub fn state(state: &PullState) -> &'static str {
    match state {
        PullState::Open => "open",
        PullState::Closed => "closed",
        PullState::Merged => "merged",
    }
}

/// What a stack has at a commit, to follow the stack's name.
pub fn stack_state(state: &StackState) -> &'static str {
    match state {
        StackState::Planned => "is planned",
        StackState::PartlyPlanned => "is only partly planned",
        StackState::Failed => "failed to plan",
        StackState::Awaited => "has no plan",
        StackState::NotNeeded => "needs no plan",
    }
}

/// How a stack stands on its branch.
pub fn pending(stack: &Stack) -> Badge {
    let (tone, text) = match (stack.state, stack.latest.as_ref().map(|latest| latest.verdict)) {
        (StackState::Failed, _) | (_, None) => ("danger", "The plan failed"),
        (_, Some(Verdict::Danger)) => ("danger", "Dangerous changes"),
        (StackState::PartlyPlanned, _) => ("warning", "Partly planned"),
        (_, Some(Verdict::Warning)) => ("warning", "Changes with warnings"),
        (StackState::Awaited, _) => ("waiting", "Waiting for a plan"),
        (_, Some(Verdict::Ok)) => ("ok", "Changes to apply"),
        (_, Some(Verdict::NoChanges)) => ("no-changes", "Up to date"),
    };
    Badge { tone, text: text.into() }
}

/// Such as `2 added, 1 altered`.
pub fn differences(comparison: &Comparison) -> String {
    let kinds = [
        (Status::Added, "added"),
        (Status::Altered, "altered"),
        (Status::Dropped, "dropped"),
        (Status::Hidden, "with hidden values that may differ"),
    ];
    let counts = kinds.iter().map(|(status, word)| (comparison.count(*status), word)).filter(|(count, _)| *count > 0);
    let mut parts: Vec<String> = counts.map(|(count, word)| format!("{count} {word}")).collect();
    let outputs: usize = comparison.stacks.iter().map(|stack| stack.outputs.len()).sum();
    parts.extend((outputs > 0).then(|| format!("{} changed", counted(outputs, "output"))));
    match parts.is_empty() {
        true if !comparison.is_complete() => "no difference so far".into(),
        true => "the same objects change in the same way".into(),
        false => parts.join(", "),
    }
}

/// An error's message, which is a clause, as a sentence.
pub fn sentence(clause: &str) -> String {
    let mut characters = clause.trim_end_matches('.').chars();
    let first = characters.next().filter(|_| !clause.starts_with("kubeplan"));
    first.map_or_else(|| format!("{clause}."), |first| format!("{}{}.", first.to_uppercase(), characters.as_str()))
}

/// A style, which is also an icon's name, and the words that go with it.
#[derive(Clone)]
pub struct Badge {
    pub tone: &'static str,
    pub text: String,
}

/// What is left to look at, in a few words.
pub fn verdict(totals: &Totals) -> Badge {
    let open = [(totals.dangers, "danger"), (totals.warnings, "warning")];
    let open: Vec<_> = open.iter().filter(|(count, _)| *count > 0).map(|(count, noun)| counted(count, noun)).collect();
    let (tone, text) = match totals {
        Totals { verdict: None, .. } => ("waiting", "No plan yet".into()),
        Totals { dangers: 1.., .. } => ("danger", open.join(", ")),
        Totals { warnings: 1.., .. } => ("warning", open.join(", ")),
        // The configuration ignores or lowers the finding, and the apply fails all the same.
        Totals { acknowledged: 0, effects, .. } if effects.contains_key(&Effect::Fails) => {
            ("danger", "The apply will fail".into())
        }
        Totals { has_unseen_objects: true, .. } => ("note", "Helm charts not looked at".into()),
        Totals { acknowledged: 1.., .. } => ("ok", format!("{} acknowledged", counted(totals.acknowledged, "finding"))),
        _ if totals.changed_stacks.is_empty() => ("no-changes", "No changes".into()),
        _ => ("ok", "No warnings".into()),
    };
    Badge { tone, text }
}

/// The verdict, unless the check has graver or more pressing news.
pub fn status(attention: &Attention, check: &str, totals: &Totals) -> Badge {
    match attention {
        Attention::Blocked if totals.dangers + totals.warnings == 0 => Badge { tone: "danger", text: check.into() },
        Attention::Waiting => Badge { tone: "waiting", text: check.into() },
        Attention::Clear if totals.verdict.is_none() => Badge { tone: "no-changes", text: check.into() },
        _ => verdict(totals),
    }
}

/// For a row of a list, which has no other place to say that the check fails.
pub fn listed(PullStatus { attention, check, failed_stacks, totals, .. }: &PullStatus) -> Badge {
    match attention {
        Attention::Blocked if totals.dangers == 0 || !failed_stacks.is_empty() => {
            Badge { tone: "danger", text: format!("Check fails: {check}") }
        }
        _ => status(attention, check, totals),
    }
}
