//! The page that lists a pull request's pushes, with the acknowledgements given on each.

use actix_web::HttpRequest;
use actix_web::web::Data;
use askama::Template;

use super::context::PageContext;
use super::view::params::Pager;
use super::view::wording;
use super::{Page, page};
use crate::db::acknowledgement_log::{self as log, Entry};
use crate::db::pulls::Pull;
use crate::db::repositories::Repository;
use crate::history::timeline::{self, Push};
use crate::http::access;
use crate::state::State;

const PER_PAGE: usize = 25;
const MOST_ACKNOWLEDGEMENTS: usize = 200;

#[derive(Template)]
#[template(path = "timeline.html")]
struct TimelinePage {
    context: PageContext,
    repository: Repository,
    pull: Pull,
    /// One more than is shown, if there are more, for the last to be compared with.
    pushes: Vec<Push>,
    acknowledgements: Vec<Entry>,
    pager: Pager,
}

pub async fn show(state: Data<State>, request: HttpRequest) -> Page {
    let (context, (repository, pull)) = (PageContext::of(&request).await?, access::pull(&request).await?);
    let number = context.params.page()?;
    let pushes = timeline::pushes(&state.db, &repository, &pull, (number - 1) * PER_PAGE, PER_PAGE + 1).await?;
    page(&TimelinePage {
        acknowledgements: log::page(&state.db, repository.id, Some(pull.id), None, MOST_ACKNOWLEDGEMENTS).await?,
        pager: Pager::numbered(&context.params, number, pushes.len() > PER_PAGE),
        context,
        repository,
        pull,
        pushes,
    })
}

impl TimelinePage {
    /// The next older push that has plans.
    fn before(&self, push: &Push) -> Option<&Push> {
        self.pushes.iter().skip_while(|other| other.commit != push.commit).skip(1).find(|older| !older.plans.is_empty())
    }

    /// Those given on one of its plans.
    fn acknowledged_at(&self, push: &Push) -> Vec<&Entry> {
        self.acknowledgements.iter().filter(|entry| entry.commit.as_ref() == Some(&push.commit)).collect()
    }
}
