//! Stores a Report as one row for each change and each finding, so that a page can read a part of it.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use kubeplan_engine::Report;
use kubeplan_engine::check::RuleFinding;
use kubeplan_engine::report::{Change, Effect, ObjectName, PlanStatus, Sources, Verdict};
use ring::digest;
use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::{PgConnection, PgExecutor, PgPool};
use uuid::Uuid;

use super::plans::Plan;
use super::{Result, column, storable};
use crate::base::crypto::sha256;

/// How many changes, and findings, go into one statement, which the driver copies whole.
const BATCH: usize = 1000;

/// A Report, ready to insert. Making one is CPU-bound.
pub struct Rows {
    pub(super) digest: Vec<u8>,
    /// Where the Report hides a change and has no fingerprints, equal Reports may stand for different plans. This tells those apart.
    pub(super) upload_digest: Option<Vec<u8>>,
    pub(super) verdict: Verdict,
    pub(super) has_changes: bool,
    pub(super) status: PlanStatus,
    pub(super) sources: Sources,
    pub(super) effects: BTreeMap<Effect, usize>,
    pub(super) envelope: String,
    changes: Vec<ChangeRow>,
    findings: Vec<FindingRow>,
}

struct ChangeRow {
    id: String,
    address: String,
    name: ObjectName,
    effect: Effect,
    digest: Vec<u8>,
    hides: bool,
    body: String,
}

struct FindingRow {
    raised: RuleFinding,
    object: Option<String>,
    body: String,
}

impl Rows {
    /// The Report is only borrowed from, and is as it was afterwards.
    pub fn new(report: &mut Report, upload_digest: Vec<u8>) -> Self {
        let parts = (mem::take(&mut report.changes), mem::take(&mut report.findings));
        let envelope = encode(report);
        (report.changes, report.findings) = parts;

        let changes: Vec<ChangeRow> = report.changes.iter().map(ChangeRow::from).collect();
        let finding_row = |raised: RuleFinding| FindingRow {
            object: raised.object.as_ref().map(encode),
            body: encode(&raised.finding),
            raised,
        };
        let findings: Vec<FindingRow> = RuleFinding::all_of(report).into_iter().map(finding_row).collect();

        let mut digest = digest::Context::new(&digest::SHA256);
        let bodies = changes.iter().map(|row| &row.body).chain(findings.iter().map(|row| &row.body));
        bodies.chain([&envelope]).for_each(|body| digest.update(body.as_bytes()));
        let mut effects = BTreeMap::new();
        changes.iter().for_each(|change| *effects.entry(change.effect).or_default() += 1);
        Rows {
            digest: digest.finish().as_ref().to_vec(),
            upload_digest: (report.fingerprints.is_none() && changes.iter().any(|change| change.hides))
                .then_some(upload_digest),
            verdict: report.verdict,
            has_changes: report.has_changes(),
            status: report.plan.clone(),
            sources: report.sources.clone(),
            effects,
            envelope,
            changes,
            findings,
        }
    }
}

impl From<&Change> for ChangeRow {
    fn from(change: &Change) -> Self {
        let whole_object = change.whole.and(change.object.as_ref());
        ChangeRow {
            id: change.id.clone(),
            address: change.address.clone(),
            name: change.name.clone(),
            effect: change.effect,
            digest: sha256(encode(&(change.effect, &change.fields, &change.settings, whole_object))),
            hides: change.has_hidden_changes(),
            body: encode(change),
        }
    }
}

pub(super) fn encode(part: &impl Serialize) -> String {
    serde_json::to_string(part).expect("a Report's maps have strings for keys")
}

/// The engine has bounded the depth, which with documents inside strings may pass serde_json's limit.
pub(super) fn decode<T: DeserializeOwned>(json: &str) -> Result<T> {
    let mut reader = serde_json::Deserializer::from_str(json);
    reader.disable_recursion_limit();
    T::deserialize(&mut reader).map_err(|error| sqlx::Error::Decode(error.into()))
}

