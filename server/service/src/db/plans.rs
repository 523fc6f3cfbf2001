//! Stores and finds plans: which commit and stack each is for, and its totals. The Reports themselves are in `reports`.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use kubeplan_engine::report::{Effect, Sources};
use sqlx::{PgConnection, PgExecutor};
use uuid::Uuid;

use super::pulls::Pull;
use super::reports::{self, Rows};
use super::{Result, column};
use crate::base::names;

#[derive(Debug, Clone, sqlx::FromRow)]
pub struct Plan {
    pub id: Uuid,
    pub sequence: i64,
    pub repository_id: i64,
    pub pull_id: Option<i64>,
    pub branch: Option<String>,
    pub commit_sha: String,
    /// The base that it was made for. Absent for the one that its pull request has now.
    pub base_branch: Option<String>,
    pub stack: String,
    /// It was sent without a stack's name, which says that the commit has no other plan.
    pub is_sole: bool,
    /// The plan of the pull request's own branch that this one is a copy of.
    pub copied_from: Option<Uuid>,
    pub uploaded_by: String,
    pub has_changes: bool,
    pub errored: bool,
    pub partial: bool,
    #[sqlx(json)]
    pub sources: Sources,
    #[sqlx(json)]
    pub effects: BTreeMap<Effect, usize>,
    pub created_at: DateTime<Utc>,
}

impl Plan {
    /// The branch that a merge queue will merge into, if this is a plan of one of the queue's branches.
    pub fn merge_queue_base(&self) -> Option<&str> {
        self.branch.as_deref().and_then(names::merge_queue_entry).map(|(base, _)| base)
    }
}

/// What to select of `plans p` for a [`Plan`].
macro_rules! columns {
    () => {
        " p.id, p.sequence, p.repository_id, p.pull_id, p.branch, p.commit_sha, p.base_branch, p.stack, p.is_sole,
          p.copied_from, p.uploaded_by, p.has_changes, p.errored, p.partial, p.sources, p.effects, p.created_at "
    };
}
pub(super) use columns;

/// What a plan is for: one stack at one commit of a pull request or a branch.
pub struct PlanKey<'a> {
    pub repository_id: i64,
    pub pull_id: Option<i64>,
    pub branch: Option<&'a str>,
    pub claimed_branch: Option<&'a str>,
    pub commit: &'a str,
    /// Absent where CI does not say which base it planned for.
    pub base_branch: Option<&'a str>,
    pub stack: &'a str,
    pub is_sole: bool,
}

macro_rules! select {
    ($distinct:literal, $rest:literal) => {
        sqlx::query_as(concat!("select ", $distinct, columns!(), "from plans p ", $rest))
    };
}

pub async fn get(db: impl PgExecutor<'_>, id: Uuid) -> Result<Option<Plan>> {
    select!("", "where id = $1").bind(id).fetch_optional(db).await
}

/// The latest plan that has the same key, if it says all that a new one with these rows would.
pub async fn repeated(
    db: impl PgExecutor<'_>,
    key: &PlanKey<'_>,
    present_base: Option<&str>,
    rows: &Rows,
) -> Result<Option<Uuid>> {
    macro_rules! if_same {
        ($place:literal) => {
            sqlx::query_scalar(concat!(
                "select id from (select * from plans where ",
                $place,
                " and commit_sha = $3 and stack = $4 order by sequence desc limit 1) latest
                 where digest = $5 and upload_digest is not distinct from $6 and is_sole = $7
                   and coalesce(base_branch, $9) is not distinct from coalesce($8, $9)
                   and copied_from is null and not is_replaced"
            ))
        };
    }
    let query = match key.pull_id {
        Some(pull_id) => {
            if_same!("pull_id = $1 and claimed_branch is not distinct from $2").bind(pull_id).bind(key.claimed_branch)
        }
        None => if_same!("repository_id = $1 and branch = $2").bind(key.repository_id).bind(key.branch),
    };
    let query = query.bind(key.commit).bind(key.stack).bind(&rows.digest).bind(&rows.upload_digest);
    query.bind(key.is_sole).bind(key.base_branch).bind(present_base).fetch_optional(db).await
}

