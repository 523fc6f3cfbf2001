//! What a push of a pull request has for each stack. The review and every page of history read it from here.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use kubeplan_engine::check::{self, Expectation, Expected, Inputs};
use sqlx::{PgConnection, PgExecutor};

use super::{config, files, plan, pull_scopes};
use crate::db::announcements::{self, Scope};
use crate::db::plans::{self, CommitPlans, Plan};
use crate::db::pull_files::{self, PullFiles};
use crate::db::pulls::Pull;
use crate::db::repositories::{self, Repository};
use crate::db::{branch_plans, workflow_runs};
use crate::error::Result;
use crate::team_config::EffectiveConfig;

/// How far a stack was planned at one commit.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StackState {
    Planned,
    /// The plan leaves resources out, through `-target` or a deferral.
    PartlyPlanned,
    /// The plan has errors, or CI failed before it had one.
    Failed,
    /// A plan is expected, and has not come.
    Awaited,
    /// No plan has come, and nothing says that one will.
    NotNeeded,
}

impl StackState {
    pub fn of_plan(plan: &Plan) -> Self {
        match plan {
            Plan { errored: true, .. } => StackState::Failed,
            Plan { partial: true, .. } => StackState::PartlyPlanned,
            _ => StackState::Planned,
        }
    }

    /// Whether a change that the stack's plan lacks is known not to happen.
    pub fn is_known(self) -> bool {
        matches!(self, StackState::Planned | StackState::NotNeeded)
    }
}

/// By name, the stacks that a push has or expects, and those that an earlier push planned.
#[derive(Debug)]
pub struct StackStates(pub BTreeMap<String, StackState>);

impl StackStates {
    pub(super) fn new<'a>(current: impl Iterator<Item = &'a Plan>, earlier: &[Plan], expected: &Expectation) -> Self {
        let mut states = BTreeMap::new();
        states.extend(earlier.iter().map(|plan| (plan.stack.clone(), StackState::NotNeeded)));
        states.extend(expected.waiting.iter().map(|name| (name.clone(), StackState::Awaited)));
        states.extend(current.map(|plan| (plan.stack.clone(), StackState::of_plan(plan))));
        states.extend(expected.failed.iter().map(|name| (name.clone(), StackState::Failed)));
        StackStates(states)
    }

    pub fn of(&self, stack: &str) -> StackState {
        self.0.get(stack).copied().unwrap_or(StackState::NotNeeded)
    }

    pub fn names_in(&self, wanted: StackState) -> Vec<String> {
        self.0.iter().filter(|(_, state)| **state == wanted).map(|(name, _)| name.clone()).collect()
    }
}

/// A push's plans, and all that says which others it should have.
pub struct PushPlans {
    /// The latest plan of each stack, by name.
    pub current: Vec<Plan>,
    /// Plans of this commit that do not count, since the pull request has moved to another base.
    pub for_other_base: Vec<Plan>,
    /// Each stack's latest plan among earlier pushes.
    pub earlier: Vec<Plan>,
    pub effective: Arc<EffectiveConfig>,
    pub(super) files: Option<PullFiles>,
    pub(super) expected: Expected,
}

impl PushPlans {
    /// One for each of these commits of a repository's pull requests. More of them take no more queries.
    pub async fn load(db: &mut PgConnection, repository: &Repository, pushes: &[(&Pull, &str)]) -> Result<Vec<Self>> {
        Self::load_up_to(db, repository, pushes, None).await
    }

    /// One for the head of each.
    pub async fn of_heads(db: &mut PgConnection, repository: &Repository, pulls: &[Pull]) -> Result<Vec<Self>> {
        let heads: Vec<_> = pulls.iter().map(|pull| (pull, pull.head_sha.as_str())).collect();
        Self::load(db, repository, &heads).await
    }

