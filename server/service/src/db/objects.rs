//! Finds stored changes by Kubernetes object: for the search, an object's history, and overlaps between pull requests.

use chrono::{DateTime, Utc};
use sqlx::PgExecutor;
use uuid::Uuid;

use super::change_summaries::ChangeSummary;
use super::pulls::PullState;
use super::{Result, containing};

/// The last plan in which a pull request changed an object in one stack.
#[derive(Debug, sqlx::FromRow)]
pub struct Occurrence {
    pub plan_id: Uuid,
    pub stack: String,
    pub commit: String,
    pub planned_at: DateTime<Utc>,
    pub pull: i32,
    pub title: Option<String>,
    pub author: Option<String>,
    pub state: PullState,
    /// A later plan of that pull request and stack leaves the object alone.
    pub dropped: bool,
}

/// Newest first, from the plan before `before`.
pub async fn occurrences(
    db: impl PgExecutor<'_>,
    repository_id: i64,
    change_id: &str,
    before: Option<Uuid>,
    limit: usize,
) -> Result<Vec<Occurrence>> {
    sqlx::query_as(
        "select p.id as plan_id, p.stack, p.commit_sha as commit, p.created_at as planned_at, pulls.number as pull,
             pulls.title, pulls.author_login as author, pulls.state,
             exists (select from plans later where later.pull_id = p.pull_id and later.stack = p.stack
                     and later.id > p.id and later.claimed_branch is null and not later.errored) as dropped
         from (select plan_id from changes where repository_id = $1 and id = $2 and plan_id < $3
               order by plan_id desc) c
         join lateral (select * from plans where id = c.plan_id and claimed_branch is null offset 0) p on true
         join lateral (select * from pulls where id = p.pull_id offset 0) pulls on true
         where (select true from plans later
                where later.pull_id = p.pull_id and later.stack = p.stack and later.id > p.id
                  and later.claimed_branch is null
                  and (select true from changes where (repository_id, id, plan_id) = ($1, $2, later.id))
                limit 1) is null
         order by c.plan_id desc limit $4",
    )
    .bind(repository_id)
    .bind(super::storable(change_id))
    .bind(before.unwrap_or(Uuid::max()))
    .bind(limit as i64)
    .fetch_all(db)
    .await
}

#[derive(Debug, sqlx::FromRow)]
pub struct LatestChange {
    /// As it was last planned.
    #[sqlx(flatten)]
    pub summary: ChangeSummary,
    pub planned_at: DateTime<Utc>,
}

/// The objects that any plan has changed and that have all these words, the last changed first.
pub async fn search(
    pool: &sqlx::PgPool,
    repository_id: i64,
    words: &[&str],
    limit: usize,
) -> Result<Vec<LatestChange>> {
    catch_up(pool, repository_id).await?;
    sqlx::query_as(
        "select c.*, planned_at
         from (select * from objects
               where repository_id = $1 and title like all(array(select lower(unnest($2::text[]))))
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

/// An object as it was last planned.
pub async fn latest(db: impl PgExecutor<'_>, repository_id: i64, change_id: &str) -> Result<Option<ChangeSummary>> {
    let query = sqlx::query_as(
        "select id, address, kind, namespace, name, effect, digest, hides from changes
         where repository_id = $1 and id = $2 order by plan_id desc limit 1",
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
}

/// What the heads of other open pull requests share with these plans.
pub async fn overlaps(
    db: impl PgExecutor<'_>,
    repository_id: i64,
    pull_id: i64,
    plan_ids: &[Uuid],
) -> Result<Vec<Overlap>> {
    sqlx::query_as(
        "select own.stack, array_agg(theirs.id) as changes, pulls.number as pull, pulls.title
         from plans own
         join pulls on pulls.repository_id = $1 and pulls.state = 'open' and pulls.id <> $2
         join lateral (select id from plans
                       where pull_id = pulls.id and commit_sha = pulls.head_sha and stack = own.stack
                         and claimed_branch is null
                       order by sequence desc limit 1) other on true
         join lateral (select id from changes where plan_id = other.id and effect <> 'none' offset 0) theirs on true
         where own.id = any($3)
           and (select effect <> 'none' from changes where (repository_id, id, plan_id) = ($1, theirs.id, own.id))
         group by pulls.id, own.stack order by pulls.number desc, own.stack",
    )
    .bind(repository_id)
    .bind(pull_id)
    .bind(plan_ids)
    .fetch_all(db)
    .await
}
