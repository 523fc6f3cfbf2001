//! A commit's plans as a team reads them: with its configuration and acknowledgements applied.
//!
//! Nothing here calls GitHub or reads a plan's changes, so pages and jobs can both afford it.

mod files;
mod merge_group;
mod outcome;
mod summary;

use std::collections::{BTreeSet, HashMap};

use kubeplan_engine::report::{Finding, ObjectName, Severity, Verdict, code};
use kubeplan_engine::{Config, Report};
use sqlx::{PgExecutor, PgPool};
use uuid::Uuid;

pub use outcome::Conclusion;
pub use summary::Detail;

use crate::db::acknowledgements::{self, Acknowledgement};
use crate::db::announcements::{self, Announcement, Scope};
use crate::db::plans::{self, Plan};
use crate::db::pulls::{self, Pull};
use crate::db::repositories::Repository;
use crate::db::{self, reports};
use crate::error::{Result, blocking};
use crate::mirror::{self, CONFIG_PATH};
use crate::names;

pub struct Review {
    pub commit: String,
    pub config: Config,
    /// The latest plan of each stack, by name.
    pub stacks: Vec<StackReview>,
    /// Each stack's latest plan among earlier pushes.
    pub earlier: Vec<Plan>,
    /// Expected, and not here yet.
    pub waiting: Vec<String>,
    /// CI says that these failed before they had a plan.
    pub failed: Vec<String>,
    /// Whether the configuration or CI has said what to expect, be it nothing.
    pub is_informed: bool,
    /// What is wrong with the configuration, as prose.
    pub config_problem: Option<String>,
    /// Once merged, it would drop all that the team has configured.
    pub proposes_broken_config: bool,
}

pub struct StackReview {
    pub plan: Plan,
    pub verdict: Verdict,
    /// With the team's severities, without those that it ignores, worst first.
    pub findings: Vec<ReviewedFinding>,
}

pub struct ReviewedFinding {
    pub finding: Finding,
    pub object: Option<ObjectName>,
    /// Its change has hidden values, so an acknowledgement holds for this plan only.
    pub hides: bool,
    pub acknowledgement: Option<Acknowledgement>,
}

/// The cached configuration of a branch, or of the default branch; the defaults, and why, where it is broken.
pub async fn config(
    db: impl PgExecutor<'_>,
    repository: &Repository,
    branch: Option<&str>,
) -> Result<(Config, Option<String>)> {
    let Some(branch) = branch.or(repository.default_branch.as_deref()) else { return Ok((Config::default(), None)) };
    Ok(mirror::config_in_force(db::configs::get(db, repository.id, branch).await?.as_ref()))
}

/// A plan's whole Report, with the team's severities and ignores applied.
pub async fn report(pool: &PgPool, repository: &Repository, plan: &Plan) -> Result<Report> {
    let base = match (plan.pull_id, &plan.branch) {
        (Some(id), _) => pulls::get(pool, id).await?.base_branch,
        (None, branch) => branch.as_deref().and_then(names::merge_queue_entry).map(|(base, _)| base.to_owned()),
    };
    let (config, _) = config(pool, repository, base.as_deref()).await?;
    let (encoded, stack) = (reports::whole(pool, plan.id).await?, plan.stack.clone());
    blocking(move || {
        let mut report = encoded.decode()?;
        config.apply(&mut report, &stack);
        Ok(report)
    })
    .await
}

/// Whose announcements count for a pull request.
pub fn pull_scopes(pull: &Pull) -> Vec<Scope<'_>> {
    let own_branch = pull.head_branch.as_deref().map(Scope::Branch);
    [Scope::Everyone, Scope::Pull(pull.number)].into_iter().chain(own_branch).collect()
}

pub fn branch_scopes(branch: &str) -> Vec<Scope<'_>> {
    vec![Scope::Everyone, Scope::Branch(branch)]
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

impl StackReview {
    pub fn judged(config: &Config, plan: Plan, stored: Vec<reports::StoredFinding>) -> Self {
        let judge_finding = |reports::StoredFinding { finding, object, hides, .. }| {
            let severity = config.severity(&finding, object.as_ref(), &plan.stack)?;
            let checklist = finding.checklist && severity == Severity::Note;
            let finding = Finding { severity, checklist, ..finding };
            Some(ReviewedFinding { finding, object, hides, acknowledgement: None })
        };
        let mut findings: Vec<_> = stored.into_iter().filter_map(judge_finding).collect();
        findings.sort_by_key(|reviewed| (reviewed.finding.checklist, std::cmp::Reverse(reviewed.finding.severity)));
        let counted = findings.iter().map(|reviewed| &reviewed.finding).filter(|finding| !finding.checklist);
        let verdict = Verdict::of(plan.has_changes || plan.errored, counted.map(|finding| finding.severity));
        StackReview { plan, verdict, findings }
    }

