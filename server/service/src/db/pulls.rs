//! Stores pull requests, and the commits that were pushed to each.

use chrono::{DateTime, Utc};
use sqlx::{PgConnection, PgExecutor};

use super::announcements::Scope;
use super::{Result, storable};

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Pull {
    pub id: i64,
    pub repository_id: i64,
    pub number: i32,
    pub head_sha: String,
    pub state: PullState,
    /// It is closed only because CI sent nothing for too long.
    pub is_aged_out: bool,
    pub title: Option<String>,
    pub author_id: Option<i64>,
    pub author_login: Option<String>,
    /// Absent for a fork: its branch is none of this repository's.
    pub head_branch: Option<String>,
    pub base_branch: Option<String>,
    /// When its base last changed.
    pub retargeted_at: Option<DateTime<Utc>>,
    pub merged_at: Option<DateTime<Utc>>,
    pub merged_by: Option<String>,
    /// Absent until GitHub has described it.
    pub described_at: Option<DateTime<Utc>>,
    /// Why the comment or the check is behind.
    pub sync_error: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum PullState {
    Open,
    Closed,
    Merged,
}

/// What GitHub says about a pull request.
#[derive(Debug, Clone)]
pub struct Description {
    pub number: i32,
    pub head_sha: String,
    pub state: PullState,
    pub draft: bool,
    pub title: String,
    pub author_id: Option<i64>,
    pub author_login: Option<String>,
    pub head_branch: Option<String>,
    pub base_branch: String,
    pub created_at: Option<DateTime<Utc>>,
    pub merge: Option<Merge>,
    /// When GitHub was asked. An answer never replaces that to a later question.
    pub asked_at: DateTime<Utc>,
}

#[derive(Debug, Clone)]
pub struct Merge {
    pub at: DateTime<Utc>,
    /// The merge commit, the squashed commit, or the last rebased commit.
    pub commit: Option<String>,
    pub by: Option<String>,
}

pub async fn get(db: impl PgExecutor<'_>, id: i64) -> Result<Pull> {
    sqlx::query_as("select * from pulls where id = $1").bind(id).fetch_one(db).await
}

pub async fn by_number(db: impl PgExecutor<'_>, repository_id: i64, number: i32) -> Result<Option<Pull>> {
    let query = sqlx::query_as("select * from pulls where repository_id = $1 and number = $2");
    query.bind(repository_id).bind(number).fetch_optional(db).await
}

pub async fn by_numbers(db: impl PgExecutor<'_>, repository_id: i64, numbers: &[i32]) -> Result<Vec<Pull>> {
    if numbers.is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query_as("select * from pulls where repository_id = $1 and number = any($2)");
    query.bind(repository_id).bind(numbers).fetch_all(db).await
}

pub async fn open_at(db: impl PgExecutor<'_>, repository_id: i64, head_sha: &str) -> Result<Vec<Pull>> {
    let query = sqlx::query_as("select * from pulls where repository_id = $1 and head_sha = $2 and state = 'open'");
    query.bind(repository_id).bind(head_sha).fetch_all(db).await
}

/// The merged one that is known to have brought the commit.
pub async fn merged_as(
    db: impl PgExecutor<'_>,
    repository_id: i64,
    commit: &str,
    base: Option<&str>,
) -> Result<Option<Pull>> {
    let query = sqlx::query_as(
        "select * from pulls where repository_id = $1 and merged_at is not null and merge_commit_sha = $2
         and coalesce(base_branch = $3, true) order by merged_at desc limit 1",
    );
    query.bind(repository_id).bind(commit).bind(base).fetch_optional(db).await
}

/// For a repository that has no GitHub App, where only CI tells of a merge.
pub async fn note_merge(db: impl PgExecutor<'_>, id: i64, commit: Option<&str>) -> Result<Pull> {
    let query = sqlx::query_as(
        "update pulls set state = 'merged', is_aged_out = false, merged_at = coalesce(merged_at, clock_timestamp()),
             merge_commit_sha = coalesce(merge_commit_sha, $2), updated_at = now()
         where id = $1 returning *",
    );
    query.bind(id).bind(commit).fetch_one(db).await
}

/// Also for a repository that has no GitHub App. Returns whether the pull request has that state now.
pub async fn set_state_unless_merged(db: impl PgExecutor<'_>, id: i64, state: PullState) -> Result<bool> {
    let query = sqlx::query(
        "update pulls set state = $2, is_aged_out = false, updated_at = now() where id = $1 and state <> 'merged'",
    );
    Ok(query.bind(id).bind(state).execute(db).await?.rows_affected() == 1)
}

/// Closes the open ones that no GitHub App follows, and that were last updated before `cutoff`.
pub async fn age_out(db: impl PgExecutor<'_>, cutoff: DateTime<Utc>) -> Result<()> {
    let query = sqlx::query(
        "update pulls set state = 'closed', is_aged_out = true where state = 'open' and updated_at < $1
         and repository_id in (select id from repositories where installation_id is null)",
    );
    query.bind(cutoff).execute(db).await.map(drop)
}

/// CI has named the pull request, so it is in use after all.
pub async fn reopen_if_aged_out(db: impl PgExecutor<'_>, pull: Pull) -> Result<Pull> {
    if pull.is_aged_out && set_state_unless_merged(db, pull.id, PullState::Open).await? {
        return Ok(Pull { state: PullState::Open, is_aged_out: false, ..pull });
    }
    Ok(pull)
}

/// Open or not.
pub async fn at(db: impl PgExecutor<'_>, repository_id: i64, head_sha: &str) -> Result<Vec<Pull>> {
    let query = sqlx::query_as("select * from pulls where repository_id = $1 and head_sha = $2");
    query.bind(repository_id).bind(head_sha).fetch_all(db).await
}

/// The ids of the open ones, and with `or_planned` of all that may have a comment.
pub async fn open_ids(db: impl PgExecutor<'_>, repository_id: i64, or_planned: bool) -> Result<Vec<i64>> {
    let query = sqlx::query_scalar(
        "select id from pulls where repository_id = $1
         and (state = 'open' or $2 and exists (select from plans where pull_id = pulls.id)) order by id desc",
    );
    query.bind(repository_id).bind(or_planned).fetch_all(db).await
}

/// The ids of an installation's open ones whose comment or check could not be written, or whose runs not be read.
pub async fn behind(db: impl PgExecutor<'_>, installation_id: i64) -> Result<Vec<i64>> {
    let query = sqlx::query_scalar(
        "select pulls.id from pulls join repositories on repositories.id = repository_id
         where installation_id = $1 and state = 'open' and (sync_error is not null or exists (
             select from workflow_runs run where run.repository_id = repositories.id and commit_sha = head_sha
             and progress = 'unreadable'))",
    );
    query.bind(installation_id).fetch_all(db).await
}

/// Takes its turn among those that write the pull request, until the transaction ends. Rows that only refer to it, such
/// as a reader's visit, do not wait.
pub async fn lock(transaction: impl PgExecutor<'_>, repository_id: i64, number: i32) -> Result<Option<Pull>> {
    let query = sqlx::query_as("select * from pulls where repository_id = $1 and number = $2 for no key update");
    query.bind(repository_id).bind(number).fetch_optional(transaction).await
}

/// The pull request, made with this head if there is none. Its row is locked until the transaction ends.
pub async fn ensure(db: impl PgExecutor<'_>, repository_id: i64, number: i32, head_sha: &str) -> Result<Pull> {
    let query = sqlx::query_as(
        "insert into pulls (repository_id, number, head_sha) values ($1, $2, $3)
         on conflict (repository_id, number) do update set head_sha = pulls.head_sha returning *",
    );
    query.bind(repository_id).bind(number).bind(head_sha).fetch_one(db).await
}

pub async fn record(transaction: &mut PgConnection, repository_id: i64, described: &Description) -> Result<Pull> {
    let before = ensure(&mut *transaction, repository_id, described.number, &described.head_sha).await?;
    if before.described_at.is_some_and(|at| at > described.asked_at) {
        return Ok(before);
    }
    if before.described_at.is_none() || before.head_sha != described.head_sha {
        move_head(&mut *transaction, before.id, &described.head_sha, described.asked_at).await?;
    }
    if let Some(old_base) = before.base_branch.as_deref().filter(|base| *base != described.base_branch) {
        leave_base(&mut *transaction, &before, old_base, &described.head_sha).await?;
    }
    // A plan from a branch that turns out not to be this pull request's becomes that branch's.
    sqlx::query(
        "update plans set claimed_branch = null,
             pull_id = case when claimed_branch = $2 then pull_id end, branch = nullif(claimed_branch, $2)
         where pull_id = $1 and claimed_branch is not null",
    )
    .bind(before.id)
    .bind(&described.head_branch)
    .execute(&mut *transaction)
    .await?;
    sqlx::query_as(
        "update pulls set state = $2, draft = $3, title = $4, author_id = $5, author_login = $6, head_branch = $7,
             base_branch = $8, created_at = coalesce($9, created_at), described_at = $10, is_aged_out = false,
             merged_at = $11, merge_commit_sha = $12, merged_by = coalesce($13, merged_by),
             updated_at = case when state = $2 then updated_at else now() end
         where id = $1 returning *",
    )
    .bind(before.id)
    .bind(described.state)
    .bind(described.draft)
    .bind(storable(&described.title))
    .bind(described.author_id)
    .bind(&described.author_login)
    .bind(&described.head_branch)
    .bind(&described.base_branch)
    .bind(described.created_at)
    .bind(described.asked_at)
    .bind(described.merge.as_ref().map(|merge| merge.at))
    .bind(described.merge.as_ref().and_then(|merge| merge.commit.as_ref()))
    .bind(described.merge.as_ref().and_then(|merge| merge.by.as_ref()))
    .fetch_one(transaction)
    .await
}

/// Ties the plans so far to the old base, and forgets which stacks CI said that the merge into that base has.
async fn leave_base(db: impl PgExecutor<'_>, pull: &Pull, old_base: &str, head: &str) -> Result<()> {
    let query = sqlx::query(
        "with tied as (update plans set base_branch = $2 where pull_id = $1 and base_branch is null),
              unsaid as (delete from announcements where (repository_id, commit_sha, scope) = ($3, $4, $5))
         update pulls set retargeted_at = clock_timestamp() where id = $1",
    );
    let query = query.bind(pull.id).bind(old_base).bind(pull.repository_id).bind(head);
    query.bind(Scope::Pull(pull.number).key()).execute(db).await.map(drop)
}

/// GitHub no longer has it, and sent no event to say so. Whatever GitHub says of it later opens it again.
pub async fn close_as_missing(db: impl PgExecutor<'_>, id: i64) -> Result<()> {
    let query = sqlx::query("update pulls set state = 'closed', updated_at = now() where id = $1 and state = 'open'");
    query.bind(id).execute(db).await.map(drop)
}

/// The numbers of those that may have a comment, newest first.
pub async fn commented(db: impl PgExecutor<'_>, repository_id: i64) -> Result<Vec<i32>> {
    let query = sqlx::query_scalar(
        "select number from pulls where repository_id = $1
         and (exists (select from comments where pull_id = pulls.id) or exists (select from plans where pull_id = pulls.id))
         order by number desc",
    );
    query.bind(repository_id).fetch_all(db).await
}

/// Makes this commit the head, and the newest push. It was known to be the head at `seen_at`.
pub async fn move_head(db: impl PgExecutor<'_>, id: i64, commit: &str, seen_at: DateTime<Utc>) -> Result<()> {
    let query = sqlx::query(
        "with moved as (update pulls set head_sha = $2, updated_at = now() where id = $1)
         insert into pushes values ($1, $2, $3)
         on conflict (pull_id, commit_sha) do update set pushed_at = $3",
    );
    query.bind(id).bind(commit).bind(seen_at).execute(db).await.map(drop)
}

/// Records GitHub's word of a push. It places a commit that stopped being the head before the server could ask.
pub async fn record_push(db: impl PgExecutor<'_>, id: i64, commit: &str, pushed_at: DateTime<Utc>) -> Result<()> {
    // The event may be of an earlier time that the head was pushed.
    let query = sqlx::query(
        "insert into pushes values ($1, $2, $3) on conflict (pull_id, commit_sha) do update set pushed_at = $3
         where pushes.pushed_at < $3 or $2 <> (select head_sha from pulls where id = $1)",
    );
    query.bind(id).bind(commit).bind(pushed_at).execute(db).await.map(drop)
}

/// Notes a commit that is not known to be the head. Until it is, it counts as older than the head.
pub async fn note_push(db: impl PgExecutor<'_>, id: i64, commit: &str) -> Result<()> {
    let query = sqlx::query(
        "insert into pushes values ($1, $2, coalesce(
             (select pushed_at - interval '1 microsecond' from pushes join pulls on id = pull_id
              where id = $1 and commit_sha = head_sha),
             clock_timestamp()))
         on conflict do nothing",
    );
    query.bind(id).bind(commit).execute(db).await.map(drop)
}

pub async fn has_push(db: impl PgExecutor<'_>, id: i64, commit: &str) -> Result<bool> {
    let query = sqlx::query_scalar("select exists (select from pushes where pull_id = $1 and commit_sha = $2)");
    query.bind(id).bind(commit).fetch_one(db).await
}

pub async fn set_described_at(db: impl PgExecutor<'_>, id: i64, time: DateTime<Utc>) -> Result<Pull> {
    sqlx::query_as("update pulls set described_at = $2 where id = $1 returning *")
        .bind(id)
        .bind(time)
        .fetch_one(db)
        .await
}

pub async fn touch(db: impl PgExecutor<'_>, id: i64) -> Result<()> {
    sqlx::query("update pulls set updated_at = now() where id = $1").bind(id).execute(db).await.map(drop)
}

pub async fn set_sync_error(db: impl PgExecutor<'_>, id: i64, error: Option<&str>) -> Result<()> {
    let query = sqlx::query("update pulls set sync_error = $2 where id = $1 and sync_error is distinct from $2");
    query.bind(id).bind(error.map(storable)).execute(db).await.map(drop)
}
