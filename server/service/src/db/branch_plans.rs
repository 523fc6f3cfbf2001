//! Copies the plans of a pull request's own branch into that pull request.
//!
//! CI often builds a push before its pull request exists, and does not build that commit again.

use sqlx::{PgConnection, PgExecutor, PgPool};
use uuid::Uuid;

use super::Result;
use super::pulls::Pull;

/// An upload holds this until it has queued the jobs of the pull requests that it could see.
pub async fn lock(transaction: impl PgExecutor<'_>, repository_id: i64, branch: &str, commit: &str) -> Result<()> {
    super::lock(transaction, &format!("branch:{repository_id}:{branch}:{commit}")).await
}

/// Those of these branches that a pull request has been merged into.
pub async fn merged_into(db: impl PgExecutor<'_>, repository_id: i64, branches: &[&str]) -> Result<Vec<String>> {
    if branches.is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query_scalar(
        "select branch from unnest($2::text[]) branch
         where (select true from pulls where repository_id = $1 and base_branch = branch and state = 'merged' limit 1)",
    );
    query.bind(repository_id).bind(branches).fetch_all(db).await
}

/// The branch's latest plans at the head that have no copy yet, of stacks that the pull request has not planned itself.
pub async fn to_copy(pool: &PgPool, pull: &Pull, branch: &str) -> Result<Vec<Uuid>> {
    // Waits for an upload that began before the pull request was stored, and so will queue no job for it.
    lock(pool, pull.repository_id, branch, &pull.head_sha).await?;
    let query = sqlx::query_scalar(
        "select id from (select distinct on (stack) id, stack from plans
                         where repository_id = $1 and branch = $2 and commit_sha = $3 and not is_replaced
                         order by stack, sequence desc) original
         where not exists (select from plans where pull_id = $4 and commit_sha = $3 and stack = original.stack
                           and coalesce(copied_from = original.id, true))",
    );
    query.bind(pull.repository_id).bind(branch).bind(&pull.head_sha).bind(pull.id).fetch_all(pool).await
}

/// Does nothing if the pull request has meanwhile got a plan of its own for the stack. Its row must be locked.
pub async fn copy(transaction: &mut PgConnection, original: Uuid, pull_id: i64) -> Result<()> {
    let query = sqlx::query(
        "with copy as (
             insert into plans (id, repository_id, pull_id, copied_from, commit_sha, stack, is_sole, uploaded_by, digest,
                                upload_digest, verdict, has_changes, errored, partial, sources, effects, envelope)
             select $1, repository_id, $3, id, commit_sha, stack, is_sole, uploaded_by, digest,
                 upload_digest, verdict, has_changes, errored, partial, sources, effects, envelope
             from plans original where id = $2 and not exists (
                 select from plans where (pull_id, commit_sha, stack) = ($3, original.commit_sha, original.stack)
                 and coalesce(copied_from = $2, true))
             returning id),
         touched as (update pulls set updated_at = now() where id = $3),
         changed as (
             insert into changes (plan_id, position, repository_id, id, address, kind, namespace, name, effect, digest,
                                  hides, body)
             select copy.id, position, repository_id, c.id, address, kind, namespace, name, effect, digest, hides, body
             from copy, changes c where plan_id = $2)
         insert into findings (plan_id, position, id, rule, severity, change_id, object, hides, body, hidden_values)
         select copy.id, position, f.id, rule, severity, change_id, object, hides, body, hidden_values
         from copy, findings f where plan_id = $2",
    );
    query.bind(Uuid::now_v7()).bind(original).bind(pull_id).execute(transaction).await.map(drop)
}

/// CI has made the same plan again, so its copies hold for whatever base their pull requests have now.
pub async fn renew_copies(db: impl PgExecutor<'_>, original: Uuid) -> Result<()> {
    let query = sqlx::query("update plans set base_branch = null where copied_from = $1 and base_branch is not null");
    query.bind(original).execute(db).await.map(drop)
}
