//! Which plans there are. Their content is in `reports`.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use kubeplan_engine::report::Effect;
use sqlx::{PgConnection, PgExecutor};
use uuid::Uuid;

use super::Result;
use super::reports::{self, Rows};

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Plan {
    pub id: Uuid,
    pub repository_id: i64,
    pub pull_id: Option<i64>,
    pub branch: Option<String>,
    pub commit_sha: String,
    pub stack: String,
    pub uploaded_by: String,
    pub digest: Vec<u8>,
    pub has_changes: bool,
    pub errored: bool,
    pub partial: bool,
    #[sqlx(json)]
    pub effects: BTreeMap<Effect, usize>,
    pub created_at: DateTime<Utc>,
}

/// Where a plan is filed: under a pull request or under a branch.
pub struct Filing<'a> {
    pub repository_id: i64,
    pub pull_id: Option<i64>,
    pub branch: Option<&'a str>,
    pub claimed_branch: Option<&'a str>,
    pub commit: &'a str,
    pub stack: &'a str,
}

macro_rules! select {
    ($distinct:literal, $rest:literal) => {
        sqlx::query_as(concat!(
            "select ",
            $distinct,
            " p.id, p.repository_id, p.pull_id, p.branch, p.commit_sha, p.stack, p.uploaded_by, p.digest,
              p.has_changes, p.errored, p.partial, p.effects, p.created_at from plans p ",
            $rest
        ))
    };
}

pub async fn get(db: impl PgExecutor<'_>, id: Uuid) -> Result<Option<Plan>> {
    select!("", "where id = $1").bind(id).fetch_optional(db).await
}

/// The latest plan that is filed in the same place.
pub async fn latest(db: impl PgExecutor<'_>, filing: &Filing<'_>) -> Result<Option<Plan>> {
    let query = match filing.pull_id {
        Some(pull_id) => select!(
            "",
            "where pull_id = $1 and claimed_branch is not distinct from $2 and commit_sha = $3 and stack = $4
             order by sequence desc limit 1"
        )
        .bind(pull_id)
        .bind(filing.claimed_branch),
        None => select!(
            "",
            "where repository_id = $1 and branch = $2 and commit_sha = $3 and stack = $4 order by sequence desc limit 1"
        )
        .bind(filing.repository_id)
        .bind(filing.branch),
    };
    query.bind(filing.commit).bind(filing.stack).fetch_optional(db).await
}

/// Its pull request counts as updated.
pub async fn insert(
    transaction: &mut PgConnection,
    filing: &Filing<'_>,
    uploaded_by: &str,
    rows: &Rows,
) -> Result<Uuid> {
    let id = Uuid::now_v7();
    sqlx::query(
        "with touched as (update pulls set updated_at = now() where id = $3)
         insert into plans (id, repository_id, pull_id, branch, claimed_branch, commit_sha, stack, uploaded_by,
                            digest, verdict, has_changes, errored, partial, effects, envelope)
         values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15)",
    )
    .bind(id)
    .bind(filing.repository_id)
    .bind(filing.pull_id)
    .bind(filing.branch)
    .bind(filing.claimed_branch)
    .bind(filing.commit)
    .bind(filing.stack)
    .bind(uploaded_by)
    .bind(&rows.digest)
    .bind(rows.verdict.as_str())
    .bind(rows.has_changes)
    .bind(rows.status.errored)
    .bind(rows.status.partial)
    .bind(sqlx::types::Json(&rows.effects))
    .bind(&rows.envelope)
    .execute(&mut *transaction)
    .await?;
    reports::insert(transaction, id, filing.repository_id, rows).await?;
    Ok(id)
}

/// The latest plan of each stack at one of a pull request's commits.
pub async fn of_pull(db: impl PgExecutor<'_>, pull_id: i64, commit: &str) -> Result<Vec<Plan>> {
    let query = select!(
        "distinct on (stack)",
        "where pull_id = $1 and commit_sha = $2 and claimed_branch is null order by stack, sequence desc"
    );
    query.bind(pull_id).bind(commit).fetch_all(db).await
}

/// The latest plan of each stack at one of a branch's commits.
pub async fn of_branch(db: impl PgExecutor<'_>, repository_id: i64, branch: &str, commit: &str) -> Result<Vec<Plan>> {
    let query = select!(
        "distinct on (stack)",
        "where repository_id = $1 and branch = $2 and commit_sha = $3 order by stack, sequence desc"
    );
    query.bind(repository_id).bind(branch).bind(commit).fetch_all(db).await
}

/// The latest plan of each stack among the pushes before this one, those of the newest push first.
pub async fn before(db: impl PgExecutor<'_>, pull_id: i64, commit: &str) -> Result<Vec<Plan>> {
    let query = select!(
        "",
        "join (select distinct on (stack) id, pushed_at from plans join pushes using (pull_id, commit_sha)
               where pull_id = $1 and claimed_branch is null
                 and pushed_at < (select pushed_at from pushes where pull_id = $1 and commit_sha = $2)
               order by stack, pushed_at desc, sequence desc) earlier using (id)
         order by pushed_at desc, sequence desc"
    );
    query.bind(pull_id).bind(commit).fetch_all(db).await
}

/// Whether any plan of the pull request, at any commit, gave a reviewer something to read.
pub async fn any_of_note(db: impl PgExecutor<'_>, pull_id: i64) -> Result<bool> {
    let query = sqlx::query_scalar(
        "select exists (select from plans where pull_id = $1 and claimed_branch is null
                        and (errored or verdict <> 'no-changes'))",
    );
    query.bind(pull_id).fetch_one(db).await
}