    /// Applies those of a pull request's standing acknowledgements that hold for this plan.
    pub fn acknowledge(&mut self, config: &Config, pull: &Pull, standing: &[Acknowledgement]) {
        for reviewed in &mut self.findings {
            let holds = |given: &&Acknowledgement| {
                let is_by_author = given.user_id.is_some() && given.user_id == pull.author_id;
                given.stack == self.plan.stack
                    && given.finding_id == reviewed.finding.id
                    && (!reviewed.hides || given.plan_id == Some(self.plan.id))
                    && (config.lets_author_acknowledge() || !is_by_author)
            };
            reviewed.acknowledgement = standing.iter().find(holds).cloned();
        }
    }
}

impl Review {
    /// A pull request at one of its commits, usually `pull.head_sha`.
    pub async fn of_pull(pool: &PgPool, repository: &Repository, pull: &Pull, commit: &str) -> Result<Self> {
        // The pool would spend a round trip on taking each statement's connection back.
        let mut db = pool.acquire().await?;
        let (config, base_error) = config(&mut *db, repository, pull.base_branch.as_deref()).await?;
        let latest = plans::of_pull(&mut *db, pull.id, commit).await?;
        let mut stacks = judge(&mut *db, &config, latest).await?;
        let standing = acknowledgements::standing(&mut *db, pull.id).await?;
        stacks.iter_mut().for_each(|stack| stack.acknowledge(&config, pull, &standing));

        let announced = announcements::of(&mut *db, repository.id, commit, &pull_scopes(pull)).await?;
        let earlier = plans::before(&mut *db, pull.id, commit).await?;
        let files = db::pull_files::get(&mut *db, pull, commit).await?;
        let paths = files.as_ref().filter(|files| files.complete).map(|files| files.paths.as_slice());
        let configured = config.expected_stacks(paths);
        let is_configured = configured.is_some();
        let expected: Vec<String> = if let Some(configured) = configured {
            configured
        } else if announced.is_empty() {
            // With nothing else to go by, CI is taken to plan what it planned for the last push.
            let of_last_push = earlier.iter().filter(|plan| plan.commit_sha == earlier[0].commit_sha);
            of_last_push.map(|plan| plan.stack.clone()).collect()
        } else {
            Vec::new()
        };

        let mut review = Review::new(commit, config, stacks, expected, announced);
        review.earlier = earlier;
        review.is_informed |= is_configured || files::need_no_plan(&mut *db, repository, paths).await?;
        let proposed_error = files.and_then(|files| files.config_error);
        review.proposes_broken_config = proposed_error.is_some();
        review.config_problem = match proposed_error {
            Some(why) => Some(format!("`{CONFIG_PATH}` in this pull request has a mistake: {}.", code(why))),
            None => base_error.map(|why| {
                format!("`{CONFIG_PATH}` on the base branch has a mistake, so the defaults apply: {}.", code(why))
            }),
        };
        Ok(review)
    }

    fn new(
        commit: &str,
        config: Config,
        stacks: Vec<StackReview>,
        expected: Vec<String>,
        announced: Vec<Announcement>,
    ) -> Self {
        let is_informed = !announced.is_empty();
        let failed: BTreeSet<String> = announced.iter().flat_map(|said| said.failed.clone()).collect();
        let mut waiting: BTreeSet<String> =
            announced.into_iter().flat_map(|said| said.expected).chain(expected).collect();
        waiting.retain(|name| !failed.contains(name) && !stacks.iter().any(|stack| stack.plan.stack == *name));
        Review {
            commit: commit.to_owned(),
            config,
            stacks,
            earlier: Vec::new(),
            waiting: waiting.into_iter().collect(),
            failed: failed.into_iter().collect(),
            is_informed,
            config_problem: None,
            proposes_broken_config: false,
        }
    }

    /// The worst of its stacks'. Absent while there is no plan.
    pub fn verdict(&self) -> Option<Verdict> {
        self.stacks.iter().map(|stack| stack.verdict).max()
    }

    pub fn findings(&self) -> impl Iterator<Item = (&StackReview, &ReviewedFinding)> {
        self.stacks.iter().flat_map(|stack| stack.findings.iter().map(move |finding| (stack, finding)))
    }
}