pub(super) async fn insert(
    transaction: &mut PgConnection,
    plan_id: Uuid,
    repository_id: i64,
    rows: &Rows,
) -> Result<()> {
    // Most Reports fit in one statement, and a round trip costs more than their rows do.
    let mut batches = (rows.changes.chunks(BATCH), rows.findings.chunks(BATCH));
    for first in (0..rows.changes.len().max(rows.findings.len())).step_by(BATCH) {
        let (changes, findings) = (batches.0.next().unwrap_or_default(), batches.1.next().unwrap_or_default());
        sqlx::query(
            "with changed as (
                 insert into changes (plan_id, repository_id, position, id, address, kind, namespace, name, effect,
                                      digest, hides, body)
                 select $1, $2, $3 + n - 1, id, address, kind, namespace, name, effect, digest, hides, body
                 from unnest($4, $5, $6, $7, $8, $9, $10, $11, $12)
                      with ordinality as given (id, address, kind, namespace, name, effect, digest, hides, body, n))
             insert into findings (plan_id, position, id, rule, severity, change_id, object, hides, body, hidden_values)
             select $1, $3 + n - 1, id, rule, severity, change_id, object, hides, body, hidden_values
             from unnest($13, $14, $15, $16, $17, $18, $19, $20)
                  with ordinality as given (id, rule, severity, change_id, object, hides, body, hidden_values, n)",
        )
        .bind(plan_id)
        .bind(repository_id)
        .bind(first as i64)
        .bind(column(changes, |row| row.id.as_str()))
        .bind(column(changes, |row| storable(&row.address)))
        .bind(column(changes, |row| row.name.kind.as_deref().map(storable)))
        .bind(column(changes, |row| row.name.namespace.as_deref().map(storable)))
        .bind(column(changes, |row| row.name.name.as_deref().map(storable)))
        .bind(column(changes, |row| row.effect.as_str()))
        .bind(column(changes, |row| row.digest.as_slice()))
        .bind(column(changes, |row| row.hides))
        .bind(column(changes, |row| row.body.as_str()))
        .bind(column(findings, |row| row.raised.finding.id.as_str()))
        .bind(column(findings, |row| row.raised.finding.rule.as_str()))
        .bind(column(findings, |row| row.raised.finding.severity.as_str()))
        .bind(column(findings, |row| row.raised.finding.change.as_deref()))
        .bind(column(findings, |row| row.object.as_deref()))
        .bind(column(findings, |row| row.raised.has_hidden_changes))
        .bind(column(findings, |row| row.body.as_str()))
        .bind(column(findings, |row| row.raised.hidden_values.as_deref()))
        .execute(&mut *transaction)
        .await?;
    }
    Ok(())
}

/// A whole Report as it was read. Decoding it is CPU-bound.
pub struct Encoded {
    envelope: String,
    changes: Vec<String>,
    findings: Vec<String>,
}

impl Encoded {
    /// The Report exactly as the engine made it.
    pub fn decode(self) -> Result<Report> {
        Ok(Report {
            changes: self.changes.into_iter().map(|body| decode(&body)).collect::<Result<_>>()?,
            findings: self.findings.into_iter().map(|body| decode(&body)).collect::<Result<_>>()?,
            ..decode(&self.envelope)?
        })
    }
}

pub async fn whole(pool: &PgPool, plan_id: Uuid) -> Result<Encoded> {
    let texts = |sql: &'static str| sqlx::query_scalar(sql).bind(plan_id);
    Ok(Encoded {
        envelope: texts("select envelope from plans where id = $1").fetch_one(pool).await?,
        changes: texts("select body from changes where plan_id = $1 order by position").fetch_all(pool).await?,
        findings: texts("select body from findings where plan_id = $1 order by position").fetch_all(pool).await?,
    })
}

pub struct StoredFinding {
    pub plan_id: Uuid,
    pub raised: RuleFinding,
}

pub async fn findings(db: impl PgExecutor<'_>, plan_ids: &[Uuid]) -> Result<Vec<StoredFinding>> {
    if plan_ids.is_empty() {
        return Ok(Vec::new());
    }
    // With `= any`, a connection that planned this while the table was small would go on reading all of it.
    let query = sqlx::query_as(
        "select plan_id, body, object, hides, hidden_values from (select distinct unnest($1)) wanted (plan),
         lateral (select * from findings where plan_id = plan offset 0) found order by position",
    );
    query.bind(plan_ids).fetch_all(db).await?.into_iter().map(stored_finding).collect()
}

/// Those of these plans that have one of these ids.
pub async fn findings_among(db: impl PgExecutor<'_>, plan_ids: &[Uuid], ids: &[&str]) -> Result<Vec<StoredFinding>> {
    if plan_ids.is_empty() {
        return Ok(Vec::new());
    }
    let query = sqlx::query_as(
        "select plan_id, body, object, hides, hidden_values from findings where plan_id = any($1) and id = any($2)",
    );
    query.bind(plan_ids).bind(ids).fetch_all(db).await?.into_iter().map(stored_finding).collect()
}

pub(super) fn stored_finding(row: (Uuid, String, Option<String>, bool, Option<String>)) -> Result<StoredFinding> {
    let (plan_id, body, object, has_hidden_changes, hidden_values) = row;
    let (finding, object) = (decode(&body)?, object.as_deref().map(decode).transpose()?);
    Ok(StoredFinding { plan_id, raised: RuleFinding { finding, object, has_hidden_changes, hidden_values } })
}

/// The Reports of these plans in that order, without findings, and with only the changes that matter most: those
/// with a finding, then by effect.
pub async fn abridged(db: impl PgExecutor<'_>, plans: &[&Plan], most_changes: usize) -> Result<Vec<Report>> {
    let effects: BTreeSet<Effect> = plans.iter().flat_map(|plan| plan.effects.keys().copied()).collect();
    let worst_first: Vec<&str> = effects.into_iter().map(Effect::as_str).collect();
    let query = sqlx::query_as(
        "select (select envelope from plans where id = wanted.plan), array(
                 select body from changes where plan_id = wanted.plan
                 order by id in (select change_id from findings
                                 where plan_id = wanted.plan and severity <> 'note' and change_id is not null) desc,
                     array_position($3::text[], effect), position
                 limit $2)
         from unnest($1) with ordinality as wanted (plan, place) order by place",
    );
    let rows =
        query.bind(column(plans, |plan| plan.id)).bind(most_changes as i64).bind(worst_first).fetch_all(db).await?;
    rows.into_iter().map(|(envelope, changes)| Encoded { envelope, changes, findings: Vec::new() }.decode()).collect()
}
