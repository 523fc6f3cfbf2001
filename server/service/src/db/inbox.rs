//! Lists pull requests for the inbox, each with its cached status. The cache is the table `standings`.

use chrono::{DateTime, Utc};
use sqlx::PgExecutor;

use super::pulls::PullState;
use super::{Result, column, containing};

#[derive(sqlx::FromRow)]
pub struct PullRow {
    pub id: i64,
    pub repository_id: i64,
    pub number: i32,
    pub head_sha: String,
    pub state: PullState,
    pub draft: bool,
    pub title: Option<String>,
    pub author_login: Option<String>,
    pub created_at: DateTime<Utc>,
    pub updated_at: DateTime<Utc>,
    /// Differs whenever anything does that the pull request's review is made from.
    pub stamp: String,
    /// As JSON; absent where none was cached under that stamp.
    pub status: Option<String>,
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
    pub limit: Option<usize>,
}

/// Those that CI has sent something for, the last updated first.
pub async fn list(db: impl PgExecutor<'_>, selection: &Selection<'_>) -> Result<Vec<PullRow>> {
    sqlx::query_as(
        "with chosen as materialized (
             select p.id, p.repository_id, p.number, p.head_sha, p.state, p.draft, p.title, p.author_login,
                 p.created_at, p.updated_at, p.number = any($7) as is_named,
                 md5(concat_ws('|', p.head_sha, p.updated_at, p.base_branch, p.retargeted_at, p.head_branch, p.author_id,
                     (select concat(count(*), max(id), max(withdrawn_at)) from acknowledgements where pull_id = p.id),
                     (select concat_ws(' ', count(*), count(base_branch), max(sequence)) from plans
                      where pull_id = p.id and commit_sha = p.head_sha),
                     (select concat(md5(content), is_misnamed) from configs
                      where repository_id = r.id and branch = coalesce(p.base_branch, r.default_branch)),
                     (select concat(head_sha, base_branch, cardinality(paths), config_error) from pull_files
                      where pull_id = p.id and head_sha = p.head_sha),
                     (select concat_ws(' ', count(*), string_agg(distinct progress, ' ')) from workflow_runs
                      where repository_id = r.id and commit_sha = p.head_sha),
                     (select string_agg(concat(scope, expected, failed, is_complete, created_at), '' order by scope)
                      from announcements
                      where repository_id = r.id and commit_sha = p.head_sha))) as stamp
             from pulls p join repositories r on r.id = p.repository_id
             where p.repository_id = any($1) and p.state = $2
               and ($3::text is null or lower(p.author_login) = lower($3))
               and concat_ws(' ', p.title, '#' || p.number, p.head_branch, p.author_login, r.owner || '/' || r.name)
                   ilike all($4)
               and ((select true from plans where pull_id = p.id limit 1)
                    or (select true from announcements
                        where repository_id = r.id and commit_sha = p.head_sha and expected <> '{}' limit 1))
             order by is_named desc, p.updated_at desc, p.id desc offset $5 limit $6)
         select chosen.*, (select body from standings s where s.pull_id = chosen.id and s.stamp = chosen.stamp) as status
         from chosen order by is_named desc, updated_at desc, id desc",
    )
    .bind(selection.repository_ids)
    .bind(selection.state)
    .bind(selection.author.map(super::storable))
    .bind(selection.words.iter().copied().map(containing).collect::<Vec<_>>())
    .bind(i64::try_from(selection.offset).unwrap_or(i64::MAX))
    .bind(selection.limit.and_then(|limit| i64::try_from(limit).ok()))
    .bind(selection.numbers)
    .fetch_all(db)
    .await
}

/// Caches each status, as JSON, under the `stamp` that its pull request had when it was listed.
pub async fn cache(db: impl PgExecutor<'_>, statuses: &[(&PullRow, String)]) -> Result<()> {
    // In order, so that two of these cannot deadlock.
    sqlx::query(
        "insert into standings
         select id, stamp, body from unnest($1, $2, $3) as given (id, stamp, body) join pulls using (id) order by id
         on conflict (pull_id) do update set stamp = excluded.stamp, body = excluded.body",
    )
    .bind(column(statuses, |(listed, _)| listed.id))
    .bind(column(statuses, |(listed, _)| listed.stamp.as_str()))
    .bind(column(statuses, |(_, status)| status.as_str()))
    .execute(db)
    .await
    .map(drop)
}
