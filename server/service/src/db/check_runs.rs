//! Remembers what was last posted in each commit's check run, so that an unchanged run is not posted again.

use sqlx::PgExecutor;

use super::Result;

pub struct Key<'a> {
    pub repository_id: i64,
    pub commit: &'a str,
    /// Names the pull request or merge group that the run is for. Its column is `subject`.
    pub external_id: &'a str,
}

#[derive(Default, sqlx::FromRow)]
pub struct Posted {
    pub github_id: Option<i64>,
    pub conclusion: Option<String>,
    /// Absent while a write may or may not have happened.
    pub digest: Option<Vec<u8>>,
    /// Someone asked for a run newer than `github_id`.
    pub rerun: bool,
}

pub async fn get(db: impl PgExecutor<'_>, key: &Key<'_>) -> Result<Option<Posted>> {
    let query =
        sqlx::query_as("select * from check_runs where repository_id = $1 and commit_sha = $2 and subject = $3");
    query.bind(key.repository_id).bind(key.commit).bind(key.external_id).fetch_optional(db).await
}

pub async fn set(db: impl PgExecutor<'_>, key: &Key<'_>, written: &Posted) -> Result<()> {
    sqlx::query(
        "insert into check_runs values ($1, $2, $3, $4, $5, $6, $7)
         on conflict (repository_id, commit_sha, subject) do update set github_id = $4, conclusion = $5, digest = $6, rerun = $7",
    )
    .bind(key.repository_id)
    .bind(key.commit)
    .bind(key.external_id)
    .bind(written.github_id)
    .bind(&written.conclusion)
    .bind(&written.digest)
    .bind(written.rerun)
    .execute(db)
    .await
    .map(drop)
}

/// Makes the next sync ask GitHub about the run, and with `rerun` post a new one.
pub async fn mark_uncertain(db: impl PgExecutor<'_>, key: &Key<'_>, rerun: bool) -> Result<()> {
    let query = sqlx::query(
        "update check_runs set rerun = rerun or $4, digest = null
         where repository_id = $1 and commit_sha = $2 and subject = $3",
    );
    query.bind(key.repository_id).bind(key.commit).bind(key.external_id).bind(rerun).execute(db).await.map(drop)
}

/// The commits that have a run, of the whole repository or with one `external_id`.
pub async fn commits(db: impl PgExecutor<'_>, repository_id: i64, external_id: Option<&str>) -> Result<Vec<String>> {
    let query = sqlx::query_scalar(
        "select distinct commit_sha from check_runs where repository_id = $1 and subject = coalesce($2, subject)",
    );
    query.bind(repository_id).bind(external_id).fetch_all(db).await
}

/// The `external_id` of a merge group's check run.
pub const OF_MERGE_GROUP: &str = "merge-group";

/// The `external_id` of a pull request's check run.
pub fn of_pull(number: i32) -> String {
    format!("pull/{number}")
}
