//! Stores what each apply did to each resource, beside what kubeplan had predicted for that resource.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use kubeplan_engine::report::{Apply, ApplyStatus, FORMAT_VERSION, ResourceResult};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sqlx::postgres::PgRow;
use sqlx::types::Json;
use sqlx::{PgConnection, PgExecutor, PgPool, Row};

use super::reports::encode;
use super::{Result, storable, word};
use crate::base::crypto::sha256;

/// What a verification or an apply is of.
pub struct Key<'a> {
    pub repository_id: i64,
    pub commit: &'a str,
    pub branch: Option<&'a str>,
    pub stack: &'a str,
    pub sent_by: &'a str,
}

/// What a review said about a resource's apply, from the least to the most sure of a failure. The names are stored.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Prediction {
    Succeeds,
    /// The effect was unknown, as it is for a chart that was not rendered.
    Unknown,
    MayFail,
    Fails,
}

impl Prediction {
    pub fn is_wrong_about(self, status: ApplyStatus) -> bool {
        matches!(
            (self, status),
            (Prediction::Succeeds, ApplyStatus::Failed) | (Prediction::Fails, ApplyStatus::Applied)
        )
    }
}

/// By address: the prediction, and the id of the pull request whose review made it.
pub type Predictions = HashMap<String, (Prediction, i64)>;

pub struct Stored {
    pub commit_sha: String,
    pub stack: String,
    pub apply: Apply,
    pub created_at: DateTime<Utc>,
}

/// The stack's latest apply, if this one only repeats it.
pub async fn repeated(db: impl PgExecutor<'_>, key: &Key<'_>, apply: &Apply) -> Result<Option<i64>> {
    let query = sqlx::query_scalar(
        "select id from (select * from applies where repository_id = $1 and stack = $2 order by id desc limit 1) latest
         where commit_sha = $3 and digest = $4",
    );
    query.bind(key.repository_id).bind(key.stack).bind(key.commit).bind(sha256(encode(apply))).fetch_optional(db).await
}

pub async fn has_any(db: impl PgExecutor<'_>, key: &Key<'_>) -> Result<bool> {
    let query = sqlx::query_scalar("select exists (select from applies where repository_id = $1 and stack = $2)");
    query.bind(key.repository_id).bind(key.stack).fetch_one(db).await
}

pub async fn insert(
    transaction: &mut PgConnection,
    key: &Key<'_>,
    apply: &Apply,
    covers_until: DateTime<Utc>,
    pull_ids: &[i64],
    predictions: &Predictions,
) -> Result<i64> {
    let texts = |texts: &[String]| texts.iter().map(|text| storable(text)).collect::<Vec<_>>();
    let row = |(position, resource): (usize, &ResourceResult)| {
        let (predicted, predicted_in) = predictions.get(&*storable(&resource.address)).copied().unzip();
        json!({
            "position": position, "address": storable(&resource.address), "status": resource.status,
            "actions": texts(&resource.actions), "completed": texts(&resource.completed), "errors": texts(&resource.errors),
            "predicted": predicted, "predicted_in": predicted_in,
        })
    };
    sqlx::query_scalar(
        "with new as (
             insert into applies (repository_id, commit_sha, branch, stack, succeeded, errors, digest, covers_until, sent_by)
             values ($1, $2, $3, $4, $5, $6, $7, $8, $9) returning id),
         linked as (insert into apply_pulls select unnest($10::bigint[]), id from new),
         touched as (update pulls set updated_at = now() where id = any($10)),
         results as (
             insert into apply_results
             select new.id, position, address, status, actions, completed, errors, predicted, predicted_in
             from new, jsonb_populate_recordset(null::apply_results, $11))
         select id from new",
    )
    .bind(key.repository_id)
    .bind(key.commit)
    .bind(key.branch)
    .bind(key.stack)
    .bind(apply.succeeded)
    .bind(texts(&apply.errors))
    .bind(sha256(encode(apply)))
    .bind(covers_until)
    .bind(key.sent_by)
    .bind(pull_ids)
    .bind(Value::from_iter(apply.resources.iter().enumerate().map(row)))
    .fetch_one(transaction)
    .await
}

fn resource(row: &PgRow) -> Result<ResourceResult> {
    let list = |name| row.try_get::<Json<Vec<String>>, _>(name).map(|list| list.0);
    Ok(ResourceResult {
        address: row.try_get("address")?,
        status: word(row.try_get("status")?)?,
        actions: list("actions")?,
        completed: list("completed")?,
        errors: list("errors")?,
    })
}

/// The latest apply of each stack that carried out the pull request's changes, by the stack's name.
pub async fn latest_of_pull(pool: &PgPool, pull_id: i64) -> Result<Vec<Stored>> {
    let query = sqlx::query(
        "select distinct on (stack) * from applies join apply_pulls on apply_id = id where pull_id = $1
         order by stack, id desc",
    );
    let mut latest = Vec::new();
    for row in query.bind(pull_id).fetch_all(pool).await? {
        let results = sqlx::query("select * from apply_results where apply_id = $1 order by position");
        let resources =
            results.bind(row.try_get::<i64, _>("id")?).try_map(|row| resource(&row)).fetch_all(pool).await?;
        let (succeeded, errors) = (row.try_get("succeeded")?, row.try_get("errors")?);
        latest.push(Stored {
            commit_sha: row.try_get("commit_sha")?,
            stack: row.try_get("stack")?,
            apply: Apply { format_version: FORMAT_VERSION, succeeded, resources, errors },
            created_at: row.try_get("created_at")?,
        });
    }
    Ok(latest)
}

/// What became of one resource that a pull request changed.
pub struct Outcome {
    pub pull_number: i32,
    pub stack: String,
    pub result: ResourceResult,
    pub predicted: Option<Prediction>,
    pub at: DateTime<Utc>,
}

/// For each of these pull requests and resources, the result of the last apply that reached the resource.
pub async fn outcomes(
    db: impl PgExecutor<'_>,
    repository_id: i64,
    numbers: &[i32],
    addresses: &[&str],
) -> Result<Vec<Outcome>> {
    let read = |row: PgRow| {
        Ok(Outcome {
            pull_number: row.try_get("number")?,
            stack: row.try_get("stack")?,
            result: resource(&row)?,
            predicted: row.try_get::<Option<&str>, _>("predicted")?.map(word).transpose()?,
            at: row.try_get("created_at")?,
        })
    };
    let query = sqlx::query(
        "select distinct on (number, stack, address) number, stack, a.created_at, r.*
         from pulls join apply_pulls link on link.pull_id = pulls.id join applies a on a.id = link.apply_id
         join apply_results r on r.apply_id = a.id
         where pulls.repository_id = $1 and number = any($2) and address = any($3)
         order by number, stack, address, status = 'not-reached', a.id desc",
    );
    query.bind(repository_id).bind(numbers).bind(addresses).try_map(read).fetch_all(db).await
}
