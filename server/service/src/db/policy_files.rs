//! Caches the files of each branch's policies.

use sqlx::{PgConnection, PgExecutor};

use super::Result;

#[derive(Clone, PartialEq, sqlx::FromRow)]
pub struct PolicyFile {
    pub path: String,
    pub blob_id: String,
    pub content: Vec<u8>,
}

pub async fn of_branch(db: impl PgExecutor<'_>, repository_id: i64, branch: &str) -> Result<Vec<PolicyFile>> {
    let query = sqlx::query_as(
        r#"select * from policy_files where repository_id = $1 and branch = $2 order by path collate "C""#,
    );
    query.bind(repository_id).bind(branch).fetch_all(db).await
}

pub async fn replace(db: &mut PgConnection, repository_id: i64, branch: &str, files: &[PolicyFile]) -> Result<()> {
    let query = sqlx::query("delete from policy_files where repository_id = $1 and branch = $2");
    query.bind(repository_id).bind(branch).execute(&mut *db).await?;
    for PolicyFile { path, blob_id, content } in files {
        let query = sqlx::query("insert into policy_files values ($1, $2, $3, $4, $5)");
        query.bind(repository_id).bind(branch).bind(path).bind(blob_id).bind(content).execute(&mut *db).await?;
    }
    Ok(())
}
