//! Stores repositories. Each has an id of its own besides GitHub's, so a reused name inherits no history.

use chrono::{DateTime, Utc};
use sqlx::{PgConnection, PgExecutor};

use super::Result;
use crate::base::names::RepositoryName;

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Repository {
    pub id: i64,
    pub github_id: Option<i64>,
    /// The host and path of a project that is not on GitHub, such as `gitlab.com/acme/infra`.
    pub origin: Option<String>,
    pub owner: String,
    pub name: String,
    /// Whether its name still leads to it.
    pub holds_name: bool,
    pub private: bool,
    pub default_branch: Option<String>,
    pub installation_id: Option<i64>,
    pub suspended: bool,
    pub paused_until: Option<DateTime<Utc>>,
    pub checked_at: Option<DateTime<Utc>>,
}

impl Repository {
    pub fn full_name(&self) -> String {
        format!("{}/{}", self.owner, self.name)
    }

    /// Where its files are, if its host is one whose addresses are known.
    pub fn blob_url(&self, github_url: &str) -> Option<String> {
        match &self.origin {
            None => Some(format!("{github_url}/{}/blob", self.full_name())),
            Some(origin) => origin.split('/').next()?.contains("gitlab").then(|| format!("https://{origin}/-/blob")),
        }
    }

    /// The installation through which the App can act on it now.
    pub fn installation(&self) -> Option<i64> {
        self.installation_id.filter(|_| !self.suspended && self.holds_name)
    }
}

/// What GitHub says about a repository.
pub struct Description<'a> {
    pub github_id: i64,
    pub name: RepositoryName,
    pub private: bool,
    pub default_branch: Option<&'a str>,
    pub created_at: Option<DateTime<Utc>>,
    pub installation_id: i64,
}

macro_rules! select {
    ($rest:literal) => {
        sqlx::query_as(concat!(
            "select r.*, coalesce(i.suspended, false) as suspended, i.paused_until
             from repositories r left join installations i on i.id = r.installation_id ",
            $rest
        ))
    };
}

pub async fn get(db: impl PgExecutor<'_>, id: i64) -> Result<Repository> {
    select!("where r.id = $1").bind(id).fetch_one(db).await
}

pub async fn by_github_id(db: impl PgExecutor<'_>, github_id: i64) -> Result<Option<Repository>> {
    select!("where github_id = $1").bind(github_id).fetch_optional(db).await
}

pub async fn by_name(db: impl PgExecutor<'_>, name: &RepositoryName) -> Result<Option<Repository>> {
    let query = select!("where holds_name and lower(owner) = lower($1) and lower(name) = lower($2)");
    query.bind(&name.owner).bind(&name.name).fetch_optional(db).await
}

/// The project at that origin that has this name, or had it until a repository on GitHub came with the same.
pub async fn by_origin(db: impl PgExecutor<'_>, name: &RepositoryName, origin: &str) -> Result<Option<Repository>> {
    let query = select!(
        "where holds_name and origin = $3 and lower(owner) = lower($1)
         and lower(name) in (lower($2), lower($2) || '.' || split_part($3, '/', 1))"
    );
    query.bind(&name.owner).bind(&name.name).bind(origin).fetch_optional(db).await
}

/// Returns false where the repository is already another project's.
pub async fn claim_for_origin(db: impl PgExecutor<'_>, id: i64, origin: &str) -> Result<bool> {
    let query = sqlx::query(
        "update repositories set origin = $2 where id = $1 and github_id is null and coalesce(origin, $2) = $2
         and not exists (select from workflow_runs where repository_id = $1)",
    );
    Ok(query.bind(id).bind(origin).execute(db).await?.rows_affected() == 1)
}

pub async fn all(db: impl PgExecutor<'_>) -> Result<Vec<Repository>> {
    let mut all: Vec<Repository> = select!("where holds_name").fetch_all(db).await?;
    // For thousands of names, PostgreSQL takes several times as long to sort them as to read them.
    all.sort_by_cached_key(|repository| (repository.owner.to_lowercase(), repository.name.to_lowercase()));
    Ok(all)
}

