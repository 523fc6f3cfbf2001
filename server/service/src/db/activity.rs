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

/// A late plan of a branch comes before plans that were already counted, and may have had their findings first.
pub async fn forget_days_after(db: impl PgExecutor<'_>, plan_id: Uuid) -> Result<()> {
    let query = sqlx::query(
        "delete from day_tallies where (repository_id, date) in (
             select later.repository_id, (later.created_at at time zone 'UTC')::date
             from plans late join plans later using (repository_id, branch, stack)
             where late.id = $1 and later.branch is not null and later.pushed_at > late.pushed_at)",
    );
    query.bind(plan_id).execute(db).await.map(drop)
}

/// The day's findings with their stacks, but for those that the stack already had: in any plan of the same pull request,
/// or on the same branch as far back as its last whole plan. Plans that failed are left out.
///
/// A finding's id follows its object's whole diff, so findings are told apart by rule, object and severity.
pub async fn new_findings(
    db: impl PgExecutor<'_>,
    repository_id: i64,
    date: NaiveDate,
) -> Result<Vec<(String, StoredFinding)>> {
    let query = sqlx::query_as::<_, (String, Uuid, String, Option<String>, bool)>(
        "with planned as materialized (
             select id, stack, case when pull_id is not null
                 then array(select id from plans
                            where pull_id = p.pull_id and stack = p.stack and sequence < p.sequence and not errored)
                 else array(select id from plans
                            where repository_id = $1 and branch = p.branch and stack = p.stack and not errored
                              and (pushed_at, sequence) < (p.pushed_at, p.sequence)
                              and (pushed_at, sequence) >= (coalesce(whole_at, '-infinity'), coalesce(whole, 0)))
                 end as earlier
             from plans p left join lateral (
                 select pushed_at as whole_at, sequence as whole from plans
                 where repository_id = $1 and branch = p.branch and stack = p.stack and not errored and not partial
                   and (pushed_at, sequence) < (p.pushed_at, p.sequence)
                 order by pushed_at desc, sequence desc limit 1) last_whole on true
             where repository_id = $1 and created_at >= $2 and created_at < $2 + interval '24 hours'
               and copied_from is null and not errored and (select true from findings where plan_id = p.id limit 1))
         select stack, f.* from planned,
             lateral (
                 select distinct on (rule, change_id, severity, nth) plan_id, position
                 from (select plan_id, position, rule, change_id, severity,
                           row_number() over (partition by plan_id, rule, change_id, severity order by position) as nth
                       from findings where plan_id = any(earlier || planned.id)) numbered
                 order by rule, change_id, severity, nth, plan_id = planned.id) first_seen,
             lateral (select plan_id, body, object, hides from findings
                      where (plan_id, position) = (first_seen.plan_id, first_seen.position) offset 0) f
         where first_seen.plan_id = planned.id",
    );
    let rows = query.bind(repository_id).bind(date.and_time(NaiveTime::MIN).and_utc()).fetch_all(db).await?.into_iter();
    rows.map(|(stack, plan, body, object, hides)| Ok((stack, stored_finding((plan, body, object, hides, None))?)))
        .collect()
}
