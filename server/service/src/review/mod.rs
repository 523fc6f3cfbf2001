//! A commit's plans as a team reads them: with its configuration and acknowledgements applied.
//!
//! Nothing here calls GitHub or reads a plan's changes, so pages and jobs can both afford it.

pub mod acknowledge;
mod expectation;
mod files;
mod merge_group;
mod outcome;
mod summary;

use std::collections::HashMap;

use kubeplan_engine::report::{Finding, ObjectName, Severity, Verdict, code};
use kubeplan_engine::{Config, Report};
use sqlx::{PgExecutor, PgPool};
use uuid::Uuid;

pub use expectation::Completeness;
use expectation::{Expectation, Signs};
pub use outcome::Conclusion;
pub use summary::Detail;

use crate::base::names;
use crate::db::acknowledgements::{self, Acknowledgement, Seen};
use crate::db::announcements::{self, Audience, Scope};
use crate::db::plans::{self, Plan};
use crate::db::pulls::{self, Pull};
use crate::db::repositories::Repository;
use crate::db::{self, reports};
use crate::error::{Result, blocking};
use crate::team_config::{self, InForce};

pub struct Review {
    pub commit: String,
    pub config: Config,
    /// The latest plan of each stack, by name.
    pub stacks: Vec<StackReview>,
    /// Each stack's latest plan among earlier pushes.
    pub earlier: Vec<Plan>,
    /// Plans of this commit that do not count, since the pull request has moved to another base.
    pub for_other_base: Vec<Plan>,
    /// As far as GitHub lists them.
    pub changed_files: Vec<String>,
    pub expectation: Expectation,
    /// What is wrong with the configuration, as prose.
    pub config_problem: Option<String>,
    /// That problem fails the check: no good version can stand in, or the pull request itself brings the mistake.
    pub fails_on_config: bool,
    /// The plans are a merge queue's own, whose findings nobody can acknowledge.
    pub is_of_queue: bool,
}

pub struct StackReview {
    pub plan: Plan,
    pub verdict: Verdict,
    /// With the team's severities, without those that it ignores, worst first.
    pub findings: Vec<ReviewedFinding>,
}

pub struct ReviewedFinding {
    pub finding: Finding,
    /// Its severity before the team's configuration is applied.
    pub rule_severity: Severity,
    pub object: Option<ObjectName>,
    /// Its change has hidden values, so an acknowledgement holds for this plan only.
    pub hides: bool,
    pub acknowledgement: Option<Acknowledgement>,
}

/// The cached configuration of a branch, or of the default branch.
pub async fn config(db: impl PgExecutor<'_>, repository: &Repository, branch: Option<&str>) -> Result<InForce> {
    let Some(branch) = branch.or(repository.default_branch.as_deref()) else { return Ok(InForce::default()) };
    Ok(team_config::in_force(db::configs::get(db, repository.id, branch).await?.as_ref()))
}

/// A plan's whole Report, with the team's severities and ignores applied.
pub async fn report(pool: &PgPool, repository: &Repository, plan: &Plan) -> Result<Report> {
    let base = match (plan.pull_id, &plan.branch) {
        (Some(id), _) => pulls::get(pool, id).await?.base_branch,
        (None, branch) => branch.as_deref().and_then(names::merge_queue_entry).map(|(base, _)| base.to_owned()),
    };
    let config = config(pool, repository, base.as_deref()).await?.config;
    let (encoded, stack) = (reports::whole(pool, plan.id).await?, plan.stack.clone());
    blocking(move || {
        let mut report = encoded.decode()?;
        config.apply(&mut report, &stack);
        Ok(report)
    })
    .await
}

/// What CI said for the pull request itself, for its branch, or for whatever has the commit.
pub fn pull_audience<'a>(pull: &'a Pull, commit: &'a str) -> Audience<'a> {
    let own_branch = pull.head_branch.as_deref().map(Scope::Branch);
    Audience {
        repository_id: pull.repository_id,
        commit,
        scopes: [Scope::Everyone, Scope::Pull(pull.number)].into_iter().chain(own_branch).collect(),
        since: pull.retargeted_at.filter(|_| commit == pull.head_sha),
    }
}