/// The repository of this name, made without GitHub's word if there is none.
pub async fn ensure(db: &mut PgConnection, name: &RepositoryName) -> Result<Repository> {
    let insert = sqlx::query("insert into repositories (owner, name) values ($1, $2) on conflict do nothing");
    insert.bind(&name.owner).bind(&name.name).execute(&mut *db).await?;
    by_name(db, name).await?.ok_or(sqlx::Error::RowNotFound)
}

/// Stores GitHub's description, and returns the repository as it was and as it is.
pub async fn record(
    transaction: &mut PgConnection,
    described: &Description<'_>,
) -> Result<(Option<Repository>, Repository)> {
    let RepositoryName { owner, name } = &described.name;
    super::lock(&mut *transaction, &format!("name:{}", described.name).to_lowercase()).await?;

    // A project elsewhere makes way for the repository on GitHub: `acme/infra` becomes `acme/infra.gitlab.com`.
    sqlx::query(
        "update repositories r set name = aside from (
             select id, name || '.' || split_part(origin, '/', 1) as aside from repositories
             where holds_name and lower(owner) = lower($1) and lower(name) = lower($2) and origin is not null) foreign_one
         where r.id = foreign_one.id and length(aside) <= 100 and not exists (
             select from repositories where holds_name and lower(owner) = lower($1) and lower(name) = lower(aside))",
    )
    .bind(owner)
    .bind(name)
    .execute(&mut *transaction)
    .await?;
    // Plans uploaded before the App was installed are this repository's, unless they are older than it is.
    sqlx::query(
        "update repositories set github_id = $1
         where holds_name and lower(owner) = lower($2) and lower(name) = lower($3) and github_id is null and origin is null
           and created_at >= coalesce($4, '-infinity') and not exists (select from repositories where github_id = $1)",
    )
    .bind(described.github_id)
    .bind(owner)
    .bind(name)
    .bind(described.created_at)
    .execute(&mut *transaction)
    .await?;
    sqlx::query(
        "update repositories set holds_name = false
         where holds_name and lower(owner) = lower($2) and lower(name) = lower($3) and github_id is distinct from $1",
    )
    .bind(described.github_id)
    .bind(owner)
    .bind(name)
    .execute(&mut *transaction)
    .await?;

    let before = by_github_id(&mut *transaction, described.github_id).await?;
    let id = sqlx::query_scalar(
        "insert into repositories (github_id, owner, name, private, default_branch, installation_id, checked_at)
         values ($1, $2, $3, $4, $5, $6, now())
         on conflict (github_id) do update set owner = $2, name = $3, holds_name = true, private = $4,
             default_branch = coalesce($5, repositories.default_branch), installation_id = $6, checked_at = now()
         returning id",
    )
    .bind(described.github_id)
    .bind(owner)
    .bind(name)
    .bind(described.private)
    .bind(described.default_branch)
    .bind(described.installation_id)
    .fetch_one(&mut *transaction)
    .await?;
    Ok((before, get(transaction, id).await?))
}

/// GitHub says that the App is not installed on it.
pub async fn detach(db: impl PgExecutor<'_>, id: i64) -> Result<()> {
    let query = sqlx::query("update repositories set installation_id = null, checked_at = now() where id = $1");
    query.bind(id).execute(db).await.map(drop)
}

/// Detaches those that a listing, begun at `listed_at`, did not have.
pub async fn detach_others(
    db: impl PgExecutor<'_>,
    installation_id: i64,
    listed: &[i64],
    listed_at: DateTime<Utc>,
) -> Result<()> {
    let query = sqlx::query(
        "update repositories set installation_id = null
         where installation_id = $1 and github_id <> all($2) and checked_at < $3",
    );
    query.bind(installation_id).bind(listed).bind(listed_at).execute(db).await.map(drop)
}

/// It was deleted on GitHub: its history stays, but its name is free.
pub async fn release_name(db: impl PgExecutor<'_>, github_id: i64) -> Result<()> {
    let query = sqlx::query("update repositories set holds_name = false, installation_id = null where github_id = $1");
    query.bind(github_id).execute(db).await.map(drop)
}

/// Whether CI has ever sent it a plan.
pub async fn has_plans(db: impl PgExecutor<'_>, id: i64) -> Result<bool> {
    let query = sqlx::query_scalar(
        "select had_plans or exists (select from plans where repository_id = $1) from repositories where id = $1",
    );
    query.bind(id).fetch_one(db).await
}
