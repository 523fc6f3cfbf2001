//! Keeps the order of a branch's commits, and finds what the newest of them have for each stack.

use chrono::{DateTime, Utc};
use sqlx::{PgConnection, PgExecutor};

use super::plans::{Plan, columns};
use super::{Result, branch_plans};

/// Notes a commit that CI names. One that is already known keeps its place.
pub async fn note(
    db: impl PgExecutor<'_>,
    repository_id: i64,
    branch: &str,
    commit: &str,
    committed_at: Option<DateTime<Utc>>,
) -> Result<()> {
    // A date in the future would hold its place against every later commit.
    let query = sqlx::query(
        "insert into branch_pushes values ($1, $2, $3, least($4, clock_timestamp())) on conflict do nothing",
    );
    query.bind(repository_id).bind(branch).bind(commit).bind(committed_at).execute(db).await.map(drop)
}

/// Records GitHub's word of a push, which overrules CI's. Only the default branch and planned branches are followed.
pub async fn record(
    transaction: &mut PgConnection,
    repository_id: i64,
    branch: &str,
    commit: &str,
    pushed_at: DateTime<Utc>,
) -> Result<()> {
    branch_plans::lock(&mut *transaction, repository_id, branch, commit).await?;
    let query = sqlx::query(
        "with pushed as (
             insert into branch_pushes select id, $2, $3, $4 from repositories
             where id = $1
               and (default_branch = $2 or exists (select from branch_pushes where repository_id = $1 and branch = $2))
             on conflict (repository_id, branch, commit_sha) do update set pushed_at = $4)
         update plans set pushed_at = $4 where repository_id = $1 and branch = $2 and commit_sha = $3
           and exists (select from branch_pushes where (repository_id, branch, commit_sha) = ($1, $2, $3))",
    );
    query.bind(repository_id).bind(branch).bind(commit).bind(pushed_at).execute(transaction).await.map(drop)
}

#[derive(sqlx::FromRow)]
pub struct LatestPlan {
    #[sqlx(flatten)]
    pub plan: Plan,
    pub pushed_at: DateTime<Utc>,
    /// When CI last sent it.
    pub planned_at: DateTime<Utc>,
}

/// By name, each stack's plan of the newest commit that has one: on the first of `preferred` that has the stack, or else
/// on any branch but a merge queue's.
pub async fn latest_plans(db: impl PgExecutor<'_>, repository_id: i64, preferred: &[&str]) -> Result<Vec<LatestPlan>> {
    // Skips along the index from each branch and stack to the next.
    let query = sqlx::query_as(concat!(
        "with recursive latest as (
             (select branch, stack, id, pushed_at from plans where repository_id = $1 and branch is not null
              order by branch, stack, pushed_at desc, sequence desc limit 1)
             union all
             select next.* from latest, lateral (
                 select branch, stack, id, pushed_at from plans
                 where repository_id = $1 and branch is not null and (branch, stack) > (latest.branch, latest.stack)
                 order by branch, stack, pushed_at desc, sequence desc limit 1) next)
         select p.pushed_at, coalesce(p.repeated_at, p.created_at) as planned_at,",
        columns!(),
        "from (select distinct on (stack) id from latest where branch not like 'gh-readonly-queue/%'
               order by stack, array_position($2::text[], branch), pushed_at desc) chosen
         join plans p using (id) order by stack"
    ));
    query.bind(repository_id).bind(preferred).fetch_all(db).await
}

/// A stack that CI announced for a branch's commit.
#[derive(Debug, Clone, sqlx::FromRow)]
pub struct AnnouncedStack {
    pub stack: String,
    pub branch: String,
    pub commit: String,
    pub pushed_at: DateTime<Utc>,
    pub has_failed: bool,
}

/// For each of these branches: every stack's newest failure, and the stacks that its newest commit expects. Failures
/// come first.
pub async fn announced(db: impl PgExecutor<'_>, repository_id: i64, branches: &[&str]) -> Result<Vec<AnnouncedStack>> {
    let query = sqlx::query_as(
        "(select distinct on (stack, branch) stack, branch, commit_sha as commit, pushed_at, true as has_failed
          from announcements said join branch_pushes using (repository_id, commit_sha), unnest(failed) stack
          where repository_id = $1 and failed <> '{}' and branch = any($2) and scope in ('', 'branch/' || branch)
          order by stack, branch, pushed_at desc)
         union all
         select stack, branch, commit_sha, pushed_at, false
         from unnest($2::text[]) wanted,
             lateral (select * from branch_pushes where repository_id = $1 and branch = wanted
                      order by pushed_at desc limit 1) newest
             join announcements using (repository_id, commit_sha), unnest(expected) stack
         where scope in ('', 'branch/' || branch)
         order by has_failed desc, pushed_at desc",
    );
    query.bind(repository_id).bind(branches).fetch_all(db).await
}
