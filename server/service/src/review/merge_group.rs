//! Loads the review of a merge group, which is an entry in GitHub's merge queue.

use kubeplan_engine::check::{self, Completeness, Expected, Inputs};
use sqlx::PgPool;

use super::plan::with_findings;
use super::{Review, StackReview, branch_scopes, config, run_uploads};
use crate::db::merge_groups::{self, MergeGroup};
use crate::db::repositories::Repository;
use crate::db::{announcements, plans, pulls};
use crate::error::Result;

impl Review {
    /// Without plans of its own it has the review of its pull request.
    pub async fn of_merge_group(pool: &PgPool, repository: &Repository, group: &MergeGroup) -> Result<Self> {
        let effective = config(pool, repository, Some(&group.base_branch)).await?;
        let plans = plans::of_branch(pool, repository.id, &group.head_branch, &group.head_sha).await?;
        let filter = branch_scopes(repository.id, &group.head_branch, &group.head_sha);
        let announced = announcements::of(pool, &filter).await?;
        let is_planned = effective.config.replans_merge_queue() || !plans.is_empty() || !announced.is_empty();

        let mut own = Review::of_queued_pull(pool, repository, group).await?;
        if let Some(own) = own.take_if(|_| !is_planned) {
            return Ok(own);
        }
        let mut acknowledgements = Vec::new();
        // The entry holds the pull requests ahead of it too, and what was accepted in each stays accepted.
        for queued in merge_groups::queued(pool, repository.id).await? {
            if queued.base_branch == group.base_branch
                && let Some(accepted) = Review::of_queued_pull(pool, repository, &queued).await?
            {
                acknowledgements
                    .extend(accepted.findings().filter_map(|(_, reviewed)| reviewed.acknowledgement.clone()));
            }
        }
        acknowledgements.reverse();
        let own_stacks = own.as_ref().map(Review::stack_names);
        let expected = Expected {
            run_uploads: run_uploads(pool, repository, &filter).await?,
            configured: effective.config.expected_stacks(None).map(|all| own_stacks.clone().unwrap_or(all)),
            announced,
            needs_no_plan: own_stacks.as_ref().is_some_and(Vec::is_empty)
                && own.as_ref().is_some_and(|own| own.expectation.completeness == Completeness::Complete),
            planned_before: own_stacks.unwrap_or_default(),
        };
        let fails_on_config = own.as_ref().map_or(effective.lacks_good_version(), |own| own.fails_on_config);
        let decision = check::decide(Inputs {
            config: &effective.config,
            is_config_broken: fails_on_config,
            stacks: with_findings(pool, &plans).await?,
            acknowledgements: &acknowledgements,
            expected,
        });
        Ok(Review {
            commit: group.head_sha.clone(),
            expectation: decision.expectation,
            outcome: decision.outcome,
            config_problem: own.as_ref().map_or_else(|| effective.problem(), |own| own.config_problem.clone()),
            fails_on_config,
            changed_files: own.map(|own| own.changed_files).unwrap_or_default(),
            config: effective.config,
            stacks: StackReview::zip(plans, decision.stacks),
            earlier: Vec::new(),
            for_other_base: Vec::new(),
            is_of_merge_queue: true,
        })
    }

    /// Planned, awaited or failed.
    fn stack_names(&self) -> Vec<String> {
        let planned = self.stacks.iter().map(|stack| &stack.plan.stack);
        planned.chain(&self.expectation.waiting).chain(&self.expectation.failed).cloned().collect()
    }

    async fn of_queued_pull(pool: &PgPool, repository: &Repository, group: &MergeGroup) -> Result<Option<Self>> {
        let Some(number) = group.pull_number else { return Ok(None) };
        let Some(pull) = pulls::by_number(pool, repository.id, number).await? else { return Ok(None) };
        Review::of_pull(pool, repository, &pull, &pull.head_sha).await.map(Some)
    }
}
