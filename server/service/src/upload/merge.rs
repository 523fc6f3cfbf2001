//! Finds the pull request that brought a commit, and the approved plans that `kubeplan verify` compares a plan with.

use chrono::Utc;
use kubeplan_engine::report::code;
use kubeplan_engine::verify::Merge;
use uuid::Uuid;

use crate::auth::caller::Caller;
use crate::base::names::short_commit;
use crate::db::approvals::{self, Approval, Around, MergedPlan};
use crate::db::pulls::{self, Pull};
use crate::db::repositories::Repository;
use crate::db::{merge_groups, plans};
use crate::error::{Error, Result};
use crate::queue::{self, Job};
use crate::review::{self, Review};
use crate::state::State;
use crate::sync;

/// The commit and the stack that a job applies.
pub struct Deployment {
    pub commit: String,
    pub stack: String,
    /// The branch that the commit is on. Absent where a pull request is applied before its merge.
    pub branch: Option<String>,
    /// Given where CI knows the pull request.
    pub pull: Option<i32>,
}

impl Deployment {
    /// A job of GitHub Actions speaks for its own branch or pull request, and a job on the default branch for any.
    pub fn bound_to(mut self, caller: &Caller, repository: &Repository) -> Result<Self> {
        let Caller::Actions(claims) = caller else { return Ok(self) };
        let is_allowed = match (claims.pull(), claims.branch()) {
            (Some(own), _) => *self.pull.get_or_insert(own) == own,
            (_, Some(own)) if repository.default_branch.as_deref() == Some(own) => true,
            (_, Some(own)) => self.branch.get_or_insert_with(|| own.to_owned()) == own,
            // A tag.
            _ => true,
        };
        is_allowed.then_some(self).ok_or_else(|| {
            Error::Forbidden(format!("a token for {} cannot speak for another branch or pull request", claims.git_ref))
        })
    }

    /// The merges into its branch, around its own.
    pub fn around<'a>(&'a self, repository: &'a Repository, own: Option<&'a Pull>) -> Around<'a> {
        let own_base = own.and_then(|pull| pull.base_branch.as_deref());
        Around {
            repository_id: repository.id,
            base: own_base.or(self.branch.as_deref()).or(repository.default_branch.as_deref()),
            stack: &self.stack,
            time: own.and_then(|pull| pull.merged_at).unwrap_or_else(Utc::now),
            except_pull_id: own.map(|pull| pull.id),
        }
    }
}

/// GitHub is asked only if no webhook has told of the merge yet.
pub async fn find_pull(state: &State, repository: &Repository, deployment: &Deployment) -> Result<Option<Pull>> {
    let Deployment { commit, branch, pull: number, .. } = deployment;
    let base = branch.as_deref().or(repository.default_branch.as_deref());
    let stored = match number {
        Some(number) => match pulls::by_number(&state.db, repository.id, *number).await? {
            Some(pull) => Some(pulls::reopen_if_aged_out(&state.db, pull).await?),
            None => None,
        },
        None => pulls::merged_as(&state.db, repository.id, commit, base).await?,
    };
    let api = match state.api(repository).await? {
        Some(api) if stored.as_ref().is_none_or(|pull| pull.merged_at.is_none()) => api,
        _ => return Ok(stored),
    };
    let asked_at = Utc::now();
    let seen = match number {
        Some(number) => state.with_breaker(api.pull(*number)).await?,
        None => {
            let listed = state.with_breaker(api.pulls_with(commit)).await?.into_iter();
            let merged =
                listed.filter(|seen| seen.merged_at.is_some() && base.is_none_or(|base| seen.base.branch == base));
            merged.max_by_key(|seen| (seen.merge_commit_sha.as_ref() == Some(commit), seen.merged_at))
        }
    };
    let Some(seen) = seen.filter(|seen| seen.base.repo.as_ref().map(|base| base.id) == repository.github_id) else {
        return Ok(None);
    };
    let mut transaction = state.db.begin().await?;
    let pull = pulls::record(&mut transaction, repository.id, &sync::pull::description(&seen, asked_at)).await?;
    queue::enqueue(&mut *transaction, Job::Pull { id: pull.id }).await?;
    transaction.commit().await?;
    Ok(Some(pull))
}

pub struct ApprovedPlans {
    pub pull: Option<Pull>,
    pub approval: Option<Approval>,
    /// Why the commit has no approved plan of its own, as prose.
    pub refusal: Option<String>,
    /// Newest first: each plan, its pull request's number, and when that was merged.
    pub plans: Vec<(Uuid, i32, Merge)>,
}

pub async fn approved_plans(state: &State, repository: &Repository, deployment: &Deployment) -> Result<ApprovedPlans> {
    let (db, Deployment { commit, stack, .. }) = (&state.db, deployment);
    let pull = find_pull(state, repository, deployment).await?;
    let around = deployment.around(repository, pull.as_ref());
    let as_merge = |merge| move |found: MergedPlan| (found.plan_id, found.number, merge);
    let mut plans: Vec<_> = approvals::later(db, &around).await?.into_iter().map(as_merge(Merge::Later)).collect();
    let waiting = approvals::waiting(db, &around).await?;

    let (mut approval, mut refusal) = (None, None);
    if let Some(pull) = &pull {
        let (number, review) = (pull.number, Review::of_pull(db, repository, pull, &pull.head_sha).await?);
        // A queue that plans again has planned this very commit.
        let of_queue = merge_groups::passed_plan(db, repository.id, commit, stack).await?;
        plans.extend(of_queue.map(|plan_id| (plan_id, number, Merge::Own)));
        match review::approval::record(db, repository, pull, &review).await? {
            Err(title) => refusal = Some(format!("The check of pull request #{number} did not pass: {title}.")),
            Ok(passed) => {
                match passed.record.stacks.iter().find(|approved| approved.name == *stack) {
                    Some(own) if plans::get(db, own.plan_id).await?.is_some() => {
                        plans.push((own.plan_id, number, if of_queue.is_some() { Merge::Earlier } else { Merge::Own }));
                    }
                    Some(_) => refusal = Some(format!("The approved plan of pull request #{number} has been deleted.")),
                    None if waiting.is_empty() => refusal = Some(no_such_stack(number, stack, &passed)),
                    None => {}
                }
                approval = Some(passed);
            }
        }
        refusal = refusal.filter(|_| of_queue.is_none());
    } else {
        let remedy = match repository.installation() {
            Some(_) => "Make the change in a pull request.",
            None => "The server has no GitHub App for this repository, so pass the pull request's number as `--pull`.",
        };
        refusal = Some(format!(
            "No merged pull request is known to have brought commit {}. {remedy}",
            code(short_commit(commit))
        ));
    }
    plans.extend(waiting.into_iter().map(as_merge(Merge::Earlier)));
    Ok(ApprovedPlans { pull, approval, refusal, plans })
}

fn no_such_stack(number: i32, stack: &str, approval: &Approval) -> String {
    let names: Vec<String> = approval.record.stacks.iter().take(10).map(|approved| code(&approved.name)).collect();
    let others = if names.is_empty() { String::new() } else { format!(" It has plans of {}.", names.join(", ")) };
    format!("Pull request #{number} passed without a plan of the stack {}.{others}", code(stack))
}
