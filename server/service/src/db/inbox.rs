//! Chooses and orders the pull requests of one page of the inbox.

use chrono::{DateTime, Utc};
use sqlx::postgres::{PgArguments, PgRow};
use sqlx::query::QueryAs;
use sqlx::{FromRow, PgExecutor, Postgres};

use super::pull_statuses::is_listed;
use super::pulls::PullState;
use super::{Result, containing};

#[derive(sqlx::FromRow)]
pub struct PullRow {
    pub repository_id: i64,
    pub number: i32,
    pub head_sha: String,
    pub state: PullState,
    pub draft: bool,
    pub title: Option<String>,
    pub author_login: Option<String>,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
    /// As JSON.
    pub status: String,
}

pub struct Selection<'a> {
    pub repository_ids: &'a [i64],
    pub state: PullState,
    pub author: Option<&'a str>,
    /// Each is found in the title, number, branch, author or repository.
    pub words: &'a [&'a str],
    /// Pull requests with these numbers come first.
    pub numbers: &'a [i32],
    pub offset: usize,
    pub limit: usize,
}

/// What a [`Selection`] asks of `pulls p`.
macro_rules! is_selected {
    () => {
        " p.repository_id = any($1) and p.state = $2
          and ($3::text is null or lower(p.author_login) = lower($3))
          and (cardinality($4) = 0 or concat_ws(' ', p.title, '#' || p.number, p.head_branch, p.author_login,
                   (select owner || '/' || name from repositories where id = p.repository_id)) ilike all($4)) "
    };
}

impl Selection<'_> {
    fn query<T: for<'r> FromRow<'r, PgRow>>(&self, sql: &'static str) -> QueryAs<'_, Postgres, T, PgArguments> {
        sqlx::query_as(sql)
            .bind(self.repository_ids)
            .bind(self.state)
            .bind(self.author.map(super::storable))
            .bind(self.words.iter().copied().map(containing).collect::<Vec<_>>())
            .bind(i64::try_from(self.offset).unwrap_or(i64::MAX))
            .bind(i64::try_from(self.limit).unwrap_or(i64::MAX))
            .bind(self.numbers)
    }
}

/// The ids of one page, the last updated first. It needs no status.
pub async fn by_update(db: impl PgExecutor<'_>, selection: &Selection<'_>) -> Result<Vec<i64>> {
    let query = selection.query(concat!(
        "select id from pulls p where",
        is_selected!(),
        "and",
        is_listed!(),
        "order by number = any($7) desc, updated_at desc, id desc offset $5 limit $6"
    ));
    Ok(query.fetch_all(db).await?.into_iter().map(|(id,)| id).collect())
}

pub struct StatusFilter<'a> {
    pub verdict: Option<&'a str>,
    /// A pull request that is not a draft needs attention if its status has at most this `attention`.
    pub least_pressing: i16,
    pub needs_attention: bool,
}

#[derive(sqlx::FromRow)]
pub struct Ranked {
    pub ids: Vec<i64>,
    /// These two count all pages, and ignore [`StatusFilter::needs_attention`].
    pub count: i64,
    pub need_attention: i64,
}

/// One page, the most pressing first and drafts last.
pub async fn by_attention(
    db: impl PgExecutor<'_>,
    selection: &Selection<'_>,
    filter: &StatusFilter<'_>,
) -> Result<Ranked> {
    let query = selection.query(concat!(
        "with matching as (
             select id, number, draft, updated_at, attention, not draft and attention <= $9 as needs_attention
             from pulls p join pull_statuses on pull_id = id where",
        is_selected!(),
        "and ($8::text is null or $8 = any(verdicts)))
         select count(*), count(*) filter (where needs_attention) as need_attention, array(
             select id from matching where needs_attention or not $10
             order by number = any($7) desc, draft, attention, updated_at desc, id desc offset $5 limit $6) as ids
         from matching"
    ));
    query.bind(filter.verdict).bind(filter.least_pressing).bind(filter.needs_attention).fetch_one(db).await
}

/// In the order of the ids.
pub async fn rows(db: impl PgExecutor<'_>, ids: &[i64]) -> Result<Vec<PullRow>> {
    let query = sqlx::query_as(
        "select repository_id, number, head_sha, state, draft, title, author_login, created_at, updated_at, body as status
         from pulls join pull_statuses on pull_id = id where id = any($1) order by array_position($1, id)",
    );
    query.bind(ids).fetch_all(db).await
}
