//! Finds the other open pull requests that change the same objects as a pull request does.

use sqlx::PgPool;
use uuid::Uuid;

use crate::db::objects::{self, Overlap};
use crate::db::pulls::{self, Pull};
use crate::db::repositories::Repository;
use crate::error::Result;
use crate::review::PushPlans;

/// While another pull request's head lacks the plan of a stack that it needs, its last plan of that stack stands in.
pub async fn of_plans(pool: &PgPool, repository: &Repository, pull: &Pull, plan_ids: &[Uuid]) -> Result<Vec<Overlap>> {
    let mut db = pool.acquire().await?;
    let mut overlaps = objects::overlaps(&mut *db, repository.id, pull.id, plan_ids).await?;
    let numbers: Vec<i32> = overlaps.iter().filter(|other| !other.is_at_head).map(|other| other.pull).collect();
    let moved_on = pulls::by_numbers(&mut *db, repository.id, &numbers).await?;
    for (other, head) in moved_on.iter().zip(PushPlans::of_heads(&mut db, repository, &moved_on).await?) {
        let states = head.states();
        overlaps.retain(|found| found.pull != other.number || found.is_at_head || !states.of(&found.stack).is_known());
    }
    Ok(overlaps)
}
