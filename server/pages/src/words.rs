//! The words that pages use for effects and times.

use std::borrow::Borrow;

use chrono::{DateTime, Utc};
use kubeplan_engine::render::{Tally, describe_actions, printable};
use kubeplan_engine::report::{Change, Drift, Effect, Route, counted};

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

pub fn drifted(drift: &Drift) -> String {
    let title = if drift.object.kind.is_some() { drift.object.to_string() } else { drift.address.clone() };
    printable(&if drift.deleted { format!("{title} (deleted)") } else { title }).into_owned()
}

/// Where the dashboard explains a rule. A team's own policy is listed with its repository.
pub fn rule_url(rule: &str, repository: Option<&str>) -> String {
    match repository.filter(|_| rule.starts_with("policy/")) {
        Some(repository) => format!("/rules?repo={repository}#{rule}"),
        None => format!("/rules#{rule}"),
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
