//! Stores announcements. In an announcement, CI says which stacks a commit has and which of them failed to plan.

use chrono::{DateTime, Utc};
use kubeplan_engine::check::Announcement;
use sqlx::postgres::PgRow;
use sqlx::{PgExecutor, Row};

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

/// Something that CI said about a commit.
pub struct Said<T> {
    commit: String,
    scope: String,
    at: DateTime<Utc>,
    content: T,
}

impl<T> Said<T> {
    pub(super) fn from_row(row: &PgRow, content: T) -> Result<Self> {
        Ok(Said {
            commit: row.try_get("commit_sha")?,
            scope: row.try_get("scope")?,
            at: row.try_get("created_at")?,
            content,
        })
    }
}

impl ScopeFilter<'_> {
    fn keys(&self) -> Vec<String> {
        self.scopes.iter().map(Scope::key).collect()
    }

    /// What counts, of what was said about the repository's commits.
    pub fn select<T: Clone>(&self, all: &[Said<T>]) -> Vec<T> {
        let keys = self.keys();
        let counts = |said: &&Said<T>| {
            said.commit == self.commit && keys.contains(&said.scope) && self.since.is_none_or(|since| said.at >= since)
        };
        all.iter().filter(counts).map(|said| said.content.clone()).collect()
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

pub async fn at(db: impl PgExecutor<'_>, repository_id: i64, commits: &[&str]) -> Result<Vec<Said<Announcement>>> {
    let read = |row: PgRow| {
        let parts = (row.try_get("expected")?, row.try_get("failed")?, row.try_get("is_complete")?);
        Said::from_row(&row, announcement(parts))
    };
    let query = sqlx::query("select * from announcements where repository_id = $1 and commit_sha = any($2)");
    query.bind(repository_id).bind(commits).try_map(read).fetch_all(db).await
}

pub async fn of(db: impl PgExecutor<'_>, filter: &ScopeFilter<'_>) -> Result<Vec<Announcement>> {
    Ok(filter.select(&at(db, filter.repository_id, &[filter.commit]).await?))
}

/// The stack has a plan after all.
pub async fn clear_failure(db: impl PgExecutor<'_>, filter: &ScopeFilter<'_>, stack: &str) -> Result<()> {
    let query = sqlx::query(
        "update announcements set failed = array_remove(failed, $4)
         where repository_id = $1 and commit_sha = $2 and scope = any($3) and $4 = any(failed)",
    );
    query.bind(filter.repository_id).bind(filter.commit).bind(filter.keys()).bind(stack).execute(db).await.map(drop)
}
