//! Handles the forms of a review page: acknowledging a finding, and marking an object as viewed.

use actix_web::web::{Data, Form};
use actix_web::{HttpRequest, HttpResponse};
use serde::Deserialize;

use super::{Page, PageError, Unsaved, own_path, redirect};
use crate::auth::caller::Role;
use crate::db::{pulls, storable, visits};
use crate::error::{Error, Result};
use crate::http::access;
use crate::review::{Review, acknowledge};
use crate::state::State;

#[derive(Deserialize)]
pub struct AcknowledgementForm {
    #[serde(default)]
    reason: String,
    #[serde(default)]
    withdraw: bool,
    #[serde(default)]
    back: String,
}

pub async fn acknowledge(state: Data<State>, request: HttpRequest, form: Form<AcknowledgementForm>) -> HttpResponse {
    let (text, back) = (form.reason.trim(), own_path(&form.back));
    match record(&state, &request, &form).await {
        Ok(()) => redirect(back),
        Err(error) => PageError::from(error).response_with((!text.is_empty()).then_some(Unsaved { text, back })),
    }
}

/// The path names the plan that the person has read, which may no longer be the latest.
async fn record(state: &State, request: &HttpRequest, form: &AcknowledgementForm) -> Result<()> {
    let (repository, plan) = access::plan(request).await?;
    let person = access::person(request, &repository, Role::Write).await?;
    let pull = pulls::get(&state.db, plan.pull_id.ok_or_else(not_of_a_pull)?).await?;
    let review = Review::of_pull(&state.db, &repository, &pull, &pull.head_sha).await?;
    let found = acknowledge::find(&review, Some(&plan.stack), access::segment(request, "finding"))?;

    let mut transaction = state.db.begin().await?;
    if form.withdraw {
        acknowledge::withdraw(&mut transaction, &pull, found, &person).await?;
    } else {
        acknowledge::accept(&mut transaction, &pull, &review, found, &plan, &person, &form.reason).await?;
    }
    Ok(transaction.commit().await?)
}

#[derive(Deserialize)]
pub struct ViewedForm {
    viewed: bool,
    #[serde(default)]
    back: String,
}

pub async fn mark_viewed(state: Data<State>, request: HttpRequest, form: Form<ViewedForm>) -> Page {
    let (_, plan) = access::plan(&request).await?;
    plan.pull_id.ok_or_else(not_of_a_pull)?;
    let reader = access::reader(&request).await?.reader_id();
    let reader = reader.ok_or_else(|| Error::Forbidden("only a person can mark an object as viewed".into()))?;
    let change = storable(access::segment(&request, "change"));
    if !form.viewed {
        visits::unmark_viewed(&state.db, &plan, reader, &change).await?;
    } else if !visits::mark_viewed(&state.db, &plan, reader, &change).await? {
        return Err(Error::no_such("object in this plan").into());
    }
    Ok(redirect(own_path(&form.back)))
}

fn not_of_a_pull() -> Error {
    Error::Invalid("this plan belongs to a branch, and this action needs a pull request's plan".into())
}
