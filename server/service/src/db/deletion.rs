//! Deletes a plan, a pull request or a repository at an admin's request, with every row that was derived from it.

use sqlx::{PgConnection, PgExecutor};
use uuid::Uuid;

use super::Result;
use super::announcements::Scope;
use super::plans::{Plan, columns};
use super::pulls::Pull;
use super::repositories::Repository;

/// These plans, the branch plans that they are copies of, and every other copy of those.
pub async fn with_copies(db: impl PgExecutor<'_>, ids: &[Uuid]) -> Result<Vec<Plan>> {
    let query = sqlx::query_as(concat!(
        "with originals as (select array(select coalesce(copied_from, id) from plans where id = any($1)) as ids) select",
        columns!(),
        "from plans p, originals where p.id = any(ids) or p.copied_from = any(ids) order by p.pull_id, p.sequence"
    ));
    query.bind(ids).fetch_all(db).await
}

pub async fn plans_of_pull(db: impl PgExecutor<'_>, pull_id: i64) -> Result<Vec<Uuid>> {
    sqlx::query_scalar("select id from plans where pull_id = $1").bind(pull_id).fetch_all(db).await
}

/// No plan that these had replaced takes their place again, and no plan of a pull request's own branch does.
pub async fn delete_plans(transaction: &mut PgConnection, repository_id: i64, ids: &[Uuid]) -> Result<()> {
    let statements = [
        "update plans set is_replaced = true from plans later
         where later.id = any($2) and plans.repository_id = $1 and (plans.commit_sha, plans.stack) = (later.commit_sha, later.stack)
           and (plans.sequence < later.sequence and (plans.pull_id = later.pull_id or plans.branch = later.branch)
                or plans.branch = (select head_branch from pulls where id = later.pull_id))",
        // These two quote a finding, and so perhaps the value that the plan is deleted for.
        "update acknowledgements set headline = 'The plan was deleted.' where plan_id = any($2)",
        "delete from pull_statuses where pull_id in (select pull_id from plans where id = any($2))",
        // The next search lists the objects anew, from the plans that are left.
        "delete from objects where repository_id = $1",
        "update repositories set had_plans = true where id = $1",
        "delete from plans where id = any($2)",
    ];
    let pull_ids = sqlx::query_scalar("select distinct pull_id from plans where id = any($1) and pull_id is not null");
    let pull_ids: Vec<i64> = pull_ids.bind(ids).fetch_all(&mut *transaction).await?;
    delete_apply_details(&mut *transaction, &pull_ids).await?;
    for statement in statements {
        sqlx::query(statement).bind(repository_id).bind(ids).execute(&mut *transaction).await?;
    }
    Ok(())
}

/// An apply's errors and a verification's differences may quote the value that a plan is deleted for.
pub async fn delete_apply_details(db: impl PgExecutor<'_>, pull_ids: &[i64]) -> Result<()> {
    let query = sqlx::query(
        "with linked as (select apply_id from apply_pulls where pull_id = any($1)),
              verified as (update verifications set body = null where pull_id = any($1)),
              applied as (update applies set errors = '{}' where id in (select * from linked))
         update apply_results set errors = '[]' where apply_id in (select * from linked)",
    );
    query.bind(pull_ids).execute(db).await.map(drop)
}

pub async fn delete_pull(db: impl PgExecutor<'_>, pull: &Pull) -> Result<()> {
    let query = sqlx::query(
        "with unsaid as (delete from announcements where repository_id = $2 and scope = $3),
              unsent as (delete from workflow_runs where repository_id = $2 and scope = $3)
         delete from pulls where id = $1",
    );
    query.bind(pull.id).bind(pull.repository_id).bind(Scope::Pull(pull.number).key()).execute(db).await.map(drop)
}

/// A token that is for no other repository goes with it.
pub async fn delete_repository(transaction: &mut PgConnection, repository: &Repository) -> Result<()> {
    let query = sqlx::query(
        "with emptied as (delete from api_tokens where id in (
             select token_id from api_token_repositories group by token_id having bool_and(repository_id = $1)))
         delete from repositories where id = $1",
    );
    query.bind(repository.id).execute(&mut *transaction).await?;
    // Should GitHub bring it back, its pull requests must not pass as those of a repository without Terraform do.
    let query = sqlx::query(
        "insert into repositories (github_id, owner, name, private, holds_name, had_plans)
         select $1, $2, $3, $4, false, true where $1 is not null",
    );
    let query = query.bind(repository.github_id).bind(&repository.owner).bind(&repository.name);
    query.bind(repository.private).execute(transaction).await.map(drop)
}
