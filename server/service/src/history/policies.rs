//! Lists each repository's own policies, with how often each has fired.

use kubeplan_engine::policy::{PolicySummary, TeamPolicies};
use sqlx::PgPool;

use super::statistics;
use crate::db::configs;
use crate::db::repositories::Repository;
use crate::error::{Result, blocking};
use crate::team_config;

pub const DAYS: u64 = 90;
/// Each takes its queries, and the compiling of its policies.
const MOST_REPOSITORIES: usize = 10;

pub struct OwnPolicies {
    pub repository: Repository,
    pub policies: Vec<OwnPolicy>,
    /// Sentences on the policies that cannot be run.
    pub errors: Vec<String>,
}

pub struct OwnPolicy {
    pub summary: PolicySummary,
    pub is_enforced: bool,
    /// In the last [`DAYS`] days.
    pub findings: usize,
}

/// The policies of the default branch's configuration, and those that only CI's `--policy` has run.
pub async fn of_repositories(db: &PgPool, mut repositories: Vec<Repository>) -> Result<Vec<OwnPolicies>> {
    if repositories.len() > 1 {
        let with_policies = configs::repositories_with_policies(db).await?;
        repositories.retain(|repository| with_policies.contains(&repository.id));
    }
    let mut all = Vec::new();
    for repository in repositories.into_iter().take(MOST_REPOSITORIES) {
        let branch = repository.default_branch.as_deref().unwrap_or_default();
        let cached = configs::get(db, repository.id, branch).await?;
        let config = team_config::effective(cached.as_ref()).with_policies(db, repository.id, branch).await?.config;
        let counts = statistics::activity(db, &repository, DAYS).await?.rules;
        let (policies, errors) = blocking(move || {
            let team = TeamPolicies::read(&config);
            let mut summaries = team.summaries();
            for count in counts.iter().filter(|count| count.rule.starts_with("policy/")) {
                if summaries.iter().all(|summary| summary.rule != count.rule) {
                    summaries.push(PolicySummary {
                        rule: count.rule.clone(),
                        severity: count.severity,
                        messages: Vec::new(),
                    });
                }
            }
            let own = |summary: PolicySummary| OwnPolicy {
                is_enforced: config.enforces(&summary.rule),
                findings: counts.iter().find(|count| count.rule == summary.rule).map_or(0, |count| count.findings),
                summary,
            };
            Ok((
                summaries.into_iter().map(own).collect::<Vec<_>>(),
                team.errors().map(str::to_owned).collect::<Vec<_>>(),
            ))
        })
        .await?;
        if !policies.is_empty() || !errors.is_empty() {
            all.push(OwnPolicies { repository, policies, errors });
        }
    }
    Ok(all)
}
