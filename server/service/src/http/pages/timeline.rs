//! The page that lists a pull request's pushes, with the acknowledgements given on each.

use actix_web::HttpRequest;
use actix_web::web::Data;
use askama::Template;

use super::context::PageContext;
use super::view::params::Pager;
use super::view::wording::{self, Badge};
use super::{Page, page};
use crate::db::pulls::Pull;
use crate::db::repositories::Repository;
use crate::history::acknowledgements::{self as log, Logged, Validity};
use crate::history::timeline::{self, Push};
use crate::http::access;
use crate::review::StackState;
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
    acknowledgements: Vec<Logged>,
    pager: Pager,
}

pub async fn show(state: Data<State>, request: HttpRequest) -> Page {
    let (context, (repository, pull)) = (PageContext::of(&request).await?, access::pull(&request).await?);
    let number = context.params.page()?;
    let pushes = timeline::pushes(&state.db, &repository, &pull, (number - 1) * PER_PAGE, PER_PAGE + 1).await?;
    page(&TimelinePage {
        acknowledgements: log::page(&state.db, &repository, Some(pull.id), None, MOST_ACKNOWLEDGEMENTS).await?,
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
        self.pushes.iter().skip_while(|other| other.commit != push.commit).skip(1).find(|older| older.has_plans())
    }

    /// The verdict of its plans, and what they leave unknown. A push is green only if nothing is missing.
    fn badges(&self, push: &Push) -> Vec<Badge> {
        let missing = match push.commit == self.pull.head_sha {
            true => "awaited",
            false => "without a plan",
        };
        let gaps = [
            (StackState::Failed, "danger", "failed to plan"),
            (StackState::Awaited, "waiting", missing),
            (StackState::PartlyPlanned, "warning", "partly planned"),
        ];
        let gaps = gaps.into_iter().filter(|(state, ..)| push.count(*state) > 0).map(|(state, tone, words)| Badge {
            tone,
            text: format!("{} {words}", wording::counted(push.count(state), "stack")),
        });
        let mut badges: Vec<Badge> = gaps.collect();
        if push.totals.dangers + push.totals.warnings > 0 || badges.is_empty() && push.has_plans() {
            badges.push(wording::verdict(&push.totals));
        } else if badges.is_empty() {
            badges.push(Badge { tone: "none", text: "No plan".into() });
        }
        badges
    }

    /// Those given on one of its plans.
    fn acknowledged_at(&self, push: &Push) -> Vec<&Logged> {
        self.acknowledgements.iter().filter(|logged| logged.entry.commit.as_ref() == Some(&push.commit)).collect()
    }
}
