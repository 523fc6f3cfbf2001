//! Stores each pull request's status for the inbox, and finds those that are out of date.
//!
//! Triggers add a row to `status_changes` for each write that a status depends on. A status is current when its pull
//! request has no such row.

use sqlx::{PgExecutor, PgPool};

use super::{Result, column};

/// Whether CI has sent anything for `pulls p`.
macro_rules! is_listed {
    () => {
        " coalesce((select true from plans where pull_id = p.id limit 1),
                   (select true from announcements
                    where repository_id = p.repository_id and commit_sha = p.head_sha and expected <> '{}' limit 1),
                   false) "
    };
}
pub(super) use is_listed;

/// A pull request whose status must be made again. Read its review only after this, so that the review has the changes.
#[derive(sqlx::FromRow)]
pub struct Outdated {
    pub pull_id: i64,
    pub is_listed: bool,
    change_ids: Vec<i64>,
}

pub struct StatusRow {
    pub attention: i16,
    pub verdicts: Vec<&'static str>,
    pub body: String,
}

macro_rules! outdated {
    ($rest:literal) => {
        sqlx::query_as(concat!(
            "select pull_id, change_ids,",
            is_listed!(),
            "as is_listed from (select pull_id, array_agg(id) as change_ids from status_changes group by pull_id) changed
             left join lateral (select * from pulls where id = pull_id offset 0) p on true ",
            $rest
        ))
    };
}

/// Open pull requests come first.
pub async fn first_outdated(db: impl PgExecutor<'_>, limit: usize) -> Result<Vec<Outdated>> {
    outdated!("order by p.state <> 'open', pull_id desc limit $1").bind(limit as i64).fetch_all(db).await
}

/// The ids of the open pull requests in these repositories whose status is out of date.
pub async fn outdated_and_open(db: impl PgExecutor<'_>, repository_ids: &[i64]) -> Result<Vec<i64>> {
    let query = sqlx::query_scalar(
        "select id from pulls
         where id in (select pull_id from status_changes) and state = 'open' and repository_id in (select unnest($1))",
    );
    query.bind(repository_ids).fetch_all(db).await
}

pub async fn outdated_among(db: impl PgExecutor<'_>, pull_ids: &[i64]) -> Result<Vec<Outdated>> {
    outdated!("where pull_id = any($1)").bind(pull_ids).fetch_all(db).await
}

/// `None` takes a pull request out of the inbox. A status is dropped if someone else has dealt with all of its changes,
/// because that one may have seen later changes too.
pub async fn store(pool: &PgPool, statuses: &[(&Outdated, Option<StatusRow>)]) -> Result<()> {
    let mut transaction = pool.begin().await?;
    super::lock(&mut *transaction, "store-pull-statuses").await?;
    // A crash that loses this commit brings the changes back too.
    sqlx::query("set local synchronous_commit = off").execute(&mut *transaction).await?;
    sqlx::query(
        "with done as (delete from status_changes where id = any($1) returning pull_id),
         given as (select * from unnest($2, $3, $4, $5) as given (id, attention, verdicts, body)
                   where id in (select pull_id from done)),
         unlisted as (delete from pull_statuses where pull_id = any(array(select id from given where body is null)))
         insert into pull_statuses
         select id, attention, string_to_array(verdicts, ' '), body from given
         where body is not null and (select true from pulls where id = given.id)
         on conflict (pull_id) do update
         set attention = excluded.attention, verdicts = excluded.verdicts, body = excluded.body",
    )
    .bind(statuses.iter().flat_map(|(outdated, _)| outdated.change_ids.clone()).collect::<Vec<_>>())
    .bind(column(statuses, |(outdated, _)| outdated.pull_id))
    .bind(column(statuses, |(_, row)| row.as_ref().map(|row| row.attention)))
    .bind(column(statuses, |(_, row)| row.as_ref().map(|row| row.verdicts.join(" "))))
    .bind(column(statuses, |(_, row)| row.as_ref().map(|row| row.body.as_str())))
    .execute(&mut *transaction)
    .await?;
    transaction.commit().await
}
