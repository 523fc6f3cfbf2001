//! Reads parts of stored Reports: the list of a plan's changes without their diffs, and the diffs of chosen changes.

use std::collections::HashMap;

use kubeplan_engine::Report;
use kubeplan_engine::report::{Change, Effect, ObjectName};
use sqlx::postgres::PgRow;
use sqlx::{FromRow, PgExecutor, Row};
use uuid::Uuid;

use super::reports::{StoredFinding, decode, stored_finding};
use super::{Result, containing, word};

#[derive(Debug, Clone)]
pub struct ChangeSummary {
    pub id: String,
    pub address: String,
    pub kind: Option<String>,
    pub namespace: Option<String>,
    pub name: Option<String>,
    pub effect: Effect,
    /// Of the effect and the diff as shown.
    pub digest: Vec<u8>,
    /// Something changes that the digest cannot see.
    pub hides: bool,
}

impl ChangeSummary {
    /// Of the changes that have no kind, only a Helm release has a name.
    pub fn is_release(&self) -> bool {
        self.kind.is_none() && self.name.is_some()
    }

    /// Its kind, or `Helm release`.
    pub fn noun(&self) -> Option<&str> {
        self.kind.as_deref().or(self.is_release().then_some("Helm release"))
    }

    /// `Deployment shop/cart`, or the address of what is no known Kubernetes object.
    pub fn title(&self) -> String {
        match (self.noun(), &self.namespace, &self.name) {
            (Some(kind), Some(namespace), Some(name)) => format!("{kind} {namespace}/{name}"),
            (Some(kind), None, Some(name)) => format!("{kind} {name}"),
            _ => self.address.clone(),
        }
    }
}

/// Of a change that is not stored, and so is compared with none.
impl From<&Change> for ChangeSummary {
    fn from(change: &Change) -> Self {
        let ObjectName { kind, namespace, name, .. } = change.name.clone();
        let (id, address) = (change.id.clone(), change.address.clone());
        ChangeSummary { id, address, kind, namespace, name, effect: change.effect, digest: Vec::new(), hides: false }
    }
}

impl FromRow<'_, PgRow> for ChangeSummary {
    fn from_row(row: &PgRow) -> Result<Self> {
        Ok(ChangeSummary {
            id: row.try_get("id")?,
            address: row.try_get("address")?,
            kind: row.try_get("kind")?,
            namespace: row.try_get("namespace")?,
            name: row.try_get("name")?,
            effect: word(row.try_get("effect")?)?,
            digest: row.try_get("digest")?,
            hides: row.try_get("hides")?,
        })
    }
}

/// By plan, each plan's in the Report's order.
pub async fn of_plans(db: impl PgExecutor<'_>, plan_ids: &[Uuid]) -> Result<HashMap<Uuid, Vec<ChangeSummary>>> {
    let query = sqlx::query(
        "select plan_id, id, address, kind, namespace, name, effect, digest, hides from changes
         where plan_id = any($1) order by plan_id, position",
    );
    let mut by_plan: HashMap<Uuid, Vec<ChangeSummary>> = HashMap::new();
    for row in query.bind(plan_ids).fetch_all(db).await? {
        by_plan.entry(row.try_get("plan_id")?).or_default().push(ChangeSummary::from_row(&row)?);
    }
    Ok(by_plan)
}

/// The changes with these plans and ids, in that order.
pub async fn changes(
    db: impl PgExecutor<'_>,
    repository_id: i64,
    wanted: &[(Uuid, &str)],
) -> Result<Vec<Option<Change>>> {
    let (plan_ids, ids): (Vec<Uuid>, Vec<&str>) = wanted.iter().copied().unzip();
    let query = sqlx::query_scalar::<_, Option<String>>(
        "select (select body from changes c where (c.repository_id, c.id, c.plan_id) = ($1, wanted.id, wanted.plan_id))
         from unnest($2, $3) with ordinality as wanted (plan_id, id, place) order by place",
    );
    let bodies = query.bind(repository_id).bind(plan_ids).bind(ids).fetch_all(db).await?;
    bodies.iter().map(|body| body.as_deref().map(decode).transpose()).collect()
}

/// The changes whose stored JSON has all these texts, with their plans. Each is decoded when it is taken.
pub async fn containing_all(
    pool: &sqlx::PgPool,
    plan_ids: &[Uuid],
    texts: &[&str],
) -> Result<impl Iterator<Item = Result<(Uuid, Change)>> + use<>> {
    // The C collation folds only ASCII, which is several times faster.
    let query = sqlx::query_as::<_, (Uuid, String)>(
        r#"select plan_id, body from changes where plan_id = any($1) and body collate "C" ilike all($2)"#,
    );
    let patterns: Vec<String> = texts.iter().copied().map(containing).collect();
    let rows = query.bind(plan_ids).bind(patterns).fetch_all(pool).await?;
    Ok(rows.into_iter().map(|(plan_id, body)| Ok((plan_id, decode(&body)?))))
}

/// The findings of the changes with these plans and ids.
pub async fn findings(db: impl PgExecutor<'_>, wanted: &[(Uuid, &str)]) -> Result<Vec<StoredFinding>> {
    let (plan_ids, ids): (Vec<Uuid>, Vec<&str>) = wanted.iter().copied().unzip();
    let query = sqlx::query_as(
        "select plan_id, body, object, hides, hidden_values from findings
         where plan_id = any($1) and (plan_id, change_id) in (select * from unnest($1, $2)) order by position",
    );
    query.bind(plan_ids).bind(ids).fetch_all(db).await?.into_iter().map(stored_finding).collect()
}

/// The Reports of these plans without their changes and findings, in that order.
pub async fn envelopes(db: impl PgExecutor<'_>, plan_ids: &[Uuid]) -> Result<Vec<Report>> {
    let query = sqlx::query_scalar::<_, String>(
        "select envelope from unnest($1) with ordinality as wanted (id, place) join plans using (id) order by place",
    );
    query.bind(plan_ids).fetch_all(db).await?.iter().map(|envelope| decode(envelope)).collect()
}
