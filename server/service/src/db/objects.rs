//! Finds stored changes by Kubernetes object: for the search, an object's history, and overlaps between pull requests.

use chrono::{DateTime, Utc};
use sqlx::PgExecutor;
use uuid::Uuid;

use super::change_summaries::ChangeSummary;
use super::pulls::PullState;
use super::{Result, containing};

/// The plan of the last push in which a pull request changed an object in one stack.
#[derive(Debug, sqlx::FromRow)]
pub struct Occurrence {
    pub plan_id: Uuid,
    /// The object's id in that plan.
    pub change_id: String,
    pub stack: String,
    pub commit: String,
    pub is_at_head: bool,
    pub planned_at: DateTime<Utc>,
    pub pull: i32,
    pub title: Option<String>,
    pub author: Option<String>,
    pub state: PullState,
}

/// The newest push first, from the one after the occurrence with the plan `before`.
///
/// The plan that removes an object from the code may not say which cluster the object is in, and gives it another id. So
/// a change under the same name at the same address of the same stack is a change of the same object.
pub async fn occurrences(
    pool: &sqlx::PgPool,
    repository_id: i64,
    change_id: &str,
    before: Option<Uuid>,
    limit: usize,
) -> Result<Vec<Occurrence>> {
    catch_up(pool, repository_id).await?;
    sqlx::query_as(
        "with own as materialized (select plan_id, id, address from changes where repository_id = $1 and id = $2),
         namesakes as materialized (
             select id from objects where repository_id = $1 and id <> $2 and starts_with(title, (
                 select lower(concat_ws(' ', kind, concat_ws('/', namespace, name), '')) from changes
                 where repository_id = $1 and id = $2 and name is not null limit 1))),
         found as (
             select plan_id, id from own
             union all
             select plan_id, c.id from namesakes,
                 lateral (select plan_id, id, address from changes where (repository_id, id) = ($1, namesakes.id) offset 0) c
             where (address, (select stack from plans where id = c.plan_id))
                 in (select address, (select stack from plans where id = own.plan_id) from own)),
         latest as (
             select distinct on (p.pull_id, p.stack) p.id as plan_id, found.id as change_id, p.stack,
                 p.commit_sha as commit, place = 'infinity' as is_at_head, p.created_at as planned_at, push.pushed_at,
                 pulls.number as pull, pulls.title, pulls.author_login as author, pulls.state
             from found,
                 lateral (select * from plans where id = found.plan_id and claimed_branch is null offset 0) p,
                 lateral (select * from pulls where id = p.pull_id offset 0) pulls,
                 lateral (select * from ordered_pushes where (pull_id, commit_sha) = (p.pull_id, p.commit_sha) offset 0) push
             order by p.pull_id, p.stack, place desc, p.commit_sha desc,
                 coalesce(place = 'infinity' and p.base_branch <> pulls.base_branch, false), p.sequence desc,
                 found.id <> $2)
         select * from latest
         where $3::uuid is null or (pushed_at, pull, stack) < (
             select pushes.pushed_at, number, stack
             from plans join pushes using (pull_id, commit_sha) join pulls on pulls.id = pull_id
             where plans.id = $3 and plans.repository_id = $1)
         order by pushed_at desc, pull desc, stack desc limit $4",
    )
    .bind(repository_id)
    .bind(super::storable(change_id))
    .bind(before)
    .bind(limit as i64)
    .fetch_all(pool)
    .await
}

#[derive(Debug, sqlx::FromRow)]
pub struct LatestChange {
    /// As it was last planned.
    #[sqlx(flatten)]
    pub summary: ChangeSummary,
    pub planned_at: DateTime<Utc>,
}

/// The objects that any plan has changed and that have all these words, the last changed first. An object that
/// has a second id from its removal is listed under the first.
pub async fn search(
    pool: &sqlx::PgPool,
    repository_id: i64,
    words: &[&str],
    limit: usize,
) -> Result<Vec<LatestChange>> {
    catch_up(pool, repository_id).await?;
    sqlx::query_as(
        "select c.*, planned_at
         from (select * from (select * from objects
                              where repository_id = $1 and title like all(array(select lower(unnest($2::text[]))))
                              order by plan_id desc, title offset 0) o
               where (select true from objects twin
                      where twin.title = o.title and twin.repository_id = $1 and twin.id <> o.id
                        and (select stack from plans where id = twin.plan_id) = (select stack from plans where id = o.plan_id)
                        and (select effect = 'delete' from changes where (repository_id, id, plan_id) = ($1, o.id, o.plan_id))
                        and (select effect <> 'delete' from changes
                             where (repository_id, id, plan_id) = ($1, twin.id, twin.plan_id))
                      limit 1) is null
               order by plan_id desc, title limit $3) found,
             lateral (select id, address, kind, namespace, name, effect, digest, hides from changes
                      where (repository_id, id, plan_id) = ($1, found.id, found.plan_id) offset 0) c
         order by found.plan_id desc, title",
    )
    .bind(repository_id)
    .bind(words.iter().copied().map(containing).collect::<Vec<_>>())
    .bind(limit as i64)
    .fetch_all(pool)
    .await
}

