//! Compares two pushes of a pull request: which planned changes and findings are new, different or gone.

use std::collections::{BTreeSet, HashSet};

use kubeplan_engine::report::Finding;
use sqlx::PgPool;
use uuid::Uuid;

use crate::db::change_summaries;
use crate::db::pulls::Pull;
use crate::db::repositories::Repository;
use crate::error::Result;
use crate::review::differences::{self, Difference, Status};
use crate::review::{Review, StackReview};

#[derive(Debug)]
pub struct Comparison {
    pub from: String,
    pub to: String,
    pub stacks: Vec<StackComparison>,
}

#[derive(Debug)]
pub struct StackComparison {
    pub stack: String,
    /// Absent where that push has no plan of the stack.
    pub from_plan: Option<Uuid>,
    pub to_plan: Option<Uuid>,
    /// The plan of `to` is awaited or has failed, so what it lacks is not counted as dropped.
    pub incomplete: bool,
    pub differences: Vec<Difference>,
    /// How many changes both plans have alike.
    pub same: usize,
    pub new_findings: Vec<Finding>,
    pub resolved_findings: Vec<Finding>,
}

impl Comparison {
    pub fn same(&self) -> usize {
        self.stacks.iter().map(|stack| stack.same).sum()
    }

    pub fn status(&self, stack: &str, change_id: &str) -> Option<Status> {
        let differences = &self.stacks.iter().find(|compared| compared.stack == stack)?.differences;
        differences.iter().find(|found| found.change.id == change_id).map(|found| found.status)
    }

    pub fn count(&self, status: Status) -> usize {
        self.stacks.iter().flat_map(|stack| &stack.differences).filter(|found| found.status == status).count()
    }
}

/// Both are whole SHAs of the pull request's pushes: see `timeline::find`.
pub async fn between(pool: &PgPool, repository: &Repository, pull: &Pull, from: &str, to: &str) -> Result<Comparison> {
    let earlier = Review::of_pull(pool, repository, pull, from).await?;
    of_reviews(pool, &earlier, &Review::of_pull(pool, repository, pull, to).await?).await
}

pub async fn of_reviews(pool: &PgPool, from: &Review, to: &Review) -> Result<Comparison> {
    let all = || from.stacks.iter().chain(&to.stacks);
    let plan_ids: Vec<Uuid> = all().map(|stack| stack.plan.id).collect();
    let summaries = change_summaries::of_plans(pool, &plan_ids).await?;
    let compare = |name: &String| {
        let [old, new] = [from, to].map(|review| review.stacks.iter().find(|stack| stack.plan.stack == *name));
        let incomplete = new
            .map_or(to.expectation.waiting.contains(name) || to.expectation.failed.contains(name), |new| {
                new.plan.errored
            });
        let (from_plan, to_plan) = (old.map(|old| old.plan.id), new.map(|new| new.plan.id));
        let (mut differences, same) = differences::between(&summaries, from_plan, to_plan);
        differences.retain(|found| !incomplete || found.status != Status::Dropped);
        StackComparison {
            stack: name.clone(),
            from_plan,
            to_plan,
            incomplete,
            differences,
            same,
            new_findings: only_in(new, old),
            resolved_findings: if incomplete { Vec::new() } else { only_in(old, new) },
        }
    };
    let names: BTreeSet<&String> = all().map(|stack| &stack.plan.stack).collect();
    Ok(Comparison {
        from: from.commit.clone(),
        to: to.commit.clone(),
        stacks: names.into_iter().map(compare).collect(),
    })
}

/// A finding's id follows its object's diff, and its details may too. One that still says the same of the same object
/// has neither come nor gone.
fn only_in(own: Option<&StackReview>, other: Option<&StackReview>) -> Vec<Finding> {
    fn findings(stack: Option<&StackReview>) -> impl Iterator<Item = &Finding> {
        let all = stack.into_iter().flat_map(|stack| &stack.findings);
        all.map(|reviewed| &reviewed.finding).filter(|finding| !finding.checklist)
    }
    fn gist(finding: &Finding) -> impl Eq + std::hash::Hash {
        (&finding.change, &finding.rule, finding.severity, finding.headline().0)
    }
    let said: HashSet<_> = findings(other).map(gist).collect();
    findings(own).filter(|finding| !said.contains(&gist(finding))).cloned().collect()
}