    /// With `up_to`, plans with a later sequence number are left out.
    pub(super) async fn load_up_to(
        db: &mut PgConnection,
        repository: &Repository,
        pushes: &[(&Pull, &str)],
        up_to: Option<i64>,
    ) -> Result<Vec<Self>> {
        if pushes.is_empty() {
            return Ok(Vec::new());
        }
        let mut configs = HashMap::new();
        for base in pushes.iter().map(|(pull, _)| pull.base_branch.as_deref()) {
            if let Entry::Vacant(place) = configs.entry(base) {
                place.insert(Arc::new(config(&mut *db, repository, base).await?));
            }
        }
        let planned = plans::of_pushes(&mut *db, pushes, up_to).await?;
        let earlier = plans::before(&mut *db, pushes).await?;
        let listed = pull_files::of_pushes(&mut *db, pushes).await?;
        let commits: Vec<&str> = pushes.iter().map(|(_, commit)| *commit).collect();
        let announced = announcements::at(&mut *db, repository.id, &commits).await?;
        // Only the App can ask GitHub whether a run has ended, so without the App no run counts.
        let run_uploads = match repository.installation() {
            Some(_) => workflow_runs::uploads_at(&mut *db, repository.id, &commits).await?,
            None => Vec::new(),
        };
        let branches: Vec<&str> = pushes.iter().filter_map(|(pull, _)| pull.head_branch.as_deref()).collect();
        let environments = environment_branches(&mut *db, repository, &branches).await?;
        let has_plans =
            planned.iter().any(|plans| !plans.is_empty()) || repositories::has_plans(&mut *db, repository.id).await?;

        let mut loaded = Vec::new();
        for (((&(pull, commit), plans), earlier), files) in pushes.iter().zip(planned).zip(earlier).zip(listed) {
            let (has_no_plan, CommitPlans { current, for_other_base }) = (plans.is_empty(), plans);
            let effective = configs[&pull.base_branch.as_deref()].clone();
            let paths = files.as_ref().filter(|files| files.complete).map(|files| files.paths.as_slice());
            let mut filter = pull_scopes(pull, commit);
            if pull.head_branch.as_ref().is_some_and(|branch| environments.contains(branch)) {
                filter.scopes.retain(|scope| !matches!(scope, Scope::Branch(_)));
            }
            let announced = filter.select(&announced);
            // Where both a push and its pull request start a run, only the runs whose plans count have a say.
            if !current.is_empty() && current.iter().all(|plan| plan.copied_from.is_none()) {
                filter.scopes = vec![Scope::Pull(pull.number)];
            }
            let expected = Expected {
                configured: effective.config.expected_stacks(paths),
                announced,
                planned_before: earlier.iter().chain(&for_other_base).map(|plan| plan.stack.clone()).collect(),
                run_uploads: filter.select(&run_uploads),
                needs_no_plan: has_no_plan && files::need_no_plan(paths, has_plans),
            };
            loaded.push(PushPlans { current, for_other_base, earlier, effective, files, expected });
        }
        Ok(loaded)
    }

    pub fn plan_of(&self, stack: &str) -> Option<&Plan> {
        self.current.iter().find(|plan| plan.stack == stack)
    }

    pub fn states(&self) -> StackStates {
        // What is awaited does not depend on any finding.
        let decision = check::decide(Inputs {
            config: &self.effective.config,
            is_config_broken: false,
            stacks: self.current.iter().map(|plan| plan::as_stack(plan, Vec::new())).collect(),
            acknowledgements: &[],
            expected: self.expected.clone(),
        });
        StackStates::new(self.current.iter(), &self.earlier, &decision.expectation)
    }
}

/// The default branch, and those of `branches` that pull requests are merged into. Each is planned for an environment
/// of its own, so what CI says about it does not count for a pull request from it.
pub(super) async fn environment_branches(
    db: impl PgExecutor<'_>,
    repository: &Repository,
    branches: &[&str],
) -> Result<Vec<String>> {
    let mut found = branch_plans::merged_into(db, repository.id, branches).await?;
    found.extend(repository.default_branch.clone());
    Ok(found)
}