/// The pull request's branch, if what CI says about that branch counts for the pull request. The default branch, and
/// any that pull requests are merged into, is planned for an environment of its own.
pub async fn own_branch<'a>(
    db: impl PgExecutor<'_>,
    repository: &Repository,
    pull: &'a Pull,
) -> Result<Option<&'a str>> {
    let branch = pull.head_branch.as_deref().filter(|branch| repository.default_branch.as_deref() != Some(branch));
    let Some(branch) = branch else { return Ok(None) };
    Ok((!db::branch_plans::is_merged_into(db, repository.id, branch).await?).then_some(branch))
}

pub fn branch_audience<'a>(repository_id: i64, branch: &'a str, commit: &'a str) -> Audience<'a> {
    Audience { repository_id, commit, scopes: vec![Scope::Everyone, Scope::Branch(branch)], since: None }
}

/// Judges plans by a configuration, in the order given. None of their findings is acknowledged yet.
pub async fn judge(db: impl PgExecutor<'_>, config: &Config, plans: Vec<Plan>) -> Result<Vec<StackReview>> {
    let ids: Vec<Uuid> = plans.iter().map(|plan| plan.id).collect();
    let mut by_plan: HashMap<Uuid, Vec<reports::StoredFinding>> = HashMap::new();
    for stored in reports::findings(db, &ids).await? {
        by_plan.entry(stored.plan_id).or_default().push(stored);
    }
    let judge_plan = |plan: Plan| {
        let stored = by_plan.remove(&plan.id).unwrap_or_default();
        StackReview::judged(config, plan, stored)
    };
    Ok(plans.into_iter().map(judge_plan).collect())
}

impl ReviewedFinding {
    pub fn as_seen_in(&self, plan: &Plan) -> Seen {
        Seen { plan_id: Some(plan.id), rule_severity: self.rule_severity, shown_severity: Some(self.finding.severity) }
    }

    /// Whether a person who saw a finding with this id has seen this one, which is in `plan`. An id stands for the
    /// rule, the object and the diff as shown, but not for the severity or for what is hidden.
    pub fn is_covered_by(&self, seen: &Seen, plan: &Plan) -> bool {
        self.rule_severity <= seen.rule_severity
            && seen.shown_severity.is_none_or(|shown| self.finding.severity <= shown)
            && (!self.hides || seen.plan_id == Some(plan.id))
    }
}

impl StackReview {
    pub fn judged(config: &Config, plan: Plan, stored: Vec<reports::StoredFinding>) -> Self {
        let judge_finding = |reports::StoredFinding { finding, object, hides, .. }| {
            let severity = config.severity(&finding, object.as_ref(), &plan.stack)?;
            let checklist = finding.checklist && severity == Severity::Note;
            let rule_severity = finding.severity;
            let finding = Finding { severity, checklist, ..finding };
            Some(ReviewedFinding { finding, rule_severity, object, hides, acknowledgement: None })
        };
        let mut findings: Vec<_> = stored.into_iter().filter_map(judge_finding).collect();
        findings.sort_by_key(|reviewed| (reviewed.finding.checklist, std::cmp::Reverse(reviewed.finding.severity)));
        let is_incomplete = plan.errored || plan.partial;
        let verdict = Verdict::of(plan.has_changes, is_incomplete, findings.iter().map(|reviewed| &reviewed.finding));
        StackReview { plan, verdict, findings }
    }

    /// Applies those of a pull request's standing acknowledgements that hold for this plan.
    pub fn acknowledge(&mut self, config: &Config, pull: &Pull, standing: &[Acknowledgement]) {
        for reviewed in &mut self.findings {
            let holds = |given: &&Acknowledgement| {
                let is_by_author = given.user_id.is_some() && given.user_id == pull.author_id;
                given.stack == self.plan.stack
                    && given.finding_id == reviewed.finding.id
                    && reviewed.is_covered_by(&given.seen, &self.plan)
                    && (config.lets_author_acknowledge() || !is_by_author)
            };
            reviewed.acknowledgement = standing.iter().find(holds).cloned();
        }
    }
}

