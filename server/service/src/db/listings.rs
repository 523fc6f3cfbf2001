//! Lists plans and changes for the API, filtered and a page at a time.

use chrono::DateTime;
use kubeplan_engine::report::{Change, Effect};
use sqlx::{PgExecutor, QueryBuilder};
use uuid::Uuid;

use super::plans::{Plan, columns};
use super::reports::decode;
use super::{Result, containing};

pub struct PlanFilter {
    pub repository_id: i64,
    pub pull: Option<i32>,
    pub branch: Option<String>,
    pub stack: Option<String>,
    /// Whole or abbreviated.
    pub commit: Option<String>,
}

#[derive(sqlx::FromRow)]
pub struct ListedPlan {
    #[sqlx(flatten)]
    pub plan: Plan,
    /// These two are its pull request's.
    pub number: Option<i32>,
    pub present_base: Option<String>,
}

/// Newest first, from the plan before the one with this time, in microseconds, and id.
pub async fn plans(
    db: impl PgExecutor<'_>,
    filter: &PlanFilter,
    before: Option<(u64, Uuid)>,
    limit: usize,
) -> Result<Vec<ListedPlan>> {
    // Only the conditions that apply, so that each combination gets the index that suits it.
    let mut query = QueryBuilder::new(concat!(
        "select",
        columns!(),
        ", pulls.number, pulls.base_branch as present_base
         from plans p left join pulls on pulls.id = p.pull_id where claimed_branch is null and p.repository_id = ",
    ));
    query.push_bind(filter.repository_id);
    if let Some(number) = filter.pull {
        query.push(" and pulls.repository_id = p.repository_id and pulls.number = ").push_bind(number);
    }
    for (condition, value) in [(" and branch = ", &filter.branch), (" and stack = ", &filter.stack)] {
        if let Some(value) = value {
            query.push(condition).push_bind(value);
        }
    }
    if let Some(commit) = &filter.commit {
        query.push(" and commit_sha ^@ ").push_bind(commit);
    }
    if let Some((microseconds, id)) = before {
        let time = i64::try_from(microseconds).ok().and_then(DateTime::from_timestamp_micros);
        query.push(" and (p.created_at, p.id) < (").push_bind(time).push(", ").push_bind(id).push(")");
    }
    query.push(" order by p.created_at desc, p.id desc limit ").push_bind(limit as i64);
    query.build_query_as().fetch_all(db).await
}

pub struct ChangeFilter {
    pub plan_id: Uuid,
    pub effect: Option<Effect>,
    pub kind: Option<String>,
    pub namespace: Option<String>,
    pub text: String,
}

/// Each with its position in the Report.
pub async fn changes(
    db: impl PgExecutor<'_>,
    filter: &ChangeFilter,
    after: Option<i32>,
    limit: usize,
) -> Result<Vec<(i32, Change)>> {
    let rows: Vec<(i32, String)> = sqlx::query_as(
        "select position, body from changes
         where plan_id = $1 and position > $2 and ($3::text is null or effect = $3)
           and ($4::text is null or lower(kind) = lower($4)) and ($5::text is null or namespace = $5)
           and concat_ws(' ', kind, concat_ws('/', namespace, name), address) ilike all($6)
         order by position limit $7",
    )
    .bind(filter.plan_id)
    .bind(after.unwrap_or(-1))
    .bind(filter.effect.map(Effect::as_str))
    .bind(&filter.kind)
    .bind(&filter.namespace)
    .bind(filter.text.split_whitespace().map(containing).collect::<Vec<_>>())
    .bind(limit as i64)
    .fetch_all(db)
    .await?;
    rows.into_iter().map(|(position, body)| Ok((position, decode(&body)?))).collect()
}