/// Notes the objects of the plans `p` that meet the condition, unless a later plan has them.
macro_rules! note_objects {
    ($condition:literal) => {
        sqlx::query(concat!(
            "insert into objects
             select distinct on (p.repository_id, c.id) p.repository_id, c.id, p.id, p.created_at,
                 lower(concat_ws(' ', kind, concat_ws('/', namespace, name), address))
             from plans p,
                 lateral (select id, kind, namespace, name, address from changes where plan_id = p.id offset 0) c
             where ",
            $condition,
            " order by p.repository_id, c.id, p.id desc
             on conflict (repository_id, id) do update
             set plan_id = excluded.plan_id, planned_at = excluded.planned_at, title = excluded.title
             where excluded.plan_id > objects.plan_id"
        ))
    };
}

/// Adds the plans that have come since the last time. It looks a little further back, for those that committed late.
async fn catch_up(db: impl PgExecutor<'_>, repository_id: i64) -> Result<()> {
    let query = note_objects!(
        "p.repository_id = $1
         and p.created_at > (select coalesce(max(planned_at) - interval '5 minutes', '-infinity') from objects
                             where repository_id = $1)
         and (select true from objects where plan_id = p.id limit 1) is null"
    );
    query.bind(repository_id).execute(db).await.map(drop)
}

/// Retention takes an object's row with its last plan. This puts back those that a spared, older plan still has.
pub async fn restore_from_older(db: impl PgExecutor<'_>, cutoff: DateTime<Utc>) -> Result<()> {
    let query = note_objects!("p.created_at < $1 and p.repository_id in (select id from repositories)");
    query.bind(cutoff).execute(db).await.map(drop)
}

/// The last plan that has the object.
pub async fn latest_plan(db: impl PgExecutor<'_>, repository_id: i64, change_id: &str) -> Result<Option<Uuid>> {
    let query = sqlx::query_scalar(
        "select plan_id from changes where repository_id = $1 and id = $2 order by plan_id desc limit 1",
    );
    query.bind(repository_id).bind(super::storable(change_id)).fetch_optional(db).await
}

/// Another open pull request that changes some of the same objects in the same stack.
#[derive(Debug, sqlx::FromRow)]
pub struct Overlap {
    pub stack: String,
    /// The ids of those objects.
    pub changes: Vec<String>,
    pub pull: i32,
    pub title: Option<String>,
    /// The other pull request's plan is of its head.
    pub is_at_head: bool,
}

/// What these plans share with each other open pull request's plan of the same stack: that of its newest push that has
/// one without errors. Objects are matched as in [`occurrences`].
pub async fn overlaps(
    db: impl PgExecutor<'_>,
    repository_id: i64,
    pull_id: i64,
    plan_ids: &[Uuid],
) -> Result<Vec<Overlap>> {
    sqlx::query_as(
        "with own as materialized (
             select stack, c.id, concat_ws(' ', kind, namespace, name, address) as place
             from plans join changes c on plan_id = plans.id where plans.id = any($3) and effect <> 'none'),
         theirs as materialized (
             select stack, pulls.number as pull, pulls.title, is_at_head, c.*
             from pulls,
                 lateral (select distinct on (stack) id, stack, commit_sha = pulls.head_sha as is_at_head
                          from plans join ordered_pushes using (pull_id, commit_sha)
                          where pull_id = pulls.id and stack = any(array(select distinct stack from own))
                            and claimed_branch is null and not errored and not is_replaced
                          order by stack, place desc, commit_sha desc, sequence desc) other,
                 lateral (select id, concat_ws(' ', kind, namespace, name, address) as place from changes
                          where plan_id = other.id and effect <> 'none' offset 0) c
             where pulls.repository_id = $1 and pulls.state = 'open' and pulls.id <> $2),
         -- Grouped and not joined, since the planner cannot tell how large either side is.
         matched as (
             select stack, array_agg(id) filter (where pull is null) as ids,
                 array_agg(pull) filter (where pull is not null) as pulls
             from (select stack, id, place, null::integer as pull from own
                   union all select stack, id, place, pull from theirs) both_sides,
                 unnest(array[id, place]) as key
             group by stack, key having bool_or(pull is null) and bool_or(pull is not null)),
         shared as (select stack, pull, array_agg(distinct id) as changes
                    from matched, unnest(ids) id, unnest(pulls) pull group by stack, pull)
         select * from shared join (select distinct stack, pull, title, is_at_head from theirs) described using (stack, pull)
         order by pull desc, stack",
    )
    .bind(repository_id)
    .bind(pull_id)
    .bind(plan_ids)
    .fetch_all(db)
    .await
}