impl Review {
    /// A pull request at one of its commits, usually `pull.head_sha`.
    pub async fn of_pull(pool: &PgPool, repository: &Repository, pull: &Pull, commit: &str) -> Result<Self> {
        Self::of_pull_up_to(pool, repository, pull, commit, None).await
    }

    /// The same without the plans that came after the one with this sequence number.
    pub async fn of_pull_up_to(
        pool: &PgPool,
        repository: &Repository,
        pull: &Pull,
        commit: &str,
        up_to: Option<i64>,
    ) -> Result<Self> {
        // The pool would spend a round trip on taking each statement's connection back.
        let mut db = pool.acquire().await?;
        let in_force = config(&mut *db, repository, pull.base_branch.as_deref()).await?;
        let plans::OfCommit { counting, for_other_base } = plans::of_pull(&mut *db, pull, commit, up_to).await?;
        let mut stacks = judge(&mut *db, &in_force.config, counting).await?;
        let standing = acknowledgements::standing(&mut *db, pull.id).await?;
        stacks.iter_mut().for_each(|stack| stack.acknowledge(&in_force.config, pull, &standing));

        let earlier = plans::before(&mut *db, pull.id, commit).await?;
        let files = db::pull_files::get(&mut *db, pull, commit).await?;
        let paths = files.as_ref().filter(|files| files.complete).map(|files| files.paths.as_slice());
        let mut audience = pull_audience(pull, commit);
        if own_branch(&mut *db, repository, pull).await?.is_none() {
            audience.scopes.retain(|scope| !matches!(scope, Scope::Branch(_)));
        }
        let has_no_plan = stacks.is_empty() && for_other_base.is_empty();
        let signs = Signs {
            plans: stacks.iter().map(|stack| &stack.plan).collect(),
            configured: in_force.config.expected_stacks(paths),
            announced: announcements::of(&mut *db, &audience).await?,
            needs_no_plan: has_no_plan && files::need_no_plan(&mut *db, repository, paths).await?,
            planned_before: earlier.iter().chain(&for_other_base).map(|plan| plan.stack.clone()).collect(),
        };
        // Where both a push and its pull request start a run, only the runs whose plans count have a say.
        if !stacks.is_empty() && stacks.iter().all(|stack| stack.plan.copied_from.is_none()) {
            audience.scopes = vec![Scope::Pull(pull.number)];
        }
        let expectation = signs.expectation(&mut *db, repository, &audience).await?;

        let (changed_files, proposed_error) = files.map(|files| (files.paths, files.config_error)).unwrap_or_default();
        let changes_config = changed_files.iter().any(|path| path == Config::PATH || path == Config::MISNAMED_PATH);
        let (config_problem, fails_on_config) = match proposed_error {
            Some(why) => (Some(format!("`{}` in this pull request has a mistake: {}.", Config::PATH, code(why))), true),
            // The pull request that mends the file has to be able to pass.
            None => (in_force.problem(), in_force.lacks_good_version() && !changes_config),
        };
        Ok(Review {
            commit: commit.to_owned(),
            config: in_force.config,
            stacks,
            earlier,
            for_other_base,
            changed_files,
            expectation,
            config_problem,
            fails_on_config,
            is_of_queue: false,
        })
    }

    /// Says why the plans that this commit has do not count, as prose.
    pub fn base_notice(&self) -> Option<String> {
        let waits_for = |plan: &&Plan| self.expectation.waiting.contains(&plan.stack);
        let outdated = self.for_other_base.iter().find(waits_for)?;
        let how = match outdated.copied_from {
            Some(_) => "push, or run the branch's build again",
            None => "push, or close and reopen the pull request. A re-run plans the old merge",
        };
        let old_base = code(outdated.base_branch.as_ref()?);
        Some(format!(
            "This commit was planned for the base {old_base}, and the pull request now has another. Plan again: {how}."
        ))
    }

    /// The worst of its stacks'. Absent while there is no plan.
    pub fn verdict(&self) -> Option<Verdict> {
        self.stacks.iter().map(|stack| stack.verdict).max()
    }

    pub fn findings(&self) -> impl Iterator<Item = (&StackReview, &ReviewedFinding)> {
        self.stacks.iter().flat_map(|stack| stack.findings.iter().map(move |finding| (stack, finding)))
    }
}
