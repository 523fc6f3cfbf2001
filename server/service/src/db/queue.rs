//! Adds jobs to graphile_worker's queue and measures it, through that crate's public functions and view.

use chrono::{DateTime, Utc};
use sqlx::PgExecutor;
use sqlx::types::Json;

use super::Result;

/// Marks a job that has failed before. The queue's public view shows a job's flags, but not its payload.
const RETRY_FLAG: &str = "retry";

/// Queues a job, in place of a waiting one with the same key. With `run_at`, a waiting one keeps its own time.
///
/// Where a first attempt at the same job is due within two seconds, that one is only held until the commit, so that it
/// sees what the caller wrote. Replacing it would cost more than storing a plan does, and send it to the back of the
/// queue.
pub async fn add(
    db: impl PgExecutor<'_>,
    task: &str,
    key: &str,
    payload: &(impl serde::Serialize + Sync),
    is_retry: bool,
    run_at: Option<DateTime<Utc>>,
) -> Result<()> {
    let mode = if run_at.is_some() { "preserve_run_at" } else { "replace" };
    // With nothing to change, `reschedule_jobs` only locks the job, and returns it unless a worker has taken it.
    // The key is locked before the job, as `add_job` does it, so that the two cannot deadlock.
    let query = sqlx::query(
        "select (graphile_worker.add_job($1, $2::json, run_at => $3, job_key => $4, job_key_mode => $5, flags => $6)).id
         where case when $6 is null and pg_try_advisory_xact_lock(hashtext($4)) then not exists (
                   select from graphile_worker.reschedule_jobs(array(
                       select id from graphile_worker.jobs
                       where key = $4 and flags is null and attempts = 0 and locked_at is null
                         and run_at < now() + interval '2 seconds'))
                   where attempts = 0)
               else true end",
    );
    let query = query.bind(task).bind(Json(payload)).bind(run_at).bind(key).bind(mode);
    query.bind(is_retry.then_some([RETRY_FLAG])).execute(db).await.map(drop)
}

/// A job that was replaced while its server was being killed is left behind, never to run.
pub async fn delete_abandoned(db: impl PgExecutor<'_>) -> Result<()> {
    let query = sqlx::query(
        "select from graphile_worker.complete_jobs(array(
             select id from graphile_worker.jobs where attempts >= max_attempts and locked_at is null))",
    );
    query.execute(db).await.map(drop)
}

/// How many jobs are due and not running, and for how many seconds the oldest has been due.
pub async fn backlog(db: impl PgExecutor<'_>) -> Result<(i64, f64)> {
    let query = sqlx::query_as(
        "select count(*) as jobs, coalesce(extract(epoch from now() - min(run_at)), 0)::float8 as age_seconds
         from graphile_worker.jobs where run_at <= now() and locked_at is null and attempts < max_attempts",
    );
    query.fetch_one(db).await
}
