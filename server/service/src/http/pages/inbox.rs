//! The home page, which lists the pull requests of all the repositories that the reader may see.

use actix_web::HttpRequest;
use actix_web::web::Data;
use askama::Template;
use kubeplan_engine::report::Verdict;

use super::context::PageContext;
use super::sent_so_far::SentSoFar;
use super::view::params::Pager;
use super::view::wording;
use super::{Page, page};
use crate::db::apply_statistics::{self, UnappliedMerge};
use crate::db::pulls::PullState;
use crate::db::repositories::Repository;
use crate::history::inbox::{self, Filter, Inbox};
use crate::http::access;
use crate::state::State;

const PER_PAGE: usize = 30;
/// That many take about a tenth of a second to rank.
const MOST_TO_WAIT_FOR: usize = 50;
const MOST_UNAPPLIED: i64 = 30;
const MOST_REPOSITORIES_OFFERED: usize = 200;
const VERDICTS: [(Verdict, &str); 4] = [
    (Verdict::Danger, "Danger"),
    (Verdict::Warning, "Warning"),
    (Verdict::Ok, "OK"),
    (Verdict::NoChanges, "No changes"),
];

#[derive(Template)]
#[template(path = "inbox.html")]
struct InboxPage {
    context: PageContext,
    repositories: Vec<Repository>,
    inbox: Inbox,
    unapplied: Vec<UnappliedMerge>,
    sent_so_far: SentSoFar,
    pager: Pager,
}

pub async fn show(state: Data<State>, request: HttpRequest) -> Page {
    let context = PageContext::of(&request).await?;
    let repositories = access::repositories(&request).await?;
    let (params, number) = (&context.params, context.params.page()?);
    let pull_state = match params.text("show") {
        "merged" => PullState::Merged,
        "closed" => PullState::Closed,
        _ => PullState::Open,
    };
    let mut verdicts = VERDICTS.iter().map(|(verdict, _)| *verdict).filter(|_| pull_state == PullState::Open);
    let filter = Filter {
        state: pull_state,
        text: params.text("q"),
        author: params.get("author"),
        verdict: verdicts.find(|verdict| params.is("verdict", verdict.as_str())),
        needs_attention: params.is("show", "attention"),
        offset: (number - 1) * PER_PAGE,
        limit: PER_PAGE,
        most_to_wait_for: MOST_TO_WAIT_FOR,
    };
    let chosen = match params.get("repo") {
        Some(name) => {
            let named = repositories.iter().find(|repository| repository.full_name().eq_ignore_ascii_case(name));
            named.map(std::slice::from_ref).unwrap_or_default()
        }
        None => &repositories,
    };
    let is_first_view = number == 1 && ["q", "author", "verdict"].iter().all(|key| params.get(key).is_none());
    let ids: Vec<i64> = chosen.iter().filter(|_| is_first_view).map(|repository| repository.id).collect();
    let (inbox, unapplied) = tokio::join!(
        inbox::list(&state.db, chosen, &filter),
        apply_statistics::unapplied(&state.db, &ids, MOST_UNAPPLIED)
    );
    let (inbox, unapplied) = (inbox?, unapplied?);
    let sent_so_far =
        if inbox.entries.is_empty() { SentSoFar::load(&state.db, &ids).await? } else { SentSoFar::default() };
    let pager = Pager::numbered(params, number, inbox.has_more);
    page(&InboxPage { unapplied, sent_so_far, pager, context, repositories, inbox })
}

impl InboxPage {
    fn is_filtered(&self) -> bool {
        let is_given = |key: &str| self.context.params.get(key).is_some();
        ["q", "repo", "author"].into_iter().any(is_given) || self.inbox.counts.is_some() && is_given("verdict")
    }

    /// Only open pull requests can be filtered by verdict.
    fn link_to_ended(&self, show: &str) -> String {
        self.context.params.with_all(&[("show", show), ("verdict", "")])
    }
}
