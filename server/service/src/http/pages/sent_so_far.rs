//! The part of an empty inbox that leads to the plans which belong to no open pull request.

use askama::Template;
use sqlx::PgPool;

use crate::db::latest_uploads::{self, BranchPlan};
use crate::error::Result;

const MOST_PLANS: i64 = 5;

#[derive(Template, Default)]
#[template(path = "parts/sent_so_far.html")]
pub struct SentSoFar {
    branch_plans: Vec<BranchPlan>,
    has_finished_pulls: bool,
}

impl SentSoFar {
    pub async fn load(db: &PgPool, repository_ids: &[i64]) -> Result<Self> {
        Ok(SentSoFar {
            branch_plans: latest_uploads::of_branches(db, repository_ids, MOST_PLANS).await?,
            has_finished_pulls: latest_uploads::any_of_finished_pulls(db, repository_ids).await?,
        })
    }
}
