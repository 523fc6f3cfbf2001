//! The part of a pull request's page that says who approved it, and what `verify` and the apply of each stack found.

use std::collections::BTreeMap;

use askama::Template;
use kubeplan_engine::render::{describe_apply, printable};
use kubeplan_engine::report::{ApplyStatus, Match};
use kubeplan_pages::card::{Outcome, anchor};
use kubeplan_pages::diff::Diff;
use sqlx::PgPool;

use super::view::wording;
use crate::db::approvals::{self, Approval};
use crate::db::pulls::{Pull, PullState};
use crate::db::{applies, verifications};
use crate::error::Result;

const MOST_LISTED: usize = 20;
const MOST_FIELDS: usize = 50;

#[derive(Template)]
#[template(path = "parts/aftermath.html")]
pub struct Aftermath {
    approval: Option<Approval>,
    merged_by: Option<String>,
    stacks: BTreeMap<String, Stack>,
}

#[derive(Default)]
struct Stack {
    verification: Option<verifications::Stored>,
    /// Each difference's sentence and diff.
    differences: Vec<(String, Option<Diff>)>,
    apply: Option<applies::Stored>,
}

impl Aftermath {
    /// `None` while the pull request is open and nothing has been verified or applied.
    pub async fn load(db: &PgPool, pull: &Pull) -> Result<Option<Self>> {
        let (approval, verifications, applies) = tokio::try_join!(
            approvals::current(db, pull.id),
            verifications::latest_of_pull(db, pull.id),
            applies::latest_of_pull(db, pull.id),
        )?;
        let mut stacks: BTreeMap<String, Stack> = BTreeMap::new();
        for stored in verifications {
            let stack = stacks.entry(stored.stack.clone()).or_default();
            let differences = stored.details.iter().flat_map(|details| &details.differences).take(MOST_LISTED);
            for (position, difference) in differences.enumerate() {
                let fields = &difference.fields[..difference.fields.len().min(MOST_FIELDS)];
                let diff = (!fields.is_empty())
                    .then(|| Diff::of_fields(&anchor(&stored.stack, &format!("-verify{position}")), fields));
                stack.differences.push((difference.message.clone(), diff));
            }
            stack.verification = Some(stored);
        }
        for stored in applies {
            let name = stored.stack.clone();
            stacks.entry(name).or_default().apply = Some(stored);
        }
        let approval = approval.filter(|approval| !approval.record.stacks.is_empty());
        if stacks.is_empty() && (pull.state != PullState::Merged || approval.is_none()) {
            return Ok(None);
        }
        let approved = approval.iter().flat_map(|approval| &approval.record.stacks);
        approved
            .filter(|stack| stack.change_count > 0)
            .for_each(|stack| _ = stacks.entry(stack.name.clone()).or_default());
        Ok(Some(Aftermath { approval, merged_by: pull.merged_by.clone(), stacks }))
    }
}

pub fn card_outcome(outcome: &applies::Outcome) -> Outcome {
    let is_miss = outcome.predicted.is_some_and(|predicted| predicted.is_wrong_about(outcome.result.status));
    Outcome { result: outcome.result.clone(), at: outcome.at, is_miss }
}
