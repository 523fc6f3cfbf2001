//! One plan: its findings, then each change.

use actix_web::HttpRequest;
use actix_web::web::Data;
use askama::Template;
use kubeplan_engine::Report;

use super::{Page, page};
use crate::db::plans::Plan;
use crate::db::pulls::{self, Pull};
use crate::db::repositories::Repository;
use crate::http::access;
use crate::review;
use crate::state::State;

#[derive(Template)]
#[template(path = "plan.html")]
struct PlanPage {
    repository: Repository,
    pull: Option<Pull>,
    plan: Plan,
    report: Report,
}

pub async fn show(state: Data<State>, request: HttpRequest) -> Page {
    let (repository, plan) = access::plan(&request).await?;
    let pull = match plan.pull_id {
        Some(id) => Some(pulls::get(&state.db, id).await?),
        None => None,
    };
    let report = review::report(&state.db, &repository, &plan).await?;
    page(&PlanPage { repository, pull, plan, report })
}
