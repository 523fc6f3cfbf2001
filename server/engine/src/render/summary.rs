//! The short phrases that describe one change, or count many, such as `pods roll` and `2 replaced`.

use std::collections::BTreeMap;
use std::fmt;

use crate::report::{Apply, ApplyStatus, Change, Effect, Route, counted};

/// How many changes have each effect. Displays as `1 fails, 2 replaced`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tally(pub BTreeMap<Effect, usize>);

impl FromIterator<Effect> for Tally {
    fn from_iter<Effects: IntoIterator<Item = Effect>>(effects: Effects) -> Self {
        let mut tally = Tally::default();
        effects.into_iter().for_each(|effect| *tally.0.entry(effect).or_default() += 1);
        tally
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |(effect, count): (&Effect, &usize)| {
            let words = match (effect, count) {
                (Effect::Fails, 1) => "fails",
                (Effect::Fails, _) => "fail",
                (Effect::Rollout, 1) => "rolls out",
                (Effect::Rollout, _) => "roll out",
                (Effect::Delete, _) => "deleted",
                (Effect::Replace, _) => "replaced",
                (Effect::Unknown, _) => "with unknown effect",
                (Effect::Update, _) => "updated",
                (Effect::Create, _) => "created",
                (Effect::None, _) => "without effect",
            };
            format!("{count} {words}")
        };
        out.write_str(&self.0.iter().map(count).collect::<Vec<_>>().join(", "))
    }
}

/// What the cluster will do, such as `pods roll`.
pub fn describe_effect(change: &Change) -> &'static str {
    match change.effect {
        Effect::Fails if change.reaches_cluster => "changed, but the apply fails",
        Effect::Fails => "fails at apply",
        Effect::Delete => "deleted",
        Effect::Replace => "replaced",
        Effect::Unknown if change.route == Route::HelmRelease => "upgraded, with unknown effects",
        Effect::Unknown => "effect unknown",
        Effect::Rollout => "pods roll",
        Effect::Update => "updated in place",
        Effect::Create => "created",
        Effect::None => "stays as it is",
    }
}

/// Such as `pods roll, 2 fields`.
pub fn describe_change(change: &Change) -> String {
    match change.fields.len() {
        0 => describe_effect(change).to_owned(),
        1 => format!("{}, 1 field", describe_effect(change)),
        count => format!("{}, {count} fields", describe_effect(change)),
    }
}

/// What Terraform says, such as `delete, then create`.
pub fn describe_actions(change: &Change) -> String {
    change.actions.join(", then ")
}

/// Such as `applied, 3 resources`, or `1 failed, 2 already changed, 1 never reached`.
pub fn describe_apply(apply: &Apply) -> String {
    let words = [
        (ApplyStatus::Failed, "failed"),
        (ApplyStatus::Unfinished, "not finished"),
        (ApplyStatus::Applied, "already changed"),
        (ApplyStatus::NotReached, "never reached"),
    ];
    let counts = words.iter().map(|(status, words)| (apply.with_status(*status).count(), words));
    let parts: Vec<_> =
        counts.filter(|(count, _)| *count > 0).map(|(count, words)| format!("{count} {words}")).collect();
    match (apply.succeeded, apply.resources.len()) {
        (true, 0) => "applied, with no resource to change".into(),
        (true, count) => format!("applied, {}", counted(count, "resource")),
        (false, 0) => "failed".into(),
        (false, _) => parts.join(", "),
    }
}
