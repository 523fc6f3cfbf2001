//! Who accepted which finding, when and why. Rows are never deleted, only marked as withdrawn.

use chrono::{DateTime, Utc};
use kubeplan_engine::check::{Acknowledgement, ReviewedFinding, Seen};
use sqlx::postgres::PgRow;
use sqlx::{PgExecutor, Row};
use uuid::Uuid;

use super::plans::Plan;
use super::pulls::Pull;
use super::{Result, storable, word};

#[derive(Debug, Clone)]
pub struct Person {
    /// GitHub's; absent for the admin token.
    pub id: Option<i64>,
    pub login: String,
}

pub async fn insert(
    db: impl PgExecutor<'_>,
    plan: &Plan,
    ReviewedFinding { finding, rule_severity, hidden_values, .. }: &ReviewedFinding,
    person: &Person,
    reason: &str,
) -> Result<()> {
    sqlx::query(
        "insert into acknowledgements (pull_id, stack, finding_id, rule, headline, plan_id, reason, user_id, user_login,
                                       rule_severity, shown_severity, hidden_values)
         values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)",
    )
    .bind(plan.pull_id)
    .bind(&plan.stack)
    .bind(&finding.id)
    .bind(&finding.rule)
    .bind(storable(finding.headline().0))
    .bind(plan.id)
    .bind(storable(reason))
    .bind(person.id)
    .bind(&person.login)
    .bind(rule_severity.as_str())
    .bind(finding.severity.as_str())
    .bind(hidden_values)
    .execute(db)
    .await
    .map(drop)
}

pub async fn withdraw(db: impl PgExecutor<'_>, pull_id: i64, stack: &str, finding_id: &str, by: &Person) -> Result<()> {
    let query = sqlx::query(
        "update acknowledgements set withdrawn_at = clock_timestamp(), withdrawn_by = $4
         where pull_id = $1 and stack = $2 and finding_id = $3 and withdrawn_at is null",
    );
    query.bind(pull_id).bind(stack).bind(finding_id).bind(&by.login).execute(db).await.map(drop)
}

pub(super) fn seen(row: &PgRow) -> Result<Seen> {
    Ok(Seen {
        plan_id: row.try_get::<Option<Uuid>, _>("plan_id")?.map(|id| id.as_u128()),
        rule_severity: word(row.try_get("rule_severity")?)?,
        shown_severity: row.try_get::<Option<&str>, _>("shown_severity")?.map(word).transpose()?,
        hidden_values: row.try_get("hidden_values")?,
    })
}

/// Those not withdrawn, newest first. The engine's `check` says whether each still covers its finding.
pub async fn active(db: impl PgExecutor<'_>, pull: &Pull) -> Result<Vec<Acknowledgement>> {
    let read = |row: PgRow| {
        let user_id: Option<i64> = row.try_get("user_id")?;
        Ok(Acknowledgement {
            stack: row.try_get("stack")?,
            finding_id: row.try_get("finding_id")?,
            seen: seen(&row)?,
            reason: row.try_get("reason")?,
            user_login: row.try_get("user_login")?,
            is_by_author: user_id.is_some() && user_id == pull.author_id,
            created_at: row.try_get::<DateTime<Utc>, _>("created_at")?.into(),
        })
    };
    let query =
        sqlx::query("select * from acknowledgements where pull_id = $1 and withdrawn_at is null order by id desc");
    query.bind(pull.id).try_map(read).fetch_all(db).await
}
