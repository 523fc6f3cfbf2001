//! Lists a pull request's pushes with their plans, and the latest plans of a repository's branches.

use chrono::{DateTime, Utc};
use sqlx::PgExecutor;

use super::Result;
use super::plans::{Plan, columns};

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Push {
    pub commit_sha: String,
    pub pushed_at: DateTime<Utc>,
    pub has_plans: bool,
}

/// Newest first.
pub async fn pushes(db: impl PgExecutor<'_>, pull_id: i64) -> Result<Vec<Push>> {
    let query = sqlx::query_as(
        "select commit_sha, pushed_at,
             exists (select from plans where pull_id = $1 and commit_sha = pushes.commit_sha and claimed_branch is null)
             as has_plans
         from pushes where pull_id = $1 order by pushed_at desc",
    );
    query.bind(pull_id).fetch_all(db).await
}

macro_rules! select_plans {
    ($before:literal, $after:literal) => {
        sqlx::query_as(concat!($before, columns!(), $after))
    };
}

/// The latest plan of each stack at each of these commits.
pub async fn plans_at(db: impl PgExecutor<'_>, pull_id: i64, commits: &[&str]) -> Result<Vec<Plan>> {
    let query = select_plans!(
        "select distinct on (commit_sha, stack)",
        "from plans p where pull_id = $1 and commit_sha = any($2) and claimed_branch is null and not is_replaced
         order by commit_sha, stack, sequence desc"
    );
    query.bind(pull_id).bind(commits).fetch_all(db).await
}

/// Each stack's latest plan of the default branch, or else of any branch but a merge queue's.
pub async fn latest_of_branches(
    db: impl PgExecutor<'_>,
    repository_id: i64,
    default: Option<&str>,
) -> Result<Vec<Plan>> {
    // Skips along the index from each branch and stack to the next.
    let query = select_plans!(
        "with recursive latest as (
             (select branch, stack, id from plans where repository_id = $1 and branch is not null
              order by branch, stack, sequence desc limit 1)
             union all
             select next.* from latest, lateral (
                 select branch, stack, id from plans
                 where repository_id = $1 and branch is not null and (branch, stack) > (latest.branch, latest.stack)
                 order by branch, stack, sequence desc limit 1) next)
         select",
        "from (select distinct on (stack) id from latest where branch not like 'gh-readonly-queue/%'
               order by stack, branch is not distinct from $2 desc, id desc) chosen
         join plans p using (id) order by stack"
    );
    query.bind(repository_id).bind(default).fetch_all(db).await
}