/// CI has sent the same plan again. Its pull request counts as updated.
pub async fn note_repeat(db: impl PgExecutor<'_>, id: Uuid) -> Result<()> {
    let query = sqlx::query(
        "with repeated as (update plans set repeated_at = clock_timestamp() where id = $1 returning pull_id)
         update pulls set updated_at = now() where id = (select pull_id from repeated)",
    );
    query.bind(id).execute(db).await.map(drop)
}

/// Its pull request counts as updated.
pub async fn insert(transaction: &mut PgConnection, key: &PlanKey<'_>, uploaded_by: &str, rows: &Rows) -> Result<Uuid> {
    let id = Uuid::now_v7();
    sqlx::query(
        "with touched as (update pulls set updated_at = now() where id = $3)
         insert into plans (id, repository_id, pull_id, branch, claimed_branch, commit_sha, stack, uploaded_by,
                            digest, verdict, has_changes, errored, partial, effects, envelope,
                            base_branch, is_sole, upload_digest, sources, pushed_at)
         values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19,
                 coalesce((select pushed_at from branch_pushes where (repository_id, branch, commit_sha) = ($2, $4, $6)),
                          clock_timestamp()))",
    )
    .bind(id)
    .bind(key.repository_id)
    .bind(key.pull_id)
    .bind(key.branch)
    .bind(key.claimed_branch)
    .bind(key.commit)
    .bind(key.stack)
    .bind(uploaded_by)
    .bind(&rows.digest)
    .bind(rows.verdict.as_str())
    .bind(rows.has_changes)
    .bind(rows.status.errored)
    .bind(rows.status.partial)
    .bind(sqlx::types::Json(&rows.effects))
    .bind(&rows.envelope)
    .bind(key.base_branch)
    .bind(key.is_sole)
    .bind(&rows.upload_digest)
    .bind(sqlx::types::Json(&rows.sources))
    .execute(&mut *transaction)
    .await?;
    reports::insert(transaction, id, key.repository_id, rows).await?;
    Ok(id)
}

/// The latest plan of each stack at one of a pull request's commits, by name.
pub struct CommitPlans {
    pub current: Vec<Plan>,
    /// Of the stacks whose only plans were made for a base that the pull request no longer has.
    pub for_other_base: Vec<Plan>,
}

impl CommitPlans {
    pub fn is_empty(&self) -> bool {
        self.current.is_empty() && self.for_other_base.is_empty()
    }
}

/// A plan that was found for the `n`th of several pushes, counted from 1.
#[derive(sqlx::FromRow)]
struct OfPush {
    n: i64,
    #[sqlx(flatten)]
    plan: Plan,
}

fn by_push(found: Vec<OfPush>, pushes: usize) -> Vec<Vec<Plan>> {
    let mut lists = vec![Vec::new(); pushes];
    found.into_iter().for_each(|OfPush { n, plan }| lists[n as usize - 1].push(plan));
    lists
}

/// With `up_to`, plans with a later sequence number are left out.
pub async fn of_pull(db: impl PgExecutor<'_>, pull: &Pull, commit: &str, up_to: Option<i64>) -> Result<CommitPlans> {
    Ok(of_pushes(db, &[(pull, commit)], up_to).await?.remove(0))
}

