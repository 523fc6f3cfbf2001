//! Stores announcements. In an announcement, CI says which stacks a commit has and which of them failed to plan.

use chrono::{DateTime, Utc};
use kubeplan_engine::check::Announcement;
use sqlx::PgExecutor;

use super::Result;

/// Which pull request or branch an announcement is about.
#[derive(Debug, Clone, Copy)]
pub enum Scope<'a> {
    Everyone,
    Pull(i32),
    Branch(&'a str),
}

impl Scope<'_> {
    pub(super) fn key(&self) -> String {
        match self {
            Scope::Everyone => String::new(),
            Scope::Pull(number) => format!("pull/{number}"),
            Scope::Branch(name) => format!("branch/{name}"),
        }
    }
}

/// Which of the things that CI has said count for one pull request or merge queue entry.
pub struct ScopeFilter<'a> {
    pub repository_id: i64,
    pub commit: &'a str,
    pub scopes: Vec<Scope<'a>>,
    /// What was said earlier was said about the merge into another base.
    pub since: Option<DateTime<Utc>>,
}

/// Selects the rows of a table that an [`ScopeFilter`] lets through.
macro_rules! select_in_scope {
    ($select:literal, $filter:expr) => {
        sqlx::query_as(concat!(
            $select,
            " where repository_id = $1 and commit_sha = $2 and scope = any($3)
              and created_at >= coalesce($4, '-infinity')"
        ))
        .bind($filter.repository_id)
        .bind($filter.commit)
        .bind($filter.keys())
        .bind($filter.since)
    };
}
pub(super) use select_in_scope;

impl ScopeFilter<'_> {
    pub(super) fn keys(&self) -> Vec<String> {
        self.scopes.iter().map(Scope::key).collect()
    }
}

fn announcement((expected, failed, is_complete): (Vec<String>, Vec<String>, bool)) -> Announcement {
    Announcement { expected, failed, is_complete }
}

/// Adds to what was said before, since the jobs of a matrix each speak for themselves. Returns the sum.
pub async fn add(
    db: impl PgExecutor<'_>,
    repository_id: i64,
    commit: &str,
    scope: Scope<'_>,
    new: &Announcement,
) -> Result<Announcement> {
    sqlx::query_as(
        "insert into announcements as said (repository_id, commit_sha, scope, expected, failed, is_complete, created_at)
         values ($1, $2, $3, array(select distinct unnest($4 || $5) order by 1), array(select distinct unnest($5) order by 1),
                 $6, clock_timestamp())
         on conflict (repository_id, commit_sha, scope) do update set
             expected = array(select distinct unnest(said.expected || excluded.expected) order by 1),
             failed = array(select distinct unnest(said.failed || excluded.failed) order by 1),
             is_complete = said.is_complete or $6, created_at = excluded.created_at
         returning expected, failed, is_complete",
    )
    .bind(repository_id)
    .bind(commit)
    .bind(scope.key())
    .bind(&new.expected)
    .bind(&new.failed)
    .bind(new.is_complete)
    .fetch_one(db)
    .await
.map(announcement)
}

pub async fn of(db: impl PgExecutor<'_>, filter: &ScopeFilter<'_>) -> Result<Vec<Announcement>> {
    let query = select_in_scope!("select expected, failed, is_complete from announcements", filter);
    Ok(query.fetch_all(db).await?.into_iter().map(announcement).collect())
}

/// The stack has a plan after all.
pub async fn clear_failure(db: impl PgExecutor<'_>, filter: &ScopeFilter<'_>, stack: &str) -> Result<()> {
    let query = sqlx::query(
        "update announcements set failed = array_remove(failed, $4)
         where repository_id = $1 and commit_sha = $2 and scope = any($3) and $4 = any(failed)",
    );
    query.bind(filter.repository_id).bind(filter.commit).bind(filter.keys()).bind(stack).execute(db).await.map(drop)
}
