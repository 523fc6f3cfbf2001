//! Questions across applies: which merges were never applied, and how often kubeplan's predictions were right.

use chrono::{DateTime, Utc};
use sqlx::{PgExecutor, PgPool};

use super::Result;

#[derive(sqlx::FromRow)]
pub struct UnappliedMerge {
    /// `owner/name`.
    pub repository: String,
    pub number: i32,
    pub title: Option<String>,
    pub merged_at: DateTime<Utc>,
    pub stacks: Vec<String>,
    pub has_failed: bool,
    /// The last `verify` of one of the stacks did not pass.
    pub was_refused: bool,
}

/// Newest first. A repository counts from its first `verify` or `applied` on, since nothing is known of earlier merges.
pub async fn unapplied(pool: &PgPool, repository_ids: &[i64], limit: i64) -> Result<Vec<UnappliedMerge>> {
    let mut transaction = pool.begin().await?;
    // With thousands of repositories, PostgreSQL would take longer to compile this query than to run it.
    sqlx::query("set local jit = off").execute(&mut *transaction).await?;
    let query = sqlx::query_as(
        "with tracked as materialized (
             select id, owner || '/' || name as repository, least(
                 (select min(covers_until) from applies where repository_id = r.id),
                 (select least(first.created_at, merged_at) from verifications first left join pulls on pulls.id = pull_id
                  where first.repository_id = r.id order by first.created_at limit 1)) as since
             from repositories r join unnest($1) wanted (id) using (id)
             where exists (select from applies where repository_id = r.id)
                or exists (select from verifications where repository_id = r.id))
         select repository, number, title, m.merged_at, array_agg(stack order by stack) as stacks,
             bool_or(exists (select from apply_pulls join applies on applies.id = apply_id
                             where pull_id = m.pull_id and stack = m.stack)) as has_failed,
             bool_or(coalesce((select result <> 'same' from verifications where pull_id = m.pull_id and stack = m.stack
                               order by id desc limit 1), false)) as was_refused
         from tracked join unapplied_merges m on m.repository_id = tracked.id and m.merged_at >= since
         join pulls on pulls.id = m.pull_id
         group by repository, number, title, m.merged_at order by m.merged_at desc limit $2",
    );
    let merges = query.bind(repository_ids).bind(limit).fetch_all(&mut *transaction).await?;
    transaction.commit().await.map(|()| merges)
}

/// Counts resources. Each counts once for a pull request, by the first apply that reached it, so a retry hides no miss.
#[derive(sqlx::FromRow)]
pub struct Accuracy {
    pub successes_predicted: i64,
    pub failures_predicted: i64,
    pub failures_missed: i64,
    pub false_alarms: i64,
    /// kubeplan said "may fail", or that the effect was unknown.
    pub undecided: i64,
}

impl Accuracy {
    pub fn right(&self) -> i64 {
        self.successes_predicted + self.failures_predicted
    }

    pub fn decided(&self) -> i64 {
        self.right() + self.failures_missed + self.false_alarms
    }
}

#[derive(sqlx::FromRow)]
pub struct Miss {
    pub number: i32,
    pub stack: String,
    pub address: String,
    /// It failed though kubeplan expected it to succeed. Otherwise the reverse happened.
    pub has_failed: bool,
    pub error: Option<String>,
    pub created_at: DateTime<Utc>,
}

macro_rules! of_first_results {
    ($select:literal) => {
        sqlx::query_as(concat!(
            "with first as (
                 select distinct on (predicted_in, stack, address) predicted_in, stack, address, status, predicted,
                     r.errors->>0 as error, created_at
                 from applies a join apply_results r on apply_id = a.id
                 where repository_id = $1 and predicted_in is not null and status in ('applied', 'failed')
                 order by predicted_in, stack, address, a.id) ",
            $select
        ))
    };
}

pub async fn accuracy(db: impl PgExecutor<'_>, repository_id: i64) -> Result<Accuracy> {
    let query = of_first_results!(
        "select count(*) filter (where (predicted, status) = ('succeeds', 'applied')) as successes_predicted,
             count(*) filter (where (predicted, status) = ('fails', 'failed')) as failures_predicted,
             count(*) filter (where (predicted, status) = ('succeeds', 'failed')) as failures_missed,
             count(*) filter (where (predicted, status) = ('fails', 'applied')) as false_alarms,
             count(*) filter (where predicted in ('may-fail', 'unknown')) as undecided
         from first"
    );
    query.bind(repository_id).fetch_one(db).await
}

/// Newest first.
pub async fn misses(db: impl PgExecutor<'_>, repository_id: i64, limit: i64) -> Result<Vec<Miss>> {
    let query = of_first_results!(
        "select number, stack, address, status = 'failed' as has_failed, error, first.created_at
         from first join pulls on pulls.id = predicted_in
         where (predicted, status) in (('succeeds', 'failed'), ('fails', 'applied'))
         order by first.created_at desc, address limit $2"
    );
    query.bind(repository_id).bind(limit).fetch_all(db).await
}