/// The same for each of these commits of pull requests.
pub async fn of_pushes(
    db: impl PgExecutor<'_>,
    pushes: &[(&Pull, &str)],
    up_to: Option<i64>,
) -> Result<Vec<CommitPlans>> {
    // An earlier push is shown as it was planned, whatever the base was then.
    let bases = column(pushes, |(pull, commit)| pull.base_branch.as_deref().filter(|_| *commit == pull.head_sha));
    let query = sqlx::query_as(concat!(
        "select n, found.* from unnest($1::bigint[], $2::text[], $3::text[]) with ordinality as wanted (pull, commit, base, n),
         lateral (select distinct on (stack)",
        columns!(),
        "from plans p where pull_id = pull and commit_sha = commit and claimed_branch is null and not is_replaced
             and sequence <= $4
         order by stack, coalesce(base_branch <> base, false), sequence desc) found order by n, stack"
    ));
    let query = query.bind(column(pushes, |(pull, _)| pull.id)).bind(column(pushes, |(_, commit)| *commit));
    let found = query.bind(&bases).bind(up_to.unwrap_or(i64::MAX)).fetch_all(db).await?;
    let split = |(plans, base): (Vec<Plan>, Option<&str>)| {
        let counts =
            |plan: &Plan| plan.base_branch.as_deref().zip(base).is_none_or(|(made_for, base)| made_for == base);
        let (current, for_other_base) = plans.into_iter().partition(counts);
        CommitPlans { current, for_other_base }
    };
    Ok(by_push(found, pushes.len()).into_iter().zip(bases).map(split).collect())
}

/// The sequence number of the pull request's last plan up to that time, or 0.
pub async fn last_sequence_at(db: impl PgExecutor<'_>, pull_id: i64, time: DateTime<Utc>) -> Result<i64> {
    let query =
        sqlx::query_scalar("select coalesce(max(sequence), 0) from plans where pull_id = $1 and created_at <= $2");
    query.bind(pull_id).bind(time).fetch_one(db).await
}

/// The latest plan that a stack of the pull request had at that time, at any commit.
pub async fn latest_at(
    db: impl PgExecutor<'_>,
    pull_id: i64,
    stack: &str,
    time: DateTime<Utc>,
) -> Result<Option<Plan>> {
    let query = select!(
        "",
        "where pull_id = $1 and stack = $2 and claimed_branch is null and created_at <= $3 order by sequence desc limit 1"
    );
    query.bind(pull_id).bind(stack).bind(time).fetch_optional(db).await
}

/// The latest plan of each stack at one of a branch's commits.
pub async fn of_branch(db: impl PgExecutor<'_>, repository_id: i64, branch: &str, commit: &str) -> Result<Vec<Plan>> {
    let query = select!(
        "distinct on (stack)",
        "where repository_id = $1 and branch = $2 and commit_sha = $3 and not is_replaced order by stack, sequence desc"
    );
    query.bind(repository_id).bind(branch).bind(commit).fetch_all(db).await
}

/// For each of these pushes, the latest plan of each stack among the pushes before it, those of the newest push first.
pub async fn before(db: impl PgExecutor<'_>, pushes: &[(&Pull, &str)]) -> Result<Vec<Vec<Plan>>> {
    let query = sqlx::query_as(concat!(
        "select n,",
        columns!(),
        "from unnest($1::bigint[], $2::text[]) with ordinality as wanted (pull, commit, n),
         lateral (select distinct on (stack) id, place from plans join ordered_pushes using (pull_id, commit_sha)
                  where pull_id = pull and claimed_branch is null and not is_replaced
                    and (place, commit_sha)
                        < (select place, commit_sha from ordered_pushes where pull_id = pull and commit_sha = commit)
                  order by stack, place desc, commit_sha desc, sequence desc) earlier,
         lateral (select * from plans where id = earlier.id offset 0) p
         order by n, place desc, p.commit_sha desc, p.sequence desc"
    ));
    let query = query.bind(column(pushes, |(pull, _)| pull.id)).bind(column(pushes, |(_, commit)| *commit));
    Ok(by_push(query.fetch_all(db).await?, pushes.len()))
}

/// Whether any plan of the pull request, at any commit, gave a reviewer something to read.
pub async fn any_worth_a_comment(db: impl PgExecutor<'_>, pull_id: i64) -> Result<bool> {
    let query = sqlx::query_scalar(
        "select exists (select from plans where pull_id = $1 and claimed_branch is null
                        and (errored or verdict <> 'no-changes'))",
    );
    query.bind(pull_id).fetch_one(db).await
}
