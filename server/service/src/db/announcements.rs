//! What CI said about a commit's stacks.

use sqlx::PgExecutor;

use super::Result;

/// Whom an announcement speaks for.
#[derive(Debug, Clone, Copy)]
pub enum Scope<'a> {
    Everyone,
    Pull(i32),
    Branch(&'a str),
}

impl Scope<'_> {
    fn key(&self) -> String {
        match self {
            Scope::Everyone => String::new(),
            Scope::Pull(number) => format!("pull/{number}"),
            Scope::Branch(name) => format!("branch/{name}"),
        }
    }
}

#[derive(Debug, Default, sqlx::FromRow, serde::Serialize)]
pub struct Announcement {
    pub expected: Vec<String>,
    /// These failed before they had a plan.
    pub failed: Vec<String>,
}

/// Adds to what was said before, since the jobs of a matrix each speak for themselves. Returns the sum.
pub async fn add(
    db: impl PgExecutor<'_>,
    repository_id: i64,
    commit: &str,
    scope: Scope<'_>,
    announcement: &Announcement,
) -> Result<Announcement> {
    sqlx::query_as(
        "insert into announcements as said (repository_id, commit_sha, scope, expected, failed)
         values ($1, $2, $3, array(select distinct unnest($4 || $5) order by 1), array(select distinct unnest($5) order by 1))
         on conflict (repository_id, commit_sha, scope) do update set
             expected = array(select distinct unnest(said.expected || excluded.expected) order by 1),
             failed = array(select distinct unnest(said.failed || excluded.failed) order by 1)
         returning expected, failed",
    )
    .bind(repository_id)
    .bind(commit)
    .bind(scope.key())
    .bind(&announcement.expected)
    .bind(&announcement.failed)
    .fetch_one(db)
    .await
}

pub async fn of(
    db: impl PgExecutor<'_>,
    repository_id: i64,
    commit: &str,
    scopes: &[Scope<'_>],
) -> Result<Vec<Announcement>> {
    let query = sqlx::query_as(
        "select expected, failed from announcements where repository_id = $1 and commit_sha = $2 and scope = any($3)",
    );
    let keys: Vec<String> = scopes.iter().map(Scope::key).collect();
    query.bind(repository_id).bind(commit).bind(keys).fetch_all(db).await
}

/// The stack has a plan after all.
pub async fn clear_failure(
    db: impl PgExecutor<'_>,
    repository_id: i64,
    commit: &str,
    scopes: &[Scope<'_>],
    stack: &str,
) -> Result<()> {
    let query = sqlx::query(
        "update announcements set failed = array_remove(failed, $4)
         where repository_id = $1 and commit_sha = $2 and scope = any($3) and $4 = any(failed)",
    );
    let keys: Vec<String> = scopes.iter().map(Scope::key).collect();
    query.bind(repository_id).bind(commit).bind(keys).bind(stack).execute(db).await.map(drop)
}
