//! What one push adds to the plan of another, drops from it and alters in it.

use std::collections::{BTreeSet, HashMap, HashSet};

use kubeplan_engine::report::{Effect, Finding};
use serde::Serialize;
use sqlx::PgPool;
use uuid::Uuid;

use crate::db::change_summaries::{self, Outline, Placed};
use crate::db::pulls::Pull;
use crate::db::repositories::Repository;
use crate::error::Result;
use crate::review::{Review, StackReview};

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub from: String,
    pub to: String,
    pub stacks: Vec<StackComparison>,
}

#[derive(Debug, Default, Serialize)]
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

#[derive(Debug, Serialize)]
pub struct Difference {
    pub status: Status,
    /// As `to` has it; as `from` had it, where it is dropped.
    pub change: Outline,
    /// Its effect in `from`, where that is another.
    pub previous_effect: Option<Effect>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Added,
    Altered,
    Dropped,
    /// It looks the same, but has hidden values, which may differ.
    Hidden,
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
    let mut outlines: HashMap<Uuid, Vec<Outline>> = HashMap::new();
    for Placed { plan_id, outline } in change_summaries::of_plans(pool, &plan_ids).await? {
        outlines.entry(plan_id).or_default().push(outline);
    }
    let compare = |name: &String| {
        let [old, new] = [from, to].map(|review| review.stacks.iter().find(|stack| stack.plan.stack == *name));
        let changes = |stack: Option<&StackReview>| stack.and_then(|stack| outlines.get(&stack.plan.id));
        let incomplete = new
            .map_or(to.expectation.waiting.contains(name) || to.expectation.failed.contains(name), |new| {
                new.plan.errored
            });
        let mut compared = StackComparison {
            stack: name.clone(),
            from_plan: old.map(|old| old.plan.id),
            to_plan: new.map(|new| new.plan.id),
            incomplete,
            new_findings: only_in(new, old),
            resolved_findings: if incomplete { Vec::new() } else { only_in(old, new) },
            ..StackComparison::default()
        };
        compared.pair(changes(old).map_or(&[], Vec::as_slice), changes(new).map_or(&[], Vec::as_slice));
        compared
    };
    let names: BTreeSet<&String> = all().map(|stack| &stack.plan.stack).collect();
    Ok(Comparison {
        from: from.commit.clone(),
        to: to.commit.clone(),
        stacks: names.into_iter().map(compare).collect(),
    })
}

impl StackComparison {
    fn pair(&mut self, old: &[Outline], new: &[Outline]) {
        let mut unmatched: HashMap<&str, &Outline> = old.iter().map(|change| (change.id.as_str(), change)).collect();
        for change in new {
            let before = unmatched.remove(change.id.as_str());
            let status = match before {
                None => Status::Added,
                Some(before) if before.digest != change.digest => Status::Altered,
                Some(_) if change.hides && self.from_plan != self.to_plan => Status::Hidden,
                Some(_) => {
                    self.same += 1;
                    continue;
                }
            };
            let previous_effect = before.map(|before| before.effect).filter(|effect| *effect != change.effect);
            self.differences.push(Difference { status, change: change.clone(), previous_effect });
        }
        let dropped = old.iter().filter(|change| !self.incomplete && unmatched.contains_key(change.id.as_str()));
        let dropped =
            dropped.map(|change| Difference { status: Status::Dropped, change: change.clone(), previous_effect: None });
        self.differences.extend(dropped);
        self.differences.sort_by_key(|difference| (difference.status, difference.change.effect));
    }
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
