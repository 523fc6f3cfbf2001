//! Records the `/kubeplan` commands in pull request comments, and whether each was carried out or refused.

use sqlx::PgExecutor;

use super::Result;
use super::pulls::Pull;

pub struct Handled<'a> {
    pub comment_id: i64,
    /// In the comment, from 0.
    pub line: i32,
    pub user_login: &'a str,
    /// Each `stack:id` that it was carried out for.
    pub findings: &'a [String],
    pub refusal: Option<&'a str>,
}

pub async fn record(db: impl PgExecutor<'_>, pull: &Pull, command: &Handled<'_>) -> Result<()> {
    sqlx::query("insert into commands values ($1, $2, $3, $4, $5, $6, $7)")
        .bind(pull.id)
        .bind(command.comment_id)
        .bind(command.line)
        .bind(command.user_login)
        .bind(&pull.head_sha)
        .bind((!command.findings.is_empty()).then(|| command.findings.join("\n")))
        .bind(command.refusal)
        .execute(db)
        .await
        .map(drop)
}

pub async fn is_handled(db: impl PgExecutor<'_>, pull_id: i64, comment_id: i64) -> Result<bool> {
    let query = sqlx::query_scalar("select exists (select from commands where pull_id = $1 and comment_id = $2)");
    query.bind(pull_id).bind(comment_id).fetch_one(db).await
}

/// Whether a later comment has already spoken about this finding.
pub async fn is_superseded(db: impl PgExecutor<'_>, pull_id: i64, comment_id: i64, finding: &str) -> Result<bool> {
    let query = sqlx::query_scalar(
        "select exists (select from commands where pull_id = $1 and comment_id > $2
                        and $3 = any(string_to_array(finding, chr(10))))",
    );
    query.bind(pull_id).bind(comment_id).bind(finding).fetch_one(db).await
}

/// Who was refused what, on which line, in the latest comment with commands, if there was no push since.
pub async fn latest_refusals(db: impl PgExecutor<'_>, pull: &Pull) -> Result<Vec<(String, i32, String)>> {
    let query = sqlx::query_as(
        "select user_login, line, refusal from commands
         where pull_id = $1 and head_sha = $2 and refusal is not null
           and comment_id = (select max(comment_id) from commands where pull_id = $1)
         order by line",
    );
    query.bind(pull.id).bind(&pull.head_sha).fetch_all(db).await
}
