//! Records who approved what when a pull request's check passes.
//!
//! A review is worked out anew from today's configuration each time that it is read. An approval is not: once the pull
//! request is merged, the approval stays what it was, and `kubeplan verify` compares with its plans.

use chrono::TimeDelta;
use kubeplan_engine::check::{Conclusion, ReviewedFinding};
use sqlx::PgPool;

use super::{Review, StackReview};
use crate::db::approvals::{self, Accepted, Approval, ApprovedChange, ApprovedStack, Record};
use crate::db::pulls::{Pull, PullState};
use crate::db::repositories::Repository;
use crate::db::{change_summaries, plans};
use crate::error::Result;

const MOST_CHANGES_NAMED: usize = 1000;

/// `review` is of the pull request's head. Returns the approval that now holds, or else the title of the check.
pub async fn record(
    pool: &PgPool,
    repository: &Repository,
    pull: &Pull,
    review: &Review,
) -> Result<Result<Approval, String>> {
    let stored = approvals::current(pool, pull.id).await?;
    let has_stored = stored.is_some();
    let at_head = stored.filter(|approval| approval.commit_sha == pull.head_sha);
    let at_merge;
    let review = match (pull.merged_at, pull.state) {
        (_, PullState::Merged) if let Some(approval) = at_head => return Ok(Ok(approval)),
        (_, PullState::Closed) => return Ok(Err("The pull request was closed without a merge".into())),
        // Nobody reviewed a plan that came after the merge. An acknowledgement that came after it does count.
        (Some(merged_at), _) => {
            // GitHub's times are in whole seconds.
            let up_to = plans::last_sequence_at(pool, pull.id, merged_at + TimeDelta::seconds(1)).await?;
            at_merge = Review::of_pull_up_to(pool, repository, pull, &pull.head_sha, Some(up_to)).await?;
            &at_merge
        }
        (None, _) => review,
    };
    if review.outcome.conclusion != Conclusion::Success {
        if has_stored {
            approvals::lapse(pool, pull.id).await?;
        }
        return Ok(Err(review.outcome.title.clone()));
    }
    let acknowledgements: Vec<Accepted> = review.findings().filter_map(accepted).collect();
    let plan_ids: Vec<_> = review.stacks.iter().map(|stack| stack.plan.id).collect();
    let is_unchanged = |Approval { record, .. }: &Approval| {
        record.acknowledgements == acknowledgements && record.stacks.iter().map(|stack| &stack.plan_id).eq(&plan_ids)
    };
    if let Some(approval) = at_head.filter(is_unchanged) {
        return Ok(Ok(approval));
    }
    let mut summaries = change_summaries::of_plans(pool, &plan_ids).await?;
    let stack = |StackReview { plan, .. }: &StackReview| {
        let mut all = summaries.remove(&plan.id).unwrap_or_default();
        all.sort_by_key(|summary| summary.effect);
        let changes = all.iter().take(MOST_CHANGES_NAMED);
        let changes =
            changes.map(|one| ApprovedChange { address: one.address.clone(), title: one.title(), effect: one.effect });
        ApprovedStack {
            name: plan.stack.clone(),
            plan_id: plan.id,
            change_count: all.len(),
            changes: changes.collect(),
        }
    };
    let record = Record { stacks: review.stacks.iter().map(stack).collect(), acknowledgements };
    let mut transaction = pool.begin().await?;
    approvals::replace(&mut transaction, pull.id, &pull.head_sha, &record).await?;
    transaction.commit().await?;
    Ok(Ok(Approval { commit_sha: pull.head_sha.clone(), record, reviewers: None, passed_at: chrono::Utc::now() }))
}

fn accepted((stack, reviewed): (&StackReview, &ReviewedFinding)) -> Option<Accepted> {
    let given = reviewed.acknowledgement.as_ref()?;
    Some(Accepted {
        stack: stack.plan.stack.clone(),
        finding_id: reviewed.finding.id.clone(),
        rule: reviewed.finding.rule.clone(),
        by: given.user_login.clone(),
        reason: given.reason.clone(),
        at: given.created_at.into(),
    })
}
