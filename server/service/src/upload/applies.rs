//! Stores what CI reports after a merge: the result of `kubeplan verify`, and what the apply did.

use std::collections::HashMap;

use kubeplan_engine::report::{Apply, Effect, Severity, Verification};
use uuid::Uuid;

use super::merge::{self, Deployment};
use super::repository::{self, RepositoryRef};
use crate::auth::caller::Caller;
use crate::db::applies::{self, Key, Prediction, Predictions};
use crate::db::pulls::{self, Pull, PullState};
use crate::db::repositories::Repository;
use crate::db::{self, approvals, change_summaries, plans, reports, verifications};
use crate::error::Result;
use crate::queue::{self, Job};
use crate::review::{self, Review};
use crate::state::State;

/// Permission to report on one commit and stack.
pub struct Reporter {
    pub repository: Repository,
    pub deployment: Deployment,
    pub pull: Option<Pull>,
    pub sent_by: String,
}

impl Reporter {
    pub async fn authorize(
        state: &State,
        caller: &Caller,
        reference: RepositoryRef,
        deployment: Deployment,
    ) -> Result<Self> {
        let known = repository::find(state, caller, &reference).await?;
        let repository = super::store::repository(&mut *state.db.acquire().await?, &known, &reference).await?;
        let deployment = deployment.bound_to(caller, &repository)?;
        let pull = merge::find_pull(state, &repository, &deployment).await?;
        Ok(Reporter { repository, deployment, pull, sent_by: caller.describe() })
    }

    fn key(&self) -> Key<'_> {
        let Deployment { commit, stack, .. } = &self.deployment;
        let branch = self.deployment.around(&self.repository, self.pull.as_ref()).base;
        Key { repository_id: self.repository.id, commit, branch, stack, sent_by: &self.sent_by }
    }

    /// Without a GitHub App, a job that names both a pull request and a branch is the only news of the merge.
    async fn note_merge(&mut self, state: &State) -> Result<()> {
        let is_merged = self.repository.installation().is_none() && self.deployment.branch.is_some();
        if let Some(pull) = self.pull.as_mut().filter(|pull| is_merged && pull.state == PullState::Open) {
            *pull = pulls::note_merge(&state.db, pull.id, Some(&self.deployment.commit)).await?;
            let review = Review::of_pull(&state.db, &self.repository, pull, &pull.head_sha).await?;
            review::approval::record(&state.db, &self.repository, pull, &review).await?.ok();
        }
        Ok(())
    }

    pub async fn store_verification(&mut self, state: &State, verification: &Verification) -> Result<()> {
        self.note_merge(state).await?;
        Ok(verifications::insert(&state.db, &self.key(), self.pull.as_ref().map(|pull| pull.id), verification).await?)
    }

    /// Returns whether the apply is new, and not a repeat of the request.
    pub async fn store_apply(&mut self, state: &State, apply: &Apply) -> Result<bool> {
        self.note_merge(state).await?;
        let (key, around) = (self.key(), self.deployment.around(&self.repository, self.pull.as_ref()));
        let mut reviewed: Vec<(i64, Option<Uuid>)> = Vec::new();
        if let Some(pull) = &self.pull {
            let plan_id = self.reviewed_plan(state, pull).await?;
            // A pull request that has nothing to do with this stack needs no word of it.
            if plan_id.is_some() || !apply.resources.is_empty() || !apply.succeeded {
                reviewed.push((pull.id, plan_id));
            }
        }
        // Before a stack's first report, nobody knows which merges were applied.
        if applies::has_any(&state.db, &key).await? {
            let waiting = approvals::waiting(&state.db, &around).await?;
            reviewed.extend(waiting.into_iter().map(|merged| (merged.pull_id, Some(merged.plan_id))));
        }
        let predictions = predictions(state, &reviewed).await?;
        let pull_ids: Vec<i64> = reviewed.iter().map(|(pull_id, _)| *pull_id).collect();

        let mut transaction = state.db.begin().await?;
        db::lock(&mut *transaction, &format!("apply:{}:{}", key.repository_id, key.stack)).await?;
        if applies::repeated(&mut *transaction, &key, apply).await?.is_some() {
            return Ok(false);
        }
        applies::insert(&mut transaction, &key, apply, around.time, &pull_ids, &predictions).await?;
        for pull_id in pull_ids.into_iter().filter(|_| self.repository.installation().is_some()) {
            queue::enqueue(&mut *transaction, Job::Applies { pull_id }).await?;
        }
        transaction.commit().await?;
        Ok(true)
    }

    /// The stack's approved plan, or else its last one, if that plan has changes.
    async fn reviewed_plan(&self, state: &State, pull: &Pull) -> Result<Option<Uuid>> {
        let stack = &self.deployment.stack;
        let approved =
            approvals::current(&state.db, pull.id).await?.into_iter().flat_map(|approval| approval.record.stacks);
        if let Some(approved) = approved.into_iter().find(|approved| approved.name == *stack) {
            return Ok((approved.change_count > 0).then_some(approved.plan_id));
        }
        let latest = plans::of_pull(&state.db, pull, &pull.head_sha, None).await?.current;
        Ok(latest.into_iter().find(|plan| plan.stack == *stack && plan.has_changes).map(|plan| plan.id))
    }
}

/// What the reviews said of each resource. `reviewed` has each pull request's id and plan, and the first plan that has a
/// resource counts.
async fn predictions(state: &State, reviewed: &[(i64, Option<Uuid>)]) -> Result<Predictions> {
    let plan_ids: Vec<Uuid> = reviewed.iter().filter_map(|(_, plan_id)| *plan_id).collect();
    let mut summaries = change_summaries::of_plans(&state.db, &plan_ids).await?;
    let findings = reports::findings(&state.db, &plan_ids).await?;
    let warned: std::collections::HashSet<_> = (findings.iter())
        .filter(|stored| {
            stored.raised.finding.severity > Severity::Note && stored.raised.finding.headline().0.contains(" fail")
        })
        .filter_map(|stored| Some((stored.plan_id, stored.raised.finding.change.as_deref()?)))
        .collect();
    let mut all = Predictions::new();
    for (pull_id, plan_id) in reviewed.iter().rev().filter_map(|(pull_id, plan_id)| Some((*pull_id, (*plan_id)?))) {
        // A release and its objects share one address.
        let mut own: HashMap<String, Prediction> = HashMap::new();
        for summary in summaries.remove(&plan_id).unwrap_or_default() {
            let prediction = match summary.effect {
                Effect::Fails => Prediction::Fails,
                _ if warned.contains(&(plan_id, summary.id.as_str())) => Prediction::MayFail,
                Effect::Unknown => Prediction::Unknown,
                _ => Prediction::Succeeds,
            };
            own.entry(summary.address).and_modify(|worst| *worst = prediction.max(*worst)).or_insert(prediction);
        }
        all.extend(own.into_iter().map(|(address, prediction)| (address, (prediction, pull_id))));
    }
    Ok(all)
}
