//! Single plans under the team's configuration and acknowledgements, apart from the other plans of their commit.

use std::collections::HashMap;

use kubeplan_engine::check::{self, Acknowledgement, ReviewedFinding, ReviewedStack, RuleFinding};
use kubeplan_engine::report::Verdict;
use kubeplan_engine::{Config, Report};
use sqlx::{PgExecutor, PgPool};
use uuid::Uuid;

use crate::db::plans::Plan;
use crate::db::pulls::{self, Pull};
use crate::db::repositories::Repository;
use crate::db::{acknowledgements, change_summaries, reports};
use crate::error::{Result, blocking};

pub struct StackReview {
    pub plan: Plan,
    pub verdict: Verdict,
    /// With the team's severities, without those that it ignores, worst first.
    pub findings: Vec<ReviewedFinding>,
}

impl StackReview {
    fn new(plan: Plan, ReviewedStack { verdict, findings }: ReviewedStack) -> Self {
        StackReview { plan, verdict, findings }
    }

    pub(super) fn zip(plans: Vec<Plan>, reviewed: impl IntoIterator<Item = ReviewedStack>) -> Vec<Self> {
        plans.into_iter().zip(reviewed).map(|(plan, reviewed)| StackReview::new(plan, reviewed)).collect()
    }
}

/// Reviews each plan by itself, in the order given.
pub async fn review_plans(
    db: impl PgExecutor<'_>,
    config: &Config,
    plans: Vec<Plan>,
    acknowledgements: &[Acknowledgement],
) -> Result<Vec<StackReview>> {
    let stacks = with_findings(db, &plans).await?;
    Ok(StackReview::zip(plans, stacks.into_iter().map(|stack| stack.review(config, acknowledgements))))
}

/// The plans as the engine's `check` takes them.
pub(super) async fn with_findings(db: impl PgExecutor<'_>, plans: &[Plan]) -> Result<Vec<check::Stack>> {
    let ids: Vec<Uuid> = plans.iter().map(|plan| plan.id).collect();
    let mut by_plan: HashMap<Uuid, Vec<RuleFinding>> = HashMap::new();
    for stored in reports::findings(db, &ids).await? {
        by_plan.entry(stored.plan_id).or_default().push(stored.raised);
    }
    Ok(plans.iter().map(|plan| as_stack(plan, by_plan.remove(&plan.id).unwrap_or_default())).collect())
}

pub(super) fn as_stack(plan: &Plan, findings: Vec<RuleFinding>) -> check::Stack {
    let Plan { has_changes, errored, partial, is_sole, .. } = *plan;
    check::Stack {
        name: plan.stack.clone(),
        plan_id: plan.id.as_u128(),
        has_changes,
        errored,
        partial,
        is_sole,
        findings,
    }
}

/// The pull request that a plan belongs to, and the configuration that applies to the plan.
pub struct PlanContext {
    pub pull: Option<Pull>,
    pub config: Config,
}

impl PlanContext {
    pub async fn of(pool: &PgPool, repository: &Repository, plan: &Plan) -> Result<Self> {
        let pull = match plan.pull_id {
            Some(id) => Some(pulls::get(pool, id).await?),
            None => None,
        };
        let base = pull.as_ref().and_then(|pull| pull.base_branch.as_deref()).or(plan.merge_queue_base());
        Ok(PlanContext { config: super::config(pool, repository, base).await?.config, pull })
    }

    /// With `change_id`, only the findings of that change are read.
    pub async fn review(&self, pool: &PgPool, plan: Plan, change_id: Option<&str>) -> Result<StackReview> {
        let stored = match change_id {
            Some(id) => change_summaries::findings(pool, &[(plan.id, id)]).await?,
            None => reports::findings(pool, &[plan.id]).await?,
        };
        let acknowledgements = match &self.pull {
            Some(pull) => acknowledgements::active(pool, pull).await?,
            None => Vec::new(),
        };
        let stack = as_stack(&plan, stored.into_iter().map(|stored| stored.raised).collect());
        Ok(StackReview::new(plan, stack.review(&self.config, &acknowledgements)))
    }
}

/// A plan's whole Report, with the team's severities and ignores applied.
pub async fn report(pool: &PgPool, repository: &Repository, plan: &Plan) -> Result<Report> {
    let config = PlanContext::of(pool, repository, plan).await?.config;
    let (encoded, stack) = (reports::whole(pool, plan.id).await?, plan.stack.clone());
    blocking(move || {
        let mut report = encoded.decode()?;
        config.apply(&mut report, &stack);
        Ok(report)
    })
    .await
}
