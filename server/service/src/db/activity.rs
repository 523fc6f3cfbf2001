//! Counts a repository's plans and findings by day, in UTC, and caches the counts.

use chrono::{NaiveDate, NaiveTime};
use sqlx::PgExecutor;
use uuid::Uuid;

use super::Result;
use super::reports::{StoredFinding, stored_finding};

#[derive(sqlx::FromRow)]
pub struct ActiveDay {
    pub date: NaiveDate,
    pub plans: i64,
    /// Differs whenever the day's plans or the default branch's configuration do.
    stamp: String,
    /// As JSON; absent where none was cached under that stamp.
    pub tally: Option<String>,
}

/// The days that have plans, from `first` on.
pub async fn days(db: impl PgExecutor<'_>, repository_id: i64, first: NaiveDate) -> Result<Vec<ActiveDay>> {
    let query = sqlx::query_as(
        "select *, (select body from day_tallies t where (t.repository_id, t.date, t.stamp) = ($1, day.date, day.stamp))
             as tally
         from (select (created_at at time zone 'UTC')::date as date, count(*) as plans,
                   concat(count(*), '|', (select md5(content) from configs c join repositories r on r.id = repository_id
                                          where r.id = $1 and c.branch = r.default_branch)) as stamp
               from plans where repository_id = $1 and created_at >= $2 and copied_from is null group by 1) day",
    );
    query.bind(repository_id).bind(first.and_time(NaiveTime::MIN).and_utc()).fetch_all(db).await
}

pub async fn cache(db: impl PgExecutor<'_>, repository_id: i64, day: &ActiveDay, tally: &str) -> Result<()> {
    let query = sqlx::query(
        "insert into day_tallies select id, $2, $3, $4 from repositories where id = $1
         on conflict (repository_id, date) do update set stamp = $3, body = $4",
    );
    query.bind(repository_id).bind(day.date).bind(&day.stamp).bind(tally).execute(db).await.map(drop)
}

/// The day's findings with their stacks, but for those that the plan before, of the same pull request or branch, had.
pub async fn new_findings(
    db: impl PgExecutor<'_>,
    repository_id: i64,
    date: NaiveDate,
) -> Result<Vec<(String, StoredFinding)>> {
    let query = sqlx::query_as::<_, (String, Uuid, String, Option<String>, bool)>(
        "with planned as materialized (
             select id, stack, array(select id from findings where plan_id = coalesce(
                 (select id from plans where pull_id = p.pull_id and stack = p.stack and sequence < p.sequence
                  order by sequence desc limit 1),
                 (select id from plans
                  where repository_id = $1 and branch = p.branch and stack = p.stack and sequence < p.sequence
                  order by sequence desc limit 1))) as repeated
             from plans p where repository_id = $1 and created_at >= $2 and created_at < $2 + interval '24 hours'
                 and copied_from is null)
         select stack, f.* from planned, lateral (
             select plan_id, body, object, hides from findings where plan_id = planned.id and id <> all(repeated)
             offset 0) f",
    );
    let rows = query.bind(repository_id).bind(date.and_time(NaiveTime::MIN).and_utc()).fetch_all(db).await?.into_iter();
    rows.map(|(stack, plan, body, object, hides)| Ok((stack, stored_finding((plan, body, object, hides, None))?)))
        .collect()
}
