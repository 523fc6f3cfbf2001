//! Stores who approved what each time that a pull request's check passed, and finds the approved plans around a merge.

use chrono::{DateTime, Utc};
use kubeplan_engine::report::Effect;
use serde::{Deserialize, Serialize};
use sqlx::postgres::PgRow;
use sqlx::{PgConnection, PgExecutor, Row};
use uuid::Uuid;

use super::Result;
use super::reports::{decode, encode};

/// How many merges on each side of a commit `verify` is given. Retention keeps as many unapplied plans of each stack.
pub const MOST_MERGES: i64 = 20;

pub struct Approval {
    pub commit_sha: String,
    pub record: Record,
    /// Absent until the pull request is merged.
    pub reviewers: Option<Vec<String>>,
    pub passed_at: DateTime<Utc>,
}

/// It names changes and rules, and quotes no value, so it can outlive its plans. A stored format: add to it, never rename.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub stacks: Vec<ApprovedStack>,
    pub acknowledgements: Vec<Accepted>,
}

#[derive(Serialize, Deserialize)]
pub struct ApprovedStack {
    pub name: String,
    pub plan_id: Uuid,
    pub change_count: usize,
    /// The worst ones, if there are very many.
    pub changes: Vec<ApprovedChange>,
}

#[derive(Serialize, Deserialize)]
pub struct ApprovedChange {
    pub address: String,
    pub title: String,
    pub effect: Effect,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct Accepted {
    pub stack: String,
    pub finding_id: String,
    pub rule: String,
    pub by: String,
    pub reason: String,
    pub at: DateTime<Utc>,
}

/// The one that has not lapsed.
pub async fn current(db: impl PgExecutor<'_>, pull_id: i64) -> Result<Option<Approval>> {
    let read = |row: PgRow| {
        Ok(Approval {
            commit_sha: row.try_get("commit_sha")?,
            record: decode(row.try_get("record")?)?,
            reviewers: row.try_get("reviewers")?,
            passed_at: row.try_get("passed_at")?,
        })
    };
    let query = sqlx::query("select * from approvals where pull_id = $1 and lapsed_at is null");
    query.bind(pull_id).try_map(read).fetch_optional(db).await
}

pub async fn lapse(db: impl PgExecutor<'_>, pull_id: i64) -> Result<()> {
    let query =
        sqlx::query("update approvals set lapsed_at = clock_timestamp() where pull_id = $1 and lapsed_at is null");
    query.bind(pull_id).execute(db).await.map(drop)
}

pub async fn replace(transaction: &mut PgConnection, pull_id: i64, commit: &str, record: &Record) -> Result<()> {
    lapse(&mut *transaction, pull_id).await?;
    let plan_ids: Vec<Uuid> = record.stacks.iter().map(|stack| stack.plan_id).collect();
    let query = sqlx::query(
        "insert into approvals (pull_id, commit_sha, plan_ids, record) values ($1, $2, $3, $4) on conflict do nothing",
    );
    query.bind(pull_id).bind(commit).bind(plan_ids).bind(encode(record)).execute(transaction).await.map(drop)
}

pub async fn lacks_reviewers(db: impl PgExecutor<'_>, pull_id: i64) -> Result<bool> {
    let query = sqlx::query_scalar(
        "select exists (select from approvals
                        where pull_id = $1 and lapsed_at is null and reviewers is null and plan_ids <> '{}')",
    );
    query.bind(pull_id).fetch_one(db).await
}

pub async fn set_reviewers(db: impl PgExecutor<'_>, pull_id: i64, logins: &[String]) -> Result<()> {
    let query = sqlx::query("update approvals set reviewers = $2 where pull_id = $1 and lapsed_at is null");
    query.bind(pull_id).bind(logins).execute(db).await.map(drop)
}

/// A merged pull request's approved plan of one stack.
#[derive(sqlx::FromRow)]
pub struct MergedPlan {
    pub pull_id: i64,
    pub number: i32,
    pub plan_id: Uuid,
}

/// The merges into a branch around one time.
pub struct Around<'a> {
    pub repository_id: i64,
    /// Absent for any branch.
    pub base: Option<&'a str>,
    pub stack: &'a str,
    pub time: DateTime<Utc>,
    pub except_pull_id: Option<i64>,
}

/// Those up to the time that are not applied yet, newest first.
pub async fn waiting(db: impl PgExecutor<'_>, around: &Around<'_>) -> Result<Vec<MergedPlan>> {
    let query = "select pull_id, number, plan_id from unapplied_merges m join pulls on pulls.id = pull_id
         where m.repository_id = $1 and coalesce(base_branch = $2, true) and stack = $3 and m.merged_at <= $4
           and pull_id is distinct from $5
         order by m.merged_at desc, number desc limit $6";
    merged_plans(db, query, around).await
}

/// Those after the time, newest first.
pub async fn later(db: impl PgExecutor<'_>, around: &Around<'_>) -> Result<Vec<MergedPlan>> {
    let query = "select pulls.id as pull_id, number, plans.id as plan_id from pulls
         join approvals on approvals.pull_id = pulls.id and lapsed_at is null
         join plans on plans.id = any(plan_ids) and has_changes
         where pulls.repository_id = $1 and coalesce(pulls.base_branch = $2, true) and stack = $3 and merged_at > $4
           and pulls.id is distinct from $5
         order by merged_at desc, number desc limit $6";
    merged_plans(db, query, around).await
}

async fn merged_plans(db: impl PgExecutor<'_>, sql: &'static str, around: &Around<'_>) -> Result<Vec<MergedPlan>> {
    let query = sqlx::query_as(sql).bind(around.repository_id).bind(around.base).bind(around.stack).bind(around.time);
    query.bind(around.except_pull_id).bind(MOST_MERGES).fetch_all(db).await
}
