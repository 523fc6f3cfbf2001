//! The list of repositories, a repository's overview page, and its log of acknowledgements.

use actix_web::HttpRequest;
use actix_web::web::Data;
use askama::Template;

use super::context::PageContext;
use super::view::chart::Chart;
use super::view::params::Pager;
use super::view::wording;
use super::{Page, page};
use crate::db::apply_statistics::{self, Accuracy, Miss};
use crate::db::pulls::PullState;
use crate::db::repositories::{self, Repository};
use crate::history::acknowledgements::{self as log, Logged, Validity};
use crate::history::inbox::{self, Filter, Inbox};
use crate::history::stacks::{self, Stack};
use crate::history::statistics::{self, RuleCount};
use crate::http::access;
use crate::state::State;

const PER_PAGE: usize = 50;
const AT_A_GLANCE: usize = 5;
const COMMONEST_RULES: usize = 8;
const MOST_MISSES: i64 = 20;
const USUAL_DAYS: u64 = 30;

#[derive(Template)]
#[template(path = "repositories.html")]
struct IndexPage {
    context: PageContext,
    repositories: Vec<Repository>,
    pager: Pager,
}

pub async fn index(request: HttpRequest) -> Page {
    let context = PageContext::of(&request).await?;
    let (text, number) = (context.params.text("q").to_lowercase(), context.params.page()?);
    let matching = access::repositories(&request).await?.into_iter();
    let mut matching =
        matching.filter(|found| found.full_name().to_lowercase().contains(&text)).skip((number - 1) * PER_PAGE);
    let repositories = matching.by_ref().take(PER_PAGE).collect();
    page(&IndexPage {
        pager: Pager::numbered(&context.params, number, matching.next().is_some()),
        context,
        repositories,
    })
}

#[derive(Template)]
#[template(path = "repository.html")]
struct RepositoryPage {
    context: PageContext,
    repository: Repository,
    has_plans: bool,
    days: u64,
    plans: Chart,
    findings: Chart,
    rules: Vec<RuleCount>,
    stacks: Vec<Stack>,
    inbox: Inbox,
    acknowledgements: Vec<Logged>,
    accuracy: Accuracy,
    misses: Vec<Miss>,
}

pub async fn show(state: Data<State>, request: HttpRequest) -> Page {
    let (context, repository, db) = (PageContext::of(&request).await?, access::repository(&request).await?, &state.db);
    let days = context.params.parsed("days")?.unwrap_or(USUAL_DAYS);
    let open = Filter {
        state: PullState::Open,
        text: "",
        author: None,
        verdict: None,
        needs_attention: false,
        offset: 0,
        limit: AT_A_GLANCE,
        most_to_wait_for: usize::MAX,
    };
    let (mut activity, stacks, inbox) = tokio::try_join!(
        statistics::activity(db, &repository, days),
        stacks::list(db, &repository),
        inbox::list(db, std::slice::from_ref(&repository), &open),
    )?;
    activity.rules.truncate(COMMONEST_RULES);
    page(&RepositoryPage {
        has_plans: repositories::has_plans(db, repository.id).await?,
        plans: Chart::new(&activity.days, &[("plan", |day| day.plans)]),
        findings: Chart::new(&activity.days, &[("danger", |day| day.dangers), ("warning", |day| day.warnings)]),
        rules: activity.rules,
        accuracy: apply_statistics::accuracy(db, repository.id).await?,
        misses: apply_statistics::misses(db, repository.id, MOST_MISSES).await?,
        acknowledgements: log::page(db, &repository, None, None, AT_A_GLANCE).await?,
        context,
        repository,
        days,
        stacks,
        inbox,
    })
}

#[derive(Template)]
#[template(path = "acknowledgements.html")]
struct LogPage {
    context: PageContext,
    repository: Repository,
    entries: Vec<Logged>,
    pager: Pager,
}

pub async fn acknowledgements(state: Data<State>, request: HttpRequest) -> Page {
    let (context, repository) = (PageContext::of(&request).await?, access::repository(&request).await?);
    let mut entries = log::page(&state.db, &repository, None, context.params.parsed("before")?, PER_PAGE + 1).await?;
    let pager = Pager::backwards(&context.params, &mut entries, PER_PAGE, |logged| logged.entry.id.to_string());
    page(&LogPage { context, repository, entries, pager })
}
