//! The review of a merge queue's entry.

use sqlx::PgPool;

use super::{Review, StackReview, branch_scopes, config, judge};
use crate::db::merge_groups::{self, MergeGroup};
use crate::db::repositories::Repository;
use crate::db::{announcements, plans, pulls};
use crate::error::Result;

impl Review {
    /// Without plans of its own it has the review of its pull request.
    pub async fn of_merge_group(pool: &PgPool, repository: &Repository, group: &MergeGroup) -> Result<Self> {
        let (config, _) = config(pool, repository, Some(&group.base_branch)).await?;
        let plans = plans::of_branch(pool, repository.id, &group.head_branch, &group.head_sha).await?;
        let announced =
            announcements::of(pool, repository.id, &group.head_sha, &branch_scopes(&group.head_branch)).await?;
        let is_planned = config.replans_merge_queue() || !plans.is_empty() || !announced.is_empty();

        let mut own = Review::of_queued_pull(pool, repository, group).await?;
        if let Some(own) = own.take_if(|_| !is_planned) {
            return Ok(own);
        }
        let mut stacks = judge(pool, &config, plans).await?;
        // The entry holds the pull requests ahead of it too, and what was accepted in each stays accepted.
        for queued in merge_groups::queued(pool, repository.id).await? {
            if queued.base_branch == group.base_branch
                && let Some(accepted) = Review::of_queued_pull(pool, repository, &queued).await?
            {
                stacks.iter_mut().for_each(|stack| accepted.lend_acknowledgements(stack));
            }
        }
        let expected = own.iter().flat_map(|own| &own.stacks).map(|stack| stack.plan.stack.clone()).collect();
        let mut review = Review::new(&group.head_sha, config, stacks, expected, announced);
        review.is_informed |= own.is_some_and(|own| own.is_informed);
        Ok(review)
    }

    async fn of_queued_pull(pool: &PgPool, repository: &Repository, group: &MergeGroup) -> Result<Option<Self>> {
        let Some(number) = group.pull_number else { return Ok(None) };
        let Some(pull) = pulls::by_number(pool, repository.id, number).await? else { return Ok(None) };
        Review::of_pull(pool, repository, &pull, &pull.head_sha).await.map(Some)
    }

    fn lend_acknowledgements(&self, to: &mut StackReview) {
        let same_stack = self.stacks.iter().filter(|stack| stack.plan.stack == to.plan.stack);
        for given in same_stack.flat_map(|stack| &stack.findings).filter_map(|own| own.acknowledgement.as_ref()) {
            let same_finding = to.findings.iter_mut().filter(|reviewed| reviewed.finding.id == given.finding_id);
            same_finding.for_each(|reviewed| reviewed.acknowledgement = Some(given.clone()));
        }
    }
}
