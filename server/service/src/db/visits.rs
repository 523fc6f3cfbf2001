//! Remembers which push each reader last visited, and which changes they marked as viewed. A reader is a GitHub user's
//! id, or 0 for the admin.

use sqlx::PgExecutor;
use uuid::Uuid;

use super::Result;
use super::plans::Plan;

/// Notes a visit at the head, and returns the commit of the last visit before that head.
pub async fn visit(db: impl PgExecutor<'_>, pull_id: i64, reader: i64, head: &str) -> Result<Option<String>> {
    // The select sees the row as it was. Nothing is written for a repeated visit.
    let query = sqlx::query_scalar(
        "with noted as (
             insert into visits select $1, $2, $3
             where not exists (select from visits where (pull_id, reader, commit_sha) = ($1, $2, $3))
             on conflict (pull_id, reader) do update set commit_sha = $3, previous_sha = visits.commit_sha
             where visits.commit_sha <> $3)
         select case when commit_sha = $3 then previous_sha else commit_sha end from visits
         where pull_id = $1 and reader = $2",
    );
    Ok(query.bind(pull_id).bind(reader).bind(head).fetch_optional(db).await?.flatten())
}

/// The commit of the last visit before this head.
pub async fn last_visit(db: impl PgExecutor<'_>, pull_id: i64, reader: i64, head: &str) -> Result<Option<String>> {
    let query = sqlx::query_scalar(
        "select case when commit_sha = $3 then previous_sha else commit_sha end from visits
         where pull_id = $1 and reader = $2",
    );
    Ok(query.bind(pull_id).bind(reader).bind(head).fetch_optional(db).await?.flatten())
}

/// A change as it was when it was marked. One change may have a mark from each plan.
#[derive(sqlx::FromRow)]
pub struct Viewed {
    pub stack: String,
    pub change_id: String,
    pub digest: Vec<u8>,
    pub plan_id: Uuid,
}

pub async fn viewed(db: impl PgExecutor<'_>, pull_id: i64, reader: i64) -> Result<Vec<Viewed>> {
    let query = sqlx::query_as("select * from viewed_changes where pull_id = $1 and reader = $2");
    query.bind(pull_id).bind(reader).fetch_all(db).await
}

/// Whether the plan has that change.
pub async fn mark_viewed(db: impl PgExecutor<'_>, plan: &Plan, reader: i64, change_id: &str) -> Result<bool> {
    let query = sqlx::query(
        "insert into viewed_changes select $1, $2, $3, id, digest, plan_id from changes
         where (repository_id, id, plan_id) = ($4, $5, $6)
         on conflict (pull_id, reader, stack, change_id, plan_id) do update set digest = excluded.digest",
    );
    let query = query.bind(plan.pull_id).bind(reader).bind(&plan.stack);
    Ok(query.bind(plan.repository_id).bind(change_id).bind(plan.id).execute(db).await?.rows_affected() == 1)
}

/// Removes the marks that hold for the change in this plan. Those of its other versions stay.
pub async fn unmark_viewed(db: impl PgExecutor<'_>, plan: &Plan, reader: i64, change_id: &str) -> Result<()> {
    let query = sqlx::query(
        "delete from viewed_changes mark using changes c
         where (mark.pull_id, mark.reader, mark.stack, mark.change_id) = ($1, $2, $3, $5)
           and (c.repository_id, c.id, c.plan_id) = ($4, $5, $6)
           and mark.digest = c.digest and (not c.hides or mark.plan_id = $6)",
    );
    let query = query.bind(plan.pull_id).bind(reader).bind(&plan.stack);
    query.bind(plan.repository_id).bind(change_id).bind(plan.id).execute(db).await.map(drop)
}
