//! Compares two pushes of a pull request: which planned changes and findings are new, different or gone.

use std::collections::{BTreeSet, HashMap, HashSet};

use kubeplan_engine::report::{Field, Finding, Path, Shown};
use sqlx::PgPool;
use uuid::Uuid;

use crate::db::change_summaries;
use crate::db::pulls::Pull;
use crate::db::repositories::Repository;
use crate::error::Result;
use crate::review::differences::{self, Difference, Status};
use crate::review::{Review, StackReview, StackState};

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
    /// Unless a push's state is known, what its plan lacks is counted neither as added nor as dropped.
    pub from_state: StackState,
    pub to_state: StackState,
    pub differences: Vec<Difference>,
    /// The outputs that differ, from what one push plans to what the other does.
    pub outputs: Vec<Field>,
    /// How many changes both plans have alike.
    pub same: usize,
    pub new_findings: Vec<Finding>,
    pub resolved_findings: Vec<Finding>,
}

impl Comparison {
    /// Whether both pushes are known to have all their changes.
    pub fn is_complete(&self) -> bool {
        self.stacks.iter().all(|stack| stack.from_state.is_known() && stack.to_state.is_known())
    }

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
    let envelopes = change_summaries::envelopes(pool, &plan_ids).await?;
    let outputs: HashMap<Uuid, Vec<Field>> =
        plan_ids.iter().copied().zip(envelopes.into_iter().map(|envelope| envelope.outputs)).collect();
    let states = [from, to].map(Review::states);
    let compare = |name: &String| {
        let [old, new] = [from, to].map(|review| review.stacks.iter().find(|stack| stack.plan.stack == *name));
        let [from_state, to_state] = states.each_ref().map(|states| states.of(name));
        let (from_plan, to_plan) = (old.map(|old| old.plan.id), new.map(|new| new.plan.id));
        let (mut differences, same) = differences::between(&summaries, from_plan, to_plan);
        let is_unsure = |found: &mut Difference| match found.status {
            Status::Added => !from_state.is_known(),
            Status::Dropped => !to_state.is_known(),
            Status::Altered | Status::Hidden => false,
        };
        let unsure: HashSet<String> = differences.extract_if(.., is_unsure).map(|found| found.change.id).collect();
        let mut new_findings = only_in(new, old);
        new_findings.retain(|finding| finding.change.as_ref().is_none_or(|id| !unsure.contains(id)));

        let [earlier, later] =
            [from_plan, to_plan].map(|id| id.and_then(|id| outputs.get(&id)).map_or(&[][..], Vec::as_slice));
        let [in_earlier, in_later] = [earlier, later].map(by_path);
        let mut outputs = planned_values(earlier, later);
        outputs.retain(|Field { path, .. }| {
            (from_state.is_known() || in_earlier.contains_key(&key(path)))
                && (to_state.is_known() || in_later.contains_key(&key(path)))
        });
        StackComparison {
            stack: name.clone(),
            from_plan,
            to_plan,
            from_state,
            to_state,
            differences,
            outputs,
            same,
            new_findings,
            resolved_findings: if to_state.is_known() { only_in(old, new) } else { Vec::new() },
        }
    };
    let missing = states.iter().flat_map(|states| &states.0).filter(|(_, state)| !state.is_known());
    let names: BTreeSet<&String> = all().map(|stack| &stack.plan.stack).chain(missing.map(|(name, _)| name)).collect();
    Ok(Comparison {
        from: from.commit.clone(),
        to: to.commit.clone(),
        stacks: names.into_iter().map(compare).collect(),
    })
}

/// The fields that two plans leave with different values, each from the earlier plan's value to the later one's. A plan
/// that does not change a field leaves it as the other plan found it.
pub fn planned_values(earlier: &[Field], later: &[Field]) -> Vec<Field> {
    let from_to = |field: &Field, before: &Option<Shown>, after: &Option<Shown>| {
        let (path, before, after) = (field.path.clone(), before.clone(), after.clone());
        (before != after).then(|| Field { path, before, after, ..Field::default() })
    };
    let [in_earlier, in_later] = [earlier, later].map(by_path);
    let planned = later.iter().filter_map(|new| match in_earlier.get(&key(&new.path)) {
        Some(old) => from_to(new, &old.after, &new.after),
        None => Some(new.clone()),
    });
    let reverted = earlier.iter().filter(|old| !in_later.contains_key(&key(&old.path)));
    planned.chain(reverted.filter_map(|old| from_to(old, &old.after, &old.before))).collect()
}

fn by_path(fields: &[Field]) -> HashMap<String, &Field> {
    fields.iter().map(|field| (key(&field.path), field)).collect()
}

/// A path can hold values, which have no hash.
fn key(path: &Path) -> String {
    serde_json::to_string(path).expect("a path's maps have strings for keys")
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
