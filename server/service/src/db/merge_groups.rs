//! Stores merge groups, which are the entries of GitHub's merge queues.

use sqlx::PgExecutor;

use super::Result;

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct MergeGroup {
    pub id: i64,
    pub repository_id: i64,
    pub head_sha: String,
    pub head_branch: String,
    pub base_branch: String,
    /// The last pull request in it.
    pub pull_number: Option<i32>,
    pub destroyed: bool,
}

/// Returns its id; the one given is not read. A destroyed group stays so, in whichever order the events come.
pub async fn record(db: impl PgExecutor<'_>, group: &MergeGroup) -> Result<i64> {
    sqlx::query_scalar(
        "insert into merge_groups (repository_id, head_sha, head_branch, base_branch, pull_number, destroyed)
         values ($1, $2, $3, $4, $5, $6)
         on conflict (repository_id, head_sha) do update set destroyed = merge_groups.destroyed or $6 returning id",
    )
    .bind(group.repository_id)
    .bind(&group.head_sha)
    .bind(&group.head_branch)
    .bind(&group.base_branch)
    .bind(group.pull_number)
    .bind(group.destroyed)
    .fetch_one(db)
    .await
}

pub async fn get(db: impl PgExecutor<'_>, id: i64) -> Result<Option<MergeGroup>> {
    sqlx::query_as("select * from merge_groups where id = $1").bind(id).fetch_optional(db).await
}

pub async fn queued(db: impl PgExecutor<'_>, repository_id: i64) -> Result<Vec<MergeGroup>> {
    let query = sqlx::query_as("select * from merge_groups where repository_id = $1 and not destroyed order by id");
    query.bind(repository_id).fetch_all(db).await
}

/// The plan of a stack that the queue made for this very commit, if the entry's check passed.
pub async fn passed_plan(
    db: impl PgExecutor<'_>,
    repository_id: i64,
    commit: &str,
    stack: &str,
) -> Result<Option<uuid::Uuid>> {
    let query = sqlx::query_scalar(
        "select p.id from merge_groups g
         join check_runs c on (c.repository_id, c.commit_sha, c.subject) = (g.repository_id, g.head_sha, $4)
         join plans p on (p.repository_id, p.branch, p.commit_sha) = (g.repository_id, g.head_branch, g.head_sha)
         where g.repository_id = $1 and g.head_sha = $2 and c.conclusion = 'success' and p.stack = $3 and not p.is_replaced
         order by p.sequence desc limit 1",
    );
    query.bind(repository_id).bind(commit).bind(stack).bind(super::check_runs::OF_MERGE_GROUP).fetch_optional(db).await
}

/// The commits of a pull request's entries, past and present.
pub async fn commits_of(db: impl PgExecutor<'_>, repository_id: i64, pull_number: i32) -> Result<Vec<String>> {
    let query = sqlx::query_scalar("select head_sha from merge_groups where repository_id = $1 and pull_number = $2");
    query.bind(repository_id).bind(pull_number).fetch_all(db).await
}

/// For entries whose leaving the queue was never heard of.
pub async fn end_old(db: impl PgExecutor<'_>) -> Result<()> {
    let query =
        "update merge_groups set destroyed = true where not destroyed and created_at < now() - interval '8 days'";
    sqlx::query(query).execute(db).await.map(drop)
}
