//! The repositories, one of them, and a pull request.

use actix_web::HttpRequest;
use actix_web::web::Data;
use askama::Template;

use super::{Page, page};
use crate::db::plans::{self, Plan};
use crate::db::pulls::{self, Pull};
use crate::db::repositories::Repository;
use crate::http::access;
use crate::review::Review;
use crate::state::State;

const MOST_LISTED: i64 = 100;

#[derive(Template)]
#[template(path = "repositories.html")]
struct IndexPage<'a> {
    repositories: Vec<Repository>,
    public_url: &'a str,
}

pub async fn index(state: Data<State>, request: HttpRequest) -> Page {
    page(&IndexPage { repositories: access::repositories(&request).await?, public_url: &state.public_url })
}

#[derive(Template)]
#[template(path = "repository.html")]
struct RepositoryPage {
    repository: Repository,
    pulls: Vec<Pull>,
    branch_plans: Vec<Plan>,
}

pub async fn show(state: Data<State>, request: HttpRequest) -> Page {
    let repository = access::repository(&request).await?;
    page(&RepositoryPage {
        pulls: pulls::recent(&state.db, repository.id, MOST_LISTED).await?,
        branch_plans: plans::recent_of_branches(&state.db, repository.id, MOST_LISTED).await?,
        repository,
    })
}

#[derive(Template)]
#[template(path = "pull.html")]
struct PullPage {
    repository: Repository,
    pull: Pull,
    review: Review,
}

pub async fn pull(state: Data<State>, request: HttpRequest) -> Page {
    let (repository, pull) = access::pull(&request).await?;
    let review = Review::of_pull(&state.db, &repository, &pull, &pull.head_sha).await?;
    page(&PullPage { repository, pull, review })
}
