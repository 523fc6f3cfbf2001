//! The buttons with which an admin deletes a plan, a pull request's history or a repository's.

use actix_web::HttpRequest;
use actix_web::web::Data;

use super::context::repository_path;
use super::{Page, redirect};
use crate::auth::caller::Role;
use crate::db::pulls;
use crate::history::deletion;
use crate::http::access;
use crate::state::State;

pub async fn plan(state: Data<State>, request: HttpRequest) -> Page {
    let (repository, plan) = access::plan(&request).await?;
    let admin = access::person(&request, &repository, Role::Admin).await?;
    deletion::plan(&state, &repository, &plan, &admin).await?;
    let path = repository_path(&repository);
    Ok(redirect(&match plan.pull_id {
        Some(id) => format!("{path}/pulls/{}", pulls::get(&state.db, id).await?.number),
        None => path,
    }))
}

pub async fn pull(state: Data<State>, request: HttpRequest) -> Page {
    let (repository, pull) = access::pull(&request).await?;
    let admin = access::person(&request, &repository, Role::Admin).await?;
    deletion::pull(&state, &repository, &pull, &admin).await?;
    Ok(redirect(&repository_path(&repository)))
}

pub async fn repository(state: Data<State>, request: HttpRequest) -> Page {
    let repository = access::repository(&request).await?;
    let admin = access::person(&request, &repository, Role::Admin).await?;
    deletion::repository(&state, &repository, &admin).await?;
    Ok(redirect("/repos"))
}
