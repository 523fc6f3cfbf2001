//! The words that the dashboard uses for effects, verdicts, counts and times.

use std::borrow::Borrow;

use chrono::{DateTime, Utc};
use kubeplan_engine::render::{Tally, describe_actions, printable};
pub use kubeplan_engine::report::counted;
use kubeplan_engine::report::{Change, Drift, Effect, Route, Verdict};

use crate::db::pulls::PullState;
use crate::history::comparison::Comparison;
use crate::history::pull_status::{Attention, Totals};
use crate::review::differences::Status;

pub fn ago(time: &DateTime<Utc>) -> String {
    const UNITS: [(i64, &str); 5] = [(525_600, "year"), (43_200, "month"), (1440, "day"), (60, "hour"), (1, "minute")];
    let minutes = (Utc::now() - time).num_minutes();
    let unit = UNITS.iter().find(|(length, _)| minutes >= *length);
    unit.map_or_else(
        || "just now".into(),
        |(length, name)| format!("{} ago", counted((minutes / length) as usize, name)),
    )
}

/// Such as `2 replaced`.
pub fn tally(effect: &Effect, count: &usize) -> String {
    Tally([(*effect, *count)].into()).to_string()
}

pub fn effect(effect: impl Borrow<Effect>) -> &'static str {
    match effect.borrow() {
        Effect::Fails => "Fails",
        Effect::Delete => "Deleted",
        Effect::Replace => "Replaced",
        Effect::Unknown => "Effect unknown",
        Effect::Rollout => "Pods roll",
        Effect::Update => "Updated",
        Effect::Create => "Created",
        Effect::None => "No effect",
    }
}

pub fn terraform_says(change: &Change) -> String {
    match describe_actions(change).as_str() {
        "update" => "update in place".into(),
        "no-op" => "no change".into(),
        other => other.replace("delete", "destroy"),
    }
}

/// Ends the sentence "The cluster will".
pub fn cluster_will(change: &Change) -> &'static str {
    match change.effect {
        Effect::Fails if change.reaches_cluster => "take the change, but the apply fails",
        Effect::Fails => "not take the change: the apply fails",
        Effect::Delete => "delete it",
        Effect::Replace => "delete it and create it again",
        Effect::Unknown if change.route == Route::HelmRelease => "get an upgrade whose objects the plan does not show",
        Effect::Unknown => "change in a way that is known only after apply",
        Effect::Rollout => "update it and replace its pods",
        Effect::Update => "update it in place",
        Effect::Create => "create it",
        Effect::None => "keep it as it is",
    }
}

/// Which is also the name of its icon.
pub fn state(state: &PullState) -> &'static str {
    match state {
        PullState::Open => "open",
        PullState::Closed => "closed",
        PullState::Merged => "merged",
    }
}

/// The verdict of a branch's plan.
pub fn pending(verdict: &Verdict) -> &'static str {
    match verdict {
        Verdict::NoChanges => "Up to date",
        Verdict::Ok => "Changes to apply",
        Verdict::Warning => "Changes with warnings",
        Verdict::Danger => "Dangerous changes",
    }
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
    let parts: Vec<String> = counts.map(|(count, word)| format!("{count} {word}")).collect();
    match parts.is_empty() {
        true if comparison.stacks.iter().any(|stack| stack.incomplete) => "no difference so far".into(),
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

pub fn drifted(drift: &Drift) -> String {
    let title = if drift.object.kind.is_some() { drift.object.to_string() } else { drift.address.clone() };
    printable(&if drift.deleted { format!("{title} (deleted)") } else { title }).into_owned()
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

#[cfg(test)]
mod tests {
    use chrono::{TimeDelta, Utc};

    #[test]
    fn ages_are_told_in_their_largest_unit() {
        for (minutes, words) in
            [(-3, "just now"), (0, "just now"), (1, "1 minute ago"), (150, "2 hours ago"), (1440, "1 day ago")]
        {
            assert_eq!(super::ago(&(Utc::now() - TimeDelta::minutes(minutes))), words);
        }
    }
}
