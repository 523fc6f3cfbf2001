//! The runs of GitHub Actions that sent a commit's plans, and whether they have ended.

use std::collections::BTreeMap;

use kubeplan_engine::check::{RunProgress, RunUpload};
use sqlx::postgres::PgRow;
use sqlx::{PgExecutor, Row};

use super::announcements::{Said, Scope, ScopeFilter};
use super::{Result, word};

pub async fn note(
    db: impl PgExecutor<'_>,
    repository_id: i64,
    commit: &str,
    scope: Scope<'_>,
    run_id: i64,
    stack: &str,
) -> Result<()> {
    let query = sqlx::query(
        "insert into workflow_runs (repository_id, commit_sha, scope, run_id, stack) values ($1, $2, $3, $4, $5)
         on conflict (repository_id, commit_sha, scope, run_id, stack) do update set created_at = excluded.created_at",
    );
    query.bind(repository_id).bind(commit).bind(scope.key()).bind(run_id).bind(stack).execute(db).await.map(drop)
}

/// A run that GitHub has not been asked about yet counts as running.
pub async fn uploads_at(db: impl PgExecutor<'_>, repository_id: i64, commits: &[&str]) -> Result<Vec<Said<RunUpload>>> {
    let read = |row: PgRow| {
        let progress = row.try_get::<Option<&str>, _>("progress")?.map_or(Ok(RunProgress::Running), word)?;
        Said::from_row(&row, RunUpload { run_id: row.try_get("run_id")?, stack: row.try_get("stack")?, progress })
    };
    let query = sqlx::query("select * from workflow_runs where repository_id = $1 and commit_sha = any($2)");
    query.bind(repository_id).bind(commits).try_map(read).fetch_all(db).await
}

pub async fn uploads(db: impl PgExecutor<'_>, filter: &ScopeFilter<'_>) -> Result<Vec<RunUpload>> {
    Ok(filter.select(&uploads_at(db, filter.repository_id, &[filter.commit]).await?))
}

pub async fn set_progress(
    db: impl PgExecutor<'_>,
    repository_id: i64,
    commit: &str,
    run_ids: &[i64],
    progress: RunProgress,
) -> Result<()> {
    let query = sqlx::query(
        "update workflow_runs set progress = $4
         where repository_id = $1 and commit_sha = $2 and run_id = any($3) and progress is distinct from $4",
    );
    query.bind(repository_id).bind(commit).bind(run_ids).bind(<&str>::from(progress)).execute(db).await.map(drop)
}

/// Whether each of the repository's workflows that has been seen has ever sent a plan.
pub async fn workflows(db: impl PgExecutor<'_>, repository_id: i64) -> Result<BTreeMap<String, bool>> {
    let query = sqlx::query_as("select workflow, sends_plans from workflows where repository_id = $1");
    Ok(query.bind(repository_id).fetch_all(db).await?.into_iter().collect())
}

pub async fn note_workflow(
    db: impl PgExecutor<'_>,
    repository_id: i64,
    workflow: &str,
    sends_plans: bool,
) -> Result<()> {
    let query = sqlx::query(
        "insert into workflows as known values ($1, $2, $3)
         on conflict (repository_id, workflow) do update set sends_plans = known.sends_plans or $3",
    );
    query.bind(repository_id).bind(super::storable(workflow)).bind(sends_plans).execute(db).await.map(drop)
}

/// The commits whose check may pass now that this run, which was started for `commit`, has ended.
pub async fn awaiting(db: impl PgExecutor<'_>, repository_id: i64, commit: &str, run_id: i64) -> Result<Vec<String>> {
    let query = sqlx::query_scalar(
        "select distinct commit_sha from workflow_runs
         where repository_id = $1 and progress <> 'succeeded' and (commit_sha = $2 or run_id = $3)",
    );
    query.bind(repository_id).bind(commit).bind(run_id).fetch_all(db).await
}

/// The repositories and commits whose runs were going when GitHub was last asked. A job runs for six hours at most.
pub async fn recently_running(db: impl PgExecutor<'_>) -> Result<Vec<(i64, String)>> {
    let query = sqlx::query_as(
        "select distinct repository_id, commit_sha from workflow_runs
         where progress <> 'succeeded' and progress = 'running' and created_at > now() - interval '6 hours'",
    );
    query.fetch_all(db).await
}
