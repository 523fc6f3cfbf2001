//! Caches the list of files that a pull request changes at each commit that was its head.

use sqlx::postgres::PgRow;
use sqlx::{FromRow, PgExecutor, Row};

use super::pulls::Pull;
use super::{Result, column, storable};

#[derive(Debug, sqlx::FromRow)]
pub struct PullFiles {
    pub paths: Vec<String>,
    /// GitHub lists only so many, and none where the diff is too large for it.
    pub complete: bool,
    /// GitHub failed to list them, and is to be asked again.
    pub is_provisional: bool,
    /// What is wrong with the configuration that the pull request proposes.
    pub config_error: Option<String>,
}

/// Absent unless they were listed for this commit and the present base.
pub async fn get(db: impl PgExecutor<'_>, pull: &Pull, commit: &str) -> Result<Option<PullFiles>> {
    let query = sqlx::query_as("select * from pull_files where pull_id = $1 and head_sha = $2 and base_branch = $3");
    query.bind(pull.id).bind(commit).bind(&pull.base_branch).fetch_optional(db).await
}

/// One for each of these commits of pull requests, as `get` would find it.
pub async fn of_pushes(db: impl PgExecutor<'_>, pushes: &[(&Pull, &str)]) -> Result<Vec<Option<PullFiles>>> {
    let query = sqlx::query(
        "select listed.* from unnest($1::bigint[], $2::text[], $3::text[]) with ordinality as wanted (id, commit, base, n)
         left join lateral (select * from pull_files where (pull_id, head_sha, base_branch) = (id, commit, base) offset 0)
             listed on true
         order by n",
    );
    let read = |row: PgRow| row.try_get::<Option<i64>, _>("pull_id")?.map(|_| PullFiles::from_row(&row)).transpose();
    let query = query.bind(column(pushes, |(pull, _)| pull.id)).bind(column(pushes, |(_, commit)| *commit));
    query.bind(column(pushes, |(pull, _)| pull.base_branch.as_deref())).try_map(read).fetch_all(db).await
}

pub async fn set(db: impl PgExecutor<'_>, pull: &Pull, files: &PullFiles) -> Result<()> {
    sqlx::query(
        "insert into pull_files values ($1, $2, $3, $4, $5, $6, $7)
         on conflict (pull_id, head_sha) do update
         set base_branch = $3, paths = $4, complete = $5, config_error = $6, is_provisional = $7",
    )
    .bind(pull.id)
    .bind(&pull.head_sha)
    .bind(&pull.base_branch)
    .bind(&files.paths)
    .bind(files.complete)
    .bind(files.config_error.as_deref().map(storable))
    .bind(files.is_provisional)
    .execute(db)
    .await
    .map(drop)
}

/// Forgets the list of the head.
pub async fn forget(db: impl PgExecutor<'_>, pull_id: i64) -> Result<()> {
    let query = sqlx::query(
        "delete from pull_files where (pull_id, head_sha) = (select id, head_sha from pulls where id = $1)",
    );
    query.bind(pull_id).execute(db).await.map(drop)
}
